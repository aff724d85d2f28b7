//! The one way in which a GPU groups the fold of a chunk or a column.
//!
//! Items are joined in pairs from the first on, those results in pairs again, and so on. An odd one out waits a turn.
//! Work may be cut at the multiples of any power of two, and the pieces' folds joined in the same way. So no launch shape
//! changes a float's bits.

use crate::loops::unrolled;
use crate::registers::{afresh, hidden, place_of};
use core::mem::MaybeUninit;

const LEVELS: usize = 8;
/// The most bytes that the trees of a [`Forest`] have at one level.
pub(crate) const LEVEL_BYTES: usize = 32;

/// A thread's unfinished folds: one for each bit that is set in the number of values so far.
///
/// All its indices are constants once loops are unrolled, so the levels in use are registers and the others cost nothing.
#[repr(C)]
pub(crate) union Tree<T: Copy> {
    folds: [MaybeUninit<T>; LEVELS],
    /// The trees of a [`Forest`] keep their folds here together.
    room_for_a_forest: MaybeUninit<[u8; LEVELS * LEVEL_BYTES]>,
}

impl<T: Copy> Tree<T> {
    #[inline(always)]
    pub fn new() -> Self {
        Self { room_for_a_forest: MaybeUninit::uninit() }
    }

    #[inline(always)]
    unsafe fn at(&mut self, place: usize) -> *mut T {
        // SAFETY: the caller's place is within the room.
        unsafe { place_of(core::ptr::from_mut(self).cast::<T>(), place) }
    }

    /// Adds value `number`, which comes from an [`unrolled`] loop.
    ///
    /// # Safety
    /// All earlier ones are added, and `number` is below 128.
    #[inline(always)]
    pub unsafe fn push(&mut self, number: usize, mut value: T, op: impl Fn(T, T) -> T) {
        let levels = (number as u32).trailing_ones() as usize;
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
    pub unsafe fn finish(&mut self, count: usize, most: usize, op: impl Fn(T, T) -> T) -> T {
        let count = count as u32;
        let mut fold = MaybeUninit::uninit();
        // SAFETY: each set bit of `count` has its fold, and the lowest starts the result.
        unsafe {
            for level in unrolled((most | 1).ilog2() as usize + 1) {
                let bit = 1u32.wrapping_shl(level as u32);
                if count & bit != 0 {
                    let earlier = self.at(level).read();
                    let is_lowest = count & bit.wrapping_sub(1) == 0;
                    fold.write(if is_lowest { earlier } else { op(earlier, fold.assume_init()) });
                }
            }
            fold.assume_init()
        }
    }
}

/// Trees side by side that take their values in a rolled loop, and share one [`Tree`]'s room. Both fields are constants.
#[derive(Clone, Copy)]
pub(crate) struct Forest {
    /// If there are several, they have at most `LEVEL_BYTES` at each level.
    pub trees: usize,
    /// At most 8. Each tree takes up to two to this power values.
    pub levels: usize,
}

/// Where a value stands among those of its tree.
#[derive(Clone, Copy)]
pub(crate) struct Leaf {
    pub number: u32,
    pub is_last: bool,
}

impl Forest {
    /// Adds `value` to a `tree`, which is a constant. For the last leaf it returns the fold of all.
    ///
    /// # Safety
    /// `open` has the tree's folds of all earlier leaves, and the tree has room for this one.
    #[inline(always)]
    pub unsafe fn push<T: Copy>(
        self,
        open: &mut Tree<T>,
        tree: usize,
        leaf: Leaf,
        mut value: T,
        op: impl Fn(T, T) -> T,
    ) -> T {
        for level in unrolled(self.levels) {
            let bit = 1u32.wrapping_shl(level as u32);
            // A loop that ended at the first clear bit would leave the level of its write unknown.
            if leaf.is_last | (!leaf.number & bit.wrapping_sub(1) == 0) {
                // SAFETY: each set bit of the number has its fold.
                unsafe {
                    let earlier = open.at(level.wrapping_mul(self.trees).wrapping_add(tree));
                    match leaf.number & bit {
                        0 => earlier.write(value),
                        _ => value = op(earlier.read(), value),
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
    count: usize,
    room: usize,
    mut item: impl FnMut(usize) -> T,
    op: impl Fn(T, T) -> T + Copy,
) -> T {
    let mut tree = Tree::new();
    // SAFETY: by this function's contract.
    unsafe {
        for i in unrolled(room) {
            if (i > 0) & (i as i32 >= count as i32) {
                break;
            }
            tree.push(i, item(i), op);
        }
        tree.finish(count, room, op)
    }
}

/// The same with one copy of `item`.
///
/// # Safety
/// `count` is from 1 to `room`, which is a constant power of two up to 256.
#[inline(always)]
pub(crate) unsafe fn fold_rolled<T: Copy>(
    count: usize,
    room: usize,
    mut item: impl FnMut(usize) -> T,
    op: impl Fn(T, T) -> T + Copy,
) -> T {
    let forest = Forest { trees: 1, levels: room.ilog2() as usize };
    let mut open = Tree::new();
    let mut number = 0;
    loop {
        let leaf = Leaf { number, is_last: number + 1 >= count as u32 };
        // SAFETY: by this function's contract.
        let fold = unsafe { forest.push(&mut open, 0, leaf, item(number as usize), op) };
        // If the host's optimiser saw what ends the loop, it would give the last leaf a copy of the code.
        if hidden(leaf.is_last.into()) == 1 {
            return fold;
        }
        number = afresh(number + 1);
    }
}
