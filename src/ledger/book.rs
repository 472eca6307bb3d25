//! What a signal's changes of position are handed to.

use std::ops::Range;

use super::trade::Trade;
use crate::bits::WORD_BITS;

/// Words are followed this many at a time, so that the working set stays in the first cache.
pub const PIECE_WORDS: usize = 192;
pub const PIECE_BARS: usize = PIECE_WORDS * WORD_BITS;

/// Anything that keeps score from a signal's pieces, which arrive in order.
pub trait Book: Send {
    fn follow(&mut self, piece: &Piece, workspace: &mut Workspace);
}

impl<B: Book> Book for Box<B> {
    fn follow(&mut self, piece: &Piece, workspace: &mut Workspace) {
        B::follow(self, piece, workspace);
    }
}

impl<B: Book> Book for Vec<B> {
    fn follow(&mut self, piece: &Piece, workspace: &mut Workspace) {
        self.iter_mut().for_each(|book| book.follow(piece, workspace));
    }
}

impl<A: Book, B: Book> Book for (A, B) {
    fn follow(&mut self, piece: &Piece, workspace: &mut Workspace) {
        self.0.follow(piece, workspace);
        self.1.follow(piece, workspace);
    }
}

/// A signal's wanted positions over some whole words.
pub struct Piece<'a> {
    pub bars: Range<usize>,
    pub long: &'a [u64],
    /// `None` where it is short whenever it is not long.
    pub short: Option<&'a [u64]>,
    /// The bars whose position differs from that of the bar before.
    pub changes: &'a [u32],
}

impl Piece<'_> {
    /// 1 where long, −1 where short, and 0 where flat.
    #[inline(always)]
    pub fn side(&self, bar: usize) -> f64 {
        let at = bar - self.bars.start;
        let bit = |words: &[u64]| (words[at / WORD_BITS] >> (at % WORD_BITS) & 1) as i32;
        let long = bit(self.long);
        f64::from(long - self.short.map_or(1 - long, bit))
    }

    pub fn changes_in(&self, bars: Range<usize>) -> &[u32] {
        let before = |bar: usize| match self.changes {
            [first, ..] if bar <= *first as usize => 0,
            [.., last] if bar > *last as usize => self.changes.len(),
            changes => changes.partition_point(|&change| (change as usize) < bar),
        };
        if bars.is_empty() { &[] } else { &self.changes[before(bars.start)..before(bars.end)] }
    }
}

/// Room for a value for each of a piece's trades, and one more.
pub struct Workspace {
    pub sides: Vec<f64>,
    pub entry_prices: Vec<f64>,
    pub exit_prices: Vec<f64>,
    pub gains: Vec<f64>,
    pub trades: Vec<Trade>,
}

impl Default for Workspace {
    fn default() -> Self {
        let [sides, entry_prices, exit_prices, gains] = [(); 4].map(|()| vec![0.0; PIECE_BARS + 1]);
        Self { sides, entry_prices, exit_prices, gains, trades: Vec::new() }
    }
}
