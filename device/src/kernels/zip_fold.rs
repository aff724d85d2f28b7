//! Each item of a row with the row's folds, while the row is held in registers.

use crate::collective::{Board, join};
use crate::registers::{Registers, hidden, items_in, larger, opaque, smaller};
use crate::segments::Bounds;
use crate::sink::{Mapped, Sink};
use crate::source::{Fit, Source};
use crate::{ByGeneration, Cost, Costs, Item, Kernel, Shape, SharedMemory, Thread, WARP};
use core::mem::MaybeUninit;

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

/// How rows are shared out. A row has a team of lanes, of warps or of blocks.
#[derive(Clone, Copy, Debug)]
pub struct Teams {
    /// A row has two to this power threads of a block.
    pub thread_bits: u32,
    /// And so many blocks, which is 1 unless it has all their threads.
    pub blocks: u32,
}

/// A thread's part of a row. The lanes of a team take vectors in turn, and each warp has a stretch of its own.
pub struct Held<'a, T: Copy> {
    thread: Thread<'a>,
    teams: Teams,
    items: Registers<T>,
    /// False after a failure.
    is_made: bool,
    vectors: usize,
    vector: usize,
    /// The items from this lane's first to the end of the row, or more than its warp holds.
    left: u32,
    /// The items that the team's lanes in a warp take in one turn.
    stride: u32,
    board: Board<u32>,
    slots: usize,
    /// That of the row's first block, and this one's.
    first_slot: usize,
    slot: usize,
}

impl<T: Copy> Held<'_, T> {
    /// Whether the row has this lane's vector `number`, or that of a lane `later`.
    #[inline(always)]
    fn has(&self, number: usize, later: u32) -> bool {
        (number as u32).wrapping_mul(self.stride).wrapping_add(later.wrapping_mul(self.vector as u32)) < self.left
    }

    /// The fold of the row's terms, for all its threads. It is none if a thread with items lacks `term`, or a guard fails.
    #[inline(always)]
    unsafe fn fold<A: Copy, G: Fn(T) -> A>(
        &self,
        term: Option<G>,
        op: impl Fn(A, A) -> A + Copy,
        board: Board<A>,
        shared: &mut SharedMemory,
    ) -> Option<A> {
        let (thread, guarded) = (self.thread, self.thread.guarded(op));
        let (lanes, warps) = (1u32 << self.teams.thread_bits.min(5), (1usize << self.teams.thread_bits).div_ceil(WARP));
        let (of_warps, of_row) = (shared.take::<Option<A>>(thread.warps()), shared.take::<Option<A>>(1));
        let mut folds = [MaybeUninit::<A>::uninit(); MOST_VECTORS];
        // SAFETY: a fold is read only if its vector has items, and no thread has failed. Barriers part the steps.
        unsafe {
            let mut fold_vectors = |term: G| {
                for number in 0..self.vectors {
                    let term = |i| term(self.items.get(number * self.vector + i));
                    if self.has(number, 0) {
                        folds[hidden(number)].write((1..self.vector).fold(term(0), |fold, i| op(fold, term(i))));
                    }
                }
            };
            let is_made = term.and_then(|term| thread.guard(|| fold_vectors(term))).is_some() | !self.has(0, 0);
            let is_whole = !thread.can_fail() || thread.ballot(hidden(is_made.into()) == 0) == 0;
            let mut distance = opaque(1) as u32;
            while distance < lanes {
                for number in 0..self.vectors {
                    let next = thread.shuffle_down(folds[hidden(number)], distance as usize);
                    let is_joined =
                        is_whole & (thread.lane() as u32 & (2 * distance - 1) == 0) & self.has(number, distance);
                    if is_joined {
                        folds[hidden(number)].write(guarded(folds[hidden(number)].assume_init(), next.assume_init()));
                    }
                }
                distance *= 2;
            }
            let mut fold = folds[hidden(0)];
            let has_fold = is_whole & (thread.lane() as u32 & (lanes - 1) == 0) & self.has(0, 0);
            for number in 1..self.vectors {
                if has_fold & self.has(number, 0) {
                    fold.write(guarded(fold.assume_init(), folds[hidden(number)].assume_init()));
                }
            }
            let fold = thread.shuffle(fold, thread.lane() & !(lanes as usize - 1));
            let mut fold = (is_whole & (hidden(self.left as usize) > 0)).then(|| fold.assume_init());
            if warps > 1 {
                if thread.lane() == 0 {
                    of_warps.write(thread.warp(), fold);
                }
                let has_failed = thread.barrier_after_guard(hidden(is_whole.into()) == 0);
                let first = thread.warp() & !(warps - 1);
                let joined =
                    || (first..first + opaque(warps)).fold(None, |fold, warp| join(fold, of_warps.read(warp), guarded));
                if self.teams.blocks == 1 {
                    fold = if has_failed { None } else { joined() };
                } else {
                    if thread.warp() == 0 {
                        if thread.lane() == 0 {
                            board.write(self.slot, if has_failed { None } else { joined() }, !has_failed);
                        }
                        let whole = self.fold_blocks(board, guarded);
                        if thread.lane() == 0 {
                            of_row.write(0, whole);
                        }
                    }
                    thread.barrier();
                    fold = of_row.read(0);
                }
            }
            fold
        }
    }

    /// The fold of what the row's blocks publish, unless one has failed, and so not made it final. A whole warp calls it.
    #[inline(always)]
    unsafe fn fold_blocks<A: Copy>(&self, board: Board<A>, op: impl Fn(A, A) -> A + Copy) -> Option<A> {
        let share = self.thread.share_of(self.first_slot..self.first_slot + self.teams.blocks as usize, WARP);

        let (mut slot, mut fold, mut has_failed) = (share.start, None, false);
        while slot < share.end {
            // SAFETY: each block of the row has a slot, and is running.
            let posting = unsafe { board.read(slot) };
            if posting.is_ready {
                has_failed |= !posting.is_final;
                (slot, fold) = (slot + 1, if has_failed { None } else { join(fold, posting.value, op) });
            } else {
                self.thread.sleep(Board::<A>::PATIENCE);
            }
        }
        let has_failed = self.thread.can_fail() && self.thread.ballot(hidden(has_failed.into()) == 1) != 0;
        self.thread.warp_reduce(fold.filter(|_| !has_failed), op)
    }
}

