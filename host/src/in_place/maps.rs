//! Changing a map or a set.

use crate::algorithms::{HashTable, PackedTable};
use crate::iter::{dense, sparse};
use crate::{
    Closure, Device, DeviceIterator, DeviceMap, DeviceSet, DeviceVec, HashKey, Item, MapEditor, Result, SetEditor,
};
use warpline_device::hash::{set_editor, take_entry};

impl<K: HashKey + 'static, V: Item + 'static> DeviceMap<K, V> {
    /// A map with no keys.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert!(warpline::DeviceMap::<u32, f32>::new(&device)?.is_empty());
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self(PackedTable::empty(device)?.into()))
    }

    /// Calls `function` once on each item, with an editor of the map, and collects its results that are `Some`, in order. It waits.
    ///
    /// One call may [`insert`](MapEditor::insert) up to `most_inserts` times, and more is an error. The map grows as it needs to.
    /// Calls run at the same time, so which of several inserts or removes a key is a race.
    ///
    /// After an error the map may have some of the changes. A panic poisons it.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut owners = warpline::DeviceMap::new(&device)?;
    /// let won = owners.edit(device.range(0..100u32), 1, |bidder, owners| owners.insert(bidder % 3, bidder).then_some(bidder))?;
    /// assert_eq!((won.len(), owners.len()), (3, 3));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn edit<I: DeviceIterator, U: Item + 'static>(
        &mut self,
        items: I,
        most_inserts: usize,
        function: impl Fn(I::Item, &mut MapEditor<K, V>) -> Option<U> + Closure,
    ) -> Result<DeviceVec<U>> {
        self.0.change(|job, table| table.edit(job, sparse(&items, job)?, most_inserts, function)).map(DeviceVec)
    }

    /// Adds these `(key, value)` pairs. As in [`collect_map`](DeviceIterator::collect_map), a key's first value stays, so
    /// one that the map has keeps its own. It waits.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut prices = device.upload(&[(7u32, 10)])?.iter().collect_map()?;
    /// prices.extend(device.upload(&[(7, 20), (8, 30), (8, 40)])?.iter())?;
    /// assert_eq!(prices.iter().map(|(_, price)| price).sum()?, 40);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn extend(&mut self, pairs: impl DeviceIterator<Item = (K, V)>) -> Result<()> {
        extend(&mut self.0, pairs)
    }

    /// Folds each key's values into the map by `op`, first to last, after any value that the key has. It waits.
    ///
    /// The operator must be associative, as for a fold [`by_key`](DeviceIterator::by_key).
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut stock = device.upload(&[(7u32, 10)])?.iter().collect_map()?;
    /// stock.insert_or_fold(device.upload(&[(7, 1), (8, 2), (7, 3)])?.iter(), |a, b| a + b)?;
    /// let found = device.range(7..9).with(&stock).map(|(key, stock)| stock.get(key));
    /// assert_eq!(found.collect()?.to_vec()?, [Some(14), Some(2)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn insert_or_fold(
        &mut self,
        pairs: impl DeviceIterator<Item = (K, V)>,
        op: impl Fn(V, V) -> V + Closure,
    ) -> Result<()> {
        // An entry never changes in its slot, where other threads may be reading it.
        let fold = move |(key, value), map: &mut MapEditor<K, V>| {
            let (key, value) = take_entry(map, key).map_or((key, value), |(key, old)| (key, op(old, value)));
            map.insert(key, value);
        };
        let folds = pairs.by_key().reduce(op);
        self.0.change(|job, table| table.edit_all(job, dense(&folds, job)?.mapped(Some), 1, fold))
    }

    /// Takes out those of the `keys` that it has. It waits.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut squares = device.range(0..10u32).map(|i| (i, i * i)).collect_map()?;
    /// squares.remove(device.range(3..20))?;
    /// assert_eq!(squares.len(), 3);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn remove(&mut self, keys: impl DeviceIterator<Item = K>) -> Result<()> {
        remove(&mut self.0, keys)
    }

    /// Makes room for `additional` more keys, which saves the steps by which the map would grow. It waits.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut squares = warpline::DeviceMap::new(&device)?;
    /// squares.reserve(1000)?;
    /// squares.extend(device.range(0..1000u32).map(|i| (i, i * i)))?;
    /// assert_eq!(squares.len(), 1000);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn reserve(&mut self, additional: usize) -> Result<()> {
        self.0.change(|job, table| table.reserve(job, additional))
    }
}

impl<K: HashKey + 'static> DeviceSet<K> {
    /// A set with no keys.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert!(warpline::DeviceSet::<u32>::new(&device)?.is_empty());
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self(PackedTable::empty(device)?.into()))
    }

    /// As [`DeviceMap::edit`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut seen = device.upload(&[7u32])?.iter().collect_set()?;
    /// let new = seen.edit(device.range(6..9), 1, |key, seen| seen.insert(key).then_some(key))?;
    /// assert_eq!((new.to_vec()?, seen.len()), (vec![6, 8], 3));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn edit<I: DeviceIterator, U: Item + 'static>(
        &mut self,
        items: I,
        most_inserts: usize,
        function: impl Fn(I::Item, &mut SetEditor<K>) -> Option<U> + Closure,
    ) -> Result<DeviceVec<U>> {
        let function = move |item, keys: &mut MapEditor<K, ()>| function(item, set_editor(keys));
        self.0.change(|job, table| table.edit(job, sparse(&items, job)?, most_inserts, function)).map(DeviceVec)
    }

    /// Adds the `keys`. Of equal ones, the first stays. It waits.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut seen = device.range(0..3u32).collect_set()?;
    /// seen.extend(device.range(2..5))?;
    /// assert_eq!(seen.len(), 5);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn extend(&mut self, keys: impl DeviceIterator<Item = K>) -> Result<()> {
        extend(&mut self.0, keys.map(|key| (key, ())))
    }

    /// Takes out those of the `keys` that it has. It waits.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut seen = device.range(0..3u32).collect_set()?;
    /// seen.remove(device.range(1..5))?;
    /// assert_eq!(seen.iter().collect()?.to_vec()?, [0]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn remove(&mut self, keys: impl DeviceIterator<Item = K>) -> Result<()> {
        remove(&mut self.0, keys)
    }

    /// As [`DeviceMap::reserve`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut seen = warpline::DeviceSet::new(&device)?;
    /// seen.reserve(1000)?;
    /// seen.extend(device.range(0..1000u32))?;
    /// assert_eq!(seen.len(), 1000);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn reserve(&mut self, additional: usize) -> Result<()> {
        self.0.change(|job, table| table.reserve(job, additional))
    }
}

fn extend<K: HashKey, V: Item>(table: &mut HashTable<K, V>, pairs: impl DeviceIterator<Item = (K, V)>) -> Result<()> {
    // With no two equal keys, there is no race.
    let firsts = pairs.distinct_by_key(|(key, _)| key);
    let insert = |(key, value), map: &mut MapEditor<K, V>| _ = map.insert(key, value);
    table.change(|job, table| table.edit_all(job, dense(&firsts, job)?.mapped(Some), 1, insert))
}

fn remove<K: HashKey, V: Item>(table: &mut HashTable<K, V>, keys: impl DeviceIterator<Item = K>) -> Result<()> {
    table.change(|job, table| table.edit_all(job, sparse(&keys, job)?, 0, |key, map| _ = map.remove(key)))
}
