//! Reads and searches many series on this machine, a few at a time.

use std::sync::Arc;

use rayon::prelude::*;

use super::driver::{Driver, Task};
use super::found::{AboutSeries, Found};
use super::source::{Loaded, SymbolShuffle};
use crate::error::{ErrorKind, Result};
use crate::plan::Workload;

/// At most so many series are read at once, since the next may be far longer than those so far.
const READS_PER_THREAD: usize = 4;

/// Visits the parts in order. No more series are in memory than are run together.
pub fn search_each(
    driver: &mut Driver,
    parts: impl Iterator<Item = SymbolShuffle>,
    load: impl Fn(usize) -> Result<Loaded> + Sync,
    visit: &mut dyn FnMut(SymbolShuffle, Result<Found>) -> Result<()>,
) -> Result<()> {
    let mut parts = parts.peekable();
    while parts.peek().is_some() {
        let (mut loaded, mut longest) = (Vec::<(SymbolShuffle, Result<Loaded>)>::new(), 0);
        // A series' length is known only once it is read, so they are read a few at a time.
        while parts.peek().is_some() && (longest == 0 || loaded.len() < driver.size(longest)) {
            driver.check()?;
            let room = if longest == 0 { 1 } else { driver.size(longest) - loaded.len() };
            let next: Vec<_> =
                parts.by_ref().take(room.min(READS_PER_THREAD * rayon::current_num_threads())).collect();
            loaded
                .par_extend(next.into_par_iter().map(|(symbol, shuffle)| ((symbol, shuffle), load(symbol))));
            longest = loaded.iter().filter_map(|(_, it)| Some(it.as_ref().ok()?.0.bars())).max().unwrap_or(0);
        }
        let task = |((_, shuffle), it): &(SymbolShuffle, Result<Loaded>)| {
            Some(Task { series: Arc::clone(&it.as_ref().ok()?.0), shuffle: shuffle.clone() })
        };
        let mut records =
            driver.run(&loaded.iter().filter_map(task).collect::<Vec<_>>(), &|_, _| ())?.into_iter();
        for (part, loaded) in loaded {
            let found = loaded.and_then(|(series, note, warnings)| {
                let record = records.next().expect("each task has a record")?;
                let period = series.shared_time(0)..series.shared_time(record.context.workload.bars - 1) + 1;
                let outside_columns = Workload::outside_columns(&series, driver.grid);
                Ok(Found { record, series: AboutSeries { period, outside_columns, note, warnings } })
            });
            match found {
                Err(error) if error.kind() != ErrorKind::Input => return Err(error),
                found => visit(part, found)?,
            }
        }
    }
    Ok(())
}
