use super::held::Held;
use crate::collective::Board;
use crate::{Item, SharedMemory};

/// Folds of a row of `T`, each of which sees the results of those before it.
pub trait Folds<T>: Item {
    type Results: Item;
    /// An item with all results.
    type Zipped: Item;
    /// The words that all folds take on a board, and the shared bytes that they take for each warp.
    const WORDS: usize;
    const SHARED_BYTES: usize;

    fn zip(item: T, results: Self::Results) -> Self::Zipped;

    /// Calls each closure once, so that they can be weighed.
    fn call_all(&self, item: T, results: Self::Results) -> Self::Results;

    /// The results, or none after a failure. The whole block calls it.
    ///
    /// # Safety
    /// `shared` has room, and a barrier parts its use from any other.
    unsafe fn run(&self, held: &Held<'_, T>, shared: &mut SharedMemory) -> Option<Self::Results>
    where
        T: Copy;
}

impl<T: Item> Folds<T> for () {
    type Results = ();
    type Zipped = T;
    const WORDS: usize = 0;
    const SHARED_BYTES: usize = 0;

    #[inline(always)]
    fn zip(item: T, (): ()) -> T {
        item
    }

    #[inline(always)]
    fn call_all(&self, _: T, (): ()) {}

    #[inline(always)]
    unsafe fn run(&self, held: &Held<'_, T>, _: &mut SharedMemory) -> Option<()> {
        held.is_made.then_some(())
    }
}

/// The folds `before`, and then that of each item's `term` by `op`.
#[derive(Clone, Copy, Debug)]
pub struct Then<B, L, F> {
    pub before: B,
    pub term: L,
    pub op: F,
}

impl<T: Item, A: Item, B: Folds<T>, L: Fn(B::Zipped) -> A + Item, F: Fn(A, A) -> A + Item> Folds<T> for Then<B, L, F> {
    type Results = (B::Results, A);
    type Zipped = (B::Zipped, A);
    const WORDS: usize = B::WORDS + Board::<A>::words(4) / 4;
    const SHARED_BYTES: usize = B::SHARED_BYTES + 2 * SharedMemory::size_of::<Option<A>>(1);

    #[inline(always)]
    fn zip(item: T, (before, own): Self::Results) -> Self::Zipped {
        (B::zip(item, before), own)
    }

    #[inline(always)]
    fn call_all(&self, item: T, (before, own): Self::Results) -> Self::Results {
        (self.before.call_all(item, before), (self.op)(own, (self.term)(B::zip(item, before))))
    }

    #[inline(always)]
    unsafe fn run(&self, held: &Held<'_, T>, shared: &mut SharedMemory) -> Option<Self::Results> {
        // SAFETY: by this method's contract, and each fold has words of its own.
        unsafe {
            let before = self.before.run(held, shared);
            let term = before.map(|before| move |item| (self.term)(B::zip(item, before)));
            let own = held.fold(term, self.op, held.board.section(B::WORDS * held.slots, held.slots), shared);
            before.zip(own)
        }
    }
}
