//! How a closure changes a map or a set.

use super::{HashKey, OpenSlots, hash};
use crate::Item;
use crate::fault::{Failure, fail};

/// A map that a closure can change while other threads do too. It comes from `DeviceMap::edit`.
///
/// Each call takes effect at one moment, so of the threads that insert or remove one key, just one succeeds.
#[derive(Debug)]
pub struct MapEditor<K, V> {
    slots: OpenSlots<K, V>,
    inserts: usize,
    most_inserts: usize,
}

/// The editor for one item, which fails if it is asked for more than `most_inserts`.
#[inline(always)]
pub fn map_editor<K, V>(slots: OpenSlots<K, V>, most_inserts: usize) -> MapEditor<K, V> {
    MapEditor { slots, inserts: 0, most_inserts }
}

/// [`MapEditor::remove`], which also gives the key that the map had.
#[inline(always)]
pub fn take_entry<K: HashKey, V: Item>(map: &mut MapEditor<K, V>, key: K) -> Option<(K, V)> {
    map.slots.remove(key, hash(key))
}

impl<K: HashKey, V: Item> MapEditor<K, V> {
    /// Adds `key` with `value`, and tells whether the key was new. If it was not, its value stays.
    #[inline(always)]
    pub fn insert(&mut self, key: K, value: V) -> bool {
        if self.inserts == self.most_inserts {
            fail(Failure::TOO_MANY_INSERTS, self.most_inserts, 0);
        }
        self.inserts += 1;
        self.slots.insert((key, value), hash(key))
    }

    /// Takes `key` out, and gives its value if the map had it.
    #[inline(always)]
    pub fn remove(&mut self, key: K) -> Option<V> {
        take_entry(self, key).map(|(_, value)| value)
    }

    /// The value of `key`, if the map has it.
    #[inline(always)]
    pub fn get(&self, key: K) -> Option<V> {
        self.slots.find(key, hash(key)).map(|(_, _, (_, value))| value)
    }

    /// Whether the map has `key`.
    #[inline(always)]
    pub fn contains_key(&self, key: K) -> bool {
        self.get(key).is_some()
    }
}

/// A set that a closure can change, in the way of a [`MapEditor`]. It comes from `DeviceSet::edit`.
#[derive(Debug)]
#[repr(transparent)]
pub struct SetEditor<K>(MapEditor<K, ()>);

/// The editor of a map's keys.
#[inline(always)]
pub fn set_editor<K>(keys: &mut MapEditor<K, ()>) -> &mut SetEditor<K> {
    // SAFETY: the one is a transparent wrapper of the other.
    unsafe { &mut *core::ptr::from_mut(keys).cast() }
}

impl<K: HashKey> SetEditor<K> {
    /// Adds `key`, and tells whether it was new.
    #[inline(always)]
    pub fn insert(&mut self, key: K) -> bool {
        self.0.insert(key, ())
    }

    /// Takes `key` out, and tells whether the set had it.
    #[inline(always)]
    pub fn remove(&mut self, key: K) -> bool {
        self.0.remove(key).is_some()
    }

    /// Whether the set has `key`.
    #[inline(always)]
    pub fn contains(&self, key: K) -> bool {
        self.0.contains_key(key)
    }
}
