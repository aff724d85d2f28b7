//! A tile in shared memory, where warps move it in rows and each thread works on a strip of adjacent items.

use super::tile::{Tile, Tiling};
use crate::loops::unvectorised;
use crate::registers::{self, Registers, items_in};
use crate::sink::{Sink, Store};
use crate::{DevicePtr, Item, Shared, SharedMemory, Thread, WARP};

/// The shared memory through which a block stores a tile. A barrier must part one use from the next.
///
/// ```
/// # use warpline::kernel::*;
/// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
/// let mut numbers = [1; 500];
/// // SAFETY: each block keeps to its own tile, and all its threads store it.
/// unsafe {
///     each_thread_on(&mut numbers, |thread, mut shared, numbers| {
///         let (scratch, start) = (TileScratch::<u32>::take(thread, &mut shared, 4), thread.block() * 256);
///         let (tile, len) = (numbers.offset(start), 500 - start);
///         let strip: [u32; 4] = thread.load_tile(tile, len, 0);
///         thread.store_tile(scratch, tile, len, strip.map(|number| 2 * number));
///     })
/// }?;
/// assert_eq!(numbers, [2; 500]);
/// # Ok::<(), warpline::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct TileScratch<T> {
    slots: Shared<T>,
    items: usize,
}

impl<T: Item> TileScratch<T> {
    /// Items in one wide access.
    const VECTOR: usize = items_in(16, size_of::<T>());

    /// One vector of padding after each strip, or after eight vectors, keeps strips and rows clear of bank conflicts.
    #[inline(always)]
    const fn slot(index: usize, items: usize) -> usize {
        index + index / registers::larger(8 * Self::VECTOR, items) * Self::VECTOR
    }

    /// The bytes that [`take`](Self::take) uses for `items` in each of `threads`.
    ///
    /// ```
    /// assert!(warpline::kernel::TileScratch::<f32>::size(256, 8) >= 256 * 8 * 4);
    /// ```
    pub const fn size(threads: usize, items: usize) -> usize {
        SharedMemory::size_of::<T>(Self::slot(threads * items, items))
    }

    /// Takes it from the block's shared memory, for `items` in each thread.
    ///
    /// ```
    #[doc = include_str!("../../doc/store_tile.txt")]
    /// ```
    #[inline(always)]
    pub fn take(thread: Thread<'_>, shared: &mut SharedMemory, items: usize) -> Self {
        Self { slots: shared.take(Self::slot(thread.warps() * WARP * items, items)), items }
    }

    /// The address of item `index`. Padding never splits or misaligns a vector.
    #[inline(always)]
    pub(crate) fn at(self, index: usize) -> *mut T {
        self.slots.at(Self::slot(index, self.items))
    }

    /// Calls `step` on this thread's strip in order, with each item's bit of `flags`. If `REPLACES`, the results take the
    /// items' places.
    ///
    /// # Safety
    /// The strip's items were written before a barrier, and no other thread is using them.
    #[inline(always)]
    pub(crate) unsafe fn walk_own<const REPLACES: bool>(
        self,
        tile: Tile<'_>,
        mut flags: u64,
        mut step: impl FnMut(bool, T) -> T,
    ) {
        let vector = Self::VECTOR.min(self.items);
        let first = tile.thread.index() * self.items;
        let strip = self.at(first);
        let len = tile.len.saturating_sub(first);
        // SAFETY: by this method's contract; a strip has no padding inside it.
        unsafe {
            if len >= self.items {
                for part in 0..self.items / vector {
                    let items = Registers::load(strip.add(part * vector), vector);
                    let results = Registers::from_fn(vector, |i| step(flags >> i & 1 == 1, items.get(i)));
                    if REPLACES {
                        results.store(strip.add(part * vector), vector);
                    }
                    flags >>= vector;
                }
            } else {
                for i in unvectorised(0..len) {
                    let result = step(flags >> i & 1 == 1, strip.add(i).read());
                    if REPLACES {
                        strip.add(i).write(result);
                    }
                }
            }
        }
    }

