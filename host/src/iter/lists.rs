//! Chains of texts and lists: where they start, and the steps that copy them out of their tables.
//!
//! The functions that launch kernels are generic or inlined, so that only programs that call them get those.

use super::into::sealed::IsUsize;
use super::{DeviceIterator, IndexedDeviceIterator, IntoDeviceIterator, KnownLength, dense};
use crate::algorithms::lists::{self, Ending};
use crate::plan::Plan;
use crate::primitives::StoredOffsets;
use crate::runtime::Job;
use crate::{Device, DeviceLists, DeviceSlice, DeviceString, DeviceTexts, DeviceVec, Dictionary};
use crate::{Error, HashKey, Item, List, Result, SortKey, Table, Text, View};
use std::sync::Arc;
use warpline_device::hash::hash;
use warpline_device::list::part_of;

lazy! {
    /// From [`DeviceLists::iter`].
    Lists<'a, T> { values: DeviceSlice<'a, T>, offsets: DeviceSlice<'a, usize> }
}

source!(Lists<'a, T>, ['a, T: Item + 'static], Item = View<'a, T>, |self, job|
    device: self.values.device(), len: self.offsets.len() - 1, plan: {
    let (values, offsets) = (self.values.viewer(job)?, self.offsets.0.items(job)?);
    let ends = offsets.window(0, self.len()).zipped(offsets.window(1, self.len()))?;
    // SAFETY: the offsets have been checked.
    ends.mapped(move |(start, end)| unsafe { part_of(values(), start..end) })
});

lazy! {
    /// From [`DeviceTexts::iter`].
    Texts<'a,> { lists: Lists<'a, u8> }
}

source!(Texts<'a>, ['a], Item = Text<'a>, |self, job| device: self.lists.device(), len: self.lists.len(), plan: {
    // SAFETY: each list is UTF-8.
    self.lists.plan(job)?.map(|bytes| unsafe { Text::from_utf8_unchecked(bytes) })
});

impl<T: Item + 'static> DeviceLists<T> {
    /// The lists between each of `offsets` and the next. It stores the offsets, and waits to check them. The `values`
    /// are not copied: to keep them as well, pass an `Arc` of them.
    ///
    /// ```
    /// # use warpline::{DeviceLists, prelude::*};
    /// # let device = Device::best()?;
    /// let lists = DeviceLists::new(device.upload(&[1, 2, 3])?, &device.upload(&[0, 1, 3])?)?;
    /// assert_eq!(lists.to_vec()?, [vec![1], vec![2, 3]]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn new(
        values: impl Into<Arc<DeviceVec<T>>>,
        offsets: impl IntoDeviceIterator<Item = usize, Element: IsUsize>,
    ) -> Result<Self> {
        let (values, offsets) = (values.into(), offsets.into_device_iter().collect()?);
        Job::run(values.device(), |job| {
            StoredOffsets::given(job, offsets.raw().items(job)?, None, values.len())?.verified(job, values.len())
        })?;
        Ok(Self { values, offsets })
    }

    /// The lists, lazily.
    pub fn iter(&self) -> Lists<'_, T> {
        Lists { values: self.values(), offsets: self.offsets() }
    }

    /// The indices of the lists, in the order of a stable sort: by their first items, then by their second, and so on.
    /// It is a radix sort by leading bytes, and waits.
    ///
    /// ```
    /// let versions = warpline::Device::best()?.upload_lists([&[1, 10][..], &[1, 2, 1], &[1, 2]])?;
    /// assert_eq!(versions.argsort()?.to_vec()?, [2, 1, 0]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn argsort(&self) -> Result<DeviceVec<usize>>
    where
        T: SortKey,
    {
        Job::run(self.device(), |job| lists::argsort(job, dense(&self.iter(), job)?)).map(DeviceVec)
    }

    /// Puts the lists in the order of [`argsort`](Self::argsort), through a copy.
    pub fn sort(&mut self) -> Result<()>
    where
        T: SortKey,
    {
        *self = self.iter().gather(&self.argsort()?).collect_owned()?;
        Ok(())
    }
}

