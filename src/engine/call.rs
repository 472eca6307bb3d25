//! A call: combos go in, an engine finds their comparisons' bits, and the host's ledger books them.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::call_books::CallBooks;
use super::contract::{Block, Effort, Engine, Receiver};
use super::stopwatch::timed;
use crate::error::Result;
use crate::ledger::{Book, Terms};
use crate::plan::{Call, Entry, PlacedCombo, Workload, placed_combos};

/// Bounds the bits that wait for a signal's other comparisons.
const HELD_BITS: usize = 1 << 29;
/// A CPU engine runs a call for each of this many threads, and two at least.
const THREADS_PER_CALL: usize = 4;
const MOST_CALLS_AT_ONCE: usize = 4;
const DELIVERED: &str = "an engine delivers every comparison's last bar";

/// Runs combos that warm up, and returns what their books come to, in the same order. A repeated combo is computed again.
pub fn call<'a, B: Book, R: Send>(
    engine: &mut dyn Engine,
    workload: &'a Workload,
    combos: &[usize],
    open: impl Fn(Terms<'a>) -> B + Sync,
    close: impl Fn(B) -> R + Sync + Copy,
) -> Result<(Vec<R>, Effort)> {
    let (Closed { mut results, slots }, effort) = call_in_any_order(engine, workload, combos, open, close)?;
    let mut places = vec![0; slots.len()];
    slots.into_iter().zip(0u32..).for_each(|(slot, place)| places[slot as usize] = place);
    let result = |place: u32| results[place as usize].take().expect(DELIVERED);
    Ok((places.into_iter().map(result).collect(), effort))
}

/// A call's results in the order in which they were booked, since a store that misses the cache would hold up the
/// next combo's.
pub struct Closed<R> {
    results: Vec<Option<R>>,
    /// Each one's place among the call's combos.
    slots: Vec<u32>,
}

impl<R> Closed<R> {
    /// Each with its place among the call's combos.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &R)> {
        self.slots
            .iter()
            .zip(&self.results)
            .map(|(&slot, result)| (slot as usize, result.as_ref().expect(DELIVERED)))
    }
}

/// As [`call`].
pub fn call_in_any_order<'a, B: Book, R: Send>(
    engine: &mut dyn Engine,
    workload: &'a Workload,
    combos: &[usize],
    open: impl Fn(Terms<'a>) -> B + Sync,
    close: impl Fn(B) -> R + Sync + Copy,
) -> Result<(Closed<R>, Effort)> {
    let (mut effort, bars) = (Effort::default(), engine.bars(workload));
    if combos.is_empty() {
        return Ok((Closed { results: Vec::new(), slots: Vec::new() }, effort));
    }
    if workload.exit_tables_pay {
        workload.build_exit_tables();
    }
    let fits = |call: &Call| {
        let is_simple = workload.circuit.clauses.len() == 1 || call.signals.len() == 1;
        is_simple || call.held().into_iter().filter(|&held| held).count() * workload.bars() <= HELD_BITS
    };
    let kept = engine.plan_cache().and_then(|all| all.call(workload, combos)).filter(|kept| fits(&kept.call));
    let placed_combos = if kept.is_some() { Vec::new() } else { placed_combos(workload, combos) };
    let planned = if kept.is_some() { Vec::new() } else { Call::cut(workload, &placed_combos, &fits) };
    let calls = || kept.iter().map(|kept| &kept.call).chain(&planned);
    let mut closed: Vec<Option<R>> = combos.iter().map(|_| None).collect();
    let mut unclaimed = &mut closed[..];
    for call in calls() {
        let start = |entry: &Entry| workload.defined(entry.comparison).start as u32;
        let starts = match &kept {
            Some(kept) => kept.starts(workload),
            None => call.entries.par_iter().with_min_len(1024).map(start).collect(),
        };
        let books = (
            #[inline(always)]
            |placed: &PlacedCombo, first_bar| {
                open(workload.terms_from(placed.combo as usize, first_bar).within(&bars))
            },
            close,
        );
        let (mut call_books, mut seconds) =
            (CallBooks::new(workload, (call, bars.clone()), starts, &mut unclaimed, books), 0.0);
        let mut part = timed(&mut seconds, || engine.bitmasks(&call.entries, bars.clone(), &mut call_books))?;
        part.phases.ledger += call_books.seconds;
        if part.phases.kernel == 0.0 {
            part.phases.kernel = seconds - call_books.seconds;
        }
        if bars.is_empty() {
            // No block came, and the books must still be closed.
            let (entries, first_bar) = (0..call.entries.len(), bars.end);
            call_books.take(&Block { entries, first_bar, chunk_words: 1, words: &[] })?;
        }
        effort += part;
    }
    let mut slots = Vec::with_capacity(combos.len());
    calls().for_each(|call| slots.extend(call.placed_combos.iter().map(|placed| placed.slot)));
    Ok((Closed { results: closed, slots }, effort))
}

/// Starts calls in order, a few at a time where the engine allows, so that one's planning overlaps another's arithmetic.
pub fn side_by_side(
    engine: &mut dyn Engine,
    calls: usize,
    call: impl Fn(&mut dyn Engine, usize) -> Result<()> + Sync,
) -> Result<()> {
    let next = AtomicUsize::new(0);
    let drive = |engine: &mut dyn Engine| {
        let mut indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
            .take_while(|&index| index < calls);
        indices
            .try_for_each(|index| call(engine, index))
            .inspect_err(|_| next.store(calls, Ordering::Relaxed))
    };
    let threads = rayon::current_num_threads();
    let wanted = threads.div_ceil(THREADS_PER_CALL).clamp(threads.min(2), MOST_CALLS_AT_ONCE).min(calls);
    let twins: Vec<_> = (0..wanted).filter(|_| wanted > 1).map_while(|_| engine.twin()).collect();
    if twins.is_empty() {
        drop(twins);
        return drive(engine);
    }
    twins.into_par_iter().with_max_len(1).try_for_each(|mut twin| drive(&mut *twin))
}
