use super::{DeviceIterator, dense};
use crate::plan::Plan;
use crate::runtime::Job;
use crate::{Device, Result, algorithms};

lazy! {
    /// From [`DeviceIterator::expand`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let places: warpline::iter::Expand<_> = device.range(1..3usize).expand();
    /// assert_eq!(places.collect()?.to_vec()?, [(0, 0), (1, 0), (1, 1)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    Expand<I> { base: I }
}

flow!(Expand<I>, [I: DeviceIterator<Item = usize>], Item = (usize, usize), |self, job| {
    algorithms::expand(job, dense(&self.base, job)?)?
});
