use super::{Fit, Source};
use crate::DevicePtr;

const BITS: usize = u32::BITS as usize;

/// The bits of words in memory, lowest first. They are too small to count in a kernel's shape.
#[derive(Clone, Copy, Debug)]
pub struct Bits(pub DevicePtr<u32>);

impl Bits {
    /// A word whose lowest bits are the `count` from `start` on, which are 1 to 32 and in bounds.
    #[inline(always)]
    unsafe fn window(self, start: usize, count: usize, fit: Fit) -> u32 {
        let low = self.0.read(start / BITS);
        if count == 1 || matches!(fit, Fit::Aligned) && count.is_power_of_two() {
            return low >> (start % BITS);
        }
        let high = self.0.read((start + count - 1) / BITS);
        ((u64::from(high) << BITS | u64::from(low)) >> (start % BITS)) as u32
    }
}

impl Source for Bits {
    type Item = bool;

    #[inline(always)]
    unsafe fn get(&self, index: usize) -> bool {
        self.window(index, 1, Fit::Anywhere) & 1 == 1
    }

    #[inline(always)]
    fn is_aligned(&self, start: usize, count: usize) -> bool {
        start.is_multiple_of(count.min(BITS))
    }

    #[inline(always)]
    unsafe fn load(&self, start: usize, count: usize, fit: Fit) -> impl Fn(usize) -> bool {
        let first = self.window(start, count.min(BITS), fit);
        move |i| if i < BITS { first >> i & 1 == 1 } else { self.get(start + i) }
    }

    #[inline(always)]
    fn spans(&self, start: usize, count: usize, visit: &mut impl FnMut(*const u8, usize)) {
        visit(self.0.as_ptr().wrapping_add(start / BITS).cast(), count.div_ceil(8));
    }
}