    /// Hands the warp's stretch to `sink`, with neighbouring lanes at neighbouring items.
    ///
    /// # Safety
    /// The whole warp calls it, once each lane has written its strip. The sink has room for the tile.
    #[inline(always)]
    pub(crate) unsafe fn store<K: Sink<T>>(self, tile: Tile<'_>, sink: &K) {
        let thread = tile.thread;
        let vector = Self::VECTOR.min(items_in(16, K::WIDEST)).min(self.items);
        let first = thread.warp() * WARP * self.items;
        let end = first + WARP * self.items;
        thread.warp_barrier();
        // SAFETY: a warp reads only what it wrote before its barrier, and only items of the tile.
        thread.guard(|| unsafe {
            if end <= tile.len && sink.is_aligned(tile.start, vector) {
                for row in 0..self.items / vector {
                    let index = first + (row * WARP + thread.lane()) * vector;
                    let items = Registers::load(self.at(index), vector);
                    sink.put_wide(tile.start + index, vector, |i| items.get(i));
                }
            } else {
                let mut index = first + thread.lane();
                while index < end.min(tile.len) {
                    sink.put(tile.start + index, self.at(index).read());
                    index += WARP;
                }
            }
        });
    }
}

const fn check_strip<T, const N: usize>() {
    assert!(
        N.is_power_of_two() && N <= items_in(256, size_of::<T>()),
        "N must be a power of two, up to 64 items and 256 bytes"
    );
}

impl Thread<'_> {
    /// Gives thread `t` the items `t * N..(t + 1) * N` of the `len` at `from`, by wide loads where they are aligned.
    /// Items past `len` are `padding`. It is fastest with strips of up to 64 bytes.
    ///
    /// # Safety
    /// The items exist, and nothing is writing them.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: it only reads, and in bounds.
    /// let strips = unsafe { each_thread_on(&mut [1, 2, 3], |thread, _, numbers| thread.load_tile::<_, 2>(numbers, 3, 0)) }?;
    /// assert_eq!(strips[..3], [[1, 2], [3, 0], [0, 0]]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub unsafe fn load_tile<T: Item, const N: usize>(self, from: DevicePtr<T>, len: usize, padding: T) -> [T; N] {
        const { check_strip::<T, N>() };
        let first = self.index() * N;
        // SAFETY: by this method's contract.
        unsafe {
            let strip = if first + N <= len && registers::is_aligned(from.as_ptr(), N) {
                Registers::load(from.as_ptr().add(first), N)
            } else {
                Registers::from_fn(N, |i| if first + i < len { from.read(first + i) } else { padding })
            };
            core::array::from_fn(|i| strip.get(i))
        }
    }

    /// The reverse of [`load_tile`](Self::load_tile), by coalesced stores. Items past `len` are dropped.
    ///
    /// # Safety
    /// `scratch` was taken for `N` items. The places exist, and nothing else is using them.
    ///
    /// ```
    #[doc = include_str!("../../doc/store_tile.txt")]
    /// ```
    #[inline(always)]
    pub unsafe fn store_tile<T: Item, const N: usize>(
        self,
        scratch: TileScratch<T>,
        to: DevicePtr<T>,
        len: usize,
        items: [T; N],
    ) {
        const { check_strip::<T, N>() };
        let tiling =
            Tiling { threads: self.warps() * WARP, items: N, vector: TileScratch::<T>::VECTOR.min(N), rows: 1 };
        // SAFETY: by this method's contract; each thread writes its own strip.
        unsafe {
            for first in (0..N / tiling.vector).map(|part| part * tiling.vector) {
                Registers::from_fn(tiling.vector, |i| items[first + i])
                    .store(scratch.at(self.index() * N + first), tiling.vector);
            }
            scratch.store(Tile { thread: self, tiling, number: 0, start: 0, len: len.min(tiling.tile()) }, &Store(to));
        }
    }
}
