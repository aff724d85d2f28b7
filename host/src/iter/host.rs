//! Lazy maps over host items that cannot go to a device.

use crate::{Device, DeviceVec, Error, Item, Result};

/// The items of `items` by reference, for a [`map`](HostIter::map) that runs on the host.
///
/// ```
/// let boxes = [Box::new(1), Box::new(2), Box::new(3)];
/// let numbers = warpline::host_iter(&boxes).map(|number| **number);
/// assert_eq!(numbers.get(2)?, 3);
/// assert_eq!(numbers.upload(&warpline::Device::best()?)?.to_vec()?, [1, 2, 3]);
/// # Ok::<(), warpline::Error>(())
/// ```
pub fn host_iter<'a, T>(items: &'a [T]) -> HostIter<impl Fn(usize) -> &'a T + Clone> {
    HostIter { len: items.len(), item: move |index| &items[index] }
}

/// From [`host_iter`].
///
/// ```
/// let words = ["one".to_owned(), "three".to_owned()];
/// let lengths: warpline::iter::HostIter<_> = warpline::host_iter(&words).map(String::len);
/// assert_eq!(lengths.get(1)?, 5);
/// # Ok::<(), warpline::Error>(())
/// ```
#[must_use = "iterators are lazy, and do nothing until a step runs them"]
#[derive(Clone)]
pub struct HostIter<F> {
    len: usize,
    item: F,
}

impl<T, F: Fn(usize) -> T + Clone> HostIter<F> {
    /// The number of items.
    ///
    /// ```
    /// assert_eq!(warpline::host_iter(&["a", "b"]).len(), 2);
    /// ```
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no items.
    ///
    /// ```
    /// assert!(warpline::host_iter::<String>(&[]).is_empty());
    /// ```
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// `function` of each item, lazily.
    ///
    /// ```
    /// assert_eq!(warpline::host_iter(&[vec![1, 2], vec![3]]).map(|row| row[0]).get(1)?, 3);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn map<U>(self, function: impl Fn(T) -> U + Clone) -> HostIter<impl Fn(usize) -> U + Clone> {
        HostIter { len: self.len, item: move |index| function((self.item)(index)) }
    }

    /// Makes item `index` alone.
    ///
    /// ```
    /// let words = warpline::host_iter(&["a", "b"]);
    /// assert!(*words.get(1)? == "b" && words.get(2).is_err());
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn get(&self, index: usize) -> Result<T> {
        if index < self.len { Ok((self.item)(index)) } else { Err(Error::IndexOutOfRange { index, len: self.len }) }
    }

    /// Makes all items, and copies them to `device`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(warpline::host_iter(&["one", "three"]).map(|word| word.len()).upload(&device)?.to_vec()?, [3, 5]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn upload(&self, device: &Device) -> Result<DeviceVec<T>>
    where
        T: Item + 'static,
    {
        device.upload(&(0..self.len).map(&self.item).collect::<Vec<_>>())
    }
}

debug!([F] HostIter<F>, |items| len: items.len);
