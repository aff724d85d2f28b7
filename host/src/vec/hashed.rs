//! Maps and sets in a device's memory.

use super::{DeviceVec, SealedTable, Table};
use crate::algorithms::{HashTable, PackedTable};
use crate::runtime::Job;
use crate::{Device, Item, Result};
use warpline_device::hash::{HashKey, MapView, MultiMapView, SetView, multimap_view, set_view};

/// A hash map in a device's memory, from [`collect_map`](crate::DeviceIterator::collect_map).
///
/// A closure reads it through [`with`](crate::DeviceIterator::with), as a [`MapView`], and changes it through
/// [`edit`](Self::edit). It grows by itself.
pub struct DeviceMap<K, V>(pub(crate) HashTable<K, V>);

/// A hash set in a device's memory, from [`collect_set`](crate::DeviceIterator::collect_set).
///
/// A closure reads it through [`with`](crate::DeviceIterator::with), as a [`SetView`], and changes it through
/// [`edit`](Self::edit). It grows by itself.
pub struct DeviceSet<K>(pub(crate) HashTable<K, ()>);

/// A hash map that keeps all values of each key, from [`collect_multimap`](crate::DeviceIterator::collect_multimap).
///
/// It is the right side of a join. A closure reads it through [`with`](crate::DeviceIterator::with), as a
/// [`MultiMapView`].
pub struct DeviceMultiMap<K, V>(pub(crate) PackedTable<K, [usize; 2]>, pub(crate) DeviceVec<V>);

macro_rules! common_methods {
    ($($name:ident<$($parameter:ident),*>),*) => {$(
        impl<$($parameter),*> $name<$($parameter),*> {
            /// The number of different keys.
            pub fn len(&self) -> usize {
                self.0.len()
            }

            /// Whether there are no keys.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// The stream that built it.
            pub fn device(&self) -> &Device {
                self.0.device()
            }
        }

        debug!([$($parameter),*] $name<$($parameter),*>, |table| len: table.len(), device: table.device());
    )*};
}

common_methods!(DeviceMap<K, V>, DeviceSet<K>, DeviceMultiMap<K, V>);

impl<K: HashKey, V: Item + 'static> SealedTable for &DeviceMap<K, V> {}

impl<'a, K: HashKey, V: Item + 'static> Table for &'a DeviceMap<K, V> {
    type View = MapView<'a, K, V>;

    fn viewer(self, job: &Job) -> Result<impl Fn() -> Self::View + Item> {
        self.0.viewer(job)
    }
}

impl<K: HashKey> SealedTable for &DeviceSet<K> {}

impl<'a, K: HashKey> Table for &'a DeviceSet<K> {
    type View = SetView<'a, K>;

    fn viewer(self, job: &Job) -> Result<impl Fn() -> Self::View + Item> {
        let keys = self.0.viewer(job)?;
        Ok(move || set_view(keys()))
    }
}

impl<K: HashKey, V: Item + 'static> SealedTable for &DeviceMultiMap<K, V> {}

impl<'a, K: HashKey, V: Item + 'static> Table for &'a DeviceMultiMap<K, V> {
    type View = MultiMapView<'a, K, V>;

    fn viewer(self, job: &Job) -> Result<impl Fn() -> Self::View + Item> {
        let (ranges, values) = (self.0.viewer(job)?, self.1.viewer(job)?);
        Ok(move || multimap_view(ranges(), values()))
    }
}
