//! Each item with one that lies some way before or after it.

use super::{DeviceIterator, IndexedDeviceIterator, KnownLength, repeatable};
use crate::primitives::Dense;

/// How far a neighbour is, and on which side.
#[derive(Clone, Copy)]
pub(crate) enum Reach {
    Back(usize),
    Ahead(usize),
}

impl Reach {
    /// The index of the neighbour of item `index`, which may be past the end.
    #[inline(always)]
    pub fn neighbour_of(self, index: usize) -> Option<usize> {
        match self {
            Self::Back(distance) => index.checked_sub(distance),
            Self::Ahead(distance) => index.checked_add(distance),
        }
    }
}

lazy! {
    /// From [`DeviceIterator::lag`] or [`DeviceIterator::lead`].
    Neighbours<I> { base: I, reach: Reach }
}

flow!(Neighbours<I>, [I: DeviceIterator], Item = (I::Item, Option<I::Item>), |self, job| {
    let (items, reach) = (repeatable(&self.base, job)?, self.reach);
    let neighbours = Dense::indices(items.len).mapped(move |index| items.get(reach.neighbour_of(index)?));
    items.zipped(neighbours)?
});
as_long_as!(base: I, Neighbours<I>, [I]);
