//! How a search is run, apart from its grid.

use super::calendar::Calendar;
use crate::engine::EngineKind;
use crate::engine::gpu::Formulation;
use crate::error::{Error, Result};
use crate::ledger::Ranking;
use crate::limits::{MAX_FOLDS, MAX_SHUFFLES, check_count};
use crate::setting::setting;
use crate::strategy::Grid;

#[derive(Clone, Copy, Debug)]
pub struct FoldOptions {
    pub cut: Cut,
    pub anchored: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Cut {
    /// Into equal blocks, for this many folds.
    Blocks(usize),
    Calendar(Calendar),
}

#[derive(Clone, Debug, Default)]
pub struct SearchOptions {
    /// `None` chooses one.
    pub engine: Option<EngineKind>,
    pub fp32: Formulation,
    pub ranking: Ranking,
    pub folds: Option<FoldOptions>,
    /// How many of the best combos get their mark-to-market figures, whatever the sort.
    pub marked_rows: usize,
    /// Whether to list the best combo's trades, and to trace the curves that charts show.
    pub traces: bool,
    /// How often the search is run again on shuffled bars, and the seed of their order.
    pub shuffles: usize,
    pub seed: u64,
}

impl SearchOptions {
    /// `None` leaves the choice to `auto`. Only the GPU has inexact modes.
    pub fn named_engine(&self) -> Option<EngineKind> {
        self.engine.or((self.fp32 != Formulation::Certified).then_some(EngineKind::Gpu))
    }

    /// For each search of a job of this many symbols. With several, a table and charts show the pooled ranking, and no
    /// one symbol's best.
    pub fn for_symbols(&self, symbols: usize) -> Self {
        let marked_rows = if symbols == 1 || self.marked_rows == usize::MAX { self.marked_rows } else { 0 };
        Self { marked_rows, traces: self.traces && symbols == 1, ..self.clone() }
    }

    /// Refuses what no series could mend, so that none need be built first. The bar interval may be known.
    pub fn check(&self, grid: &Grid, interval: Option<i64>) -> Result<()> {
        if let Some(FoldOptions { cut: Cut::Blocks(count), .. }) = self.folds {
            check_count("folds", Some(count), MAX_FOLDS)?;
        }
        check_count("null", Some(self.shuffles).filter(|&count| count > 0), MAX_SHUFFLES)?;
        self.fp32.check_mode()?;
        if self.folds.is_some() && self.ranking.sort == crate::Metric::OpenPct {
            return Err(Error::usage(
                "folds cannot choose by open_pct, since a window books its last position",
            ));
        }
        let Some(kind) = self.engine else { return Ok(()) };
        if self.fp32 != Formulation::Certified && !kind.description().on_device {
            let (mode, name) = (self.fp32.name(), kind.name());
            return Err(Error::usage(format!(
                "{} {mode} needs {} gpu: {name} is always exact",
                setting("fp32"),
                setting("engine")
            )));
        }
        kind.grid_obstacle(grid, interval).map_or(Ok(()), |obstacle| Err(EngineKind::refusal(obstacle)))
    }
}
