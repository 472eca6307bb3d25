//! What only the best few combos get, for which their bits are computed again.

use super::curves::Curves;
use super::record::{Holding, Trades};
use super::run::Search;
use super::walk_forward::WalkForward;
use crate::engine::{Engine, Wanted, host_outcomes, journal};
use crate::error::Result;
use crate::ledger::{Marked, Stake};

pub struct Details {
    pub trades: Option<Trades>,
    pub curves: Option<Curves>,
    pub holding: Holding,
    pub walk_forward: Option<WalkForward>,
}

impl Search<'_> {
    /// Runs the rest, and then works out the details.
    pub fn finish(&mut self, engine: &mut dyn Engine) -> Result<Details> {
        self.run_the_rest(engine)?;
        self.details(engine, if self.marks_all() { 0 } else { self.options.marked_rows })
    }

    /// Also gives this many of the best combos their mark-to-market figures.
    pub fn details(&mut self, engine: &mut dyn Engine, marked_rows: usize) -> Result<Details> {
        let (workload, options, series) = (self.workload, self.options, self.workload.series);
        let best = self.results.best(options.ranking, marked_rows.max(1));
        for rows in best[..marked_rows.min(best.len())].chunks(self.largest_batch()) {
            let (found, _) = host_outcomes(engine, workload, rows, Wanted { folds: None, is_marked: true })?;
            // The other figures stay as they were ranked.
            let marked = found.iter().zip(rows).filter_map(|(found, &row)| {
                Some(self.results.metrics(row)?.with_marks(found.metrics.marks()?))
            });
            let marked: Vec<_> = marked.collect();
            self.results.figures.set(rows, marked.iter());
        }
        let terms = workload.terms(best[0]);
        let (mut trades, mut curves) = (None, None);
        if options.traces {
            let journal = journal(engine, workload, best[0])?;
            trades = Some(Trades::new(series, &journal, Stake::of(&terms)));
            curves =
                Some(Curves::trace(series, &[(terms.first_bar..series.bars(), &journal, Stake::of(&terms))]));
        }
        self.selection.iter_mut().for_each(|selection| selection.choose_plateaus(&self.results));
        let walk_forward = self
            .selection
            .as_ref()
            .map(|selection| selection.finish(engine, workload, options.traces))
            .transpose()?;
        Ok(Details {
            trades,
            curves,
            holding: Holding::new(series.time_text(terms.first_bar), Marked::holding(&terms)),
            walk_forward,
        })
    }
}
