//! Lazy random sources. Item `i` depends on the seed and `i` alone, so it is the same on every device.

mod distributions;
mod generator;
mod permutation;

pub use distributions::{Normal, Uniform};
pub use generator::Philox;

use crate::iter::{KnownLength, source};
use crate::primitives::Dense;
use crate::{Device, DeviceIterator, Error, IndexedDeviceIterator, Item};
use permutation::Permutation;
use std::ops::Range;

impl Device {
    /// `len` generators, lazily: the streams `0..len` of `seed`. Use it where one item needs several random numbers, or
    /// one of `rand`'s distributions.
    ///
    /// ```
    /// use rand::RngExt;
    /// use warpline::prelude::*;
    ///
    /// let heads = Device::best()?.generators(10_000, 7).map(|mut generator| u32::from(generator.random_bool(0.5)));
    /// assert!((4_800..5_200).contains(&heads.sum()?));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn generators(&self, len: usize, seed: u64) -> impl IndexedDeviceIterator<Item = Philox> + use<> {
        self.range(0..len).map(move |index| Philox::new(seed, index as u64))
    }

    /// `len` numbers drawn evenly from `range`, lazily. A range that is empty or not finite is an error.
    ///
    /// The same seed gives the same numbers on every device. Give sources that must be independent different seeds.
    ///
    /// ```
    /// use warpline::prelude::*;
    ///
    /// let dice = Device::best()?.uniform(1..7, 1000, 42);
    /// assert_eq!((dice.clone().min()?, dice.max()?), (Some(1), Some(6)));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn uniform<T: Uniform>(
        &self,
        range: Range<T>,
        len: usize,
        seed: u64,
    ) -> impl IndexedDeviceIterator<Item = T> + use<T> {
        let Range { start, end } = range;
        let is_valid = start < end && start.is_finite_number() && end.is_finite_number();
        let fault =
            (!is_valid).then(|| format!("the range of `uniform` must be finite and not empty, but is {range:?}"));
        Draws {
            device: self.clone(),
            len,
            seed,
            fault,
            draw: move |generator: &mut _| T::between(start, end, generator),
        }
    }

    /// `len` numbers drawn from a normal distribution, lazily. Parameters that are not finite, or a negative
    /// `deviation`, are an error. Seeds work as in [`uniform`](Self::uniform).
    ///
    /// ```
    /// use warpline::prelude::*;
    ///
    /// let mean = Device::best()?.normal(10.0f64, 2.0, 10_000, 42).sum()? / 10_000.0;
    /// assert!((mean - 10.0).abs() < 0.1);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn normal<T: Normal>(
        &self,
        mean: T,
        deviation: T,
        len: usize,
        seed: u64,
    ) -> impl IndexedDeviceIterator<Item = T> + use<T> {
        let is_valid = mean.is_finite_number() && deviation.is_finite_number() && deviation >= T::zero();
        let fault = (!is_valid).then(|| {
            format!("`normal` needs a finite mean and a finite deviation of at least 0, not {mean:?} and {deviation:?}")
        });
        let draw = move |generator: &mut _| mean + deviation * T::standard_normal(generator);
        Draws { device: self.clone(), len, seed, fault, draw }
    }

    /// The numbers `0..len` in a random order, lazily. It takes no memory, so a sample without repeats costs only its
    /// own size.
    ///
    /// ```
    /// use warpline::prelude::*;
    ///
    /// let mut all = Device::best()?.permutation(4, 42).collect()?;
    /// all.sort()?;
    /// assert_eq!(all.to_vec()?, [0, 1, 2, 3]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn permutation(&self, len: usize, seed: u64) -> impl IndexedDeviceIterator<Item = usize> + use<> {
        let permutation = Permutation::new(len, seed);
        self.range(0..len).map(move |index| permutation.of(index))
    }
}

/// A draw from each of `len` streams, unless the parameters have a `fault`.
#[derive(Clone)]
struct Draws<F> {
    device: Device,
    len: usize,
    seed: u64,
    fault: Option<String>,
    draw: F,
}

source!(Draws<F>, [T: Item, F: Fn(&mut Philox) -> T + Item], Item = T, |self, job| device: &self.device, len: self.len, plan: {
    let Self { len, seed, draw, .. } = *self;
    self.fault.as_ref().map_or(Ok(()), |fault| Err(Error::invalid(fault)))?;
    Dense::indices(len).mapped(move |index| draw(&mut Philox::new(seed, index as u64)))
});
