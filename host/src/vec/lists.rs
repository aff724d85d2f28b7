//! Lists of any lengths in one vector, as Arrow lays them out.

use super::{DeviceSlice, DeviceVec, SealedTable, Table};
use crate::algorithms::lists::Joined;
use crate::runtime::Job;
use crate::{Device, Item, Result, View};
use std::ops::Index;
use std::sync::Arc;

/// Lists in a device's memory, which do not change. Each comes to a closure as a [`View`].
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let baskets = device.upload_lists([&[3, 1][..], &[], &[2]])?;
/// assert_eq!(baskets.iter().filter(|basket| basket.contains(&1)).collect_owned()?.to_vec()?, [[3, 1]]);
/// # Ok::<(), warpline::Error>(())
/// ```
pub struct DeviceLists<T> {
    pub(crate) values: Arc<DeviceVec<T>>,
    /// At least one. They do not decrease, and none is past the values.
    pub(crate) offsets: DeviceVec<usize>,
}

impl<T: Item + 'static> DeviceLists<T> {
    pub(crate) fn joined(Joined { values, offsets }: Joined<T>) -> Self {
        Self { values: Arc::new(DeviceVec(values)), offsets: DeviceVec(offsets) }
    }

    /// The number of lists.
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Whether there are no lists.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The stream that made the items.
    pub fn device(&self) -> &Device {
        self.values.device()
    }

    /// The items of all lists. Their [`segments`](crate::DeviceIterator::segments) suit lists that are long.
    pub fn values(&self) -> DeviceSlice<'_, T> {
        self.values.slice(..)
    }

    /// Where each list starts among the values, and then where the last one ends.
    pub fn offsets(&self) -> DeviceSlice<'_, usize> {
        self.offsets.slice(..)
    }

    /// Copies the lists to the host.
    pub fn to_vec(&self) -> Result<Vec<Vec<T>>> {
        let values = self.values.to_vec()?;
        Ok(self.offsets.to_vec()?.windows(2).map(|ends| values[ends[0]..ends[1]].to_vec()).collect())
    }
}

debug!([T] DeviceLists<T>, |lists| values: lists.values, offsets: lists.offsets);

impl Device {
    /// Copies `lists` to the device.
    ///
    /// ```
    /// let paths = warpline::Device::best()?.upload_lists([vec![1, 2], vec![3]])?;
    /// assert_eq!((paths.values().to_vec()?, paths.offsets().to_vec()?), (vec![1, 2, 3], vec![0, 2, 3]));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn upload_lists<T: Item + 'static>(
        &self,
        lists: impl IntoIterator<Item: AsRef<[T]>>,
    ) -> Result<DeviceLists<T>> {
        self.upload_joined(lists, |list, values| values.extend_from_slice(list.as_ref()))
    }

    /// Each list is what `append` adds to the values.
    pub(super) fn upload_joined<L, T: Item + 'static>(
        &self,
        lists: impl IntoIterator<Item = L>,
        append: impl Fn(L, &mut Vec<T>),
    ) -> Result<DeviceLists<T>> {
        let mut values = Vec::new();
        let mut offsets = vec![0];
        for list in lists {
            append(list, &mut values);
            offsets.push(values.len());
        }
        Ok(DeviceLists { values: Arc::new(self.upload(&values)?), offsets: self.upload(&offsets)? })
    }
}

/// [`DeviceLists`] that a closure can read. It comes from `with(&lists)`, and indexing gives a slice.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let friends = device.upload_lists([&[1, 2][..], &[0], &[]])?;
/// let friends_of_0 = device.range(0..3).with(&friends).filter(|(person, friends)| friends[person].contains(&0));
/// assert_eq!(friends_of_0.count()?, 1);
/// # Ok::<(), warpline::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ListsView<'a, T> {
    values: View<'a, T>,
    offsets: View<'a, usize>,
}

impl<'a, T: Item> ListsView<'a, T> {
    /// The number of lists.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.offsets.len().wrapping_sub(1)
    }

    /// Whether there are no lists.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// List `index`, or `None` past the end.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, index: usize) -> Option<View<'a, T>> {
        (index < self.len()).then(|| self.values.slice(self.offsets[index]..self.offsets[index + 1]))
    }
}

impl<T: Item> Index<usize> for ListsView<'_, T> {
    type Output = [T];

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: usize) -> &[T] {
        &self.values.as_slice()[self.offsets[index]..self.offsets[index + 1]]
    }
}

impl<T: Item + 'static> SealedTable for &DeviceLists<T> {}

impl<'a, T: Item + 'static> Table for &'a DeviceLists<T> {
    type View = ListsView<'a, T>;

    fn viewer(self, job: &Job) -> Result<impl Fn() -> Self::View + Item> {
        let (values, offsets) = (self.values().viewer(job)?, self.offsets().viewer(job)?);
        Ok(move || ListsView { values: values(), offsets: offsets() })
    }
}
