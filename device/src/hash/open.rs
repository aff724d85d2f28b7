//! The layout of a table that changes: open addressing with linear probing, and a word of state beside each entry.
//!
//! A thread takes a slot by swapping its state, and then stores the entry word by word. No fence orders those stores.
//! Instead a free slot's words are zeros, and the state says how many of the entry's words are not. A reader that finds
//! so many has the whole entry. A launch fills a slot at most once, so no reader can mix two entries.

use super::HashKey;
use crate::loops::unrolled;
use crate::registers::opaque;
use crate::view::View;
use crate::{DevicePtr, Item, atomic, instruction};
use core::fmt;
use core::mem::MaybeUninit;

/// The state of a slot that never had an entry, at which a search ends.
const VACANT: u32 = 0;
/// Marks the state of a slot whose entry was removed. The lower bits are the round in which that happened.
const REMOVED: u32 = 1 << 30;
/// Marks the state of a slot that has an entry. Then come eight bits of its hash, and the count of its words that are not zero.
const FULL: u32 = 1 << 31;
const COUNT_BITS: u32 = 23;

/// The state of an entry with this `hash`, without its count.
#[inline(always)]
fn tag_of(hash: u32) -> u32 {
    FULL | hash << COUNT_BITS
}

#[inline(always)]
fn has_tag(state: u32, hash: u32) -> bool {
    (state ^ tag_of(hash)) >> COUNT_BITS == 0
}

/// The slot of `len` at which the search for a `hash` starts. Homes rise with the hash, so growing moves entries in order.
#[inline(always)]
fn home_of(hash: u32, len: usize) -> usize {
    ((u128::from(hash) * len as u128) >> 32) as usize
}

#[inline(always)]
fn after(slot: usize, len: usize) -> usize {
    let next = slot.wrapping_add(1);
    if next == len { 0 } else { next }
}

/// An entry as whole words of 32 bits.
#[repr(C, align(4))]
struct Words<E>(MaybeUninit<E>);

impl<E: Copy> Words<E> {
    const LEN: usize = {
        assert!(size_of::<Self>() / 4 < 1 << COUNT_BITS, "an entry is too large for a map that changes");
        size_of::<Self>() / 4
    };

    /// The words that `word` gives, and how many of them are not zero.
    #[inline(always)]
    fn from_fn(mut word: impl FnMut(usize) -> u32) -> (Self, u32) {
        let mut words = MaybeUninit::<Self>::uninit();
        let mut count = 0u32;
        for index in unrolled(Self::LEN) {
            let bits = word(index);
            count = count.wrapping_add(u32::from(bits != 0));
            // SAFETY: the words tile it.
            unsafe { words.as_mut_ptr().cast::<u32>().add(index).write(bits) };
        }
        // SAFETY: it may hold any bytes.
        (unsafe { words.assume_init() }, count)
    }
}

/// A place for one entry. All zeros are a vacant one.
#[repr(C, packed(4))]
pub struct Slot<E> {
    entry: MaybeUninit<E>,
    state: u32,
}

impl<E: Copy> Copy for Slot<E> {}

impl<E: Copy> Clone for Slot<E> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<E> fmt::Debug for Slot<E> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Slot").finish_non_exhaustive()
    }
}

impl<E: Copy> Slot<E> {
    /// Its entry, if it has one.
    #[inline(always)]
    pub fn entry(self) -> Option<E> {
        // SAFETY: a slot is only copied between the launches that change it, and then a full one has all its words.
        (self.state >= FULL).then(|| unsafe { self.entry.assume_init() })
    }
}

/// The value of `key` among slots that nothing changes, of which one at least is vacant.
#[inline(always)]
#[track_caller]
pub(super) fn get<K: HashKey, V: Item>(slots: View<'_, Slot<(K, V)>>, key: K, hash: u32) -> Option<V> {
    let slots = slots.items();
    let mut index = home_of(hash, slots.len());
    loop {
        // SAFETY: a home is in bounds, and so is the slot after any.
        let slot = unsafe { *slots.get_unchecked(index) };
        let found = slot.entry().filter(|&(other, _)| has_tag(slot.state, hash) && other == key);
        if found.is_some() | (slot.state == VACANT) {
            return found.map(|(_, value)| value);
        }
        index = after(index, slots.len());
    }
}

/// How often slots have changed. A table has several of these, so that threads seldom meet at one.
#[repr(C, align(32))]
#[derive(Clone, Copy, Debug, Default)]
pub struct Changes {
    /// Vacant slots that got an entry.
    pub filled: usize,
    /// Slots that got an entry in place of a removed one.
    pub refilled: usize,
    /// Entries that were removed.
    pub removed: usize,
}

impl Changes {
    /// How many a table of `len` slots has, which is a power of two. Atomics on one line of the cache take turns.
    #[must_use]
    pub fn copies(len: usize) -> usize {
        (len / 256).clamp(1, 1 << 13).next_power_of_two()
    }

    /// Those of both.
    #[inline(always)]
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self {
            filled: self.filled.wrapping_add(other.filled),
            refilled: self.refilled.wrapping_add(other.refilled),
            removed: self.removed.wrapping_add(other.removed),
        }
    }
}

/// What a search learns from one slot.
enum Sight<E> {
    /// It holds the key, and has this state.
    Found(E, u32),
    /// It has this state, and an entry may take it.
    Free(u32),
    /// The search must pass it.
    Other,
}

/// The slots of a table, for one launch whose threads all change it.
#[derive(Clone, Copy, Debug)]
pub struct OpenSlots<K, V> {
    slots: DevicePtr<Slot<(K, V)>>,
    len: usize,
    changes: DevicePtr<Changes>,
    /// Takes a slot to its copy of those.
    changes_mask: usize,
    /// The state of the slots that this launch empties. Only a later launch may fill them again.
    just_removed: u32,
}

