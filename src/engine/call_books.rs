//! The host's side of one call: it hands each comparison's bits to the books of the signals that they complete.

use std::cell::Cell;
use std::ops::{Range, RangeInclusive};
use std::time::Instant;

use rayon::prelude::*;

use super::contract::{Batches, Block, Receiver};
use super::stopwatch::timed;
use crate::bits::WORD_BITS;
use crate::error::Result;
use crate::ledger::{Book, Follower, Gates, Scratch};
use crate::plan::{Call, PlacedCombo, Workload};

/// A follower's books share their trades and stops. Where signals are few it has fewer, so that every core gets some.
const BOOKS_PER_FOLLOWER: RangeInclusive<usize> = 8..=128;
/// With fewer for each thread, booking batch by batch would leave some idle.
const THREAD_BATCHES: usize = 8;

thread_local! {
    static BATCH_WORDS: Cell<Vec<u64>> = const { Cell::new(Vec::new()) };
    static ROUND_WORDS: Cell<[Vec<u64>; 2]> = Cell::default();
}

pub struct CallBooks<'a, B, R, Open, Close> {
    shared: Shared<'a, Open, Close>,
    /// In the order of their triggers.
    groups: Vec<ComboGroup<'a, R>>,
    /// Each group's. A short series comes in one block, needs none, and its books never leave the cache.
    open_books: Vec<OpenBooks<'a, B>>,
    /// Spent booking.
    pub seconds: f64,
}

/// What the groups share.
struct Shared<'a, Open, Close> {
    workload: &'a Workload<'a>,
    call: &'a Call<'a>,
    bars: Range<usize>,
    /// The bar from which each entry is defined.
    starts: Vec<u32>,
    /// For each entry. Empty unless it is held.
    held: Vec<Vec<u64>>,
    /// Make a combo's book, from its first bar, and turn a book into its result.
    open: Open,
    close: Close,
}

/// Some of one signal's combos.
struct ComboGroup<'a, R> {
    trigger: u32,
    signal: u32,
    first_combo: usize,
    /// For each of its combos.
    closed: &'a mut [Option<R>],
}

/// A group's books, from its first block to its last. Most have one, which then needs no memory of its own.
type OpenBooks<'a, B> = Option<(Gates<'a>, Follower<(B, Vec<B>)>)>;

/// Groups that one thread takes in turn, and their open books if they have any.
struct ThreadShare<'t, 'a, B, R>(&'t mut [ComboGroup<'a, R>], &'t mut [OpenBooks<'a, B>]);

