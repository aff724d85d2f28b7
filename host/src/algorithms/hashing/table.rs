//! What a map or a set owns, and how that changes and grows.

use super::PackedTable;
use super::open::{Inserts, OpenTable};
use super::packed::{self, without_copies};
use crate::algorithms::sort_with;
use crate::plan::{Filtered, Growing, Output, Plan};
use crate::primitives::Dense;
use crate::runtime::{Array, Job, Shape};
use crate::{Device, Error, Item, Result, tuning};
use warpline_device::DevicePtr;
use warpline_device::hash::{HashKey, Homes, MapEditor, MapView, Slot, long_hash, map_view};
use warpline_device::instruction::gpu;
use warpline_device::source::{Slice, Source};
use warpline_device::view::view;

/// The most memory for the results of one window of an edit.
const MOST_WINDOW_BYTES: usize = 512 << 20;

/// A table is packed until its first change, and open from then on.
pub(crate) enum HashTable<K, V> {
    Packed(PackedTable<K, V>),
    Open(OpenTable<K, V>),
}

impl<K, V> From<PackedTable<K, V>> for HashTable<K, V> {
    fn from(table: PackedTable<K, V>) -> Self {
        Self::Packed(table)
    }
}

impl<K, V> HashTable<K, V> {
    pub fn len(&self) -> usize {
        match self {
            Self::Packed(table) => table.len(),
            Self::Open(table) => table.len,
        }
    }

    pub fn device(&self) -> &Device {
        match self {
            Self::Packed(table) => table.device(),
            Self::Open(table) => &table.slots.raw().buffer.home,
        }
    }

    /// Adds the memory that a recorded look-up reads.
    pub fn add_to(&self, shape: &mut Shape) {
        match self {
            Self::Packed(table) => shape.add_vector(table.slots.raw()),
            Self::Open(table) => shape.add_vector(table.slots.raw()),
        }
    }
}

