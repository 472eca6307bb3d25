//! The host's side of one call: it hands each comparison's bits to the books of the signals that they complete.

use std::cell::Cell;
use std::ops::RangeInclusive;
use std::time::Instant;

use rayon::prelude::*;

use super::contract::{Batches, Block, Receiver};
use super::stopwatch::timed;
use crate::bits::WORD_BITS;
use crate::error::Result;
use crate::ledger::{Book, Follower, Gates, Scratch};
use crate::plan::{Call, Ticket, Workload};

/// A follower's books share their trades and stops. Where signals are few it has fewer, so that every core gets some.
const BOOKS_PER_FOLLOWER: RangeInclusive<usize> = 8..=128;
/// With fewer for each thread, booking batch by batch would leave some idle.
const THREAD_BATCHES: usize = 8;

thread_local! {
    static BATCH_WORDS: Cell<Vec<u64>> = const { Cell::new(Vec::new()) };
    static ROUND_WORDS: Cell<[Vec<u64>; 2]> = Cell::default();
}

pub struct Desk<'a, B, R, Open, Close> {
    office: Office<'a, Open, Close>,
    /// In the order of their triggers.
    clerks: Vec<Clerk<'a, R>>,
    /// Each clerk's. A short series comes in one block, needs none, and its books never leave the cache.
    drawers: Vec<Drawer<'a, B>>,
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
struct Clerk<'a, R> {
    trigger: u32,
    signal: u32,
    first_ticket: usize,
    /// For each of its tickets.
    closed: &'a mut [Option<R>],
}

/// A clerk's books, from its first block to its last. Most have one, which then needs no memory of its own.
type Drawer<'a, B> = Option<(Gates<'a>, Follower<(B, Vec<B>)>)>;

/// Clerks that one thread takes in turn, and their drawers if they have any.
struct Team<'t, 'a, B, R>(&'t mut [Clerk<'a, R>], &'t mut [Drawer<'a, B>]);

impl<'a, B: Send, R, Open, Close> Desk<'a, B, R, Open, Close> {
    /// Claims a place for each ticket's result.
    pub fn new<'p: 'a>(
        workload: &'a Workload,
        call: &'a Call,
        starts: Vec<u32>,
        unclaimed: &mut &'p mut [Option<R>],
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
                clerks.push(Clerk { trigger, signal, first_ticket, closed });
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
        Self {
            office: Office { workload, call, starts, held, open, close },
            clerks,
            drawers: Vec::new(),
            seconds: 0.0,
        }
    }

    /// The place of the first clerk that this entry, or a later one, triggers.
    fn first_clerk(&self, entry: usize) -> usize {
        self.clerks.partition_point(|clerk| (clerk.trigger as usize) < entry)
    }

    /// The clerks from each of these places to the next, for a block that ends at this bar.
    fn teams(
        &mut self,
        cuts: &[usize],
        end_bar: usize,
    ) -> (Vec<Team<'_, 'a, B, R>>, &Office<'a, Open, Close>) {
        if self.drawers.is_empty() && end_bar < self.office.workload.computed_bars().end {
            self.drawers = (0..self.clerks.len()).into_par_iter().with_min_len(1024).map(|_| None).collect();
        }
        let (mut clerks, mut drawers) =
            (&mut self.clerks[cuts[0]..], self.drawers.get_mut(cuts[0]..).unwrap_or_default());
        let team = |cuts: &[usize]| {
            let size = ..cuts[1] - cuts[0];
            Team(
                clerks.split_off_mut(size).unwrap_or_default(),
                drawers.split_off_mut(size).unwrap_or_default(),
            )
        };
        (cuts.windows(2).map(team).collect(), &self.office)
    }
}

impl<'a, B: Book, R: Send, Open, Close> Receiver for Desk<'a, B, R, Open, Close>
where
    Open: Fn(&Ticket, usize) -> B + Sync,
    Close: Fn(B) -> R + Sync,
{
    fn take(&mut self, block: &Block) -> Result<()> {
        let start = Instant::now();
        for (entry, plane) in block.entries.clone().zip(self.office.held.iter_mut().skip(block.entries.start))
        {
            block.store(entry, plane);
        }
        // Short lengths trade ten times as often as long ones, so equal halves would leave a thread idle.
        let clerks = self.first_clerk(block.entries.start)..self.first_clerk(block.entries.end);
        let team_size = (clerks.len() / (16 * rayon::current_num_threads())).max(1);
        let cuts: Vec<usize> = clerks.clone().step_by(team_size).chain([clerks.end]).collect();
        let (teams, office) = self.teams(&cuts, block.end_bar());
        teams.into_par_iter().with_max_len(1).for_each(|team| team.follow(office, block));
        self.seconds += start.elapsed().as_secs_f64();
        self.office.workload.cancel.check()
    }

    fn take_batches(&mut self, batches: &Batches) -> Result<u64> {
        let Batches { ref entries, members, first_bar, stretch_words, .. } = *batches;
        let held = self.office.held.get(entries.clone()).unwrap_or_default();
        if members.len() < THREAD_BATCHES * rayon::current_num_threads()
            || held.iter().any(|plane| !plane.is_empty())
        {
            return batches.in_blocks(&mut |block| self.take(block));
        }
        let (start, edges) = (Instant::now(), members.iter().map(|batch| batch.start).chain([entries.len()]));
        let cuts: Vec<usize> = edges.map(|edge| self.first_clerk(entries.start + edge)).collect();
        let (teams, office) = self.teams(&cuts, first_bar + stretch_words * WORD_BITS);
        let run = |(batch, team): (usize, Team<'_, 'a, B, R>)| {
            let (mut words, [mut filling, mut booking]) = (BATCH_WORDS.take(), [0.0; 2]);
            words.resize(members[batch].len() * stretch_words, 0);
            let count = timed(&mut filling, || (batches.fill)(batch, &mut words));
            timed(&mut booking, || team.follow(office, &batches.block(members[batch].start, &words)));
            BATCH_WORDS.set(words);
            office.workload.cancel.check().map(|()| (count, booking, filling + booking))
        };
        let all = teams.into_par_iter().enumerate().with_max_len(THREAD_BATCHES).map(run);
        let (count, booking, whole) =
            all.try_reduce(Default::default, |a, b| Ok((a.0 + b.0, a.1 + b.1, a.2 + b.2)))?;
        self.seconds += start.elapsed().as_secs_f64() * booking / whole.max(f64::MIN_POSITIVE);
        Ok(count)
    }
}

