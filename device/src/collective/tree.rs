//! The one way in which a GPU groups the fold of a chunk or a column.
//!
//! Items are joined in pairs from the first on, those results in pairs again, and so on. An odd one out waits a turn.
//! Work may be cut at the multiples of any power of two, and the pieces' folds joined in the same way. So no launch shape
//! changes a float's bits.

use crate::Thread;
use crate::registers::{hidden, opaque};
use core::mem::MaybeUninit;

const LEVELS: usize = 8;
/// The most bytes that trees side by side have at one level.
pub(crate) const LEVEL_BYTES: usize = 32;

/// A thread's unfinished folds: one for each bit that is set in the number of values so far.
///
/// All its indices are constants once loops are unrolled, so the levels in use are registers and the others cost nothing.
/// Trees of narrow values can lie side by side.
#[repr(C)]
pub(crate) union Tree<T: Copy> {
    one: [MaybeUninit<T>; LEVELS],
    several: MaybeUninit<[u8; LEVELS * LEVEL_BYTES]>,
}

impl<T: Copy> Tree<T> {
    #[inline(always)]
    pub fn new() -> Self {
        Self { several: MaybeUninit::uninit() }
    }

    #[inline(always)]
    fn at(&mut self, place: usize) -> *mut T {
        core::ptr::from_mut(self).cast::<T>().wrapping_add(hidden(place))
    }

    /// Adds value `number`, which is a constant.
    ///
    /// # Safety
    /// All earlier ones are added, and `number` is below 128.
    #[inline(always)]
    pub unsafe fn push(&mut self, number: usize, mut value: T, op: impl Fn(T, T) -> T) {
        let levels = (hidden(number) as u32).trailing_ones() as usize;
        // SAFETY: each set bit of `number` has its fold.
        unsafe {
            for level in 0..levels {
                value = op(self.at(level).read(), value);
            }
            self.at(levels).write(value);
        }
    }

    /// The fold of all `count` values that were pushed.
    ///
    /// # Safety
    /// They are from 1 to `most`, which is a constant.
    #[inline(always)]
    pub unsafe fn finish(&mut self, [count, most]: [usize; 2], op: impl Fn(T, T) -> T) -> T {
        let (count, mut fold) = (count as u32, MaybeUninit::uninit());
        // SAFETY: each set bit of `count` has its fold, and the lowest starts the result.
        unsafe {
            for level in 0..(most as u32 | 1).ilog2() as usize + 1 {
                let bit = 1u32.wrapping_shl(hidden(level) as u32);
                if count & bit != 0 {
                    let (earlier, is_lowest) = (self.at(level).read(), count & bit.wrapping_sub(1) == 0);
                    fold.write(if is_lowest { earlier } else { op(earlier, fold.assume_init()) });
                }
            }
            fold.assume_init()
        }
    }

    /// Takes the values in a loop, in place of [`push`](Self::push) and [`finish`](Self::finish). For the one that
    /// `is_last`, it returns the fold of all. The tree is number `side` of so many `sides`, which are constants.
    ///
    /// # Safety
    /// All before `number` were taken. That has at most `levels` bits, which is a constant of at most 8.
    #[inline(always)]
    pub unsafe fn take(
        &mut self,
        [levels, side, sides]: [usize; 3],
        (number, is_last): (u32, bool),
        mut value: T,
        op: impl Fn(T, T) -> T,
    ) -> T {
        for level in 0..levels {
            let bit = 1u32.wrapping_shl(hidden(level) as u32);
            // A loop that ended at the first clear bit would leave the level of its write unknown.
            if is_last | (!number & bit.wrapping_sub(1) == 0) {
                // SAFETY: each set bit of `number` has its fold.
                unsafe {
                    let open = self.at(level.wrapping_mul(sides).wrapping_add(side));
                    match number & bit {
                        0 => open.write(value),
                        _ => value = op(open.read(), value),
                    }
                }
            }
        }
        value
    }
}

/// The fold of `item(0)` to `item(count - 1)`, with a copy of the code for each of a constant `room` items.
///
/// # Safety
/// `count` is from 1 to `room`, which is at most 128.
#[inline(always)]
pub(crate) unsafe fn fold_unrolled<T: Copy>(
    [count, room]: [usize; 2],
    mut item: impl FnMut(usize) -> T,
    op: impl Fn(T, T) -> T + Copy,
) -> T {
    let mut tree = Tree::new();
    // SAFETY: by this function's contract.
    unsafe {
        for i in 0..room {
            if (hidden(i) > 0) & (hidden(i) as i32 >= count as i32) {
                break;
            }
            tree.push(i, item(hidden(i)), op);
        }
        tree.finish([count, room], op)
    }
}

/// The same with one copy of `item`.
///
/// # Safety
/// `count` is from 1 to `room`, which is a constant power of two up to 256.
#[inline(always)]
pub(crate) unsafe fn fold_rolled<T: Copy>(
    [count, room]: [usize; 2],
    mut item: impl FnMut(usize) -> T,
    op: impl Fn(T, T) -> T + Copy,
) -> T {
    let (mut tree, mut number) = (Tree::new(), 0u32);
    loop {
        let is_last = number + 1 >= count as u32;
        // SAFETY: by this function's contract.
        let fold = unsafe { tree.take([room.ilog2() as usize, 0, 1], (number, is_last), item(number as usize), op) };
        if hidden(is_last.into()) == 1 {
            return fold;
        }
        number = opaque(number as usize + 1) as u32;
    }
}

impl Thread<'_> {
    /// Gives the first lane of each team the fold of the team's first `count` values. The whole warp calls it.
    ///
    /// # Safety
    /// Those lanes have values. `member` is the lane's number in its team, whose size is a power of two. `most` is the
    /// same for the warp, and at least `count`.
    #[inline(always)]
    pub(crate) unsafe fn fold_team<T: Copy>(
        self,
        mut value: MaybeUninit<T>,
        [member, count, most]: [u32; 3],
        op: impl Fn(T, T) -> T,
    ) -> MaybeUninit<T> {
        let mut distance = opaque(1) as u32;
        while distance < most {
            let next = self.shuffle_down(value, distance as usize);
            // The host's optimiser would give the lanes that join nothing a loop of their own, shuffles and all.
            if hidden(((member & (2 * distance - 1) == 0) & (member + distance < count)).into()) == 1 {
                // SAFETY: both lanes are among the first `count`.
                value.write(unsafe { op(value.assume_init(), next.assume_init()) });
            }
            distance *= 2;
        }
        value
    }
}
