use super::{Fit, Source};
use crate::DevicePtr;

/// The base's items up to a count that is in the device's memory, and then gaps.
#[derive(Clone, Copy, Debug)]
pub struct Counted<S> {
    pub base: S,
    pub count: DevicePtr<usize>,
}

impl<S: Source> Source for Counted<S> {
    type Item = Option<S::Item>;
    const BYTES: usize = S::BYTES;
    const WIDEST: usize = S::WIDEST;
    const HOLDS_NEIGHBOUR: bool = S::HOLDS_NEIGHBOUR;
    const IS_COUNTED: bool = true;

    #[inline(always)]
    unsafe fn get(&self, index: usize) -> Self::Item {
        (index < self.count.read_fixed()).then(|| self.base.get(index))
    }

    #[inline(always)]
    fn is_aligned(&self, start: usize, count: usize) -> bool {
        self.base.is_aligned(start, count)
    }

    #[inline(always)]
    unsafe fn load(&self, start: usize, count: usize, fit: Fit) -> impl Fn(usize) -> Self::Item {
        let item = self.base.load(start, count, fit);
        let end = self.count.read_fixed();
        move |i| (start + i < end).then(|| item(i))
    }

    #[inline(always)]
    fn spans(&self, start: usize, count: usize, visit: &mut impl FnMut(*const u8, usize)) {
        self.base.spans(start, count, visit);
    }

    #[inline(always)]
    unsafe fn end(&self, len: usize) -> usize {
        len.min(self.count.read_fixed())
    }
}
