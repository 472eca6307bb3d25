//! A call: combos go in, an engine finds their comparisons' bits, and the host's ledger books them.

use std::ops::RangeInclusive;

use rayon::prelude::*;

use super::contract::{Block, Effort, Engine};
use super::stopwatch::timed;
use crate::bits::WORD_BITS;
use crate::error::Result;
use crate::ledger::{Book, Follower, Gates, Terms};
use crate::plan::{Call, Entry, Ticket, Workload, tickets};

/// A follower's books share their trades and stops. Where signals are few it has fewer, so that every core gets some.
const BOOKS_PER_FOLLOWER: RangeInclusive<usize> = 8..=128;
/// Bounds the bits that wait for a signal's other comparisons.
const HELD_BITS: usize = 1 << 29;

/// Runs combos that warm up, and returns what their books come to, in the same order. A repeated combo is computed again.
pub fn call<'a, B: Book, R: Send>(
    engine: &mut dyn Engine,
    workload: &'a Workload,
    combos: &[usize],
    open: impl Fn(Terms<'a>) -> B + Sync,
    close: impl Fn(B) -> R + Sync,
) -> Result<(Vec<R>, Effort)> {
    let mut effort = Effort::default();
    if combos.is_empty() {
        return Ok((Vec::new(), effort));
    }
    if workload.exit_tables_pay {
        workload.exit_tables();
    }
    let fits = |call: &Call| {
        let is_simple = workload.circuit.clauses.len() == 1 || call.signals.len() == 1;
        is_simple || call.held().into_iter().filter(|&held| held).count() * workload.bars() <= HELD_BITS
    };
    let kept = engine.precedents().and_then(|all| all.call(workload, combos)).filter(|kept| fits(&kept.call));
    let tickets = if kept.is_some() { Vec::new() } else { tickets(workload, combos) };
    let planned = if kept.is_some() { Vec::new() } else { Call::cut(workload, &tickets, &fits) };
    let calls = || kept.iter().map(|kept| &kept.call).chain(&planned);
    let open = |ticket: &Ticket, first_bar| open(workload.terms_from(ticket.combo as usize, first_bar));
    let mut closed: Vec<Option<R>> = combos.iter().map(|_| None).collect();
    let mut slots: Vec<_> = closed.iter_mut().map(Some).collect();
    let place =
        |ticket: &Ticket| slots[ticket.slot as usize].take().expect("each ticket has a slot of its own");
    let mut places: Vec<_> = calls().flat_map(|call| &*call.tickets).map(place).collect();
    let mut unclaimed = &mut places[..];
    for call in calls() {
        let start = |entry: &Entry| workload.defined(entry.comparison).start as u32;
        let starts = match &kept {
            Some(kept) => kept.starts(workload),
            None => call.entries.par_iter().with_min_len(1024).map(start).collect(),
        };
        let mut desk = Desk::new(workload, call, starts, &mut unclaimed);
        let (mut ledger_seconds, mut seconds) = (0.0, 0.0);
        let mut sink = |block: &Block| {
            timed(&mut ledger_seconds, || desk.follow(block, &open, &close));
            workload.cancel.check()
        };
        let mut part = timed(&mut seconds, || engine.planes(&call.entries, &mut sink))?;
        if workload.computed_bars().is_empty() {
            // No block came, and the books must still be closed.
            let (entries, first_bar) = (0..call.entries.len(), workload.computed_bars().end);
            desk.follow(&Block { entries, first_bar, stretch_words: 1, words: &[] }, &open, &close);
        }
        part.phases.ledger += ledger_seconds;
        if part.phases.kernel == 0.0 {
            part.phases.kernel = seconds - ledger_seconds;
        }
        effort += part;
    }
    let result = |closed: Option<R>| closed.expect("an engine delivers every comparison's last bar");
    Ok((closed.into_iter().map(result).collect(), effort))
}

/// The host's side of one call.
struct Desk<'a, 'r, B, R> {
    workload: &'a Workload<'a>,
    call: &'a Call<'a>,
    /// The bar from which each entry is defined.
    starts: Vec<u32>,
    /// In the order of their triggers.
    clerks: Vec<Clerk<'a, 'r, B, R>>,
    /// For each entry. Empty unless it is held.
    held: Vec<Vec<u64>>,
}

/// Some of one signal's combos.
struct Clerk<'a, 'r, B, R> {
    trigger: u32,
    signal: u32,
    first_ticket: usize,
    /// For each of its tickets.
    closed: &'a mut [&'r mut Option<R>],
    /// From its first block to its last. On a short series that is one, and the books never leave the cache.
    open: Option<Box<(Gates<'a>, Follower<Vec<B>>)>>,
}