impl<'a, B: Send, R, Open, Close> CallBooks<'a, B, R, Open, Close> {
    /// Claims a place for each combo's result.
    pub fn new<'p: 'a>(
        workload: &'a Workload,
        (call, bars): (&'a Call, Range<usize>),
        starts: Vec<u32>,
        unclaimed: &mut &'p mut [Option<R>],
        (open, close): (Open, Close),
    ) -> Self {
        let share = call.placed_combos.len() / (8 * rayon::current_num_threads());
        let most_books = share.clamp(*BOOKS_PER_FOLLOWER.start(), *BOOKS_PER_FOLLOWER.end());
        let mut groups = Vec::with_capacity(call.signals.len());
        for (signal, placed_combos) in call.signals.iter().enumerate() {
            let (trigger, signal, mut first_combo) =
                (call.trigger(signal) as u32, signal as u32, placed_combos.start);
            while first_combo < placed_combos.end {
                let count = most_books.min(placed_combos.end - first_combo);
                let closed = unclaimed.split_off_mut(..count).expect("each combo has a place");
                groups.push(ComboGroup { trigger, signal, first_combo, closed });
                first_combo += count;
            }
        }
        groups.sort_unstable_by_key(|group| (group.trigger, group.first_combo));
        let bitmask = |held| vec![0; if held { workload.bars().div_ceil(WORD_BITS) } else { 0 }];
        let held = if workload.circuit.clauses.len() > 1 {
            call.held().into_iter().map(bitmask).collect()
        } else {
            Vec::new()
        };
        Self {
            shared: Shared { workload, call, bars, starts, held, open, close },
            groups,
            open_books: Vec::new(),
            seconds: 0.0,
        }
    }

    /// The place of the first group that this entry, or a later one, triggers.
    fn first_group(&self, entry: usize) -> usize {
        self.groups.partition_point(|group| (group.trigger as usize) < entry)
    }

    /// The groups from each of these places to the next, for a block that ends at this bar.
    fn shares(
        &mut self,
        cuts: &[usize],
        end_bar: usize,
    ) -> (Vec<ThreadShare<'_, 'a, B, R>>, &Shared<'a, Open, Close>) {
        if self.open_books.is_empty() && end_bar < self.shared.bars.end {
            self.open_books =
                (0..self.groups.len()).into_par_iter().with_min_len(1024).map(|_| None).collect();
        }
        let (mut groups, mut open_books) =
            (&mut self.groups[cuts[0]..], self.open_books.get_mut(cuts[0]..).unwrap_or_default());
        let share = |cuts: &[usize]| {
            let size = ..cuts[1] - cuts[0];
            ThreadShare(
                groups.split_off_mut(size).unwrap_or_default(),
                open_books.split_off_mut(size).unwrap_or_default(),
            )
        };
        (cuts.windows(2).map(share).collect(), &self.shared)
    }
}

impl<'a, B: Book, R: Send, Open, Close> Receiver for CallBooks<'a, B, R, Open, Close>
where
    Open: Fn(&PlacedCombo, usize) -> B + Sync,
    Close: Fn(B) -> R + Sync,
{
    fn take(&mut self, block: &Block) -> Result<()> {
        let start = Instant::now();
        for (entry, bitmask) in
            block.entries.clone().zip(self.shared.held.iter_mut().skip(block.entries.start))
        {
            block.store(entry, bitmask);
        }
        // Short lengths trade ten times as often as long ones, so equal halves would leave a thread idle.
        let groups = self.first_group(block.entries.start)..self.first_group(block.entries.end);
        let share_size = (groups.len() / (16 * rayon::current_num_threads())).max(1);
        let cuts: Vec<usize> = groups.clone().step_by(share_size).chain([groups.end]).collect();
        let (shares, shared) = self.shares(&cuts, block.end_bar());
        shares.into_par_iter().with_max_len(1).for_each(|share| share.follow(shared, block));
        self.seconds += start.elapsed().as_secs_f64();
        self.shared.workload.cancel.check()
    }

    fn take_batches(&mut self, batches: &Batches) -> Result<u64> {
        let Batches { ref entries, members, first_bar, chunk_words, .. } = *batches;
        let held = self.shared.held.get(entries.clone()).unwrap_or_default();
        if members.len() < THREAD_BATCHES * rayon::current_num_threads()
            || held.iter().any(|bitmask| !bitmask.is_empty())
        {
            return batches.in_blocks(&mut |block| self.take(block));
        }
        let (start, edges) = (Instant::now(), members.iter().map(|batch| batch.start).chain([entries.len()]));
        let cuts: Vec<usize> = edges.map(|edge| self.first_group(entries.start + edge)).collect();
        let (shares, shared) = self.shares(&cuts, first_bar + chunk_words * WORD_BITS);
        let run = |(batch, share): (usize, ThreadShare<'_, 'a, B, R>)| {
            let (mut words, [mut filling, mut booking]) = (BATCH_WORDS.take(), [0.0; 2]);
            words.resize(members[batch].len() * chunk_words, 0);
            let count = timed(&mut filling, || (batches.fill)(batch, &mut words));
            timed(&mut booking, || share.follow(shared, &batches.block(members[batch].start, &words)));
            BATCH_WORDS.set(words);
            shared.workload.cancel.check().map(|()| (count, booking, filling + booking))
        };
        let all = shares.into_par_iter().enumerate().with_max_len(THREAD_BATCHES).map(run);
        let (count, booking, whole) =
            all.try_reduce(Default::default, |a, b| Ok((a.0 + b.0, a.1 + b.1, a.2 + b.2)))?;
        self.seconds += start.elapsed().as_secs_f64() * booking / whole.max(f64::MIN_POSITIVE);
        Ok(count)
    }
}

impl<'a, B: Book, R> ThreadShare<'_, 'a, B, R> {
    fn follow(self, shared: &Shared<'a, impl Fn(&PlacedCombo, usize) -> B, impl Fn(B) -> R>, block: &Block) {
        let (Self(groups, open_books), end_bar, mut spare) = (self, block.end_bar(), None);
        let mut words = ROUND_WORDS.take();
        let [joined_words, gate_words] = &mut words;
        Scratch::with(|scratch| {
            let round = &mut Round { block, end_bar, scratch, joined_words, gate_words };
            for (place, group) in groups.iter_mut().enumerate() {
                group.follow(open_books.get_mut(place).unwrap_or(&mut spare), shared, round);
            }
        });
        ROUND_WORDS.set(words);
    }
}

