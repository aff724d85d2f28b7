//! A tile in shared memory, and the merging of lists within it.

use crate::loops::unrolled;
use crate::order::{Less, partition_point};
use crate::registers::{Registers, larger, smaller};
use crate::segments::Bounds;
use crate::sink::Sink;
use crate::{Item, Shape, Shared, SharedMemory, Thread};
use core::marker::PhantomData;
use core::mem::MaybeUninit;

/// Each thread owns `ITEMS` adjacent places. Every method is a collective of the block.
#[derive(Clone, Copy)]
pub(crate) struct MergeStage<'a, T, H> {
    thread: Thread<'a>,
    /// More than the tile's, so that a merge may read ahead.
    pub items: Shared<MaybeUninit<T>>,
    /// Where each thread's merge starts in the first list.
    starts: Shared<u32>,
    shape: PhantomData<H>,
}

impl<'a, T: Item, H: Shape> MergeStage<'a, T, H> {
    /// Odd, so that threads' places start in different banks.
    pub const ITEMS: usize = (smaller(larger(H::BYTES / larger(size_of::<T>(), 4), 1), 63) - 1) | 1;
    pub const LEN: usize = H::THREADS * Self::ITEMS;
    pub const SHARED_BYTES: usize =
        SharedMemory::size_of::<T>(Self::LEN + Self::ITEMS + 1) + SharedMemory::size_of::<u32>(H::THREADS);

    #[inline(always)]
    pub fn take(thread: Thread<'a>, shared: &mut SharedMemory) -> Self {
        Self {
            thread,
            starts: shared.take(H::THREADS),
            items: shared.take(Self::LEN + Self::ITEMS + 1),
            shape: PhantomData,
        }
    }

    /// Calls `body` on each row in which this thread's place, `row * H::THREADS + index`, is below `len`.
    #[inline(always)]
    fn for_rows(self, len: usize, mut body: impl FnMut(usize)) {
        if len == Self::LEN {
            (0..Self::ITEMS).for_each(body);
        } else {
            let index = self.thread.index() as u32;
            for row in unrolled(Self::ITEMS) {
                if index.wrapping_add((row * H::THREADS) as u32) < len as u32 {
                    body(row);
                }
            }
        }
    }

    /// Fills the first `len` places by `item(row)`, and ends in a barrier. False if any thread's item failed.
    ///
    /// # Safety
    /// `len` is at most `LEN`, and nobody is reading the tile.
    #[inline(always)]
    pub unsafe fn fill(self, len: usize, item: impl Fn(usize) -> T) -> bool {
        let thread = self.thread;
        let index = thread.index();
        // SAFETY: each place has one writer.
        let outcome = thread.guard(|| unsafe {
            let mut items = Registers::empty();
            self.for_rows(len, |row| items.set(row, MaybeUninit::new(item(row))));
            (0..Self::ITEMS).for_each(|row| self.items.write(row * H::THREADS + index, items.get(row)));
        });
        !thread.barrier_after_guard(outcome.is_none())
    }

    /// Puts the first `len` items at the indices from `start` on.
    ///
    /// # Safety
    /// They were written before a barrier, and the sink has room.
    #[inline(always)]
    pub unsafe fn drain(self, len: usize, sink: &impl Sink<T>, start: usize) {
        let index = self.thread.index();
        let first = start + index;
        // SAFETY: by this function's contract.
        self.thread.guard(|| unsafe {
            let items = Registers::from_fn(Self::ITEMS, |row| self.items.read(row * H::THREADS + index));
            self.for_rows(len, |row| sink.put(first.wrapping_add(row * H::THREADS), items.get(row).assume_init()));
        });
    }

    /// Merges the lists `left..middle` and `middle..right` in place, and ends in a barrier.
    ///
    /// If threads' pieces do not fit together, `less` is no order, and the tile stays as it is. So no item is lost.
    ///
    /// # Safety
    /// The lists were written before a barrier. All threads with a place in them pass the same bounds. In a whole
    /// tile, `left` is some thread's first place, and so is `right` unless it is the end of the items.
    #[inline(always)]
    pub unsafe fn merge<B: Bounds>(self, [left, middle, right]: [u32; 3], less: &impl Less<T>) {
        let thread = self.thread;
        let first = (thread.index() * Self::ITEMS) as u32;
        let from = first.max(left);
        let to = (first + Self::ITEMS as u32).min(right);
        let count = if left < middle && middle < right { to.saturating_sub(from) } else { 0 };
        let is_own = |step: usize| B::IS_WHOLE || (step as u32) < count;
        // This thread's piece starts at places `i` and `j` of the two lists that add up to this.
        let diagonal = middle + from;
        let mut merged = Registers::empty();
        // SAFETY: only items within their lists are compared or kept. Barriers part the reads from the writes.
        unsafe {
            let read = |place: u32| self.items.read(place as usize);
            let goes_first = |b: MaybeUninit<T>, a: MaybeUninit<T>| less(b.assume_init(), a.assume_init());
            let low = left.max(from.saturating_sub(right - middle));
            let high = middle.min(from);
            let end = thread.guard(|| {
                if count == 0 {
                    return 0;
                }
                let mut i = partition_point(low, high, |i| !goes_first(read(diagonal.wrapping_add(!i)), read(i)));
                self.starts.write(thread.index(), i);
                let mut j = diagonal.wrapping_sub(i);
                let mut end = i;
                let (mut a, mut b) = (read(i), read(j));
                for step in unrolled(Self::ITEMS) {
                    let takes_second = if (i < middle) & (j < right) { goes_first(b, a) } else { j < right };
                    merged.set(step, if takes_second { b } else { a });
                    let next = if takes_second { j } else { i }.wrapping_add(1);
                    let item = read(next);
                    (i, a, j, b) = if takes_second { (i, a, next, item) } else { (next, item, j, b) };
                    end = if is_own(step) { i } else { end };
                }
                end
            });
            thread.barrier();
            let fits = end.is_some_and(|end| count == 0 || to == right || end == self.starts.read(thread.index() + 1));
            if !thread.barrier_any(!fits) && count > 0 {
                for step in unrolled(Self::ITEMS) {
                    if is_own(step) {
                        self.items.write(from as usize + step, merged.get(step));
                    }
                }
            }
            thread.barrier();
        }
    }
}