impl<'a, 'r, B: Book, R: Send> Desk<'a, 'r, B, R> {
    /// Claims a place for each ticket's result.
    fn new<'p: 'a>(
        workload: &'a Workload,
        call: &'a Call,
        starts: Vec<u32>,
        unclaimed: &mut &'p mut [&'r mut Option<R>],
    ) -> Self {
        let share = call.tickets.len() / (8 * rayon::current_num_threads());
        let most_books = share.clamp(*BOOKS_PER_FOLLOWER.start(), *BOOKS_PER_FOLLOWER.end());
        let mut clerks = Vec::with_capacity(call.signals.len());
        for (signal, tickets) in call.signals.iter().enumerate() {
            let (trigger, signal, mut first_ticket) =
                (call.trigger(signal) as u32, signal as u32, tickets.start);
            while first_ticket < tickets.end {
                let count = most_books.min(tickets.end - first_ticket);
                let closed = unclaimed.split_off_mut(..count).expect("each ticket has a place");
                clerks.push(Clerk { trigger, signal, first_ticket, closed, open: None });
                first_ticket += count;
            }
        }
        clerks.sort_unstable_by_key(|clerk| (clerk.trigger, clerk.first_ticket));
        let plane = |held| vec![0; if held { workload.bars().div_ceil(WORD_BITS) } else { 0 }];
        let held = if workload.circuit.clauses.len() > 1 {
            call.held().into_iter().map(plane).collect()
        } else {
            Vec::new()
        };
        Self { workload, call, starts, clerks, held }
    }

    fn follow(
        &mut self,
        block: &Block,
        open: &(impl Fn(&Ticket, usize) -> B + Sync),
        close: &(impl Fn(B) -> R + Sync),
    ) {
        let (workload, call, bars) = (self.workload, self.call, self.workload.computed_bars().end);
        for (entry, plane) in block.entries.clone().zip(self.held.iter_mut().skip(block.entries.start)) {
            block.store(entry, plane);
        }
        let position = |entry: usize| self.clerks.partition_point(|clerk| (clerk.trigger as usize) < entry);
        let (range, is_last) =
            (position(block.entries.start)..position(block.entries.end), block.end_bar() >= bars);
        // Short lengths trade ten times as often as long ones, so equal halves would leave a thread idle.
        let task_clerks = range.len().div_ceil(16 * rayon::current_num_threads()).max(1);
        self.clerks[range].par_iter_mut().with_max_len(task_clerks).for_each(|clerk| {
            let (trigger, inputs) = (clerk.trigger as usize, call.inputs(clerk.signal as usize));
            let tickets = &call.tickets[clerk.first_ticket..][..clerk.closed.len()];
            let start = |clause: usize| self.starts[inputs[clause] as usize] as usize;
            let first_bar = || (0..inputs.len()).map(start).fold(workload.earliest_bar(), usize::max);
            let planes = Planes { block, held: &self.held, inputs, trigger, bars };
            if let (None, [ticket], true) = (&clerk.open, tickets, is_last) {
                let mut follower = Follower::new(open(ticket, first_bar()));
                planes.feed(&mut Gates::new(&workload.circuit, start), &mut follower);
                *clerk.closed[0] = Some(close(follower.books));
                return;
            }
            let (gates, follower) = &mut **clerk.open.get_or_insert_with(|| {
                let first_bar = first_bar();
                let books = tickets.iter().map(|ticket| open(ticket, first_bar)).collect();
                Box::new((Gates::new(&workload.circuit, start), Follower::new(books)))
            });
            planes.feed(gates, follower);
            if let Some((_, follower)) = clerk.open.take_if(|_| is_last).map(|open| *open) {
                clerk
                    .closed
                    .iter_mut()
                    .zip(follower.books)
                    .for_each(|(closed, book)| **closed = Some(close(book)));
            }
        });
    }
}

/// One signal's comparisons, over a block.
struct Planes<'a> {
    block: &'a Block<'a>,
    held: &'a [Vec<u64>],
    inputs: &'a [u32],
    trigger: usize,
    bars: usize,
}

impl Planes<'_> {
    fn feed(&self, gates: &mut Gates, follower: &mut Follower<impl Book>) {
        for (first_bar, words) in self.block.stretches(self.trigger, self.bars) {
            let clause = |clause: usize| match self.inputs[clause] as usize {
                entry if entry == self.trigger => words,
                entry => &self.held[entry][first_bar / WORD_BITS..],
            };
            gates.feed(follower, (first_bar, words.len()), clause);
        }
    }
}
