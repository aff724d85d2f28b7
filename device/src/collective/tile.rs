//! A block's tile of items, in which each thread holds a run of adjacent ones.

use crate::registers::{self, Registers, items_in, larger, smaller};
use crate::sink::{Sink, Store};
use crate::source::{Slice, Source};
use crate::{DevicePtr, Item, Shared, SharedMemory, Thread, WARP, instruction};

/// The shape of a tile.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Threads in the block.
    pub threads: usize,
    /// Items for each thread: a power of two, at most 32.
    pub items: usize,
}

impl Shape {
    /// The shape for `S`, in a kernel that also holds `held` bytes for each item.
    ///
    /// A thread takes about `bytes` from each array. Beyond 64, the lanes' loads span so many lines that the L1 cache
    /// falls behind the memory bus. There are fewer than `threads` if the tile would overfill shared memory.
    pub const fn new<S: Source>(threads: usize, bytes: usize, held: usize) -> Self {
        const MOST_SHARED_BYTES: usize = 56 << 10;
        let items = smaller(items_in(bytes, larger(S::WIDEST, larger(S::BYTES, held).div_ceil(2))), 32);
        let room = if items > 1 { MOST_SHARED_BYTES } else { MOST_SHARED_BYTES / 2 };
        Self { threads: larger(smaller(threads, room / larger(items * held, 1) / WARP * WARP), WARP), items }
    }

    /// Blocks that must fit on a multiprocessor, so that one works while another waits. Large items get all the
    /// registers that they need instead.
    pub const fn resident_blocks(self) -> usize {
        if self.items > 2 { 1024 / self.threads } else { 0 }
    }

    /// Items in a tile.
    pub const fn tile(self) -> usize {
        self.threads * self.items
    }
}

/// One block's stretch of the input.
#[derive(Clone, Copy)]
pub(crate) struct Tile<'a> {
    pub thread: Thread<'a>,
    pub shape: Shape,
    pub number: usize,
    pub start: usize,
    /// Less than `shape.tile()` only at the end of the input.
    pub len: usize,
}

impl<'a> Tile<'a> {
    /// This block's tile of `len` items.
    ///
    /// Tiles go by block number. A kernel that waits for earlier tiles thereby trusts the GPU to start blocks in order,
    /// as CUB's scan does. Tickets would cost every block a round trip before its first load.
    #[inline(always)]
    pub fn new(thread: Thread<'a>, shape: Shape, len: usize) -> Self {
        let number = thread.block();
        let start = number * shape.tile();
        Self { thread, shape, number, start, len: shape.tile().min(len - start) }
    }

    #[inline(always)]
    pub fn is_last(self) -> bool {
        self.number + 1 == self.thread.blocks()
    }

    /// How many items this thread has.
    #[inline(always)]
    pub fn own_len(self) -> usize {
        (self.len as u32).saturating_sub((self.thread.index() * self.shape.items) as u32).min(self.shape.items as u32)
            as usize
    }

    /// Visits this thread's items in order. It may run a caller's closure, so it belongs in a guard.
    ///
    /// # Safety
    /// The tile is in bounds of `source`, whose items were allowed for in the shape.
    #[inline(always)]
    pub unsafe fn for_own<S: Source>(self, source: &S, mut visit: impl FnMut(usize, S::Item)) {
        let (count, len) = (self.shape.items, self.own_len());
        let start = self.start + self.thread.index() * count;
        // SAFETY: by this method's contract; only the thread's own `len` items are made.
        unsafe {
            if registers::is_full(len, count) && source.is_aligned(0, count) {
                let item = source.load(start, count);
                for i in 0..count {
                    visit(i, item(i));
                }
            } else {
                for i in 0..count {
                    if registers::hidden(i) < len {
                        visit(i, source.get(start + i));
                    }
                }
            }
        }
    }

    /// Asks the L2 cache for the tile `ahead` tiles on, of a source with `len` items.
    ///
    /// A block that waits for earlier tiles has no loads in flight. Fetching ahead keeps the memory bus busy all the
    /// same, and makes every load equally quick, so that no tile holds up the ones behind it.
    #[inline(always)]
    pub fn prefetch(self, source: &impl Source, len: usize, ahead: usize) {
        const LINE_BYTES: usize = 128;
        let (start, count) = (self.start + ahead * self.shape.tile(), self.shape.tile());
        if ahead > 0 && start + count <= len {
            source.spans(start, count, &mut |address, bytes| {
                for row in 0..bytes.div_ceil(self.shape.threads * LINE_BYTES) {
                    let offset = (row * self.shape.threads + self.thread.index()) * LINE_BYTES;
                    if offset < bytes {
                        // SAFETY: a prefetch takes any address.
                        unsafe { instruction::prefetch(address.wrapping_add(offset)) };
                    }
                }
            });
        }
    }
}

