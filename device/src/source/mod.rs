//! Lazy inputs with random access: what a chain of indexed steps becomes on the device.
// An adaptor's unsafe methods only hand their own contract on to its base, with the index mapped into its bounds.
#![allow(unsafe_op_in_unsafe_fn)]
#![allow(missing_docs, reason = "an adaptor's comment names its fields")]

mod adaptors;
mod bits;
mod counted;
mod generated;
mod shifted;
mod slice;
mod steps;

pub use adaptors::{Adjacent, Map, Zip};
pub use bits::Bits;
pub use counted::Counted;
pub use generated::{Counter, Integer, Number};
pub use shifted::{Shifted, Skip};
pub use slice::Slice;
pub use steps::{Steps, no_steps};

use crate::{DevicePtr, Item};

/// What the caller of [`Source::load`] knows of its items.
#[derive(Clone, Copy, Debug)]
pub enum Fit {
    /// They pass [`Source::is_aligned`].
    Aligned,
    /// Each array's either are aligned, or have [`MARGIN`](Self::MARGIN) items in bounds on both sides.
    Inside,
    /// Nothing. Those that are not aligned come by narrow loads.
    Anywhere,
}

impl Fit {
    /// At least the bytes of a wide load.
    pub const MARGIN: usize = 16;

    /// Whether the `count` items at `start`, of `len`, have their margins.
    #[inline(always)]
    pub fn has_margins(start: usize, count: usize, len: usize) -> bool {
        (start >= Self::MARGIN) & (len - start >= count + Self::MARGIN)
    }
}

/// Items by index. A source does not know its length: an index is *in bounds* if it is below the one that the host
/// pairs it with. Making an item may run a caller's closure, so kernels do it inside a guard.
pub trait Source: Copy + Send + Sync {
    /// What it yields.
    type Item: Item;

    /// The bytes that [`load`](Self::load) holds for one item.
    const BYTES: usize = 0;
    /// The most of those that come from one array.
    const WIDEST: usize = 0;
    /// Whether it also holds the item before those that it loads.
    const HOLDS_NEIGHBOUR: bool = false;
    /// Whether what it looks up comes in whole vectors, so that neighbouring items are better taken by one thread.
    const LOOKS_UP_VECTORS: bool = false;
    /// Whether it makes items from their positions in a grid, which [`get_cell`](Self::get_cell) need not work out.
    const HAS_POSITIONS: bool = false;
    /// Whether [`end`](Self::end) may be less than the length.
    const IS_COUNTED: bool = false;

    /// Item `index`.
    ///
    /// # Safety
    /// `index` is in bounds.
    unsafe fn get(&self, index: usize) -> Self::Item;

    /// Whether [`get_cell`](Self::get_cell) can take positions in rows of `width` items.
    #[inline(always)]
    fn has_rows_of(&self, _width: usize) -> bool {
        true
    }

    /// Item `index`, which is at this row and column. The optimiser sees what cells of one row or column have in common.
    ///
    /// # Safety
    /// `index` is in bounds, and the position is in rows that pass [`has_rows_of`](Self::has_rows_of).
    #[inline(always)]
    unsafe fn get_cell(&self, index: usize, _position: [usize; 2]) -> Self::Item {
        self.get(index)
    }

    /// Whether [`load`](Self::load) can take `count` items at `start`, and at every multiple of `count` from there.
    #[inline(always)]
    fn is_aligned(&self, _start: usize, _count: usize) -> bool {
        true
    }

    /// Starts wide loads for `count` items, and returns what makes item `start + i` of them. Runs no closure itself.
    ///
    /// # Safety
    /// The items are in bounds and as `fit` says, `count * WIDEST` bytes fit in `Registers`, and `i < count`.
    #[inline(always)]
    unsafe fn load(&self, start: usize, _count: usize, _fit: Fit) -> impl Fn(usize) -> Self::Item {
        move |i| self.get(start + i)
    }

    /// Visits the stretches of memory, by address and bytes, that `count` items in bounds are streamed from.
    #[inline(always)]
    fn spans(&self, _start: usize, _count: usize, _visit: &mut impl FnMut(*const u8, usize)) {}

    /// The index from which all of `len` items are gaps, which a kernel that drops gaps need not make.
    ///
    /// # Safety
    /// It runs on the device.
    #[inline(always)]
    unsafe fn end(&self, len: usize) -> usize {
        len
    }

    /// Where the items are, if they are stored as they stand.
    #[inline(always)]
    fn stored(&self) -> Option<DevicePtr<Self::Item>> {
        None
    }

    /// `function` of each item.
    #[inline(always)]
    fn map<U: Item, F: Fn(Self::Item) -> U + Item>(self, function: F) -> Map<Self, F> {
        Map { base: self, function }
    }

    /// Pairs of items.
    #[inline(always)]
    fn zip<B: Source>(self, other: B) -> Zip<Self, B> {
        Zip(self, other)
    }
}
