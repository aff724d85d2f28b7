//! A tile of items in shared memory, with a bit for each that starts a group: what the scans and group folds work on.

use super::tile::{Tile, Tiling};
use super::{TileScratch, join};
use crate::registers::Registers;
use crate::source::Source;
use crate::{Cost, Item, Shared, SharedMemory, atomic};

/// Whether a group starts: a `bool`, or `()` where there are no groups, so that they cost nothing.
pub trait Mark: Item {
    /// The mark for `is_set`, as far as this type can tell.
    fn new(is_set: bool) -> Self;
    /// Whether a group starts.
    fn is_set(self) -> bool;
}

impl Mark for bool {
    #[inline(always)]
    fn new(is_set: bool) -> Self {
        is_set
    }

    #[inline(always)]
    fn is_set(self) -> bool {
        self
    }
}

/// Beside a large item, the padding after a `bool` makes the compiler copy both by bytes.
impl Mark for u32 {
    #[inline(always)]
    fn new(is_set: bool) -> Self {
        is_set.into()
    }

    #[inline(always)]
    fn is_set(self) -> bool {
        self != 0
    }
}

impl Mark for () {
    #[inline(always)]
    fn new(_: bool) {}

    #[inline(always)]
    fn is_set(self) -> bool {
        false
    }
}

