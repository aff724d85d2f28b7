use crate::collective::{Batch, load_item, takes_several_stores};
use crate::loops::{rolled_by, unrolled};
use crate::registers::{Registers, hidden, items_in, larger, smaller};
use crate::sink::Sink;
use crate::source::{Fit, Source};
use crate::{ByGeneration, Cost, Costs, Kernel, Shape, SharedMemory, Thread, instruction};
use core::ops::Range;

const MOST_ROWS: usize = 2;

/// Hands each of `len` items to the sink.
#[derive(Clone, Copy)]
pub struct Apply<S, K, H> {
    _shape: H,
    source: S,
    sink: K,
    len: usize,
    /// In a block. Slow closures get fewer than the shape has.
    threads: usize,
    /// Items for each block.
    tile: usize,
    /// The items that the first block lacks, so that the others start where the sink is aligned. It is negative for
    /// a later part of the blocks.
    skew: usize,
    /// The first and the last item at which a tile can start and go by vectors.
    wide: [usize; 2],
    /// Whether the source is aligned there too.
    is_aligned: bool,
    /// Whether the blocks are fewer than the tiles, and take them in turn.
    takes_turns: bool,
}

/// How a thread takes its items.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    /// Adjacent ones, by wide loads and stores.
    Vectors,
    /// Several at once, each next to its neighbouring lanes'. What they look up nearby is then adjacent too.
    Batches,
    /// One at a time, with one copy of the closures' code.
    Singly,
    /// Only one. In a loop, the optimiser would compute the invariants of all a long closure's branches beforehand, and
    /// keep them in registers. Plain arithmetic gains from a loop, which keeps its constants in registers.
    Once,
}

/// How to share out items that go by no vectors.
#[derive(Clone, Copy)]
pub struct Sharing {
    /// The most items for a thread, unless there are too few blocks for that.
    pub rows: usize,
    /// For slow closures, the most threads of a block: whole warps.
    pub block_threads: usize,
    /// For slow closures, the most threads in all, unless each thread takes only one item.
    pub all_threads: usize,
}

impl<S: Source, K: Sink<S::Item>, H: Shape> Apply<S, K, H> {
    /// Vectors for each thread.
    const ROWS: usize = match S::LOOKS_UP_VECTORS {
        // Each waits for its address first, so more must be in flight.
        true => smaller(items_in(64, Self::VECTOR * larger(S::BYTES, size_of::<S::Item>())), 4),
        false => smaller(H::BYTES.div_ceil(16), MOST_ROWS),
    };
    /// Adjacent items that a thread moves at once. Items that no array holds go one by one.
    const VECTOR: usize = match larger(S::WIDEST, K::WIDEST) {
        0 => 1,
        widest => items_in(16, widest),
    };
    /// Loads that a thread keeps in flight where they cannot be wide.
    const BATCH: usize = smaller(smaller(4, items_in(32, S::BYTES)), items_in(64, size_of::<S::Item>()));
    const TILE: usize = H::THREADS * Self::ROWS * Self::VECTOR;

    #[inline(always)]
    fn way(Costs { source, rest }: Costs) -> Way {
        let copies = 2 * Self::ROWS * Self::VECTOR + Self::BATCH;
        if source.is_intricate() | rest.is_intricate() {
            Way::Once
        } else if source.is_slow() | rest.is_slow() | !source.can_unroll(copies) | !rest.can_unroll(copies) {
            Way::Singly
        } else if source.looks_up()
            & const { !S::LOOKS_UP_VECTORS && Self::VECTOR <= 4 && larger(S::WIDEST, K::WIDEST) <= 8 }
        {
            Way::Batches
        } else {
            Way::Vectors
        }
    }

    /// The kernel and its blocks.
    pub fn new(shape: H, source: S, sink: K, len: usize, costs: Costs, sharing: Sharing) -> (Self, usize) {
        let (way, threads, tile) = (Self::way(costs), H::THREADS, Self::TILE);
        let mut kernel = Self {
            _shape: shape,
            source,
            sink,
            len,
            threads,
            tile,
            skew: 0,
            wide: [1, 0],
            is_aligned: false,
            takes_turns: false,
        };
        if let Way::Singly | Way::Once = way {
            kernel.threads = sharing.block_threads.min(H::THREADS);
        }
        if way == Way::Vectors {
            let mut heads = (0..Self::VECTOR).filter(|&head| sink.is_aligned(head, Self::VECTOR));
            let for_both = heads.clone().find(|&head| source.is_aligned(head, Self::VECTOR));
            kernel.is_aligned = for_both.is_some();
            let margin = if kernel.is_aligned { 0 } else { Fit::MARGIN };
            // Vectors that are looked up cannot be shifted, and their narrow loads would take many registers.
            let head = for_both.or(heads.next().filter(|_| !S::LOOKS_UP_VECTORS));
            if let (Some(head), Some(last)) = (head, len.checked_sub(Self::TILE + margin)) {
                (kernel.skew, kernel.wide) = ((Self::TILE - head) % Self::TILE, [head.max(margin), last]);
            }
        } else {
            kernel.tile = kernel.threads * if way == Way::Once { 1 } else { sharing.rows.clamp(1, 4) };
        }
        let blocks = len.saturating_add(kernel.skew).div_ceil(kernel.tile);
        if way == Way::Singly && blocks.saturating_mul(kernel.threads) > sharing.all_threads {
            (kernel.threads, kernel.tile, kernel.takes_turns) = (H::THREADS, H::THREADS, true);
            return (kernel, sharing.all_threads.div_ceil(H::THREADS));
        }
        (kernel, blocks)
    }

