//! The results of other programs on the same workload, as `benches/peers` writes them.

use serde::Deserialize;

use super::context::WorkloadLabel;
use super::rung::{Inexact, Rung};
use crate::error::{Error, Result};
use crate::ledger::{GATE_PNL, Totals};
use crate::plan::Workload;
use crate::setting::setting;
use crate::strategy::{Grid, Side};

#[derive(Clone, Debug, Deserialize)]
pub struct Peers {
    bars: usize,
    mean_close: f64,
    fee: f64,
    lengths: Vec<f64>,
    rungs: Vec<Peer>,
}

#[derive(Clone, Debug, Deserialize)]
struct Peer {
    name: String,
    threads: usize,
    /// For the whole grid.
    seconds: f64,
    /// It is shown with its divergence instead of being gated.
    fp32: bool,
    /// For each length.
    trades: Vec<u64>,
    pnl_pct: Vec<f64>,
}

impl Peers {
    pub fn require_same_workload(&self, workload: &Workload, label: &WorkloadLabel) -> Result<()> {
        let (grid, plain) = (workload.grid, Grid::builder().build()?);
        let text = &label.grid;
        let is_plain_trading = grid.combos_per_signal() == 1
            && workload.stop_values() == 0
            && workload.exit_rules.is_none()
            && workload.least_lag() == 0;
        let differences = [
            ("series", label.has_series(self.bars, self.mean_close)),
            ("fee", text.fee == self.fee),
            ("lengths", grid.axes()[1].values == self.lengths && workload.warm.len() == self.lengths.len()),
            ("timeframe", workload.candles(0).are_bars()),
            (
                "rule",
                grid.rules() == plain.rules()
                    && is_plain_trading
                    && text.side == Side::Both
                    && text.from.is_none(),
            ),
        ];
        let with = setting("with");
        if let Some((what, _)) = differences.iter().find(|(_, same)| !same) {
            return Err(Error::input(format!(
                "the peers in {with} differ in their {what}; give both the same workload flags"
            )));
        }
        if let Some(peer) = self
            .rungs
            .iter()
            .find(|peer| ["gpu", "gpu-sums"].contains(&&peer.name[..]) || peer.name.starts_with("cpu-"))
        {
            return Err(Error::input(format!(
                "{:?} in {with} is named like one of roofline's engines; rename it",
                peer.name
            )));
        }
        let complete = |peer: &&Peer| {
            [peer.trades.len(), peer.pnl_pct.len()] == [self.lengths.len(); 2] && peer.seconds > 0.0
        };
        match self.rungs.iter().find(|peer| !complete(peer)) {
            Some(peer) => Err(Error::input(format!(
                "{:?} in {with} needs a time and a result for each length",
                peer.name
            ))),
            None => Ok(()),
        }
    }

    /// Gates each peer against our own totals for the whole grid.
    pub fn rungs(&self, reference: &[Totals]) -> impl Iterator<Item = Rung> {
        self.rungs.iter().map(move |peer| {
            let count_shift =
                reference.iter().zip(&peer.trades).map(|(ours, &theirs)| ours.trades.abs_diff(theirs)).sum();
            let deltas =
                reference.iter().zip(&peer.pnl_pct).map(|(ours, theirs)| (ours.pnl_pct() - theirs).abs());
            let worst = deltas.fold(0.0, f64::max);
            let passed = count_shift == 0 && worst <= GATE_PNL;
            let failure = (!passed && !peer.fp32)
                .then(|| format!("a count shift of {count_shift}, and PnL off by {worst:.2e}"));
            Rung {
                name: crate::text::printable(&peer.name),
                peer: true,
                threads: peer.threads,
                per_second: failure.is_none().then(|| reference.len() as f64 / peer.seconds),
                trades: Some(peer.trades.iter().fold(0, |sum: u64, &trades| sum.saturating_add(trades))),
                inexact: peer.fp32.then_some(Inexact { count_shift, worst_pnl_bp: 100.0 * worst }),
                failure,
                ..Rung::default()
            }
        })
    }
}
