//! How closures fill a vector by index, with items of any type.
//!
//! Each item has two bits of state. The thread that sets `CLAIMED` writes the item, and `READY` lets others read it.

use crate::atomic::fetch_or;
use crate::view::{View, view};
use crate::{DevicePtr, Item, WARP, instruction};
use core::num::NonZero;

const CLAIMED: u32 = 1;
const READY: u32 = 2;
const STATE_BITS: usize = 2;
/// The items whose states fill a line of `WARP` words. Neighbouring items have neighbouring words, which a warp updates
/// at once.
const LINE_ITEMS: usize = WARP * 32 / STATE_BITS;

/// The states of some items. They start as zeros.
#[derive(Clone, Copy, Debug)]
pub struct States(pub DevicePtr<u32>);

impl States {
    /// The words that `len` items need.
    pub fn words(len: usize) -> usize {
        len.div_ceil(LINE_ITEMS) * WARP
    }

    /// The indices that are not set, in rising order, of those below `len` whose states are in the `word` with this `number`.
    #[inline(always)]
    pub fn unset(number: usize, word: u32, len: usize) -> impl Iterator<Item = usize> {
        let mut unclaimed = !word & (u32::MAX / 3 * CLAIMED);
        core::iter::from_fn(move || {
            let row = NonZero::new(unclaimed)?.trailing_zeros() as usize / STATE_BITS;
            unclaimed &= unclaimed - 1;
            Some(number / WARP * LINE_ITEMS + row * WARP + number % WARP).filter(|&index| index < len)
        })
    }

    /// Sets the `bits` of an item that exists, and tells whether it was unclaimed until then.
    #[inline(always)]
    unsafe fn mark(self, index: usize, bits: u32) -> bool {
        let (word, shift) = self.locate(index);
        // SAFETY: by this method's contract, and views touch the word only atomically.
        unsafe { fetch_or(word, bits << shift) >> shift & CLAIMED == 0 }
    }

    /// The word that has an item's state, and the place of its bits there.
    #[inline(always)]
    fn locate(self, index: usize) -> (*mut u32, usize) {
        let word = self.0.as_ptr().wrapping_add(index / LINE_ITEMS * WARP + index % WARP);
        (word, index % LINE_ITEMS / WARP * STATE_BITS)
    }
}

/// A vector whose items a closure can set, but not read. It comes from `with(vector.writer())`.
#[derive(Clone, Copy, Debug)]
pub struct WriteView<'a, T> {
    items: View<'a, T>,
    states: States,
}

/// A vector whose items a closure can set once, and read as soon as any thread has. It comes from `with(vector.atomic())`.
///
/// Of two threads that each set an item and then get the other's, at least one finds it.
#[derive(Clone, Copy, Debug)]
pub struct OnceView<'a, T> {
    items: View<'a, T>,
    states: States,
}

/// A view of room for `len` items at `start`, in the memory of `gpu`.
///
/// # Safety
/// They are a vector's. They and their states are there while the view lives, and only such views touch them meanwhile.
#[inline(always)]
pub unsafe fn write_view<'a, T>(start: DevicePtr<T>, len: usize, states: States, gpu: u32) -> WriteView<'a, T> {
    // SAFETY: the inner view only checks indices.
    WriteView { items: unsafe { view(start, len, gpu) }, states }
}

/// As [`write_view`], for the view that also reads.
///
/// # Safety
/// As there.
#[inline(always)]
pub unsafe fn once_view<'a, T>(start: DevicePtr<T>, len: usize, states: States, gpu: u32) -> OnceView<'a, T> {
    // SAFETY: the inner view only checks indices.
    OnceView { items: unsafe { view(start, len, gpu) }, states }
}

impl<T: Item> WriteView<'_, T> {
    /// Sets item `index`. If it is set several times, one whole item stays. Panics if the index is out of bounds.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let (order, mut places) = (device.upload(&[2, 0, 1])?, device.once_vec(3)?);
    /// order.iter().enumerate().with(places.writer()).for_each(|((place, i), places)| places.set(i, place))?;
    /// assert_eq!(places.into_vec()?.to_vec()?, [1, 2, 0]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn set(&self, index: usize, item: T) {
        let place = self.items.place(index);
        // SAFETY: the item exists, and nothing reads it while this view lives. It has one writer, unless one store covers
        // it, for which a vector's items are aligned.
        unsafe {
            let is_first = self.states.mark(index, CLAIMED | READY);
            if const { matches!(size_of::<T>(), 1 | 2 | 4 | 8) } {
                instruction::store_relaxed(place.cast(), (&raw const item).cast(), size_of::<T>());
            } else if is_first {
                place.write(item);
            }
        }
    }
}

impl<T: Item> OnceView<'_, T> {
    /// Sets item `index` unless it is set already, and tells whether it did. Panics if the index is out of bounds.
    ///
    /// Whoever gets the item also sees this thread's earlier writes.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let mut winner = device.once_vec(1)?;
    /// let wins = device.range(0..100).with(winner.atomic()).filter(|(i, winner)| winner.set(0, [i; 5]));
    /// assert_eq!(wins.count()?, 1);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn set(&self, index: usize, item: T) -> bool {
        let place = self.items.place(index);
        // SAFETY: the item exists, and only the thread that claims it writes it. The fence orders that before `READY`, and
        // also the claim before this thread's later loads.
        unsafe {
            let is_first = self.states.mark(index, CLAIMED);
            if is_first {
                place.write(item);
                instruction::sequential_fence();
                self.states.mark(index, READY);
            }
            is_first
        }
    }

    /// Item `index`, or `None` if it is not set yet. Panics if the index is out of bounds.
    ///
    /// Do not wait for an item in a loop: the thread that will set it may start only after this one has ended.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let mut names = device.once_vec(2)?;
    /// device.repeat('a', 1).with(names.writer()).for_each(|(name, names)| names.set(1, name))?;
    /// let found = device.range(0..2).with(names.atomic()).map(|(i, names)| names.get(i));
    /// assert_eq!(found.collect()?.to_vec()?, [None, Some('a')]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, index: usize) -> Option<T> {
        let place = self.items.place(index);
        let (word, shift) = self.states.locate(index);
        // A claim's thread is running, and nothing can stop it before the item is ready.
        loop {
            // SAFETY: the item exists, and views touch its state only atomically.
            let state = unsafe { instruction::load_acquire(word) } >> shift & (CLAIMED | READY);
            if state != CLAIMED {
                // SAFETY: an item that is ready has been written, and no view of this kind writes it again.
                return (state != 0).then(|| unsafe { place.read() });
            }
        }
    }
}
