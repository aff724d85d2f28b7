//! Merging two sorted inputs.

use super::{DeviceIterator, KnownLength, repeatable};
use crate::primitives::Merged;
use warpline_device::order::Less;

#[derive(Clone)]
pub(super) struct Merge<I, J, L> {
    pub base: I,
    pub other: J,
    pub less: L,
}

flow!(Merge<I, J, L>, [I: DeviceIterator, J: DeviceIterator<Item = I::Item>, L: Less<I::Item>], Item = I::Item, |self, job| {
    Merged { first: repeatable(&self.base, job)?, second: repeatable(&self.other, job)?, less: self.less }
});

impl<I: KnownLength, J: KnownLength<Item = I::Item>, L: Less<I::Item>> KnownLength for Merge<I, J, L> {}