    /// The kernel that starts at block `first` of this one's, for blocks that are too many for one launch.
    pub fn skipping(self, first: usize) -> Self {
        Self { skew: self.skew.wrapping_sub(first * self.tile), ..self }
    }

    /// Puts an item whose neighbours are the neighbouring lanes'. A wide one is stored together with theirs.
    #[inline(always)]
    unsafe fn put(&self, index: usize, item: S::Item) {
        // SAFETY: the caller's thread has this index alone.
        unsafe {
            if const { takes_several_stores(K::WIDEST) } && self.sink.is_aligned(0, 1) {
                self.sink.put_wide(index, 1, |_| item);
            } else {
                self.sink.put(index, item);
            }
        }
    }

    #[inline(always)]
    unsafe fn apply_vectors(&self, thread: Thread<'_>, tile: usize, fit: Fit) {
        let start = |row: usize| tile + (row * H::THREADS + thread.index()) * Self::VECTOR;
        // SAFETY: the caller found the tile whole and fit for it.
        unsafe {
            if const { S::LOOKS_UP_VECTORS && Self::ROWS > 1 } {
                // Such a vector is loaded only when its items are made, which must so come before any store.
                let mut items = Registers::empty();
                let batch = Batch::<4> { rows: Self::ROWS, vector: Self::VECTOR, fit };
                batch.for_each(&self.source, start, |number, item| items.set(number, item));
                instruction::pin_loads();
                for row in unrolled(Self::ROWS) {
                    self.sink.put_wide(start(row), Self::VECTOR, |i| items.get(row * Self::VECTOR + i));
                }
                return;
            }
            let loaded = Batch::<MOST_ROWS> { rows: Self::ROWS, vector: Self::VECTOR, fit }.load(&self.source, start);
            loaded.for_each_row(Self::ROWS, |row, item| self.sink.put_wide(start(row), Self::VECTOR, item));
        }
    }

    #[inline(always)]
    unsafe fn apply_batches(&self, thread: Thread<'_>, tile: usize, len: usize) {
        // A tile is short, and each comparison of a `usize` would take two instructions.
        let len = len as u32;
        let mut first = thread.index() as u32;
        while first < len {
            let place = |i: usize| first + (i * H::THREADS) as u32;
            let is_real = |i: usize| place(i) < len;
            let index = |i: usize| tile + place(i).min(len - 1) as usize;
            let mut items = Registers::empty();
            // SAFETY: both loops skip the same indices, those past the end, for which the last item is loaded.
            unsafe {
                let loaded = Batch::<4>::of_items(Self::BATCH).load(&self.source, index);
                loaded.for_each_row(Self::BATCH, |i, item| {
                    if is_real(i) {
                        items.set(i, item(0));
                    }
                });
                for i in 0..Self::BATCH {
                    if is_real(i) {
                        self.put(index(i), items.get(i));
                    }
                }
            }
            first = place(Self::BATCH);
        }
    }

    /// Takes every `step`-th of the `indices`.
    #[inline(always)]
    unsafe fn apply_singly(&self, indices: Range<usize>, step: usize) {
        for index in rolled_by(indices, step) {
            // SAFETY: the index is in bounds.
            unsafe { self.put(index, load_item(&self.source, index)) };
        }
    }
}

// SAFETY: each index below `len` belongs to one thread, and there are no collectives.
unsafe impl<S: Source, K: Sink<S::Item>, H: Shape> Kernel for Apply<S, K, H> {
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn threads(&self) -> usize {
        self.threads
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, _: SharedMemory) {
        let costs = Costs { source: Cost::of_source::<S>(), rest: Cost::of_sink::<S::Item, K>() };
        let way = Self::way(costs);
        // The host's optimiser would copy the whole kernel for the case in which this is a constant.
        let tile = if way == Way::Vectors { hidden(Self::TILE) } else { self.tile };
        // It wraps for a first block that lacks items.
        let start = (thread.block() * tile).wrapping_sub(self.skew);
        // SAFETY: `new` gives no block past the end, and says which tiles can go by vectors.
        thread.guard(|| unsafe {
            if (way == Way::Vectors) & (self.wide[0] <= start) & (start <= self.wide[1]) {
                // Stepping over the code that shifts would cost a short input a few percent.
                let is_aligned =
                    if S::WIDEST == 0 { self.source.is_aligned(start, Self::VECTOR) } else { self.is_aligned };
                return match is_aligned | S::LOOKS_UP_VECTORS {
                    true => self.apply_vectors(thread, start, Fit::Aligned),
                    false => self.apply_vectors(thread, start, Fit::Inside),
                };
            }
            let (first, end) = (start.cast_signed().max(0) as usize, self.len.min(start.wrapping_add(tile)));
            if way == Way::Once {
                if first + thread.index() < end {
                    self.put(first + thread.index(), load_item(&self.source, first + thread.index()));
                }
            } else if way == Way::Singly {
                let (end, turns) = if self.takes_turns { (self.len, thread.blocks()) } else { (end, 1) };
                self.apply_singly(first + thread.index()..end, turns * self.threads);
            } else if (way == Way::Vectors) & costs.source.looks_up() {
                // A batch of look-ups would take more registers than the vectors do, and so leave fewer warps resident.
                self.apply_singly(first + thread.index()..end, H::THREADS);
            } else {
                self.apply_batches(thread, first, end - first);
            }
        });
    }
}
