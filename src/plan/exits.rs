//! What the host works out once for a workload's exits: the tables of stops in percent, and the rows of expressions.

use std::time::Instant;

use rayon::prelude::*;

use super::workload::Workload;
use crate::error::{Error, Result};
use crate::graph::{Sources, amount_rows};
use crate::ledger::{ExitRules, ExitTable};
use crate::limits::MAX_EXIT_ROW_BYTES;
use crate::strategy::Stop;

const MOST_TABLE_BYTES: usize = 2 << 30;

impl<'a> Workload<'a> {
    /// Computes the rows of the stops and the size.
    pub(super) fn exit_rules_of(sources: &Sources<'a>) -> Result<ExitRules<'a>> {
        let (grid, closes) = (sources.grid, sources.series.closes());
        let rows: usize = grid.amounts().iter().flatten().map(|amount| amount.row.variants).sum();
        if rows > MAX_EXIT_ROW_BYTES / size_of_val(closes) {
            return Err(Error::input(format!(
                "the stops and the size have {rows} different expressions, and the limit for {} bars is {}; use fewer \
             lengths in them. The multiples of a stop, as in k=1..3*atr(14), count as one",
                closes.len(),
                MAX_EXIT_ROW_BYTES / size_of_val(closes)
            )));
        }
        let rows = grid
            .amounts()
            .each_ref()
            .map(|it| it.as_ref().map_or_else(Vec::new, |it| amount_rows(sources, &it.row)));
        Ok(ExitRules::new(grid, rows, closes))
    }

    fn set_stops(&self) -> impl Iterator<Item = Stop> {
        let values =
            |stop| self.grid.stop_values(stop).iter().filter(|value| value.is_finite()).map(move |_| stop);
        Stop::ALL.into_iter().filter(|_| self.exit_rules.is_none()).flat_map(values)
    }

    /// How many exit tables it has.
    pub fn stop_values(&self) -> usize {
        self.set_stops().count()
    }

    /// Zero until they are built.
    pub fn exit_table_seconds(&self) -> f64 {
        self.exit_tables.get().map_or(0.0, |built| built.1)
    }

    /// Unless they would take too much memory. The first call must not come from parallel work.
    pub fn build_exit_tables(&self) {
        let bytes: usize = self.set_stops().map(|stop| ExitTable::bytes(&self.prices, stop)).sum();
        let tables = |stop| {
            let table =
                |&percent: &f64| percent.is_finite().then(|| ExitTable::new(&self.prices, stop, percent));
            self.grid.stop_values(stop).par_iter().map(table).collect()
        };
        if bytes <= MOST_TABLE_BYTES {
            let start = Instant::now();
            self.exit_tables.get_or_init(|| (Stop::ALL.map(tables), start.elapsed().as_secs_f64()));
        }
    }
}
