use super::{Chain, Gather, IntoDeviceIterator, KnownLength, Rev, Skip, StepBy, Take, dense, fold, write};
use crate::runtime::Job;
use crate::{Closure, DeviceIterator, Error, Result, SortKey, Target, primitives};
use std::cmp::Reverse;
use std::convert::identity;

/// A [`DeviceIterator`] that can make any item by its index, at no cost for the others.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let odd = device.range(0..u64::MAX).skip(1).step_by(2);
/// assert_eq!(odd.get(1 << 40)?, (1 << 41) + 1);
/// # Ok::<(), warpline::Error>(())
/// ```
pub trait IndexedDeviceIterator: KnownLength {
    /// The number of items.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..10).step_by(4).len(), 3);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn len(&self) -> usize;

    /// Whether there are no items.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert!(device.range(0..3).skip(5).is_empty());
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Makes item `index` alone.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..10).map(|i| i * i).get(3)?, 9);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn get(&self, index: usize) -> Result<Self::Item>
    where
        Self::Item: 'static,
    {
        Job::run(self.device(), |job| {
            let (items, slot) = (dense(self, job)?, job.slot()?);
            if index >= items.len {
                return Err(Error::IndexOutOfRange { index, len: items.len });
            }
            // SAFETY: the window has one item, which goes to the slot.
            unsafe { primitives::apply(job, items.window(index, 1), slot.sink()).and_then(|()| slot.wait()) }
        })
    }

    /// The items, last first.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..3).rev().collect()?.to_vec()?, [2, 1, 0]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn rev(self) -> Rev<Self> {
        Rev { base: self }
    }

    /// All but the first `count` items.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..4).skip(2).collect()?.to_vec()?, [2, 3]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn skip(self, count: usize) -> Skip<Self> {
        Skip { base: self, count }
    }

    /// At most the first `count` items.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..4).take(2).collect()?.to_vec()?, [0, 1]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn take(self, count: usize) -> Take<Self> {
        Take { base: self, count }
    }

    /// The first item and every `step`th after it. A step of 0 is an error.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..7).step_by(3).collect()?.to_vec()?, [0, 3, 6]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn step_by(self, step: usize) -> StepBy<Self> {
        StepBy { base: self, step }
    }

    /// These items, then those of `next`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..2).chain(device.repeat(9, 1)).collect()?.to_vec()?, [0, 1, 9]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn chain<J: IntoDeviceIterator<Item = Self::Item>>(self, next: J) -> Chain<Self, J::Iter> {
        Chain { base: self, next: next.into_device_iter() }
    }

    /// The items at `indices`.
    ///
    /// The step that runs it waits, to report an index out of range. [`with`](DeviceIterator::with) needs no wait.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (letters, indices) = (device.upload(&['a', 'b', 'c'])?, device.upload(&[2, 2, 0])?);
    /// assert_eq!(letters.iter().gather(&indices).collect()?.to_vec()?, ['c', 'c', 'a']);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn gather<J: IntoDeviceIterator<Item = usize>>(self, indices: J) -> Gather<Self, J::Iter> {
        Gather { base: self, indices: indices.into_device_iter() }
    }

    /// Writes each item to its index in `indices`, as [`scatter_pairs`](DeviceIterator::scatter_pairs) does.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (mut x, indices) = (device.upload(&[0; 3])?, device.upload(&[2, 0])?);
    /// device.range(5..7).scatter(&indices, &mut x)?;
    /// assert_eq!(x.to_vec()?, [6, 0, 5]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn scatter(self, indices: impl IntoDeviceIterator<Item = usize>, target: impl Target<Self::Item>) -> Result<()> {
        write::scatter(self.zip(indices).map(|(item, index)| (index, item)), target)
    }

    /// The lowest index whose item passes `predicate`. It stops early, but may test items past that one.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..100).position(|i| i * i > 50)?, Some(8));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn position(self, predicate: impl Fn(Self::Item) -> bool + Closure) -> Result<Option<usize>> {
        Job::run(self.device(), |job| {
            let hits = dense(&self, job)?.enumerated().mapped(move |(index, item)| predicate(item).then_some(index));
            fold::find_first(job, hits)
        })
    }

    /// The least item, after its index. Of equals it is the first.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[4, 1, 1])?.iter().argmin()?, Some((1, 1)));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn argmin(self) -> Result<Option<(usize, Self::Item)>>
    where
        Self::Item: SortKey,
    {
        fold::to_host(self.enumerate(), fold::first_least(|(_, item)| item), identity)
    }

    /// The greatest item, after its index. Of equals it is the first.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[4, 9, 9])?.iter().argmax()?, Some((1, 9)));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn argmax(self) -> Result<Option<(usize, Self::Item)>>
    where
        Self::Item: SortKey,
    {
        fold::to_host(self.enumerate(), fold::first_least(|(_, item)| Reverse(item)), identity)
    }
}
