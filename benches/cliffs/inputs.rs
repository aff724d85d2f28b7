//! The inputs of `peers/cliffs/peer.cuh`, bit for bit.

use crate::answer::Answer;
use crate::common::random::bits;
use crate::harness::Row;
use std::array::from_fn;
use warpline::prelude::*;
use warpline::{Closure, Item, Result};

impl Row<'_> {
    /// `item` of each index below `len`.
    pub fn tabulate<T: Item + 'static>(&self, len: usize, item: impl Fn(usize) -> T + Closure) -> Result<DeviceVec<T>> {
        self.device.range(0..len).map(item).collect()
    }

    /// `item` of each of `len` random words.
    pub fn random<T: Item + 'static>(
        &self,
        len: usize,
        seed: u64,
        item: impl Fn(u64) -> T + Closure,
    ) -> Result<DeviceVec<T>> {
        self.tabulate(len, move |index| item(bits(seed, index)))
    }

    /// The row's number of arrays, whose numbers follow each other as those of [`random`](Self::random) do.
    pub fn random_arrays<T: Item + 'static, const N: usize>(
        &self,
        seed: u64,
        number: impl Fn(u64) -> T + Closure,
    ) -> Result<DeviceVec<[T; N]>> {
        self.tabulate(self.len, move |index| from_fn(|lane| number(bits(seed, index * N + lane))))
    }

    pub fn zeros<T: Answer>(&self, len: usize) -> Result<DeviceVec<T>> {
        self.device.repeat(T::ZERO, len).collect()
    }
}