/// `op` within groups, on folds that say whether a group starts among their items. It keeps the last group's.
#[inline(always)]
pub fn restarting<M: Mark, T>(op: impl Fn(T, T) -> T + Copy) -> impl Fn((M, T), (M, T)) -> (M, T) + Copy {
    move |(left_mark, left), (mark, right)| {
        (M::new(left_mark.is_set() | mark.is_set()), if mark.is_set() { right } else { op(left, right) })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Staged<'a, T> {
    tile: Tile<'a>,
    pub items: TileScratch<T>,
    marks: Shared<u32>,
}

/// What a thread knows of its strip once the tile is staged.
#[derive(Clone, Copy)]
pub(crate) struct Strip {
    /// A bit for each item that starts a group.
    pub marks: u64,
    /// False after a failure in the block, which then has no items.
    pub is_whole: bool,
}

impl<'a, T: Item> Staged<'a, T> {
    pub const fn size(tiling: Tiling) -> usize {
        TileScratch::<T>::size(tiling.threads, tiling.items) + SharedMemory::size_of::<u32>(tiling.tile() / 32)
    }

    #[inline(always)]
    pub fn take(tile: Tile<'a>, shared: &mut SharedMemory) -> Self {
        Self {
            tile,
            items: TileScratch::take(tile.thread, shared, tile.tiling.items),
            marks: shared.take(tile.tiling.tile() / 32),
        }
    }

    /// Loads the tile, and lets `more_marks` call [`mark`](Self::mark). The whole block calls it.
    ///
    /// # Safety
    /// The tile is in bounds of `source`, for which its tiling was made.
    #[inline(always)]
    pub unsafe fn load<M: Mark, S: Source<Item = (M, T)>>(self, source: &S, more_marks: impl FnOnce()) -> Strip {
        let Tile { thread, tiling, .. } = self.tile;
        let has_marks = M::new(true).is_set();
        // SAFETY: barriers part clearing the marks, filling the tile and reading it. Lanes' vectors are disjoint.
        unsafe {
            if has_marks {
                let words = tiling.tile() / 32;
                for word in (0..words.div_ceil(tiling.threads)).map(|turn| turn * tiling.threads + thread.index()) {
                    if word < words {
                        self.marks.write(word, 0);
                    }
                }
                thread.barrier();
            }
            let load_batch = |first| {
                if S::BYTES > size_of::<T>() {
                    self.tile.prefetch_next_batch(source, first);
                }
                let mut items = Registers::empty();
                let mut marks = 0u32;
                self.tile.for_batch(source, first, true, |i, (mark, item)| {
                    items.set(i, item);
                    marks |= u32::from(mark.is_set()) << i;
                });
                for row in 0..tiling.rows {
                    let place = self.tile.place(first, row);
                    items.store_part(row * tiling.vector, self.items.at(place), tiling.vector);
                    self.mark(place, marks >> (row * tiling.vector) & ((1 << tiling.vector) - 1));
                }
            };
            let load_row = |place| {
                if place < self.tile.len {
                    let (mark, item) = source.get(self.tile.start + place);
                    self.items.at(place).write(item);
                    self.mark(place, mark.is_set().into());
                }
            };
            let load = || match Cost::of_source::<S>().is_heavy::<S>() {
                true => self.tile.for_rows(load_row),
                false => self.tile.for_batches(load_batch),
            };
            let has_failed = thread.guard(load).is_none();
            more_marks();
            let is_whole = !thread.barrier_after_guard(has_failed);
            Strip { marks: if has_marks { self.marks_of(thread.index()) } else { 0 }, is_whole }
        }
    }

    /// Sets the `bits` of the items from `place` on, which lie in one word.
    #[inline(always)]
    pub unsafe fn mark(self, place: usize, bits: u32) {
        if bits != 0 {
            // SAFETY: the caller is loading the tile, during which marks are only touched atomically.
            unsafe { atomic::fetch_or(self.marks.at(place / 32), bits << (place % 32)) };
        }
    }

    /// The marks of the 32 items from `place` on, which is a multiple of that, once the tile is loaded.
    #[inline(always)]
    pub unsafe fn marks_at(self, place: usize) -> u32 {
        // SAFETY: by this method's contract.
        unsafe { self.marks.read(place / 32) }
    }

    /// The marks of the strip of thread `owner`, once the tile is loaded.
    #[inline(always)]
    pub unsafe fn marks_of(self, owner: usize) -> u64 {
        let first = owner * self.tile.tiling.items;
        let items = self.tile.tiling.items;
        // SAFETY: by this method's contract.
        let word = |later: usize| u64::from(unsafe { self.marks.read(first / 32 + later) });
        if items == 64 { word(0) | word(1) << 32 } else { word(0) >> (first % 32) & ((1 << items) - 1) }
    }

    /// The fold of the last group in this thread's strip, if that has items. If `SCANS`, each item is replaced by the fold
    /// of its group so far within the strip. The outer `None` is for a failure.
    #[inline(always)]
    pub unsafe fn fold_strip<const SCANS: bool>(
        self,
        strip: Strip,
        op: impl Fn(T, T) -> T + Copy,
    ) -> Option<Option<T>> {
        let mut open = None;
        let step = |starts: bool, item| *open.insert(open.filter(|_| !starts).map_or(item, |open| op(open, item)));
        // SAFETY: the tile is loaded whole, and the strip is this thread's.
        let walk = || unsafe { self.items.walk_own::<SCANS>(self.tile, strip.marks, step) };
        strip.is_whole.then(|| self.tile.thread.guard(walk))??;
        Some(open)
    }

    /// The fold of the group from item `start` to `end`, both counted from the input's start, after the strips have been
    /// scanned. It ends in this tile or just before it.
    ///
    /// `carry(t)` is what the tile has left open before thread `t`, and `earlier` what earlier tiles have.
    #[inline(always)]
    pub unsafe fn fold_group(
        self,
        (start, end): (usize, usize),
        carry: impl FnOnce(usize) -> Option<T>,
        earlier: Option<T>,
        op: impl Fn(T, T) -> T + Copy,
    ) -> Option<T> {
        let tile_start = self.tile.start;
        let items = self.tile.tiling.items;
        let here = (end - tile_start).checked_sub(1).and_then(|last| {
            let carry = if start < tile_start + last / items * items { carry(last / items) } else { None };
            // SAFETY: the caller has passed a barrier since every strip was scanned.
            join(carry, Some(unsafe { self.items.at(last).read() }), op)
        });
        join(earlier.filter(|_| start < tile_start), here, op)
    }
}
