//! From a signal's wanted positions to its books.

use std::cell::RefCell;

use super::book::Book;
use super::changes::{Changes, Standing};
use super::chunk::{CHUNK_BARS, CHUNK_WORDS, Chunk, Words};
use super::workspace::Workspace;
use crate::bits::WORD_BITS;

/// The books of the combos that share one signal.
pub struct Follower<B> {
    pub books: B,
    standing: Standing,
}

/// What one thread's followers work in.
#[derive(Default)]
pub struct Scratch {
    changes: Changes,
    workspace: Workspace,
}

impl Scratch {
    /// `work` must start no parallel work, which might ask for it again.
    pub fn with<T>(work: impl FnOnce(&mut Self) -> T) -> T {
        thread_local! {
            static SCRATCH: RefCell<Scratch> = RefCell::default();
        }
        SCRATCH.with_borrow_mut(work)
    }
}

impl<B: Book> Follower<B> {
    pub fn new(books: B) -> Self {
        Self { books, standing: Standing::default() }
    }

    /// Bits outside a book's window may hold anything.
    pub fn follow(&mut self, first_bar: usize, words: Words) {
        Scratch::with(|scratch| self.follow_in(scratch, first_bar, words));
    }

    /// The same. On a short series the calls would cost as much as the trades, so all is inlined down to the loops.
    #[inline(always)]
    pub fn follow_in(&mut self, scratch: &mut Scratch, first_bar: usize, (long, short, entries): Words) {
        let Scratch { changes, workspace } = scratch;
        for (index, long) in long.chunks(CHUNK_WORDS).enumerate() {
            let start = first_bar + index * CHUNK_BARS;
            let short = short.map(|short| &short[index * CHUNK_WORDS..][..long.len()]);
            let entries = entries.map(|entries| &entries[index * CHUNK_WORDS..]);
            let is_mirror_image = changes.list(long, short, start, self.standing);
            let ([was_long, was_short], changes) = (self.standing.bits, changes.bars());
            let side_before = f64::from(was_long as i32 - short.map_or(1 - was_long, |_| was_short) as i32);
            let bars = start..start + long.len() * WORD_BITS;
            workspace.begin(is_mirror_image);
            self.books.follow(&Chunk { bars, long, short, entries, changes, side_before }, workspace);
            self.standing = Standing {
                bits: [long[long.len() - 1] >> 63, short.unwrap_or(long)[long.len() - 1] >> 63],
                last_change: changes[changes.len() - 1],
            };
        }
    }
}