impl<K: HashKey, V: Item> HashTable<K, V> {
    /// What makes the view, which only the job's own work may call.
    pub fn viewer<'a>(&'a self, job: &Job) -> Result<impl Fn() -> MapView<'a, K, V> + Item> {
        let (packed, homes, open) = match self {
            Self::Packed(table) => (table.slots.raw().items(job)?, table.homes, no_slots()),
            Self::Open(table) => (no_slots(), Homes::for_entries::<(K, V)>(0), table.slots.raw().items(job)?),
        };
        let is_open = matches!(self, Self::Open(_));
        // SAFETY: the slots are the table's own, are bound, and stay borrowed.
        unsafe {
            let packed = packed::viewer(packed, homes);
            Ok(move || map_view(packed(), is_open.then(|| view(open.source.0, open.len, gpu()))))
        }
    }

    /// The entries in order of hash, with gaps.
    pub fn entries(&self, job: &Job) -> Result<Dense<impl Source<Item = Option<(K, V)>>>> {
        let (slots, homes) = match self {
            Self::Packed(table) => (table.used_slots(job)?, table.homes),
            // With one home for all, none counts as a copy.
            Self::Open(table) => (sorted(job, table.entries(job)?)?, Homes::for_entries::<(K, V)>(0)),
        };
        Ok(without_copies(slots, homes))
    }

    /// Runs `change` as a job on the table's stream.
    pub fn change<R>(&mut self, change: impl FnOnce(&Job, &mut Self) -> Result<R>) -> Result<R> {
        let device = self.device().clone();
        let result = Job::run(&device, |job| job.needs_host().and_then(|()| change(job, self)));
        if let (Err(_), Self::Open(table)) = (&result, self) {
            // Bad input may have stopped it halfway. If the table is poisoned instead, its length does not matter.
            Job::run(&device, |job| table.count(job)).ok();
        }
        result
    }

    /// Makes room for `more` keys.
    pub fn reserve(&mut self, job: &Job, more: usize) -> Result<()> {
        self.with_room(job, more, more).map(drop)
    }

    /// Calls `edit` on each of the `items`, in one launch. All memory is taken before that.
    pub fn edit_all<T: Item>(
        &mut self,
        job: &Job,
        items: Dense<impl Source<Item = Option<T>>>,
        most_inserts: usize,
        edit: impl Fn(T, &mut MapEditor<K, V>) + Item,
    ) -> Result<()> {
        let inserts = items.len.checked_mul(most_inserts).ok_or(Error::TooLong)?;
        let table = self.with_room(job, inserts, inserts)?;
        // SAFETY: each item's editor holds it to its share.
        unsafe { table.edit(job, items, Inserts { each: most_inserts, in_all: inserts }, edit) }
    }

    /// The results of `edit` that are `Some`, in order. It takes as many of the `items` at a time as the table has room
    /// for, and grows the table in between. So each item is made once, and memory follows the keys that come.
    pub fn edit<T: Item, U: Item>(
        &mut self,
        job: &Job,
        items: Dense<impl Source<Item = Option<T>>>,
        most_inserts: usize,
        edit: impl Fn(T, &mut MapEditor<K, V>) -> Option<U> + Item,
    ) -> Result<Array<U>> {
        let mut results = Growing::new();
        let mut results_room = 0;
        let mut results_len = 0;
        results.reserve(job, 0, 0)?;
        let mut done = 0;
        while done < items.len {
            let left = items.len - done;
            let spare = tuning::spare_keys(job.limits(), self.len());
            let wanted = left.saturating_mul(most_inserts).min(spare).max(most_inserts);
            // A window may be a little shorter than is wanted, if the table then need not move.
            let table = self.with_room(job, (wanted - wanted / 4).max(most_inserts), wanted)?;
            let fitting = table.room().checked_div(most_inserts).unwrap_or(left);
            let window = items.window(done, fitting.min(MOST_WINDOW_BYTES / size_of::<(bool, U)>()).max(1));
            if results_room < results_len + window.len {
                results_room = results_len + left.min(window.len.max(results_len));
                results.reserve(job, results_len, results_room)?;
            }
            let inserts = Inserts { each: most_inserts, in_all: window.len * most_inserts };
            // SAFETY: each item's editor holds it to its share, and the results have room for one from each.
            results_len += unsafe { table.edit_and_keep(job, window, inserts, edit, results.sink(results_len)) }?;
            done += window.len;
        }
        // SAFETY: the windows have put that many.
        unsafe { results.finish(job, results_len) }
    }

    /// The open table, with room for `least` more keys. If it must move for that, it gets ample room for `wanted`.
    fn with_room(&mut self, job: &Job, least: usize, wanted: usize) -> Result<&mut OpenTable<K, V>> {
        if !matches!(self, Self::Open(table) if table.room() >= least) {
            let len = self.len();
            let needed = len.checked_add(least).ok_or(Error::TooLong)?;
            let ample = tuning::ample_keys(job.limits(), len, wanted, size_of::<Slot<(K, V)>>());
            let mut larger = OpenTable::new(job, ample).or_else(|_| OpenTable::new(job, needed))?;
            let inserts = Inserts { each: 1, in_all: len };
            let insert = |(key, value), table: &mut MapEditor<K, V>| _ = table.insert(key, value);
            // SAFETY: the old table has `len` entries.
            unsafe {
                match &*self {
                    Self::Packed(old) => {
                        let entries = without_copies(old.used_slots(job)?, old.homes);
                        larger.edit(job, entries, inserts, insert)
                    }
                    Self::Open(old) => larger.edit(job, old.entries(job)?, inserts, insert),
                }
            }?;
            *self = Self::Open(larger);
        }
        let Self::Open(table) = self else { unreachable!("the table has just been opened") };
        Ok(table)
    }
}

/// The `entries` in an order that does not depend on their slots.
fn sorted<K: HashKey, V: Item>(
    job: &Job,
    entries: Dense<impl Source<Item = Option<(K, V)>>>,
) -> Result<Dense<Slice<(K, V)>>> {
    let hashed = entries.enumerated().mapped(|(slot, entry)| entry.map(|(key, _)| (long_hash(key), slot)));
    let (hashes, slots) = Filtered::new(hashed).sifted().unzipped(job)?;
    sort_with(job, hashes, slots)?;
    // SAFETY: those slots are in bounds, and have entries.
    unsafe { entries.at(slots.items()).mapped(|entry| entry.unwrap_unchecked()) }.stored(job)
}

fn no_slots<T>() -> Dense<Slice<T>> {
    let aligned = align_of::<T>().max(16);
    Dense { source: Slice(DevicePtr::new(std::ptr::without_provenance_mut(aligned))), len: 0 }
}
