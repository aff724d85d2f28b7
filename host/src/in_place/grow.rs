//! Copying a vector, and making it longer.

use crate::iter::dense;
use crate::runtime::Job;
use crate::{DeviceIterator, DeviceVec, Item, Result, algorithms};

impl<T: Item + 'static> DeviceVec<T> {
    /// A copy on the same stream. It is not `Clone`, since a device can run out of memory.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let x = device.upload(&[2, 1])?;
    /// let mut sorted = x.try_clone()?;
    /// sorted.sort()?;
    /// assert_eq!((x.to_vec()?, sorted.to_vec()?), (vec![2, 1], vec![1, 2]));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn try_clone(&self) -> Result<Self> {
        self.iter().collect()
    }

    /// Makes the length `len`: by dropping the last items, or by [adding](Self::extend) copies of `item`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut x = device.upload(&[1, 2])?;
    /// x.resize(4, 0)?;
    /// assert_eq!(x.to_vec()?, [1, 2, 0, 0]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn resize(&mut self, len: usize, item: T) -> Result<()> {
        if len > self.len() {
            return self.extend(self.device().repeat(item, len - self.len()));
        }
        self.truncate(len);
        Ok(())
    }

    /// Adds `items` at the end. If they do not fit, the vector moves to memory that is at least half as large again, so
    /// that repeated calls take linear time.
    ///
    /// After any error, a closure's panic included, the vector is as it was. So it waits if this work, or earlier work
    /// on the vector's stream, can panic.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut x = device.upload(&[7])?;
    /// x.extend(device.range(0..5).filter(|i| i % 2 == 0))?;
    /// assert_eq!(x.to_vec()?, [7, 0, 2, 4]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn extend(&mut self, items: impl DeviceIterator<Item = T>) -> Result<()> {
        // SAFETY: the vector is borrowed for writing, and the job is on its stream.
        let (larger, len) =
            Job::run(self.device(), |job| unsafe { algorithms::append(job, &self.0, dense(&items, job)?) })?;
        if let Some(larger) = larger {
            self.0 = larger;
        }
        // SAFETY: `append` has written that many.
        unsafe { self.0.set_len(len) };
        Ok(())
    }
}
