use super::{Fit, Source};
use crate::registers::{self, Registers};
use crate::{DevicePtr, Item};

/// Items in memory, each of which is aligned for the widest accesses that tile it.
#[derive(Clone, Copy, Debug)]
pub struct Slice<T>(pub DevicePtr<T>);

impl<T: Item> Source for Slice<T> {
    type Item = T;
    const BYTES: usize = size_of::<T>();
    const WIDEST: usize = size_of::<T>();

    #[inline(always)]
    unsafe fn get(&self, index: usize) -> T {
        self.0.items().add(index).read()
    }

    #[inline(always)]
    fn is_aligned(&self, start: usize, count: usize) -> bool {
        registers::is_aligned(self.0.offset(start).as_ptr(), count)
    }

    #[inline(always)]
    unsafe fn load(&self, start: usize, count: usize, fit: Fit) -> impl Fn(usize) -> T {
        let from = self.0.items().add(start);
        let items = match fit {
            Fit::Aligned => Registers::load(from, count),
            Fit::Inside | Fit::Anywhere => Registers::load_unaligned(from, count, matches!(fit, Fit::Inside)),
        };
        move |i| items.get(i)
    }

    #[inline(always)]
    fn spans(&self, start: usize, count: usize, visit: &mut impl FnMut(*const u8, usize)) {
        visit(self.0.as_ptr().wrapping_add(start).cast(), count.wrapping_mul(size_of::<T>()));
    }

    #[inline(always)]
    fn stored(&self) -> Option<DevicePtr<T>> {
        Some(self.0)
    }
}
