//! How a closure reads a map or a set.

use super::{HashKey, PackedView, Slot, hash, open};
use crate::Item;
use crate::view::View;

/// A map that a closure can read. It comes from `with(&map)`.
#[derive(Debug)]
pub struct MapView<'a, K, V> {
    packed: PackedView<'a, K, V>,
    /// The slots of a map that has changed.
    open: Option<View<'a, Slot<(K, V)>>>,
}

impl<K: Copy, V: Copy> Copy for MapView<'_, K, V> {}

impl<K: Copy, V: Copy> Clone for MapView<'_, K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

/// The view of a map, which is `packed` unless it is `open`.
#[inline(always)]
pub fn map_view<'a, K, V>(packed: PackedView<'a, K, V>, open: Option<View<'a, Slot<(K, V)>>>) -> MapView<'a, K, V> {
    MapView { packed, open }
}

impl<K: HashKey, V: Item> MapView<'_, K, V> {
    /// The value of `key`, if the map has it.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, key: K) -> Option<V> {
        let hash = hash(key);
        match self.open {
            None => self.packed.get(key, hash),
            Some(slots) => open::get(slots, key, hash),
        }
    }

    /// Whether the map has `key`.
    #[inline(always)]
    #[track_caller]
    pub fn contains_key(&self, key: K) -> bool {
        self.get(key).is_some()
    }
}

/// A set that a closure can read. It comes from `with(&set)`.
#[derive(Debug)]
pub struct SetView<'a, K>(MapView<'a, K, ()>);

impl<K: Copy> Copy for SetView<'_, K> {}

impl<K: Copy> Clone for SetView<'_, K> {
    fn clone(&self) -> Self {
        *self
    }
}

/// The view of a map's keys.
#[inline(always)]
pub fn set_view<K>(keys: MapView<'_, K, ()>) -> SetView<'_, K> {
    SetView(keys)
}

impl<K: HashKey> SetView<'_, K> {
    /// Whether the set has `key`.
    #[inline(always)]
    #[track_caller]
    pub fn contains(&self, key: K) -> bool {
        self.0.contains_key(key)
    }
}

/// A map with several values for a key, which a closure can read. It comes from `with(&multimap)`.
#[derive(Clone, Copy, Debug)]
pub struct MultiMapView<'a, K, V> {
    ranges: PackedView<'a, K, [usize; 2]>,
    values: View<'a, V>,
}

/// The view of `values`, among which each key has a start and an end.
#[inline(always)]
pub fn multimap_view<'a, K, V>(ranges: PackedView<'a, K, [usize; 2]>, values: View<'a, V>) -> MultiMapView<'a, K, V> {
    MultiMapView { ranges, values }
}

/// Where the values of `key` start and end. A key that is absent has none.
#[inline(always)]
#[track_caller]
pub fn range_of<K: HashKey>(ranges: PackedView<'_, K, [usize; 2]>, key: K) -> [usize; 2] {
    ranges.get(key, hash(key)).unwrap_or_default()
}

impl<'a, K: HashKey, V: Item> MultiMapView<'a, K, V> {
    /// The values of `key`, in the order in which they came. A key that is absent has none.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, key: K) -> View<'a, V> {
        let [start, end] = range_of(self.ranges, key);
        self.values.slice(start..end)
    }
}
