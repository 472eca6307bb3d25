//! How far a candidate's fills are from the fp64 ones, and the gate.

use serde::{Deserialize, Serialize};

use super::account::Account;
use super::metrics::{Metric, return_pct};
use super::positions::{Position, Positions};
use super::rounding::GATE_PNL;
use super::tally::{Stats, Totals};
use super::terms::Terms;
use crate::bits::{WORD_BITS, set_bits};

const TOP: usize = 10;

/// A reference fill that the candidate lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MovedFill {
    pub bar: usize,
    pub position: Position,
    /// The candidate's nearest fill to the same position.
    pub nearest: Option<usize>,
}

/// In bar order.
pub fn moved_fills(reference: &Positions, candidate: &Positions) -> Vec<MovedFill> {
    fn bars(words: impl Iterator<Item = u64>) -> Vec<usize> {
        words
            .enumerate()
            .flat_map(|(word, bits)| set_bits(bits).map(move |bit| word * WORD_BITS + bit))
            .collect()
    }
    let mut moved = Vec::new();
    for position in Position::ALL {
        let lacking = bars(
            reference.fills(position).zip(candidate.fills(position)).map(|(ours, theirs)| ours & !theirs),
        );
        let theirs = if lacking.is_empty() { Vec::new() } else { bars(candidate.fills(position)) };
        moved.extend(lacking.into_iter().map(|bar| {
            let after = theirs.partition_point(|&fill| fill < bar);
            let neighbours = &theirs[after.saturating_sub(1)..theirs.len().min(after + 1)];
            MovedFill {
                bar,
                position,
                nearest: neighbours.iter().copied().min_by_key(|fill| fill.abs_diff(bar)),
            }
        }));
    }
    moved.sort_unstable_by_key(|fill| fill.bar);
    moved
}

#[derive(Clone, Debug)]
pub struct ComboDivergence {
    pub fills: u64,
    pub moved: u64,
    pub extra: u64,
    /// The bars by which the moved fills moved, in all and at most.
    total_distance: u64,
    longest_distance: u64,
    pub reference: Totals,
    pub candidate: Totals,
    /// The logarithms of the reference's last equity and the candidate's.
    log_returns: [f64; 2],
}

impl ComboDivergence {
    pub fn new(reference: &Positions, candidate: &Positions, terms: Terms) -> Self {
        let count = |positions: &Positions| -> u64 {
            let words = Position::ALL.into_iter().flat_map(|position| positions.fills(position));
            words.map(|word| u64::from(word.count_ones())).sum()
        };
        let moved = moved_fills(reference, candidate);
        let distances = || moved.iter().filter_map(|fill| Some(fill.nearest?.abs_diff(fill.bar) as u64));
        let fills = count(reference);
        let [ours, theirs] =
            [reference, candidate].map(|it| it.replay(Account::<Stats>::new(terms)).metrics());
        Self {
            fills,
            moved: moved.len() as u64,
            extra: count(candidate) + moved.len() as u64 - fills,
            total_distance: distances().sum(),
            longest_distance: distances().max().unwrap_or(0),
            reference: ours.into(),
            candidate: theirs.into(),
            log_returns: [ours.log_return, theirs.log_return],
        }
    }

    pub fn passes_gate(&self) -> bool {
        self.reference.trades == self.candidate.trades && self.pnl_delta() <= GATE_PNL
    }

    fn pnl_delta(&self) -> f64 {
        (self.reference.pnl_pct() - self.candidate.pnl_pct()).abs()
    }
}

/// Over many combos. `docs/precision.md` defines each figure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Divergence {
    pub fills: u64,
    pub moved: u64,
    pub moved_bp: f64,
    pub extra: u64,
    pub mean_bars_moved: f64,
    pub most_bars_moved: u64,
    pub count_shift: u64,
    pub count_shift_bp: f64,
    pub worst_pnl_bp: f64,
    pub median_pnl_bp: f64,
    /// The largest change in a combo's return, in percentage points, and the best combo's return in fp64 and here.
    /// Absent where a return overflows.
    pub worst_return_change: Option<f64>,
    pub best_return_pct: Option<[f64; 2]>,
    pub best_changed: bool,
    pub top_ten_changed: bool,
    /// The share of bars, from 0 to 1, that fp64 had to decide.
    pub rechecked: f64,
}

impl Divergence {
    pub fn extra_bp(&self) -> f64 {
        1e4 * self.extra as f64 / self.fills.max(1) as f64
    }

    pub fn new(combos: &[ComboDivergence], rechecked: f64) -> Self {
        let sum = |figure: fn(&ComboDivergence) -> u64| combos.iter().map(figure).sum::<u64>();
        let ratio =
            |part: u64, whole: u64| if whole == 0 { part.min(1) as f64 } else { part as f64 / whole as f64 };
        let (fills, moved) = (sum(|combo| combo.fills), sum(|combo| combo.moved));
        let count_shift = sum(|combo| combo.reference.trades.abs_diff(combo.candidate.trades));
        let pnl_bp: Vec<f64> = combos.iter().map(|combo| 100.0 * combo.pnl_delta()).collect();
        let [ours, theirs] = [0, 1].map(|side| leaders(combos, side));
        let returns = |combo: &ComboDivergence| {
            Some(combo.log_returns.map(return_pct)).filter(|it| (it[0] - it[1]).is_finite())
        };
        Self {
            fills,
            moved,
            moved_bp: 1e4 * ratio(moved, fills),
            extra: sum(|combo| combo.extra),
            mean_bars_moved: ratio(sum(|combo| combo.total_distance), moved),
            most_bars_moved: combos.iter().map(|combo| combo.longest_distance).max().unwrap_or(0),
            count_shift,
            count_shift_bp: 1e4 * ratio(count_shift, sum(|combo| combo.reference.trades)),
            worst_pnl_bp: pnl_bp.iter().copied().fold(0.0, f64::max),
            median_pnl_bp: crate::statistics::median(&pnl_bp),
            worst_return_change: combos
                .iter()
                .try_fold(0.0, |worst, combo| returns(combo).map(|[a, b]| (a - b).abs().max(worst))),
            best_return_pct: ours.first().and_then(|&best| returns(&combos[best])),
            best_changed: ours.first() != theirs.first(),
            top_ten_changed: ours != theirs,
            rechecked,
        }
    }
}

/// The best combos by their return, in order.
fn leaders(combos: &[ComboDivergence], side: usize) -> Vec<usize> {
    let mut order: Vec<(f64, usize)> = combos.iter().map(|combo| combo.log_returns[side]).zip(0..).collect();
    order.sort_by(|a, b| b.0.total_cmp(&a.0));
    Metric::LogReturn.order_ties(&mut order);
    order.into_iter().take(TOP).map(|it| it.1).collect()
}
