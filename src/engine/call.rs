//! A call: combos go in, an engine finds their directions, and the ledger books them.

use rayon::prelude::*;

use super::{Block, Effort, Engine, Workload, timed};
use crate::error::Result;
use crate::ledger::{Account, Book, ComboDivergence, Directions, Follower, Terms, Totals};
use crate::strategy::Signal;

/// A signal with many stops is split over several followers, so that every core gets some.
const BOOKS_PER_FOLLOWER: usize = 8;

/// Runs combos that warm up, and returns their books in the same order. A repeated combo is computed again.
pub fn call<'a, B: Book>(
    engine: &mut dyn Engine,
    workload: &Workload<'a>,
    combos: &[usize],
    open: impl Fn(Terms<'a>) -> B + Sync,
) -> Result<(Vec<B>, Effort)> {
    let mut order: Vec<(u64, usize)> = combos
        .iter()
        .zip(0..)
        .map(|(&combo, slot)| (locality(workload, workload.grid.combo(combo).signal), slot))
        .collect();
    order.sort_unstable();
    let per_signal = workload.grid.combos_per_signal();
    let same_signal = |a: &(u64, usize), b: &(u64, usize)| {
        let (a, b) = (combos[a.1], combos[b.1]);
        per_signal > 1 && a < b && a / per_signal == b / per_signal
    };
    let runs: Vec<_> = order.chunk_by(same_signal).collect();
    let combo = |&(_, slot): &(u64, usize)| workload.grid.combo(combos[slot]);
    let signals: Vec<Signal> = runs.iter().map(|run| combo(&run[0]).signal).collect();
    let parts: Vec<_> = runs
        .iter()
        .enumerate()
        .flat_map(|(signal, run)| run.chunks(BOOKS_PER_FOLLOWER).map(move |part| (signal, part)))
        .collect();
    let follower =
        |part: &[_]| Follower::new(part.iter().map(|entry| open(workload.terms(&combo(entry)))).collect());
    let mut followers: Vec<_> =
        parts.into_par_iter().with_min_len(256).map(|(signal, part)| (signal, follower(part))).collect();

    let (mut ledger_seconds, mut seconds) = (0.0, 0.0);
    let mut sink = |block: &Block| timed(&mut ledger_seconds, || follow(&mut followers, block));
    let mut effort = timed(&mut seconds, || engine.directions(&signals, &mut sink))?;
    effort.phases.ledger = ledger_seconds;
    if effort.phases.kernel == 0.0 {
        effort.phases.kernel = seconds - ledger_seconds;
    }

    let mut books: Vec<Option<B>> = combos.iter().map(|_| None).collect();
    for (book, (_, slot)) in followers.into_iter().flat_map(|(_, follower)| follower.books).zip(order) {
        books[slot] = Some(book);
    }
    Ok((books.into_iter().flatten().collect(), effort))
}

fn follow<B: Book>(followers: &mut [(usize, Follower<B>)], block: &Block) {
    let position = |signal: usize| followers.partition_point(|follower| follower.0 < signal);
    let range = position(block.signals.start)..position(block.signals.end);
    // Short lengths trade ten times as often as long ones, so equal halves would leave a thread idle.
    let task_followers = range.len().div_ceil(16 * rayon::current_num_threads()).max(1);
    followers[range].par_iter_mut().with_max_len(task_followers).for_each(|(signal, follower)| {
        block.stretches(*signal).for_each(|(first_bar, words)| follower.follow(first_bar, words));
    });
}

/// Orders signals by timeframe and then, in a two-length grid, along a Z curve over the lengths. Any run of that
/// curve holds many pairs for few averages. A pair's mirror image comes next to it.
fn locality(workload: &Workload, signal: Signal) -> u64 {
    let spread = |length: u32| {
        let masks = [(8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)];
        masks.iter().fold(u64::from(length), |bits, (shift, mask)| (bits | bits << shift) & mask)
    };
    let [left, right] = [signal.gap.left.length(), signal.gap.right.length()];
    let curve = spread(left.min(right)) << 2 | spread(left.max(right)) << 1 | u64::from(left < right);
    (signal.timeframe as u64) << 40 | if workload.grid.shares_averages() { curve } else { 0 }
}

/// The call that is timed: each combo's trades and PnL.
pub fn totals(
    engine: &mut dyn Engine,
    workload: &Workload,
    combos: &[usize],
) -> Result<(Vec<Totals>, Effort)> {
    let (accounts, effort) = call(engine, workload, combos, Account::new)?;
    Ok((accounts.into_iter().map(Account::finish).collect(), effort))
}

/// Each signal's directions, whole.
pub fn collect(
    engine: &mut dyn Engine,
    workload: &Workload,
    signals: &[Signal],
) -> Result<(Vec<Directions>, Effort)> {
    let mut all: Vec<_> = signals.iter().map(|&signal| Directions::new(workload.defined(signal))).collect();
    let effort = engine.directions(signals, &mut |block| {
        for signal in block.signals.clone() {
            block.stretches(signal).for_each(|(first_bar, words)| all[signal].store(first_bar, words));
        }
    })?;
    Ok((all, effort))
}

pub struct Comparison {
    pub combos: Vec<ComboDivergence>,
    /// The share of the candidate's bars that it rechecked.
    pub rechecked: f64,
}

/// Compares two engines fill by fill.
pub fn compare(
    reference: &mut dyn Engine,
    candidate: &mut dyn Engine,
    workload: &Workload,
    combos: &[usize],
) -> Result<Comparison> {
    let (mut compared, mut rechecked, mut bars) = (Vec::new(), 0, 0);
    for combos in combos.chunks(workload.signals_held_at_once()) {
        let signals = workload.signals(combos);
        let (ours, _) = collect(reference, workload, &signals)?;
        let (theirs, effort) = collect(candidate, workload, &signals)?;
        rechecked += effort.rechecked;
        bars += signals.iter().map(|&signal| workload.defined(signal).len()).sum::<usize>();
        compared.par_extend((combos, &ours, &theirs).into_par_iter().map(|(&combo, ours, theirs)| {
            ComboDivergence::new(ours, theirs, workload.terms(&workload.grid.combo(combo)))
        }));
    }
    Ok(Comparison { combos: compared, rechecked: rechecked as f64 / bars as f64 })
}