/// The shared memory through which a block stores a tile. A barrier must part one use from the next.
#[derive(Clone, Copy, Debug)]
pub struct TileScratch<T> {
    slots: Shared<T>,
    items: usize,
}

impl<T: Item> TileScratch<T> {
    /// Items in one wide access.
    const VECTOR: usize = items_in(16, size_of::<T>());

    /// One vector of padding after every eight keeps both runs and rows clear of bank conflicts.
    #[inline(always)]
    const fn slot(index: usize) -> usize {
        index + index / (8 * Self::VECTOR) * Self::VECTOR
    }

    /// The bytes that [`take`](Self::take) uses for `items` in each of `threads`.
    pub const fn size(threads: usize, items: usize) -> usize {
        SharedMemory::size_of::<T>(Self::slot(threads * items))
    }

    /// Takes it from the block's shared memory, for `items` in each thread.
    #[inline(always)]
    pub fn take(thread: Thread<'_>, shared: &mut SharedMemory, items: usize) -> Self {
        Self { slots: shared.take(Self::slot(thread.warps() * WARP * items)), items }
    }

    /// Puts this thread's run in its place.
    #[inline(always)]
    pub(crate) unsafe fn write_own(self, thread: Thread<'_>, run: &Registers<T>) {
        let vector = Self::VECTOR.min(self.items);
        for part in 0..self.items / vector {
            let to = self.slots.at(Self::slot(thread.index() * self.items + part * vector));
            // SAFETY: the slots are this thread's, and padding never splits or misaligns a vector.
            unsafe { run.store_part(part * vector, to, vector) };
        }
    }

    /// Item `index` of the tile, which was written before a barrier.
    #[inline(always)]
    pub(crate) unsafe fn read(self, index: usize) -> T {
        // SAFETY: by this method's contract.
        unsafe { self.slots.read(Self::slot(index)) }
    }

    /// Hands the warp's runs to `sink`, with neighbouring lanes at neighbouring items.
    ///
    /// # Safety
    /// The whole warp calls it, each lane with all its items in `run`. The sink has room for the tile.
    #[inline(always)]
    pub(crate) unsafe fn store<K: Sink<T>>(self, tile: Tile<'_>, run: &Registers<T>, sink: &K) {
        let (thread, vector) = (tile.thread, Self::VECTOR.min(items_in(16, K::WIDEST)).min(self.items));
        let first = thread.warp() * WARP * self.items;
        let end = first + WARP * self.items;
        // SAFETY: a warp reads only slots that it wrote before its barrier, and only those of items in the tile.
        unsafe {
            self.write_own(thread, run);
            thread.warp_barrier();
            thread.guard(|| {
                if end <= tile.len && sink.is_aligned(tile.start, vector) {
                    for row in 0..self.items / vector {
                        let index = first + (row * WARP + thread.lane()) * vector;
                        let items = Registers::load(self.slots.at(Self::slot(index)), vector);
                        sink.put_wide(tile.start + index, vector, |i| items.get(i));
                    }
                } else {
                    let mut index = first + thread.lane();
                    while index < end.min(tile.len) {
                        sink.put(tile.start + index, self.read(index));
                        index += WARP;
                    }
                }
            });
        }
    }
}

impl<'a> Thread<'a> {
    #[inline(always)]
    fn tile_of<T, const N: usize>(self, len: usize) -> Tile<'a> {
        const {
            assert!(
                N.is_power_of_two() && N <= registers::items_in(256, size_of::<T>()),
                "N must be a power of two, up to 64 items and 256 bytes"
            )
        };
        let shape = Shape { threads: self.warps() * WARP, items: N };
        Tile { thread: self, shape, number: 0, start: 0, len: len.min(shape.tile()) }
    }

    /// Gives thread `t` the items `t * N..(t + 1) * N` of the `len` at `from`, by wide loads where they are aligned.
    /// Items past `len` are `padding`.
    ///
    /// # Safety
    /// The items exist, and nothing is writing them.
    #[inline(always)]
    pub unsafe fn load_tile<T: Item, const N: usize>(self, from: DevicePtr<T>, len: usize, padding: T) -> [T; N] {
        let mut items = [padding; N];
        // SAFETY: by this method's contract.
        unsafe { self.tile_of::<T, N>(len).for_own(&Slice(from), |i, item| items[i] = item) };
        items
    }

    /// The reverse of [`load_tile`](Self::load_tile), by coalesced stores. Items past `len` are dropped.
    ///
    /// # Safety
    /// `scratch` was taken for `N` items. The places exist, and nothing else is using them.
    #[inline(always)]
    pub unsafe fn store_tile<T: Item, const N: usize>(
        self,
        scratch: TileScratch<T>,
        to: DevicePtr<T>,
        len: usize,
        items: [T; N],
    ) {
        // SAFETY: by this method's contract.
        unsafe { scratch.store(self.tile_of::<T, N>(len), &Registers::from_fn(N, |i| items[i]), &Store(to)) }
    }
}
