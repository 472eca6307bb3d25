//! What a signal's changes of position are handed to.

use super::chunk::Chunk;
use super::workspace::Workspace;

/// Anything that keeps score from a signal's chunks, which arrive in order.
pub trait Book: Send {
    fn follow(&mut self, chunk: &Chunk, workspace: &mut Workspace);
}

impl<B: Book> Book for Vec<B> {
    #[inline]
    fn follow(&mut self, chunk: &Chunk, workspace: &mut Workspace) {
        self.iter_mut().for_each(|book| book.follow(chunk, workspace));
    }
}

impl<A: Book, B: Book> Book for (A, B) {
    #[inline(always)]
    fn follow(&mut self, chunk: &Chunk, workspace: &mut Workspace) {
        self.0.follow(chunk, workspace);
        self.1.follow(chunk, workspace);
    }
}
