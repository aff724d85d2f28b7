use crate::collective::Board;
use crate::sink::{Mapped, Sink};
use crate::source::Source;
use crate::{Cost, Costs, Item, SharedMemory};

/// A thread's access to the row or column that it helps to fold.
pub trait Line<T> {
    /// False after a failure.
    fn is_made(&self) -> bool;

    /// The line's number, for just one of its threads.
    fn number(&self) -> Option<usize>;

    /// Runs a caller's closure.
    fn guard<R>(&self, body: impl FnOnce() -> R) -> Option<R>;

    /// The fold of the line's terms, for all its threads. It is none if some thread lacks `term`, or a guard fails.
    ///
    /// # Safety
    /// As for [`Folds::run`]. Earlier folds take `earlier_words` of each slot of a board.
    unsafe fn fold<A: Copy>(
        &self,
        term: Option<impl Fn(T) -> A>,
        op: impl Fn(A, A) -> A + Copy,
        earlier_words: usize,
        shared: &mut SharedMemory,
    ) -> Option<A>;
}

/// What it costs to make an item, and to call the other closures for two.
#[inline(always)]
pub(super) fn costs<S: Source, G: Folds<S::Item>, K: Sink<G::Zipped>>(folds: G, inner: K) -> Costs {
    #[inline(always)]
    fn cost_of<T, K: Sink<T>>(_: K) -> Cost {
        Cost::of_sink::<T, K>()
    }
    let function = move |(items, results): ([S::Item; 2], _)| G::zip(items[0], folds.call_all(items, results));
    Costs { source: Cost::of_source::<S>(), rest: cost_of::<([S::Item; 2], G::Results), _>(Mapped { function, inner }) }
}

/// Folds of a row of `T`, each of which sees the results of those before it.
pub trait Folds<T>: Item {
    type Results: Item;
    /// An item with all results.
    type Zipped: Item;
    /// The words that all folds take on a board.
    const WORDS: usize;

    /// The shared memory of an array of `len` options for each fold.
    fn shared_bytes(len: usize) -> usize;

    fn zip(item: T, results: Self::Results) -> Self::Zipped;

    /// Calls each closure, so that they can be weighed.
    fn call_all(&self, items: [T; 2], results: Self::Results) -> Self::Results;

    /// The results, or none after a failure. All threads of the line call it.
    ///
    /// # Safety
    /// `shared` has room, and a barrier parts its use from any other. Any output that is kept has room too.
    unsafe fn run(&self, line: &impl Line<T>, shared: &mut SharedMemory) -> Option<Self::Results>;
}

impl<T: Item> Folds<T> for () {
    type Results = ();
    type Zipped = T;
    const WORDS: usize = 0;
    fn shared_bytes(_: usize) -> usize {
        0
    }

    #[inline(always)]
    fn zip(item: T, (): ()) -> T {
        item
    }

    #[inline(always)]
    fn call_all(&self, _: [T; 2], (): ()) {}

    #[inline(always)]
    unsafe fn run(&self, line: &impl Line<T>, _: &mut SharedMemory) -> Option<()> {
        line.is_made().then_some(())
    }
}

/// What becomes of a fold: `()` keeps it, and a function in a tuple maps it.
pub trait Finish<A>: Item {
    type Output: Item;

    fn finish(self, fold: A) -> Self::Output;

    /// The lines whose outputs it has room to keep.
    fn room(self) -> usize {
        usize::MAX
    }

    /// Takes a line's output.
    ///
    /// # Safety
    /// There is room for the line, and no other thread keeps its output.
    #[inline(always)]
    unsafe fn keep(self, _line: usize, _output: Self::Output) {}
}

impl<A: Item> Finish<A> for () {
    type Output = A;

    #[inline(always)]
    fn finish(self, fold: A) -> A {
        fold
    }
}

impl<A, U: Item, M: Fn(A) -> U + Item> Finish<A> for (M,) {
    type Output = U;

    #[inline(always)]
    fn finish(self, fold: A) -> U {
        self.0(fold)
    }
}

/// What `finish` makes of a fold, which also goes to a sink with `room` for so many lines.
#[derive(Clone, Copy, Debug)]
pub struct Keeping<M, K> {
    pub finish: M,
    pub sink: K,
    pub room: usize,
}

impl<A, M: Finish<A>, K: Sink<M::Output>> Finish<A> for Keeping<M, K> {
    type Output = M::Output;

    #[inline(always)]
    fn finish(self, fold: A) -> M::Output {
        self.finish.finish(fold)
    }

    fn room(self) -> usize {
        self.room
    }

    #[inline(always)]
    unsafe fn keep(self, line: usize, output: M::Output) {
        // SAFETY: by this method's contract.
        unsafe { self.sink.put(line, output) }
    }
}

/// The folds of a `zip_fold`: the earlier folds `B`, and then the fold of each item's term `L` by the operator `F`.
/// `M` holds the function of a `map_fold`, if there is one.
#[derive(Clone, Copy, Debug)]
pub struct Then<B, L, F, M = ()> {
    #[doc(hidden)]
    pub before: B,
    #[doc(hidden)]
    pub term: L,
    #[doc(hidden)]
    pub op: F,
    #[doc(hidden)]
    pub finish: M,
}

impl<T: Item, A: Item, B: Folds<T>, L, F, M: Finish<A>> Folds<T> for Then<B, L, F, M>
where
    L: Fn(B::Zipped) -> A + Item,
    F: Fn(A, A) -> A + Item,
{
    type Results = (B::Results, M::Output);
    type Zipped = (B::Zipped, M::Output);
    const WORDS: usize = B::WORDS + Board::<A>::words(4) / 4;
    fn shared_bytes(len: usize) -> usize {
        B::shared_bytes(len) + SharedMemory::size_of::<Option<A>>(len)
    }

    #[inline(always)]
    fn zip(item: T, (before, own): Self::Results) -> Self::Zipped {
        (B::zip(item, before), own)
    }

    #[inline(always)]
    fn call_all(&self, items: [T; 2], (before, _): Self::Results) -> Self::Results {
        let [left, right] = items.map(|item| (self.term)(B::zip(item, before)));
        (self.before.call_all(items, before), self.finish.finish((self.op)(left, right)))
    }

    #[inline(always)]
    unsafe fn run(&self, line: &impl Line<T>, shared: &mut SharedMemory) -> Option<Self::Results> {
        // SAFETY: by this method's contract, and each fold has words of its own.
        unsafe {
            let before = self.before.run(line, shared);
            let term = before.map(|before| move |item| (self.term)(B::zip(item, before)));
            let own = line.fold(term, self.op, B::WORDS, shared);
            // A guard that captured the line would keep all that it holds in memory.
            let number = line.number();
            let finish = |own| {
                let output = self.finish.finish(own);
                if let Some(number) = number {
                    self.finish.keep(number, output);
                }
                output
            };
            before.zip(own.and_then(|own| line.guard(|| finish(own))))
        }
    }
}
