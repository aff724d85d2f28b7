//! The memory of a table that changes, as `warpline_device::hash` describes it.

use crate::plan::{Filtered, Plan};
use crate::primitives::{Dense, apply, for_each, reduce_to_host};
use crate::runtime::{Access, Array, Job};
use crate::{Error, Item, Result};
use std::mem::MaybeUninit;
use warpline_device::hash::{Changes, HashKey, MapEditor, OpenSlots, Slot, map_editor};
use warpline_device::sink::{Sink, Store};
use warpline_device::source::{Slice, Source};

/// A table that has changed since it was built. At most two thirds of its slots are ever used.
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
    /// A table with room for so many `entries`.
    pub(super) fn new(job: &Job, entries: usize) -> Result<Self> {
        let slots = (entries / 2 + 1).checked_mul(3).ok_or(Error::TooLong)?;
        // SAFETY: zeros are a vacant slot, and no changes.
        let (slots, changes) = unsafe { (zeros(job, slots)?, zeros(job, Changes::copies(slots))?) };
        Ok(Self { slots, changes, len: 0, used: 0, rounds: 0 })
    }

    /// How many more keys it has room for.
    pub(super) fn room(&self) -> usize {
        self.slots.len() / 3 * 2 - self.used
    }

    /// The entries in no fixed order, with gaps.
    pub(super) fn entries(&self, job: &Job) -> Result<Dense<impl Source<Item = Option<(K, V)>> + use<K, V>>> {
        Ok(self.slots.raw().items(job)?.mapped(Slot::entry))
    }

    /// Calls `edit` on each of the `items`, and waits for the number of entries.
    ///
    /// # Safety
    /// They insert no more keys in all than they say.
    pub(super) unsafe fn edit<T: Item>(
        &mut self,
        job: &Job,
        items: Dense<impl Source<Item = Option<T>>>,
        inserts: Inserts,
        edit: impl Fn(T, &mut MapEditor<K, V>) + Item,
    ) -> Result<()> {
        // SAFETY: by this method's contract, and one launch makes each item once.
        for_each(job, unsafe { self.edited(job, items, inserts, edit) }?, drop)?;
        self.count(job)
    }

    /// As [`edit`](Self::edit), but packs the results that are `Some` into the sink, and gives their number.
    ///
    /// They are stored first. In a filter's own kernel, each tile would wait for the longest search of all before it.
    ///
    /// # Safety
    /// As there. The job has bound the sink's memory, which has room for a result from each item.
    pub(super) unsafe fn edit_and_keep<T: Item, U: Item>(
        &mut self,
        job: &Job,
        items: Dense<impl Source<Item = Option<T>>>,
        inserts: Inserts,
        edit: impl Fn(T, &mut MapEditor<K, V>) -> Option<U> + Item,
        sink: impl Sink<U>,
    ) -> Result<usize> {
        let kept = job.slot()?;
        // SAFETY: by this method's contract. One launch fills both columns, and a result is there if its flag is set.
        unsafe {
            let flags = Array::<bool>::uninit(job.device(), items.len)?;
            let results = Array::<MaybeUninit<U>>::uninit(job.device(), items.len)?;
            let edited = self.edited(job, items, inserts, edit)?;
            apply(job, edited.mapped(flagged), (Store(flags.start()), Store(results.start())))?;
            let stored = Dense { source: Slice(flags.start()).zip(Slice(results.start())), len: items.len };
            Filtered::new(stored.mapped(unflagged)).drive(job, sink, kept.sink())?;
            self.count(job)?;
            kept.wait()
        }
    }

    /// What `edit` gives for each of the `items`.
    ///
    /// # Safety
    /// One launch of the job makes the results, each at most once, before any other use of the table. They insert no
    /// more keys in all than they say.
    unsafe fn edited<T: Item, U: Item, S: Source<Item = Option<T>>, F>(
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
        // The editors check the number of inserts.
        job.checks_input();
        self.used += in_all;
        self.rounds = self.rounds.wrapping_add(1);
        // SAFETY: by this method's contract, and a third of the slots stay vacant.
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

/// A flag and a result take less memory in two columns than an `Option` does.
#[inline(always)]
fn flagged<U>(result: Option<Option<U>>) -> (bool, MaybeUninit<U>) {
    result.flatten().map_or((false, MaybeUninit::uninit()), |result| (true, MaybeUninit::new(result)))
}

/// It is only given what [`flagged`] has made.
#[inline(always)]
fn unflagged<U>((is_some, result): (bool, MaybeUninit<U>)) -> Option<U> {
    // SAFETY: the flag says that the result is there.
    is_some.then(|| unsafe { result.assume_init() })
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
