//! Values that blocks publish for each other within one launch.

use crate::registers::larger;
use crate::{DevicePtr, Thread, instruction};
use core::marker::PhantomData;
use core::mem::MaybeUninit;

/// Four bytes of a value, with the tag that says whose they are. One store writes both, so no fence is needed.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(8))]
pub struct BoardWord {
    tag: u32,
    payload: MaybeUninit<u32>,
}

/// The tag's bits below the generation. A block whose closures all failed has no value.
const HAS_VALUE: u32 = 1;
const IS_FINAL: u32 = 2;
const FLAG_BITS: u32 = 2;

/// The last generation that a tag can hold.
pub const LAST_GENERATION: u32 = u32::MAX >> FLAG_BITS;

/// Slots that start empty in each launch, without being cleared.
///
/// Each word of a value lies in a plane of its own, so a warp that watches adjacent slots reads few sectors. All
/// waiting blocks poll the same ones, and the L2 cache serves those one at a time.
#[derive(Clone, Copy, Debug)]
pub struct Board<T> {
    words: DevicePtr<BoardWord>,
    plane: usize,
    value: PhantomData<T>,
}

/// What a slot holds.
#[derive(Clone, Copy)]
pub(crate) struct Posting<T> {
    pub is_ready: bool,
    /// A slot may be written twice, the second time as final.
    pub is_final: bool,
    pub value: Option<T>,
}

#[repr(C, align(4))]
struct Payload<T>(T);

impl<T: Copy> Board<T> {
    const PAYLOAD_WORDS: usize = size_of::<Payload<T>>() / 4;
    const PLANES: usize = larger(Self::PAYLOAD_WORDS, 1);
    /// Nanoseconds between polls.
    pub(crate) const PATIENCE: u32 = 40;

    /// The words that `slots` slots need.
    pub const fn words(slots: usize) -> usize {
        slots.next_multiple_of(4) * Self::PLANES
    }

    /// # Safety
    /// There are enough `words`, each zero or written in an earlier generation than the launch's.
    pub unsafe fn new(words: DevicePtr<BoardWord>, slots: usize) -> Self {
        Self { words, plane: slots.next_multiple_of(4), value: PhantomData }
    }

    /// `slots` slots for another type, in the words from `first` on.
    ///
    /// # Safety
    /// There are enough words, and nothing else uses them.
    #[inline(always)]
    pub(crate) unsafe fn section<U>(&self, first: usize, slots: usize) -> Board<U> {
        Board { words: self.words.offset(first), plane: slots, value: PhantomData }
    }

    /// The slots from `first` on.
    #[inline(always)]
    pub(crate) fn skip(self, first: usize) -> Self {
        Self { words: self.words.offset(first), ..self }
    }

    /// Waits until the slot is written.
    ///
    /// # Safety
    /// It exists, and its writer is known to be running or done.
    #[inline(always)]
    pub(crate) unsafe fn wait(&self, thread: Thread<'_>, slot: usize) -> Option<T> {
        loop {
            // SAFETY: by this method's contract.
            let posting = unsafe { self.read(slot) };
            if posting.is_ready {
                return posting.value;
            }
            thread.sleep(Self::PATIENCE);
        }
    }

    /// # Safety
    /// The slot exists, and no other thread writes a different value to it, unless a value is one word.
    #[inline(always)]
    pub(crate) unsafe fn write(&self, slot: usize, value: Option<T>, is_final: bool) {
        let flags = if value.is_some() { HAS_VALUE } else { 0 } | if is_final { IS_FINAL } else { 0 };
        let payload = value.map_or(MaybeUninit::uninit(), |value| MaybeUninit::new(Payload(value)));
        // SAFETY: only kernels have boards.
        let tag = unsafe { instruction::generation() } << FLAG_BITS | flags;
        for index in 0..Self::PLANES {
            let mut word = BoardWord { tag, payload: MaybeUninit::uninit() };
            // SAFETY: by this method's contract; the payload is read as words that may be uninitialised.
            unsafe {
                if index < Self::PAYLOAD_WORDS {
                    word.payload = payload.as_ptr().cast::<MaybeUninit<u32>>().add(index).read();
                }
                let to = self.words.as_ptr().add(index * self.plane + slot);
                instruction::store_relaxed(to.cast(), (&raw const word).cast(), 8);
            }
        }
    }

    /// # Safety
    /// The slot exists.
    #[inline(always)]
    pub(crate) unsafe fn read(&self, slot: usize) -> Posting<T> {
        let mut payload = MaybeUninit::<Payload<T>>::uninit();
        let mut tag = 0;
        let mut is_whole = true;
        for index in 0..Self::PLANES {
            let mut word = MaybeUninit::<BoardWord>::uninit();
            // SAFETY: by this method's contract; the payload is written as words that may be uninitialised.
            let word = unsafe {
                let from = self.words.as_ptr().add(index * self.plane + slot);
                instruction::load_relaxed(word.as_mut_ptr().cast(), from.cast(), 8);
                if index < Self::PAYLOAD_WORDS {
                    payload.as_mut_ptr().cast::<MaybeUninit<u32>>().add(index).write(word.assume_init().payload);
                }
                word.assume_init()
            };
            is_whole &= index == 0 || word.tag == tag;
            tag = word.tag;
        }
        // SAFETY: only kernels have boards.
        let is_ready = is_whole & (tag >> FLAG_BITS == unsafe { instruction::generation() });
        // SAFETY: words with one tag come from one write, which had a value.
        let value = (is_ready & (tag & HAS_VALUE != 0)).then(|| unsafe { payload.assume_init().0 });
        Posting { is_ready, is_final: is_ready & (tag & IS_FINAL != 0), value }
    }
}
