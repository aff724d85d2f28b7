//! Numbers for texts or lists, by which they are keys of maps, sets and joins.

use super::{DeviceLists, DeviceMultiMap, DeviceTexts, List, ListsView, SealedTable, Table};
use crate::runtime::Job;
use crate::{HashKey, Item, MultiMapView, Result};
use warpline_device::hash::hash;

/// Different texts or lists, each with a *code*: its index among them. It comes from
/// [`collect_dictionary`](crate::DeviceIterator::collect_dictionary), and a closure reads it as a [`DictionaryView`].
///
/// It owns its keys, so it outlives the table that they lay in. Codes index vectors, and are keys of maps and joins.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let fruits = device.upload_texts(["pear", "fig"])?.iter().collect_dictionary()?;
/// let (prices, basket) = (device.upload(&[30, 12])?, device.upload_texts(["fig", "kale", "pear"])?);
/// let costs = basket.iter().with((&fruits, &prices)).filter_map(|(name, (fruits, prices))| Some(prices[fruits.get(name)?]));
/// assert_eq!(costs.sum()?, 42);
/// # Ok::<(), warpline::Error>(())
/// ```
#[derive(Debug)]
pub struct Dictionary<C> {
    pub(crate) keys: C,
    /// The codes of the keys that have each hash.
    pub(crate) codes: DeviceMultiMap<u32, usize>,
}

impl<C> Dictionary<C> {
    /// The [`DeviceTexts`] or [`DeviceLists`], in order of code.
    pub fn keys(&self) -> &C {
        &self.keys
    }
}

/// A [`Dictionary`] that a closure can read. It comes from `with(&dictionary)`.
#[derive(Clone, Copy, Debug)]
pub struct DictionaryView<'a, T> {
    keys: ListsView<'a, T>,
    codes: MultiMapView<'a, u32, usize>,
}

impl<T: HashKey + 'static> DictionaryView<'_, T> {
    /// The code of `key`, if the dictionary has it.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, key: impl List<Element = T>) -> Option<usize> {
        let key = key.elements();
        self.codes.get(hash(key)).iter().find(|&code| self.keys.get(code) == Some(key))
    }
}

fn viewer<'a, T: Item + 'static>(
    job: &Job,
    keys: &'a DeviceLists<T>,
    codes: &'a DeviceMultiMap<u32, usize>,
) -> Result<impl Fn() -> DictionaryView<'a, T> + Item> {
    let (keys, codes) = (keys.viewer(job)?, codes.viewer(job)?);
    Ok(move || DictionaryView { keys: keys(), codes: codes() })
}

impl<T: Item + 'static> SealedTable for &Dictionary<DeviceLists<T>> {}

impl<'a, T: Item + 'static> Table for &'a Dictionary<DeviceLists<T>> {
    type View = DictionaryView<'a, T>;

    fn viewer(self, job: &Job) -> Result<impl Fn() -> Self::View + Item> {
        viewer(job, &self.keys, &self.codes)
    }
}

impl SealedTable for &Dictionary<DeviceTexts> {}

impl<'a> Table for &'a Dictionary<DeviceTexts> {
    type View = DictionaryView<'a, u8>;

    fn viewer(self, job: &Job) -> Result<impl Fn() -> Self::View + Item> {
        viewer(job, self.keys.as_bytes(), &self.codes)
    }
}
