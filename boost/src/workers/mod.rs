//! The processes that share a job, and the ways in which they talk.

mod exact_sum;

pub(crate) use exact_sum::ExactSum;

use crate::{Result, Team};
use warpline::DeviceVec;

/// The processes that each hold some of the rows. All must make the same calls in the same order.
///
/// A [`Team`] is such a set of workers, on NCCL and MPI. Implement the trait to train over another transport.
///
/// If row `i` of the whole is dealt to worker `i % count`, the model is the same for any count.
///
/// ```
/// use warpline_boost::{Alone, Workers};
/// let mut rows = [426];
/// Alone.sum(&mut rows)?;
/// assert_eq!((Alone.rank(), Alone.count(), rows), (0, 1, [426]));
/// assert_eq!(Alone.gather(b"mine")?, [b"mine"]);
/// # Ok::<(), warpline_boost::Error>(())
/// ```
pub trait Workers {
    /// This worker's number, from 0.
    ///
    /// ```
    /// # use warpline_boost::{Alone, Workers};
    /// assert_eq!(Alone.rank(), 0);
    /// ```
    fn rank(&self) -> usize;

    /// How many there are.
    ///
    /// ```
    /// # use warpline_boost::{Alone, Workers};
    /// let own_rows = (Alone.rank()..10).step_by(Alone.count());
    /// assert_eq!(own_rows.count(), 10);
    /// ```
    fn count(&self) -> usize;

    /// Replaces each value by its sum over all workers.
    ///
    /// ```
    /// # use warpline_boost::{Alone, Workers};
    /// let mut counts = [3, 4];
    /// Alone.sum(&mut counts)?;
    /// assert_eq!(counts, [3, 4]);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    fn sum(&self, values: &mut [i64]) -> Result<()>;

    /// The sums over all workers of histograms that are on a device. By default they go through the host and
    /// [`sum`](Self::sum).
    ///
    /// ```
    /// # use warpline_boost::{Alone, Workers};
    /// let cells = warpline::Device::best()?.upload(&[[3, 4]])?;
    /// assert_eq!(Alone.sum_histograms(&cells)?.to_vec()?, [[3, 4]]);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    fn sum_histograms(&self, cells: &DeviceVec<[i64; 2]>) -> Result<DeviceVec<[i64; 2]>> {
        let mut sums = cells.to_vec()?;
        self.sum(sums.as_flattened_mut())?;
        Ok(cells.device().upload(&sums)?)
    }

    /// Every worker's bytes, in order of rank.
    ///
    /// ```
    /// # use warpline_boost::{Alone, Workers};
    /// assert_eq!(Alone.gather(b"mine")?[Alone.rank()], b"mine");
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    fn gather(&self, bytes: &[u8]) -> Result<Vec<Vec<u8>>>;
}

/// The only worker of a job.
///
/// ```
/// assert_eq!(warpline_boost::Workers::count(&warpline_boost::Alone), 1);
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Alone;

impl Workers for Alone {
    fn rank(&self) -> usize {
        0
    }

    fn count(&self) -> usize {
        1
    }

    fn sum(&self, _: &mut [i64]) -> Result<()> {
        Ok(())
    }

    fn gather(&self, bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
        Ok(vec![bytes.to_vec()])
    }
}

impl Workers for Team {
    fn rank(&self) -> usize {
        Team::rank(self)
    }

    fn count(&self) -> usize {
        self.size()
    }

    fn sum(&self, values: &mut [i64]) -> Result<()> {
        let all = self.all_gather_host(values)?;
        if all.iter().any(|own| own.len() != values.len()) {
            return Err(crate::Error::input("the workers sum different numbers of values"));
        }
        for (index, value) in values.iter_mut().enumerate() {
            *value = all.iter().map(|own| own[index]).fold(0, i64::wrapping_add);
        }
        Ok(())
    }

    fn sum_histograms(&self, cells: &DeviceVec<[i64; 2]>) -> Result<DeviceVec<[i64; 2]>> {
        Ok(self.all_reduce(cells, |a, b| [a[0].wrapping_add(b[0]), a[1].wrapping_add(b[1])])?)
    }

    fn gather(&self, bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
        Ok(self.all_gather_host(bytes)?)
    }
}

impl dyn Workers + '_ {
    pub(crate) fn total(&self, count: usize) -> Result<usize> {
        let mut total = [count as i64];
        self.sum(&mut total)?;
        Ok(total[0] as usize)
    }

    /// Every worker's numbers, in order of rank.
    pub(crate) fn gather_numbers(&self, numbers: &[f64]) -> Result<Vec<Vec<f64>>> {
        let bytes: Vec<u8> = numbers.iter().flat_map(|number| number.to_le_bytes()).collect();
        let decode = |bytes: &Vec<u8>| bytes.as_chunks().0.iter().map(|&word| f64::from_le_bytes(word)).collect();
        Ok(self.gather(&bytes)?.iter().map(decode).collect())
    }
}
