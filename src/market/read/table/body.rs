//! A table's rows, which are read in order and parsed on all cores.

use rayon::prelude::*;

use super::batch::{Batch, Opener, Piece};
use super::faults::{MAX_ROWS, too_many_rows};
use crate::cancel::Cancel;
use crate::error::Result;

const PIECES_PER_THREAD: usize = 4;

pub struct Body(pub(super) Opener, pub(super) Cancel);

impl Body {
    /// Has each batch with these columns prepared on any thread, and visits them in order.
    pub fn scan<T: Send>(
        self,
        columns: impl IntoIterator<Item = usize>,
        prepare: impl Fn(Batch) -> T + Sync,
        mut visit: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        let columns = Vec::from_iter(std::collections::BTreeSet::from_iter(columns));
        let (mut pieces, size) = (self.0(columns)?, PIECES_PER_THREAD * rayon::current_num_threads());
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
            let parse = |piece: Result<Piece>| piece?().map(|batch| (batch.rows() as u64, prepare(batch)));
            let take = || {
                for found in group.into_par_iter().with_max_len(1).map(parse).collect::<Vec<_>>() {
                    let (count, prepared) = found?;
                    rows += count;
                    if rows > MAX_ROWS { Err(too_many_rows()) } else { visit(prepared) }?;
                }
                Ok(())
            };
            let (next, taken) = if is_last { (Vec::new(), take()) } else { rayon::join(&mut read, take) };
            group = taken.map(|()| next)?;
        }
        Ok(())
    }
}
