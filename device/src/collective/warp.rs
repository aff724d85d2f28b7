use super::{Prefix, keep_together};
use crate::{Thread, WARP};
use core::hint::select_unpredictable as select;
use core::mem::MaybeUninit;

/// A value in some lanes of a warp. Which lanes is a mask that all of them know, so it costs no shuffles.
#[derive(Clone, Copy)]
pub(crate) struct Lanes<'a, T: Copy> {
    thread: Thread<'a>,
    value: MaybeUninit<T>,
    present: u32,
}

impl<'a, T: Copy> Lanes<'a, T> {
    #[inline(always)]
    pub fn new(thread: Thread<'a>, value: Option<T>) -> Self {
        let present = thread.ballot(value.is_some());
        Self { thread, value: value.map_or(MaybeUninit::uninit(), MaybeUninit::new), present }
    }

    /// The value of `lane`, which is none if the warp has no such lane.
    #[inline(always)]
    pub fn of(self, lane: usize) -> Option<T> {
        let value = self.thread.shuffle(self.value, lane);
        // SAFETY: the mask says that the lane has a value.
        (lane < WARP && self.present >> lane & 1 == 1).then(|| unsafe { value.assume_init() })
    }

    /// Gives each of the first `width` lanes the fold of the values up to its own.
    #[inline(always)]
    pub fn scan(mut self, width: usize, op: impl Fn(T, T) -> T) -> Self {
        // Mostly no lane lacks a value, and a constant mask folds away. Large values are not worth the second copy.
        if size_of::<T>() <= 32 && width == WARP && self.present == u32::MAX {
            self.present = u32::MAX;
            return self.scan_present(WARP, op);
        }
        self.scan_present(width, op)
    }

    /// Gives every lane the fold of the first `width` lanes, which alone have values. Whole warps group as in a scan.
    #[inline(always)]
    pub fn reduce(mut self, width: usize, op: impl Fn(T, T) -> T) -> Option<T> {
        // Mostly no lane lacks a value before the last that has one, and each step is then a comparison.
        if size_of::<T>() > 32 || self.present & self.present.wrapping_add(1) != 0 {
            return self.scan_present(width, op).of(width - 1);
        }
        let later = self.present.count_ones() as i32 - self.thread.lane() as i32;
        for step in 0..width.next_power_of_two().ilog2() {
            let higher = self.thread.shuffle_down(self.value, 1 << step);
            if later > 1 << step {
                // SAFETY: both lanes have a value.
                self.value.write(unsafe { op(self.value.assume_init(), higher.assume_init()) });
            }
        }
        self.of(0)
    }

    #[inline(always)]
    fn scan_present(mut self, width: usize, op: impl Fn(T, T) -> T) -> Self {
        let bit = 1u32 << self.thread.lane();
        for step in 0..width.next_power_of_two().ilog2() {
            let lower = self.thread.shuffle_up(self.value, 1 << step);
            let lower_present = self.present << (1 << step);
            if self.present & lower_present & bit != 0 {
                // SAFETY: the masks say that both lanes have a value.
                self.value.write(unsafe { op(lower.assume_init(), self.value.assume_init()) });
            } else if self.present & bit == 0 {
                self.value = lower;
            }
            self.present |= lower_present;
        }
        self
    }
}

impl Thread<'_> {
    /// Gives every lane the fold of the warp's values, in lane order. A lane may have none.
    ///
    /// `op` must be associative. If it can panic, pass it through [`guarded`](Self::guarded).
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: every thread reaches the collective.
    /// let sums = unsafe {
    ///     each_thread(|thread, _| thread.warp_reduce(Some(thread.lane()).filter(|&lane| lane < 5), |a, b| a + b))
    /// }?;
    /// assert_eq!(sums, [Some(10); 128]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn warp_reduce<T: Copy>(self, value: Option<T>, op: impl Fn(T, T) -> T) -> Option<T> {
        Lanes::new(self, value).reduce(WARP, op)
    }

    /// Whether a guard failed in any lane. In a kernel that cannot fail it takes no vote.
    #[inline(always)]
    pub(crate) fn has_warp_failed(self, has_failed: bool) -> bool {
        self.can_fail() && self.ballot(keep_together(has_failed)) != 0
    }

    /// [`warp_reduce`](Self::warp_reduce) of four values that every lane has, by the same trees but ten shuffles.
    #[inline(always)]
    pub(crate) fn warp_reduce_four<T: Copy>(self, [a, b, c, d]: [T; 4], op: impl Fn(T, T) -> T) -> [T; 4] {
        // Of two lanes, the lower goes on with both `first`s and the higher with both `second`s.
        let step = |mask: usize, first: T, second: T| {
            let is_high = self.lane() & mask != 0;
            let other = self.shuffle_xor(select(is_high, first, second), mask);
            op(select(is_high, other, first), select(is_high, second, other))
        };
        let fold = step(2, step(1, a, b), step(1, c, d));
        let fold = step(4, fold, fold);
        let fold = step(8, fold, fold);
        let fold = step(16, fold, fold);
        [self.shuffle(fold, 0), self.shuffle(fold, 1), self.shuffle(fold, 2), self.shuffle(fold, 3)]
    }

    /// Gives every lane the fold of the lanes before it, and of all. Otherwise as [`warp_reduce`](Self::warp_reduce).
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: every thread reaches the collective.
    /// let before = unsafe { each_thread(|thread, _| thread.warp_scan(Some(2), |a, b| a + b).before) }?;
    /// assert_eq!(before[..3], [None, Some(2), Some(4)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn warp_scan<T: Copy>(self, value: Option<T>, op: impl Fn(T, T) -> T) -> Prefix<T> {
        let through = Lanes::new(self, value).scan(WARP, op);
        Prefix { before: through.of(self.lane().wrapping_sub(1)), total: through.of(WARP - 1) }
    }
}