impl<'a, R> ComboGroup<'a, R> {
    #[inline(always)]
    fn follow<B: Book>(
        &mut self,
        books: &mut OpenBooks<'a, B>,
        shared: &Shared<'a, impl Fn(&PlacedCombo, usize) -> B, impl Fn(B) -> R>,
        round: &mut Round,
    ) {
        let Shared { workload, call, bars: traded, starts, held, open, close } = shared;
        let (inputs, bars) = (call.inputs(self.signal as usize), traded.end);
        let (bitmasks, is_last) =
            (Bitmasks { held, inputs, trigger: self.trigger as usize, bars }, round.end_bar >= bars);
        let start = |clause: usize| starts[inputs[clause] as usize] as usize;
        let first_bar = || workload.circuit.start(start);
        let placed_combos = &call.placed_combos[self.first_combo..][..self.closed.len()];
        // On a short series, storing a book and fetching it again would cost as much as its trades.
        if let ([placed], None, true) = (placed_combos, &books, is_last) {
            let mut follower = Follower::new(open(placed, first_bar()));
            round.feed(&bitmasks, &mut Gates::new(&workload.circuit, start), &mut follower);
            self.closed[0] = Some(close(follower.books));
            return;
        }
        let (gates, follower) = books.get_or_insert_with(|| {
            let first_bar = first_bar();
            let others = placed_combos[1..].iter().map(|placed| open(placed, first_bar)).collect();
            (
                Gates::new(&workload.circuit, start),
                Follower::new((open(&placed_combos[0], first_bar), others)),
            )
        });
        round.feed(&bitmasks, gates, follower);
        if let Some((_, follower)) = books.take_if(|_| is_last) {
            let (first, others) = follower.books;
            self.closed[0] = Some(close(first));
            self.closed[1..].iter_mut().zip(others).for_each(|(closed, book)| *closed = Some(close(book)));
        }
    }
}

/// Where one signal's comparisons are.
struct Bitmasks<'a> {
    held: &'a [Vec<u64>],
    inputs: &'a [u32],
    trigger: usize,
    bars: usize,
}

/// A thread's turn at a block.
struct Round<'a> {
    block: &'a Block<'a>,
    end_bar: usize,
    scratch: &'a mut Scratch,
    joined_words: &'a mut Vec<u64>,
    gate_words: &'a mut Vec<u64>,
}

impl Round<'_> {
    #[inline(always)]
    fn feed(&mut self, bitmasks: &Bitmasks, gates: &mut Gates, follower: &mut Follower<impl Book>) {
        let (first_bar, words) =
            (self.block.first_bar, self.block.joined(bitmasks.trigger, bitmasks.bars, self.joined_words));
        if words.is_empty() {
            return;
        }
        let clause = |clause: usize| match bitmasks.inputs[clause] as usize {
            entry if entry == bitmasks.trigger => words,
            entry => &bitmasks.held[entry][first_bar / WORD_BITS..],
        };
        let positions = gates.positions((first_bar, words.len()), clause, self.gate_words);
        follower.follow_in(self.scratch, first_bar, positions);
    }
}
