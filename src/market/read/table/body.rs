//! A table's rows, which are read in order and parsed on all cores.

use rayon::prelude::*;

use super::batch::{Batch, Opener, Piece, Row};
use super::faults::{MAX_ROWS, too_many_rows};
use crate::cancel::Cancel;
use crate::error::Result;

const PIECES_PER_THREAD: usize = 4;

pub struct Body(pub(super) Opener, pub(super) Cancel);

impl Body {
    /// Has each batch with these columns prepared on any thread, and visits them in order.
    pub fn scan_batches<T: Send>(
        self,
        columns: &[Option<usize>],
        prepare: impl Fn(Batch) -> T + Sync,
        mut visit: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        let columns: std::collections::BTreeSet<usize> = columns.iter().flatten().copied().collect();
        let (mut pieces, size) =
            (self.0(Vec::from_iter(columns))?, PIECES_PER_THREAD * rayon::current_num_threads());
        let mut read = || {
            // Nothing may be read past a fault.
            let mut has_failed = false;
            let next = std::iter::from_fn(|| {
                (!has_failed).then(|| pieces.next())?.inspect(|it| has_failed = it.is_err())
            });
            next.take(size).collect::<Vec<_>>()
        };
        let (mut group, mut rows) = (read(), 0);
        while !group.is_empty() {
            self.1.check()?;
            let is_last = group.len() < size || group[size - 1].is_err();
            let parse =
                |piece: Result<Piece>| piece?().map(|batch| (batch.numbers.len() as u64, prepare(batch)));
            let take = || {
                group.into_par_iter().with_max_len(1).map(parse).collect::<Vec<_>>().into_iter().try_for_each(
                    |found| {
                        let (count, prepared) = found?;
                        rows += count;
                        if rows > MAX_ROWS { Err(too_many_rows()) } else { visit(prepared) }
                    },
                )
            };
            let (next, taken) = if is_last { (Vec::new(), take()) } else { rayon::join(&mut read, take) };
            group = taken.map(|()| next)?;
        }
        Ok(())
    }

    /// Visits every row with the cells of `columns`, in that order. An absent column is blank.
    pub fn scan(
        self,
        columns: &[Option<usize>],
        mut visit: impl FnMut(Row) -> Result<()> + Send,
    ) -> Result<()> {
        self.scan_batches(columns, |batch| batch, |batch| batch.each_row((columns, None), &mut visit))
    }
}
