//! Counting in shared memory, for histograms of bins and of digits.

use crate::registers::{Registers, items_in, smaller};
use crate::source::Source;
use crate::{DevicePtr, Shared, SharedMemory, Thread, WARP, atomic};

/// A block's counters. Lanes that count in different copies of a bin never meet in a bank.
#[derive(Clone, Copy, Debug)]
pub struct TallyLayout {
    bins: u32,
    /// A power of two up to 32.
    copies: u32,
    /// The bytes of a bin's copies. Given apart, it leaves one multiply-add for each item.
    stride: u32,
}

impl TallyLayout {
    /// As many copies as fit in `bytes`, if one does.
    pub fn within(bins: usize, bytes: usize) -> Option<Self> {
        let copies = (bytes / 16 * 4 / bins).min(WARP).checked_ilog2()?;
        Some(Self { bins: bins as u32, copies: 1 << copies, stride: 4 << copies })
    }

    /// The shared memory that they take.
    pub fn bytes(self) -> usize {
        SharedMemory::size_of::<u32>((self.bins * self.copies) as usize)
    }

    #[inline(always)]
    pub(crate) fn bins(self) -> u32 {
        self.bins
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Tally {
    counters: Shared<u32>,
    copies: u32,
    stride: u32,
    own_copy: u32,
}

impl Tally {
    /// Zeroed counters. The whole block calls it.
    #[inline(always)]
    pub fn new(
        thread: Thread<'_>,
        mut shared: SharedMemory,
        TallyLayout { bins, copies, stride }: TallyLayout,
    ) -> Self {
        let (counters, mut index) = (shared.take((bins * copies) as usize), thread.index() as u32);
        while index < bins * copies {
            // SAFETY: each counter has one writer before the barrier.
            unsafe { counters.write(index as usize, 0) };
            index += (thread.warps() * WARP) as u32;
        }
        thread.barrier();
        Self { counters, copies, stride, own_copy: thread.lane() as u32 & (copies - 1) }
    }

    /// # Safety
    /// The bin exists.
    #[inline(always)]
    pub unsafe fn count(self, bin: u32) {
        let in_first_bin = self.counters.at(self.own_copy as usize);
        // SAFETY: by this function's contract.
        unsafe { atomic::fetch_add(in_first_bin.wrapping_byte_add(bin.wrapping_mul(self.stride) as usize), 1) };
    }

    /// Adds the first `bins` counts to `totals`. The whole block calls it.
    ///
    /// # Safety
    /// Both have that many bins, and all threads touch `totals` atomically.
    #[inline(always)]
    pub unsafe fn flush(self, thread: Thread<'_>, bins: u32, totals: DevicePtr<usize>) {
        thread.barrier();
        let mut bin = thread.index() as u32;
        while bin < bins {
            // SAFETY: by this function's contract, and all counting came before the barrier.
            unsafe {
                let count_in = |copy| self.counters.read((bin * self.copies + (copy ^ self.own_copy)) as usize);
                let count = (0..self.copies).map(count_in).fold(0, u32::wrapping_add);
                if count != 0 {
                    atomic::fetch_add(totals.as_ptr().add(bin as usize), count as usize);
                }
            }
            bin += (thread.warps() * WARP) as u32;
        }
    }
}

/// Visits this thread's share of `len` items. The shares of a launch cover each item once.
///
/// # Safety
/// The source has `len` items.
#[inline(always)]
pub(crate) unsafe fn visit_share<S: Source>(
    thread: Thread<'_>,
    source: &S,
    len: usize,
    mut visit: impl FnMut(S::Item),
) {
    const ROWS: usize = 4;
    let vector = const { if S::WIDEST == 0 { 1 } else { smaller(items_in(16, S::WIDEST), items_in(16, S::BYTES)) } };
    let (stretch, is_aligned) = (WARP * ROWS * vector, source.is_aligned(0, vector));
    let mut start = (thread.warp() * thread.blocks() + thread.block()) * stretch;
    // SAFETY: all items are below `len`, and aligned if they are loaded wide.
    unsafe {
        while start < len {
            if len - start < stretch {
                (start + thread.lane()..len).step_by(WARP).for_each(|index| visit(source.get(index)));
            } else if is_aligned {
                let first = start + thread.lane() * vector;
                let rows: [_; ROWS] = core::array::from_fn(|row| source.load(first + row * WARP * vector, vector));
                for item in &rows {
                    (0..vector).for_each(|i| visit(item(i)));
                }
            } else {
                let rows = const { smaller(ROWS, items_in(256, size_of::<S::Item>())) };
                for first in (start + thread.lane()..start + stretch).step_by(WARP * rows) {
                    let items = Registers::from_fn(rows, |row| source.get(first + row * WARP));
                    (0..rows).for_each(|row| visit(items.get(row)));
                }
            }
            start = start.saturating_add(thread.warps() * thread.blocks() * stretch);
        }
    }
}
