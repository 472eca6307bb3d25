//! The host's side of one call: it hands each comparison's bits to the books of the signals that they complete.

use std::cell::Cell;
use std::ops::{Range, RangeInclusive};
use std::time::Instant;

use rayon::prelude::*;

use super::contract::{Batches, Block, Receiver};
use super::stopwatch::timed;
use crate::bits::WORD_BITS;
use crate::error::Result;
use crate::ledger::{Book, Follower, Gates};
use crate::plan::{Call, Ticket, Workload};

/// A follower's books share their trades and stops. Where signals are few it has fewer, so that every core gets some.
const BOOKS_PER_FOLLOWER: RangeInclusive<usize> = 8..=128;
/// With fewer for each thread, booking batch by batch would leave some idle.
const THREAD_BATCHES: usize = 8;

thread_local! {
    static BATCH_WORDS: Cell<Vec<u64>> = const { Cell::new(Vec::new()) };
}

pub struct Desk<'a, 'r, B, R, Open, Close> {
    office: Office<'a, Open, Close>,
    /// In the order of their triggers.
    clerks: Vec<Clerk<'a, 'r, B, R>>,
    /// Spent booking.
    pub seconds: f64,
}

/// What the clerks share.
struct Office<'a, Open, Close> {
    workload: &'a Workload<'a>,
    call: &'a Call<'a>,
    /// The bar from which each entry is defined.
    starts: Vec<u32>,
    /// For each entry. Empty unless it is held.
    held: Vec<Vec<u64>>,
    /// Make a ticket's book, from its first bar, and turn a book into its result.
    open: Open,
    close: Close,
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

impl<'a, 'r, B, R, Open, Close> Desk<'a, 'r, B, R, Open, Close> {
    /// Claims a place for each ticket's result.
    pub fn new<'p: 'a>(
        workload: &'a Workload,
        call: &'a Call,
        starts: Vec<u32>,
        unclaimed: &mut &'p mut [&'r mut Option<R>],
        (open, close): (Open, Close),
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
        Self { office: Office { workload, call, starts, held, open, close }, clerks, seconds: 0.0 }
    }

    /// The places of the clerks that these entries trigger.
    fn triggered_by(&self, entries: &Range<usize>) -> Range<usize> {
        let position = |entry: usize| self.clerks.partition_point(|clerk| (clerk.trigger as usize) < entry);
        position(entries.start)..position(entries.end)
    }
}

impl<'a, 'r, B: Book, R: Send, Open, Close> Receiver for Desk<'a, 'r, B, R, Open, Close>
where
    Open: Fn(&Ticket, usize) -> B + Sync,
    Close: Fn(B) -> R + Sync,
{
    fn take(&mut self, block: &Block) -> Result<()> {
        let (range, office) = (self.triggered_by(&block.entries), &mut self.office);
        timed(&mut self.seconds, || {
            for (entry, plane) in block.entries.clone().zip(office.held.iter_mut().skip(block.entries.start))
            {
                block.store(entry, plane);
            }
            // Short lengths trade ten times as often as long ones, so equal halves would leave a thread idle.
            let (task_clerks, end_bar) =
                (range.len().div_ceil(16 * rayon::current_num_threads()), block.end_bar());
            let clerks = self.clerks[range].par_iter_mut().with_max_len(task_clerks.max(1));
            clerks.for_each(|clerk| clerk.follow(office, block, end_bar));
        });
        office.workload.cancel.check()
    }

    fn take_batches(&mut self, batches: &Batches) -> Result<u64> {
        let Batches { ref entries, size, stretch_words, .. } = *batches;
        let held = self.office.held.get(entries.clone()).unwrap_or_default();
        if entries.len() < THREAD_BATCHES * size * rayon::current_num_threads()
            || held.iter().any(|plane| !plane.is_empty())
        {
            return batches.in_blocks(&mut |block| self.take(block));
        }
        let (range, office, start) = (self.triggered_by(entries), &self.office, Instant::now());
        let batch_of = |clerk: &Clerk<B, R>| (clerk.trigger as usize - entries.start) / size;
        // An entry that is not held triggers a clerk, so no batch is left out.
        let teams: Vec<_> = self.clerks[range].chunk_by_mut(|a, b| batch_of(a) == batch_of(b)).collect();
        let run = |team: &mut [Clerk<'a, 'r, B, R>]| {
            let (first, mut words, [mut filling, mut booking]) =
                (batch_of(&team[0]) * size, BATCH_WORDS.take(), [0.0; 2]);
            let members = first..entries.len().min(first + size);
            words.resize(members.len() * stretch_words, 0);
            let count = timed(&mut filling, || (batches.fill)(members, &mut words));
            let block = batches.block(first, &words);
            let end_bar = block.end_bar();
            timed(&mut booking, || team.iter_mut().for_each(|clerk| clerk.follow(office, &block, end_bar)));
            BATCH_WORDS.set(words);
            office.workload.cancel.check().map(|()| (count, booking, filling + booking))
        };
        let all = teams.into_par_iter().with_max_len(THREAD_BATCHES).map(run);
        let (count, booking, whole) =
            all.try_reduce(Default::default, |a, b| Ok((a.0 + b.0, a.1 + b.1, a.2 + b.2)))?;
        self.seconds += start.elapsed().as_secs_f64() * booking / whole.max(f64::MIN_POSITIVE);
        Ok(count)
    }
}

impl<'a, B: Book, R> Clerk<'a, '_, B, R> {
    fn follow(
        &mut self,
        office: &Office<'a, impl Fn(&Ticket, usize) -> B, impl Fn(B) -> R>,
        block: &Block,
        end_bar: usize,
    ) {
        let Office { workload, call, starts, held, open, close } = office;
        let (inputs, bars) = (call.inputs(self.signal as usize), workload.computed_bars().end);
        let (tickets, is_last) = (&call.tickets[self.first_ticket..][..self.closed.len()], end_bar >= bars);
        let start = |clause: usize| starts[inputs[clause] as usize] as usize;
        let first_bar = || (0..inputs.len()).map(start).fold(workload.earliest_bar(), usize::max);
        let planes = Planes { block, held, inputs, trigger: self.trigger as usize, bars };
        if let (None, [ticket], true) = (&self.open, tickets, is_last) {
            let mut follower = Follower::new(open(ticket, first_bar()));
            planes.feed(&mut Gates::new(&workload.circuit, start), &mut follower);
            *self.closed[0] = Some(close(follower.books));
            return;
        }
        let (gates, follower) = &mut **self.open.get_or_insert_with(|| {
            let first_bar = first_bar();
            let books = tickets.iter().map(|ticket| open(ticket, first_bar)).collect();
            Box::new((Gates::new(&workload.circuit, start), Follower::new(books)))
        });
        planes.feed(gates, follower);
        if let Some((_, follower)) = self.open.take_if(|_| is_last).map(|open| *open) {
            self.closed
                .iter_mut()
                .zip(follower.books)
                .for_each(|(closed, book)| **closed = Some(close(book)));
        }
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
