//! Operations on sorted multisets.

use super::{DeviceIterator, repeatable};
use crate::{Item, SortKey, primitives};
use warpline_device::order::Keeps;

#[derive(Clone)]
pub(super) struct SetOperation<I, J, F> {
    pub base: I,
    pub other: J,
    pub key: F,
    pub keeps: Keeps,
}

flow!(
    SetOperation<I, J, F>,
    [I: DeviceIterator, J: DeviceIterator<Item = I::Item>, K: SortKey, F: Fn(I::Item) -> K + Item],
    Item = I::Item,
    |self, job| {
        let key = self.key;
        primitives::SetOperation::new(repeatable(&self.base, job)?, repeatable(&self.other, job)?, move |a, b| key(a).precedes(key(b)), self.keeps)?
    }
);