const MOST_VECTORS: usize = 16;

/// Puts each item of the rows with their folds. The sink may write over the source, index for index.
///
/// If it `IS_WIDE`, every row has whole vectors. Otherwise a vector is one item.
///
/// Where a row has several blocks, they wait for each other. So all blocks must run at once, and each takes many rows.
#[derive(Clone, Copy)]
pub struct ZipFold<S, B, G, K, const IS_WIDE: bool, H> {
    pub shape: H,
    pub source: S,
    pub len: usize,
    /// They cover the items, and each fits its team.
    pub bounds: B,
    pub folds: G,
    pub sink: K,
    pub teams: Teams,
    /// If a row has several blocks: `G::WORDS` times `slots`, which are a multiple of four and one for each block of each row.
    pub board: Board<u32>,
    pub slots: usize,
}

impl<S: Source, B: Bounds, G: Folds<S::Item>, K: Sink<G::Zipped>, const IS_WIDE: bool, H: Shape>
    ZipFold<S, B, G, K, IS_WIDE, H>
{
    pub const VECTOR: usize = match IS_WIDE {
        true => smaller(smaller(items_in(16, larger(S::WIDEST, K::WIDEST)), 8), items_in(32, size_of::<S::Item>())),
        false => 1,
    };
    const VECTORS: usize =
        smaller(items_in(H::BYTES, Self::VECTOR * larger(size_of::<S::Item>(), S::BYTES)), MOST_VECTORS);
    /// The items that a thread holds.
    pub const HELD: usize = Self::VECTORS * Self::VECTOR;

    /// Whether the closures are short enough to be unrolled over what a thread holds.
    pub fn can_unroll(costs: Costs) -> bool {
        costs.source.can_unroll(Self::HELD) & costs.rest.can_unroll(Self::HELD / 2 + 1)
    }

    /// Asks the L2 cache for a warp's next items, so that the memory stays busy while blocks wait for each other.
    #[inline(always)]
    fn prefetch(&self, thread: Thread<'_>, (start, left): (usize, u32)) {
        let skipped = thread.lane() * (Self::HELD - Self::VECTOR);
        if skipped < left as usize {
            // SAFETY: a prefetch takes any address.
            self.source.spans(start + skipped, 1, &mut |address, _| unsafe { crate::instruction::prefetch(address) });
        }
    }

    /// Makes the items of a thread that has some, from `start` on.
    #[inline(always)]
    unsafe fn load(&self, held: &mut Held<'_, S::Item>, start: usize) {
        let (vector, last) = (Self::VECTOR, (held.left - 1) & held.stride.wrapping_neg());
        // SAFETY: only items of the row are made. In place of a vector past its end, the last is loaded again.
        unsafe {
            let load = |number: usize| {
                let first = start + (number as u32 * held.stride).min(last) as usize;
                (number < Self::VECTORS).then(|| self.source.load(first, vector, Fit::Anywhere))
            };
            let loaded: [_; MOST_VECTORS] = core::array::from_fn(load);
            for number in 0..Self::VECTORS {
                if let (Some(item), true) = (&loaded[hidden(number)], held.has(number, 0)) {
                    (0..vector).for_each(|i| held.items.set(number * vector + i, item(i)));
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn store(&self, held: &Held<'_, S::Item>, start: usize, results: G::Results) {
        let vector = Self::VECTOR;
        // SAFETY: only items of the row are put, and the sink is aligned for vectors.
        unsafe {
            for number in 0..Self::VECTORS {
                let (first, item) =
                    (start + number * held.stride as usize, |i| G::zip(held.items.get(number * vector + i), results));
                if IS_WIDE && held.has(number, 0) && self.sink.is_aligned(0, vector) {
                    self.sink.put_wide(first, vector, item);
                } else if held.has(number, 0) {
                    (0..vector).for_each(|i| self.sink.put(first + i, item(i)));
                }
            }
        }
    }
}

// SAFETY: each item of a row belongs to one thread, and all threads of a block take the same rounds and collectives.
unsafe impl<S: Source, B: Bounds, G: Folds<S::Item>, K: Sink<G::Zipped>, const IS_WIDE: bool, H: Shape> Kernel
    for ZipFold<S, B, G, K, IS_WIDE, H>
{
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        H::THREADS / WARP * G::SHARED_BYTES
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, shared: SharedMemory) {
        #[inline(always)]
        fn cost_of<T, K: Sink<T>>(_: K) -> Cost {
            Cost::of_sink::<T, K>()
        }
        let (folds, inner) = (self.folds, self.sink);
        let rest = Mapped { function: move |(item, results)| G::zip(item, folds.call_all(item, results)), inner };
        let costs = Costs { source: Cost::of_source::<S>(), rest: cost_of::<(S::Item, G::Results), _>(rest) };
        if !Self::can_unroll(costs) {
            return;
        }
        let (Teams { thread_bits, blocks }, rows) = (self.teams, self.bounds.count() - 1);
        let (part, member) = (thread.block() as u32 % blocks.max(1), thread.index() & ((1 << thread_bits) - 1));
        let first = (part as usize * H::THREADS + member / WARP * WARP) * Self::HELD + member % WARP * Self::VECTOR;
        let (each, stride) = (H::THREADS >> thread_bits, (Self::VECTOR as u32) << thread_bits.min(5));
        let [mut first_row, step] =
            [thread.block(), thread.blocks()].map(|block| (block as u32 / blocks.max(1)) as usize * each);
        // SAFETY: as above. A team past the last row gets an empty one.
        unsafe {
            let stretch = |row: usize| {
                let [start, end] = [row, row + 1].map(|index| self.bounds.offset(index.min(rows)));
                (end.min(start + first), (end - start).saturating_sub(first).min(WARP * Self::HELD) as u32)
            };
            while first_row < rows {
                let (start, left) = stretch(first_row + (thread.index() >> thread_bits));
                let first_slot = first_row * blocks as usize;
                let mut held = Held {
                    thread,
                    teams: self.teams,
                    items: Registers::empty(),
                    is_made: false,
                    vectors: Self::VECTORS,
                    vector: Self::VECTOR,
                    left,
                    stride,
                    board: self.board,
                    slots: self.slots,
                    first_slot,
                    slot: first_slot + part as usize,
                };
                held.is_made = thread.guard(|| (left > 0).then(|| self.load(&mut held, start))).is_some();
                first_row += step;
                if blocks > 1 {
                    self.prefetch(thread, stretch(first_row));
                }
                if let Some(results) = self.folds.run(&held, &mut { shared }) {
                    thread.guard(|| self.store(&held, start, results));
                }
            }
        }
    }
}
