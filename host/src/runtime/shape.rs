//! What a tape depends on in a recording's state.

use super::claims::Addresses;
use super::{Access, Buffer, RawSlice};
use crate::Result;
use std::sync::Arc;

/// The memory and the numbers of a state, in order. A tape is right for any state of the shape that it was made for.
#[derive(Default)]
pub(crate) struct Shape {
    pub(super) vectors: Vec<(Arc<Buffer>, Addresses)>,
    numbers: Vec<u64>,
}

impl Shape {
    /// Adds items that the recording may write.
    pub fn add_vector<T>(&mut self, items: RawSlice<'_, T>) {
        self.vectors.push((items.buffer.clone(), items.addresses()));
        self.add_number(items.len as u64);
    }

    pub fn add_number(&mut self, bits: u64) {
        self.numbers.push(bits);
    }

    /// Fails if another recording has a claim on one of the vectors.
    pub(super) fn admit(&self) -> Result<()> {
        self.vectors.iter().try_for_each(|(buffer, addresses)| buffer.claims.admit(addresses, Access::Change, None))
    }
}

impl PartialEq for Shape {
    fn eq(&self, other: &Self) -> bool {
        let place = |(buffer, addresses): &(Arc<Buffer>, Addresses)| (Arc::as_ptr(buffer), addresses.clone());
        self.numbers == other.numbers && self.vectors.iter().map(place).eq(other.vectors.iter().map(place))
    }
}
