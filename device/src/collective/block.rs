use super::warp::Lanes;
use super::{Prefix, join, keep_together};
use crate::loops::doubling;
use crate::{Shared, SharedMemory, Thread, WARP};

/// The shared memory of a block's reduce or scan. A barrier must part one use from the next.
///
/// ```
/// # use warpline::kernel::*;
/// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
/// // SAFETY: all threads reach each collective, with a barrier between uses of the scratch.
/// let shares = unsafe {
///     each_thread(|thread, mut shared| {
///         let scratch = BlockScratch::<f32>::take(thread, &mut shared);
///         let total = thread.block_reduce(scratch, Some(1.0), |a, b| a + b);
///         thread.barrier();
///         thread.block_reduce(scratch, total.map(f32::recip), |a, b| a + b)
///     })
/// }?;
/// assert_eq!(shares, [Some(1.0); 128]);
/// # Ok::<(), warpline::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct BlockScratch<T>(Shared<Option<T>>);

impl<T> BlockScratch<T> {
    /// The bytes that [`take`](Self::take) uses in a block of `threads`.
    ///
    /// ```
    /// assert!(warpline::kernel::BlockScratch::<f32>::size(1024) <= 256);
    /// ```
    pub const fn size(threads: usize) -> usize {
        SharedMemory::size_of::<Option<T>>(threads / WARP)
    }

    /// Takes it from the block's shared memory.
    ///
    /// ```
    #[doc = include_str!("../../doc/block_reduce.txt")]
    /// ```
    #[inline(always)]
    pub fn take(thread: Thread<'_>, shared: &mut SharedMemory) -> Self {
        Self(shared.take(thread.warps()))
    }
}

impl<'a> Thread<'a> {
    /// Gives every thread the fold of the block's values, in thread order. A thread may have none.
    ///
    /// `op` must be associative. If it can panic, pass it through [`guarded`](Self::guarded).
    ///
    /// ```
    #[doc = include_str!("../../doc/block_reduce.txt")]
    /// ```
    #[inline(always)]
    pub fn block_reduce<T: Copy>(
        self,
        scratch: BlockScratch<T>,
        value: Option<T>,
        op: impl Fn(T, T) -> T + Copy,
    ) -> Option<T> {
        self.reduce_warps(scratch, self.warp_reduce(value, op), op)
    }

    /// Gives every thread the fold of the threads before it, and of all. Otherwise as
    /// [`block_reduce`](Self::block_reduce).
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: all threads reach each collective, with a barrier between uses of the scratch.
    /// let starts = unsafe {
    ///     each_thread(|thread, mut shared| {
    ///         let scratch = BlockScratch::take(thread, &mut shared);
    ///         thread.block_scan(scratch, Some(10), |a, b| a + b).before.unwrap_or(0)
    ///     })
    /// }?;
    /// assert_eq!(starts[62..66], [620, 630, 0, 10]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn block_scan<T: Copy>(
        self,
        scratch: BlockScratch<T>,
        value: Option<T>,
        op: impl Fn(T, T) -> T + Copy,
    ) -> Prefix<T> {
        let in_warp = self.warp_scan(value, op);
        let Prefix { before, total } = self.scan_of_warps(scratch, in_warp.total, op);
        Prefix { before: join(before, in_warp.before, op), total }
    }

    /// The scan of one value from each warp.
    #[inline(always)]
    pub(crate) fn scan_of_warps<T: Copy>(
        self,
        scratch: BlockScratch<T>,
        value: Option<T>,
        op: impl Fn(T, T) -> T,
    ) -> Prefix<T> {
        let warps = self.gather_warps(scratch, value).scan(self.warps(), op);
        Prefix { before: warps.of(self.warp().wrapping_sub(1)), total: warps.of(self.warps() - 1) }
    }

    /// A barrier that tells whether a guard failed in any thread. In a kernel that cannot fail it takes no vote.
    #[inline(always)]
    pub(crate) fn barrier_after_guard(self, has_failed: bool) -> bool {
        let has_failed = keep_together(has_failed);
        if self.can_fail() {
            return self.barrier_any(has_failed);
        }
        self.barrier();
        false
    }

    /// Runs the steps of a tree in shared memory, with the distances 1, 2, 4 and so on below `limit`. Each is guarded, and
    /// has a barrier on both sides. It tells the whole block whether any thread `has_failed`, or does.
    #[inline(always)]
    pub(crate) fn tree_steps(self, limit: u32, mut has_failed: bool, mut step: impl FnMut(u32)) -> bool {
        let mut distances = doubling(limit);
        while !self.barrier_after_guard(has_failed) {
            let Some(distance) = distances.next() else { return false };
            has_failed = self.guard(|| step(distance)).is_none();
        }
        true
    }

    /// The fold of one value from each warp.
    #[inline(always)]
    pub(crate) fn reduce_warps<T: Copy>(
        self,
        scratch: BlockScratch<T>,
        value: Option<T>,
        op: impl Fn(T, T) -> T,
    ) -> Option<T> {
        self.gather_warps(scratch, value).reduce(self.warps(), op)
    }

    /// Gives lane `w` of every warp the value of warp `w`.
    #[inline(always)]
    fn gather_warps<T: Copy>(self, scratch: BlockScratch<T>, value: Option<T>) -> Lanes<'a, T> {
        // SAFETY: each warp writes its own slot, and the barrier comes before any is read.
        let value = unsafe {
            if self.lane() == 0 {
                scratch.0.write(self.warp(), value);
            }
            self.barrier();
            if self.lane() < self.warps() { scratch.0.read(self.lane()) } else { None }
        };
        Lanes::new(self, value)
    }
}
