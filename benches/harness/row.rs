//! One row of a benchmark: its inputs, its timing and its check.

use super::answers::{Answer, report_answer};
use super::timing::{between_events, by_host_clock, median_of_runs, print_time};
use super::{bits, is_small};
use std::array::from_fn;
use std::iter::Sum;
use warpline::prelude::*;
use warpline::{Closure, Item, Result};

/// How many of an answer's last items go into its checksum.
const SUMMED: usize = 1 << 16;

/// In each method, `bytes` is the least that any implementation must move, and `want` gives serial code's answer.
pub struct Row<'a> {
    pub device: &'a Device,
    pub len: usize,
    pub(super) name: &'a str,
    pub(super) settings: &'a [String],
}

/// Inputs.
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

    /// The low 32 bits of each of `len` random words.
    pub fn words(&self, len: usize, seed: u64) -> Result<DeviceVec<u32>> {
        self.random(len, seed, |bits| bits as u32)
    }

    /// The row's number of arrays, whose numbers follow each other as those of [`random`](Self::random) do.
    pub fn random_arrays<T: Item + 'static, const N: usize>(
        &self,
        seed: u64,
        number: impl Fn(u64) -> T + Closure,
    ) -> Result<DeviceVec<[T; N]>> {
        self.tabulate(self.len, move |index| from_fn(|lane| number(bits(seed, index * N + lane))))
    }

    /// The row's number of rising keys, in runs of geometrically distributed length, and the number of runs.
    pub fn runs(&self, seed: u64, mean: u32) -> Result<(DeviceVec<i32>, usize)> {
        let start = move |index| if (bits(seed, index) as u32).is_multiple_of(mean) { index as i32 + 1 } else { 1 };
        let keys = self.device.range(0..self.len).map(start).inclusive_scan(i32::max).collect()?;
        let runs = keys.iter().enumerate().filter(|(index, key)| key as usize == index + 1).count()?;
        Ok((keys, runs))
    }

    /// Offsets that cut the row's items into segments. `length` takes a segment's number, from 1.
    pub fn offsets(&self, length: impl Fn(usize) -> usize) -> Result<DeviceVec<usize>> {
        let mut offsets = vec![0];
        while let Some(&last) = offsets.last().filter(|&&last| last < self.len) {
            offsets.push(self.len.min(last + length(offsets.len())));
        }
        self.device.upload(&offsets)
    }

    pub fn zeros<T: Answer>(&self, len: usize) -> Result<DeviceVec<T>> {
        self.device.repeat(T::ZERO, len).collect()
    }
}

/// Timing.
impl Row<'_> {
    /// Times `call` between two events on an idle GPU.
    pub fn events(&self, bytes: usize, mut call: impl FnMut() -> Result<()>) -> Result<()> {
        self.time(bytes, || between_events(self.device, &mut call))
    }

    /// Times `call`, which must wait for its work, by the host's clock.
    pub fn host(&self, bytes: usize, mut call: impl FnMut() -> Result<()>) -> Result<()> {
        self.time(bytes, || by_host_clock(self.device, &mut call))
    }

    /// Reports the median of the microseconds that `once` returns.
    pub fn time(&self, bytes: usize, mut once: impl FnMut() -> Result<f64>) -> Result<()> {
        for setting in self.settings {
            if !setting.is_empty() {
                println!("# {setting}");
                // SAFETY: no other thread reads the environment.
                unsafe { std::env::set_var("WARPLINE_TUNE", setting) };
            }
            print_time(self.name, self.len, bytes, median_of_runs(self.len, &mut once)?);
        }
        Ok(())
    }
}

/// Checks. Each row has at least one.
impl Row<'_> {
    /// Asserts something that holds of the result at any length.
    #[track_caller]
    pub fn expect(&self, is_right: bool) -> Result<()> {
        assert!(is_right, "{} gave a wrong result", self.name);
        Ok(())
    }

    /// Asserts a small row's items. Of a full row's last ones it prints a checksum, which the peer must print too.
    pub fn check<T: Answer>(&self, got: DeviceSlice<'_, T>, want: impl FnOnce() -> Result<Vec<T>>) -> Result<()> {
        let first = if is_small() { 0 } else { got.len().saturating_sub(SUMMED) };
        self.check_on_host(&got.slice(first..).to_vec()?, want)
    }

    /// [`check`](Self::check), for a few items that the host has.
    pub fn check_on_host<T: Answer>(&self, got: &[T], want: impl FnOnce() -> Result<Vec<T>>) -> Result<()> {
        report_answer(self.name, got.iter().map(|item| item.magnitude()));
        if is_small() {
            let want = want()?;
            assert_eq!(got.len(), want.len(), "the number of items");
            for (index, (got, want)) in got.iter().zip(want).enumerate() {
                assert!(got.is_near(want), "item {index} is {got:?}, not {want:?}");
            }
        }
        Ok(())
    }
}

/// The usual rows, timed by events and then checked.
impl Row<'_> {
    /// The sum of `items`.
    pub fn sum<T: Answer + Sum>(
        &self,
        bytes: usize,
        items: impl DeviceIterator<Item = T>,
        want: impl FnOnce() -> Result<T>,
    ) -> Result<()> {
        let mut total = self.zeros(1)?;
        self.events(bytes, || items.clone().sum_into(&mut total))?;
        self.check(total.slice(..), || Ok(vec![want()?]))
    }

    /// The writing of `items`, of which there is one for each of the row's.
    pub fn write<T: Answer>(
        &self,
        bytes: usize,
        items: impl DeviceIterator<Item = T>,
        want: impl FnOnce() -> Result<Vec<T>>,
    ) -> Result<()> {
        let mut out = self.zeros(self.len)?;
        self.events(bytes, || items.clone().write_to(&mut out).map(drop))?;
        self.check(out.slice(..), want)
    }

    /// The making of a vector. The last one goes back to the pool before the next is made.
    pub fn collect<T: Answer>(
        &self,
        bytes: usize,
        make: impl Fn() -> Result<DeviceVec<T>>,
        want: impl FnOnce() -> Result<Vec<T>>,
    ) -> Result<()> {
        self.events(bytes, || make().map(drop))?;
        self.check(make()?.slice(..), want)
    }
}