impl<'a, B: Book, R> Team<'_, 'a, B, R> {
    fn follow(self, office: &Office<'a, impl Fn(&Ticket, usize) -> B, impl Fn(B) -> R>, block: &Block) {
        let (Self(clerks, drawers), end_bar, mut spare) = (self, block.end_bar(), None);
        let mut words = ROUND_WORDS.take();
        let [joined_words, gate_words] = &mut words;
        Scratch::with(|scratch| {
            let round = &mut Round { block, end_bar, scratch, joined_words, gate_words };
            for (place, clerk) in clerks.iter_mut().enumerate() {
                clerk.follow(drawers.get_mut(place).unwrap_or(&mut spare), office, round);
            }
        });
        ROUND_WORDS.set(words);
    }
}

impl<'a, R> Clerk<'a, R> {
    #[inline(always)]
    fn follow<B: Book>(
        &mut self,
        drawer: &mut Drawer<'a, B>,
        office: &Office<'a, impl Fn(&Ticket, usize) -> B, impl Fn(B) -> R>,
        round: &mut Round,
    ) {
        let Office { workload, call, starts, held, open, close } = office;
        let (inputs, bars) = (call.inputs(self.signal as usize), workload.computed_bars().end);
        let (planes, is_last) =
            (Planes { held, inputs, trigger: self.trigger as usize, bars }, round.end_bar >= bars);
        let start = |clause: usize| starts[inputs[clause] as usize] as usize;
        let first_bar = || (0..inputs.len()).map(start).fold(workload.earliest_bar(), usize::max);
        let tickets = &call.tickets[self.first_ticket..][..self.closed.len()];
        // On a short series, moving a book into a drawer and out again would cost as much as its trades.
        if let ([ticket], None, true) = (tickets, &drawer, is_last) {
            let mut follower = Follower::new(open(ticket, first_bar()));
            round.feed(&planes, &mut Gates::new(&workload.circuit, start), &mut follower);
            self.closed[0] = Some(close(follower.books));
            return;
        }
        let (gates, follower) = drawer.get_or_insert_with(|| {
            let first_bar = first_bar();
            let others = tickets[1..].iter().map(|ticket| open(ticket, first_bar)).collect();
            (Gates::new(&workload.circuit, start), Follower::new((open(&tickets[0], first_bar), others)))
        });
        round.feed(&planes, gates, follower);
        if let Some((_, follower)) = drawer.take_if(|_| is_last) {
            let (first, others) = follower.books;
            self.closed[0] = Some(close(first));
            self.closed[1..].iter_mut().zip(others).for_each(|(closed, book)| *closed = Some(close(book)));
        }
    }
}

/// Where one signal's comparisons are.
struct Planes<'a> {
    held: &'a [Vec<u64>],
    inputs: &'a [u32],
    trigger: usize,
    bars: usize,
}

/// A team's turn at a block.
struct Round<'a> {
    block: &'a Block<'a>,
    end_bar: usize,
    scratch: &'a mut Scratch,
    joined_words: &'a mut Vec<u64>,
    gate_words: &'a mut Vec<u64>,
}

impl Round<'_> {
    #[inline(always)]
    fn feed(&mut self, planes: &Planes, gates: &mut Gates, follower: &mut Follower<impl Book>) {
        let (first_bar, words) =
            (self.block.first_bar, self.block.joined(planes.trigger, planes.bars, self.joined_words));
        if words.is_empty() {
            return;
        }
        let clause = |clause: usize| match planes.inputs[clause] as usize {
            entry if entry == planes.trigger => words,
            entry => &planes.held[entry][first_bar / WORD_BITS..],
        };
        let positions = gates.positions((first_bar, words.len()), clause, self.gate_words);
        follower.follow_in(self.scratch, first_bar, positions);
    }
}
