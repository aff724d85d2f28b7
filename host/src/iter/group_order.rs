use crate::DeviceVec;

/// Items in the stable order of their groups. It comes from [`argsort_groups`](super::IndexedDeviceIterator::argsort_groups).
#[derive(Debug)]
#[non_exhaustive]
pub struct GroupOrder {
    /// The index of the item at each place. Gathering by it brings each group together.
    pub order: DeviceVec<u32>,
    /// The place of each item. Gathering by it brings the items back.
    pub ranks: DeviceVec<u32>,
    /// The place at which each group starts, and then the number of items: the offsets for `segments`.
    pub offsets: DeviceVec<usize>,
}

/// An unsigned integer that numbers groups: `u8`, `u16`, `u32` or `usize`.
pub trait GroupNumber: sealed::Sealed {}

mod sealed {
    #[diagnostic::on_unimplemented(
        message = "`GroupNumber` is sealed, so `{Self}` cannot implement it",
        note = "`map` the items to `u8`, `u16`, `u32` or `usize`"
    )]
    #[expect(unnameable_types, reason = "it is a seal")]
    pub trait Sealed: num_traits::AsPrimitive<usize> {}
}

macro_rules! group_numbers {
    ($($type:ty),*) => {$(
        impl sealed::Sealed for $type {}
        impl GroupNumber for $type {}
    )*};
}

group_numbers!(u8, u16, u32, usize);
