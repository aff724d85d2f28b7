//! The memory of a table that changes, as `warpline_device::hash` describes it.

use crate::primitives::{Dense, reduce_to_host};
use crate::runtime::{Access, Array, Job};
use crate::{Error, Item, Result};
use warpline_device::hash::{Changes, HashKey, MapEditor, OpenSlots, Slot, map_editor};
use warpline_device::source::{Slice, Source};

const FEWEST_SLOTS: usize = 64;

/// A table that has changed since it was built. At most three quarters of its slots are ever used.
pub(crate) struct OpenTable<K, V> {
    pub(super) slots: Array<Slot<(K, V)>>,
    changes: Array<Changes>,
    /// The number of entries, at the last count.
    pub(super) len: usize,
    /// At least the number of slots that have or had an entry.
    used: usize,
    /// The launches that have changed it.
    rounds: u32,
}

impl<K: HashKey, V: Item> OpenTable<K, V> {
    /// A table that so many `entries` would fill by half.
    pub(super) fn new(job: &Job, entries: usize) -> Result<Self> {
        let slots = entries.checked_mul(2).ok_or(Error::TooLong)?.max(FEWEST_SLOTS);
        // SAFETY: zeros are a vacant slot, and no changes.
        let (slots, changes) = unsafe { (zeros(job, slots)?, zeros(job, Changes::COPIES)?) };
        Ok(Self { slots, changes, len: 0, used: 0, rounds: 0 })
    }

    /// How many more keys it has room for.
    pub(super) fn room(&self) -> usize {
        self.slots.len() - self.slots.len().div_ceil(4) - self.used
    }

    /// The entries in no fixed order, with gaps.
    pub(super) fn entries(&self, job: &Job) -> Result<Dense<impl Source<Item = Option<(K, V)>> + use<K, V>>> {
        Ok(self.slots.raw().items(job)?.mapped(Slot::entry))
    }

    /// What `edit` gives for each of the `items`, with an editor that allows `most_inserts`.
    ///
    /// # Safety
    /// One launch of the job makes the results, each at most once, before any other use of the table. They insert no
    /// more keys in all than they say.
    pub(super) unsafe fn edited<T: Item, U: Item, S: Source<Item = Option<T>>, F>(
        &mut self,
        job: &Job,
        items: Dense<S>,
        Inserts { each, in_all }: Inserts,
        edit: F,
    ) -> Result<Dense<impl Source<Item = Option<U>> + use<K, V, T, U, S, F>>>
    where
        F: Fn(T, &mut MapEditor<K, V>) -> U + Item,
    {
        assert!(in_all <= self.room());
        let slots = self.slots.raw().bind(job, Access::Change)?;
        let changes = self.changes.raw().bind(job, Access::Change)?;
        job.note_effects();
        self.used += in_all;
        self.rounds = self.rounds.wrapping_add(1);
        // SAFETY: by this method's contract, and a quarter of the slots stay vacant.
        let slots = unsafe { OpenSlots::new(slots, self.slots.len(), changes, self.rounds) };
        Ok(items.mapped(move |item| Some(edit(item?, &mut map_editor(slots, each)))))
    }

    /// Waits for the number of entries, and of used slots.
    pub(super) fn count(&mut self, job: &Job) -> Result<()> {
        let Changes { filled, refilled, removed } = total(job, self.changes.raw().items(job)?)?;
        self.len = filled + refilled - removed;
        self.used = filled;
        Ok(())
    }
}

/// The most keys that a launch inserts.
#[derive(Clone, Copy)]
pub(super) struct Inserts {
    /// For one item.
    pub each: usize,
    pub in_all: usize,
}

/// # Safety
/// Zero bytes are a `T`.
unsafe fn zeros<T>(job: &Job, len: usize) -> Result<Array<T>> {
    // SAFETY: by this function's contract, and the job has made the array.
    unsafe {
        let items = Array::<T>::uninit(job.device(), len)?;
        job.zero(items.start().cast(), len * size_of::<T>()).map(|()| items)
    }
}

/// Apart from `count`, so that all tables share its kernel. It is inlined, so that only programs that call it get that.
#[inline(always)]
fn total(job: &Job, changes: Dense<Slice<Changes>>) -> Result<Changes> {
    reduce_to_host(job, changes.mapped(Some), Changes::and, Option::unwrap_or_default)
}