impl<K: HashKey, V: Item> OpenSlots<K, V> {
    /// The `len` slots for a launch, which should have another `round` than the launches before it.
    ///
    /// # Safety
    /// Only that launch uses it. The slots and the [copies](Changes::copies) of `changes` started as zeros, and nothing else touches them
    /// meanwhile. More slots are vacant than the launch inserts keys.
    pub unsafe fn new(slots: DevicePtr<Slot<(K, V)>>, len: usize, changes: DevicePtr<Changes>, round: u32) -> Self {
        Self { slots, len, changes, changes_mask: Changes::copies(len) - 1, just_removed: REMOVED | (round % REMOVED) }
    }

    /// Word `index` of a slot's entry. The one after its last is the state.
    #[inline(always)]
    fn word(&self, slot: usize, index: usize) -> *mut u32 {
        self.slots.offset(slot).cast::<u32>().offset(index).as_ptr()
    }

    #[inline(always)]
    fn state(&self, slot: usize) -> *mut u32 {
        self.word(slot, Words::<(K, V)>::LEN)
    }

    #[inline(always)]
    fn changes(&self, slot: usize) -> *mut Changes {
        self.changes.offset(slot & self.changes_mask).as_ptr()
    }

    /// Looks for `key` in one slot. If another thread is storing what may be that key, it waits.
    #[inline(always)]
    fn look(&self, slot: usize, key: K, hash: u32) -> Sight<(K, V)> {
        // SAFETY: searches stay in bounds, and all accesses are atomic. The count shows that the entry is whole.
        unsafe {
            loop {
                let state = atomic::load(self.state(slot));
                if !has_tag(state, hash) {
                    return if state < FULL && state != self.just_removed { Sight::Free(state) } else { Sight::Other };
                }
                let (words, count) = Words::<(K, V)>::from_fn(|index| atomic::load(self.word(slot, index)));
                if state == tag_of(hash) | count {
                    let entry = words.0.assume_init();
                    return if entry.0 == key { Sight::Found(entry, state) } else { Sight::Other };
                }
            }
        }
    }

    /// The slot, the state and the entry of `key`.
    #[inline(always)]
    pub(super) fn find(&self, key: K, hash: u32) -> Option<(usize, u32, (K, V))> {
        let mut slot = home_of(hash, self.len);
        loop {
            match self.look(slot, key, hash) {
                Sight::Found(entry, state) => return Some((slot, state, entry)),
                Sight::Free(VACANT) => return None,
                _ => slot = after(slot, self.len),
            }
        }
    }

    /// Adds the entry unless its key is there, and tells whether it did.
    ///
    /// Threads with equal keys all want the first free slot from their home on, so the losers meet the winner's entry.
    #[inline(always)]
    pub(super) fn insert(&self, entry: (K, V), hash: u32) -> bool {
        let padded = Words(MaybeUninit::new(entry));
        // SAFETY: the words tile it, and the instruction gives some bits for padding.
        let bits =
            |index: usize| unsafe { instruction::any_bits((&raw const padded).cast::<u32>().add(index).cast(), 4) };
        let (words, count) = Words::<(K, V)>::from_fn(bits);
        let mut slot = home_of(hash, self.len);
        // The key may lie beyond a slot that was emptied, so the search first goes on to a vacant one.
        let mut first_emptied = None;
        let mut has_searched_all = false;
        loop {
            match self.look(slot, entry.0, hash) {
                Sight::Found(..) => return false,
                Sight::Other => slot = after(slot, self.len),
                Sight::Free(REMOVED..) if !has_searched_all => {
                    first_emptied = first_emptied.or(Some(slot));
                    slot = after(slot, self.len);
                }
                Sight::Free(state) => {
                    if let Some(emptied) = first_emptied.take() {
                        slot = emptied;
                        has_searched_all = true;
                    // The stores must stay in the loop, where other lanes of the warp may be waiting for them.
                    } else if opaque(self.fill(slot, state, tag_of(hash) | count, &words).into()) != 0 {
                        return true;
                    }
                }
            }
        }
    }

    /// Stores an entry in a slot whose state is still `free`, and tells whether it was. All of the `words` are numbers.
    #[inline(always)]
    fn fill(&self, slot: usize, free: u32, full: u32, words: &Words<(K, V)>) -> bool {
        // SAFETY: the slot is in bounds, and all accesses are atomic.
        unsafe {
            let is_won = atomic::compare_exchange(self.state(slot), free, full).is_ok();
            if is_won {
                for index in unrolled(Words::<(K, V)>::LEN) {
                    atomic::store(self.word(slot, index), core::ptr::from_ref(words).cast::<u32>().add(index).read());
                }
                let changes = self.changes(slot);
                atomic::fetch_add(
                    if free == VACANT { &raw mut (*changes).filled } else { &raw mut (*changes).refilled },
                    1,
                );
            }
            is_won
        }
    }

    /// Takes out the entry of `key`. Of several threads that try, one gets it.
    #[inline(always)]
    pub(super) fn remove(&self, key: K, hash: u32) -> Option<(K, V)> {
        let (slot, state, entry) = self.find(key, hash)?;
        // SAFETY: the slot is in bounds, and all accesses are atomic. The thread has seen the words that it clears.
        unsafe {
            atomic::compare_exchange(self.state(slot), state, self.just_removed).ok()?;
            unrolled(Words::<(K, V)>::LEN).for_each(|index| atomic::store(self.word(slot, index), 0));
            atomic::fetch_add(&raw mut (*self.changes(slot)).removed, 1);
        }
        Some(entry)
    }
}
