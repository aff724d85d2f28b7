use super::{Fit, Source};
use crate::DevicePtr;

/// The items from `origin` on, or if it `IS_BACKWARDS` those before that, last first.
#[derive(Clone, Copy, Debug)]
pub struct Shifted<S, const IS_BACKWARDS: bool> {
    pub base: S,
    pub origin: usize,
}

/// The items from `origin` on.
pub type Skip<S> = Shifted<S, false>;

impl<S, const IS_BACKWARDS: bool> Shifted<S, IS_BACKWARDS> {
    /// Where the base has the `count` items from `start` on.
    #[inline(always)]
    fn in_base(&self, start: usize, count: usize) -> usize {
        if IS_BACKWARDS { self.origin.wrapping_sub(start).wrapping_sub(count) } else { self.origin.wrapping_add(start) }
    }
}

impl<S: Source, const IS_BACKWARDS: bool> Source for Shifted<S, IS_BACKWARDS> {
    type Item = S::Item;
    const BYTES: usize = S::BYTES;
    const WIDEST: usize = S::WIDEST;
    const HOLDS_NEIGHBOUR: bool = S::HOLDS_NEIGHBOUR;

    #[inline(always)]
    unsafe fn get(&self, index: usize) -> S::Item {
        self.base.get(self.in_base(index, 1))
    }

    #[inline(always)]
    fn is_aligned(&self, start: usize, count: usize) -> bool {
        self.base.is_aligned(self.in_base(start, count), count)
    }

    #[inline(always)]
    unsafe fn load(&self, start: usize, count: usize, fit: Fit) -> impl Fn(usize) -> S::Item {
        let item = self.base.load(self.in_base(start, count), count, fit);
        move |i| item(if IS_BACKWARDS { count - 1 - i } else { i })
    }

    #[inline(always)]
    fn spans(&self, start: usize, count: usize, visit: &mut impl FnMut(*const u8, usize)) {
        self.base.spans(self.in_base(start, count), count, visit);
    }

    #[inline(always)]
    fn stored(&self) -> Option<DevicePtr<S::Item>> {
        self.base.stored().filter(|_| !IS_BACKWARDS).map(|start| start.offset(self.origin))
    }
}
