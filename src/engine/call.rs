//! A call: combos go in, an engine finds their comparisons' bits, and the host's ledger books them.

use std::ops::RangeInclusive;

use rayon::prelude::*;

use super::contract::{Block, Effort, Engine};
use super::stopwatch::timed;
use crate::bits::WORD_BITS;
use crate::error::Result;
use crate::ledger::{Book, Follower, Gates, Terms};
use crate::plan::{Call, Workload, tickets};

/// A follower's books share their trades and stops. Where signals are few it has fewer, so that every core gets some.
const BOOKS_PER_FOLLOWER: RangeInclusive<usize> = 8..=128;
/// Bounds the bits that wait for a signal's other comparisons.
const HELD_BITS: usize = 1 << 29;

/// Runs combos that warm up, and returns their books in the same order. A repeated combo is computed again.
pub fn call<'a, B: Book>(
    engine: &mut dyn Engine,
    workload: &'a Workload,
    combos: &[usize],
    open: impl Fn(Terms<'a>) -> B + Sync,
) -> Result<(Vec<B>, Effort)> {
    let (tickets, mut effort) = (tickets(workload, combos), Effort::default());
    if tickets.is_empty() {
        return Ok((Vec::new(), effort));
    }
    if workload.exit_tables_pay {
        workload.exit_tables();
    }
    let fits = |call: &Call| {
        let is_simple = workload.circuit.clauses.len() == 1 || call.signals.len() == 1;
        is_simple || call.held().into_iter().filter(|&held| held).count() * workload.bars() <= HELD_BITS
    };
    let mut books: Vec<Option<B>> = combos.iter().map(|_| None).collect();
    for call in Call::cut(workload, &tickets, &fits) {
        let mut desk = Desk::new(workload, &call, &open);
        let (mut ledger_seconds, mut seconds) = (0.0, 0.0);
        let mut sink = |block: &Block| {
            timed(&mut ledger_seconds, || desk.follow(block));
            workload.cancel.check()
        };
        let mut part = timed(&mut seconds, || engine.planes(&call.entries, &mut sink))?;
        part.phases.ledger += ledger_seconds;
        if part.phases.kernel == 0.0 {
            part.phases.kernel = seconds - ledger_seconds;
        }
        effort += part;
        for clerk in desk.clerks {
            for (book, ticket) in clerk.follower.books.into_iter().zip(&call.tickets[clerk.first_ticket..]) {
                books[ticket.slot as usize] = Some(book);
            }
        }
    }
    Ok((books.into_iter().flatten().collect(), effort))
}

/// The host's side of one call.
struct Desk<'a, B> {
    call: &'a Call<'a>,
    bars: usize,
    /// In the order of their triggers.
    clerks: Vec<Clerk<'a, B>>,
    /// For each entry. Empty unless it is held.
    held: Vec<Vec<u64>>,
}

/// Some of one signal's combos.
struct Clerk<'a, B> {
    trigger: usize,
    signal: usize,
    first_ticket: usize,
    gates: Gates<'a>,
    follower: Follower<Vec<B>>,
}

impl<'a, B: Book> Desk<'a, B> {
    fn new<'w: 'a>(workload: &'w Workload, call: &'a Call, open: &(impl Fn(Terms<'w>) -> B + Sync)) -> Self {
        let share = call.tickets.len() / (8 * rayon::current_num_threads());
        let most_books = share.clamp(*BOOKS_PER_FOLLOWER.start(), *BOOKS_PER_FOLLOWER.end());
        let mut parts: Vec<_> = (0..call.signals.len())
            .flat_map(|signal| {
                call.signals[signal]
                    .clone()
                    .step_by(most_books)
                    .map(move |first| (call.trigger(signal), signal, first))
            })
            .collect();
        parts.sort_unstable();
        let clerk = |(trigger, signal, first_ticket): (usize, usize, usize)| {
            let tickets = call.tickets[first_ticket..call.signals[signal].end].iter().take(most_books);
            let books = tickets.map(|ticket| open(workload.terms(ticket.combo as usize))).collect();
            let first_bar = |clause: usize| {
                workload.defined(call.entries[call.inputs(signal)[clause] as usize].comparison).start
            };
            Clerk {
                trigger,
                signal,
                first_ticket,
                gates: Gates::new(&workload.circuit, first_bar),
                follower: Follower::new(books),
            }
        };
        let plane = |held| vec![0; if held { workload.bars().div_ceil(WORD_BITS) } else { 0 }];
        let held = if workload.circuit.clauses.len() > 1 {
            call.held().into_iter().map(plane).collect()
        } else {
            Vec::new()
        };
        Self {
            call,
            bars: workload.computed_bars().end,
            clerks: parts.into_par_iter().with_min_len(256).map(clerk).collect(),
            held,
        }
    }

    fn follow(&mut self, block: &Block) {
        for (entry, plane) in block.entries.clone().zip(self.held.iter_mut().skip(block.entries.start)) {
            block.store(entry, plane);
        }
        let position = |entry: usize| self.clerks.partition_point(|clerk| clerk.trigger < entry);
        let range = position(block.entries.start)..position(block.entries.end);
        // Short lengths trade ten times as often as long ones, so equal halves would leave a thread idle.
        let task_clerks = range.len().div_ceil(16 * rayon::current_num_threads()).max(1);
        self.clerks[range].par_iter_mut().with_max_len(task_clerks).for_each(|clerk| {
            for (first_bar, words) in block.stretches(clerk.trigger, self.bars) {
                let clause = |clause: usize| match self.call.inputs(clerk.signal)[clause] as usize {
                    entry if entry == clerk.trigger => words,
                    entry => &self.held[entry][first_bar / WORD_BITS..],
                };
                clerk.gates.feed(&mut clerk.follower, (first_bar, words.len()), clause);
            }
        });
    }
}