impl DeviceTexts {
    /// The texts, lazily.
    pub fn iter(&self) -> Texts<'_> {
        Texts { lists: self.0.iter() }
    }

    /// The indices of the texts, in the order of a stable sort of `str`s. It is a radix sort by leading bytes, and waits.
    ///
    /// ```
    /// let fruits = warpline::Device::best()?.upload_texts(["pear", "fig", "apple"])?;
    /// assert_eq!(fruits.argsort()?.to_vec()?, [2, 1, 0]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn argsort(&self) -> Result<DeviceVec<usize>> {
        self.0.argsort()
    }

    /// Puts the texts in the order of [`argsort`](Self::argsort), through a copy.
    ///
    /// ```
    /// let mut fruits = warpline::Device::best()?.upload_texts(["pear", "fig", "apple"])?;
    /// fruits.sort()?;
    /// assert_eq!(fruits.to_vec()?, ["apple", "fig", "pear"]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    pub fn sort(&mut self) -> Result<()> {
        self.0.sort()
    }
}

/// A reference to a column is an argument wherever its iterator is.
macro_rules! arguments {
    ($([$($parameters:tt)*] $type:ty, $iter:ty, $item:ty;)*) => {$(
        impl<$($parameters)*> super::IntoKnownLength for $type {
            type Element = $item;

            fn into_known_length(self) -> impl KnownLength<Item = $item> {
                self.iter()
            }
        }

        impl<$($parameters)*> IntoDeviceIterator for $type {
            type Item = $item;
            type Iter = $iter;

            fn into_device_iter(self) -> $iter {
                self.iter()
            }
        }
    )*};
}

arguments! {
    ['a, T: Item + 'static] &'a DeviceLists<T>, Lists<'a, T>, View<'a, T>;
    ['a] &'a DeviceTexts, Texts<'a>, Text<'a>;
}

lazy! {
    /// From [`DeviceString::lines`] or [`DeviceString::split`].
    Split<'a,> { bytes: DeviceSlice<'a, u8>, separator: Option<char> }
}

impl<'a> DeviceIterator for Split<'a> {
    type Item = Text<'a>;

    fn device(&self) -> &Device {
        self.bytes.device()
    }

    #[inline(always)]
    fn plan(&self, job: &Job) -> Result<impl Plan<Item = Text<'a>>> {
        let ending = match self.separator {
            None => Ending::Line,
            Some(separator) if separator.is_ascii() => Ending::Separator(separator as u8),
            Some(separator) => {
                return Err(Error::invalid(format!("a separator must be ASCII, and {separator:?} is not")));
            }
        };
        let pieces = lists::split(job, self.bytes.0.items(job)?, self.bytes.viewer(job)?, ending)?;
        // SAFETY: the bytes are UTF-8, in which an ASCII byte is a whole character.
        Ok(pieces.mapped(|bytes| unsafe { Text::from_utf8_unchecked(bytes) }))
    }
}

impl DeviceString {
    /// The lines, as `str::lines` gives them. Finding them takes one pass over the bytes, a wait and 8 bytes for each
    /// line. The lines themselves are then lazy.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload_str("a\r\n\nb\n")?.lines().collect_owned()?.to_vec()?, ["a", "", "b"]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn lines(&self) -> Split<'_> {
        Split { bytes: self.as_bytes(), separator: None }
    }

    /// The texts between each `separator` and the next, as `str::split` gives them. It costs as [`lines`](Self::lines)
    /// does. Unless the separator is ASCII, the step that runs it fails.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload_str("a,b,")?.split(',').collect_owned()?.to_vec()?, ["a", "b", ""]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn split(&self, separator: char) -> Split<'_> {
        Split { bytes: self.as_bytes(), separator: Some(separator) }
    }
}

pub(super) fn unzip_owned<L: List, V: Item>(
    pairs: impl DeviceIterator<Item = (L, V)>,
) -> Result<(L::Owned, DeviceVec<V>)> {
    let (lists, others) = Job::run(pairs.device(), |job| {
        lists::concat(job, pairs.plan(job)?.map(|(list, other): (L, V)| (list.elements(), other)))
    })?;
    // SAFETY: the lists are copies of the items.
    Ok((unsafe { L::owned(DeviceLists::joined(lists)) }, DeviceVec(others)))
}

pub(super) fn collect_dictionary<L: List<Element: HashKey> + HashKey>(
    items: impl DeviceIterator<Item = L>,
) -> Result<Dictionary<L::Owned>> {
    let (keys, hashes) = items.distinct().map(|key| (key, hash(key.elements()))).unzip_owned()?;
    let codes = hashes.iter().enumerate().map(|(code, hash)| (hash, code)).collect_multimap()?;
    Ok(Dictionary { keys, codes })
}
