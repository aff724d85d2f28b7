//! How a tile learns the fold of all tiles before it, within one launch.
//!
//! Plain look-back groups operands by timing, so floats would vary between runs. Here tiles form fixed groups of 32,
//! with one tree inside a group and a left fold across groups. Starting from any published prefix gives the same bits.

use super::join;
use super::tile::Tile;
use super::warp::Lanes;
use crate::{DevicePtr, Thread, WARP, instruction};
use core::marker::PhantomData;
use core::mem::MaybeUninit;

/// Four bytes of a value, with the tag that says whose they are. One store writes both, so no fence is needed.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(8))]
pub struct StatusWord {
    tag: u32,
    payload: MaybeUninit<u32>,
}

/// The tag's bits below the generation. A tile whose closures all failed has no value.
const HAS_VALUE: u32 = 1;
const IS_PREFIX: u32 = 2;
const FLAG_BITS: u32 = 2;

/// The last generation that a tag can hold.
pub const LAST_GENERATION: u32 = u32::MAX >> FLAG_BITS;

/// What the tiles of a launch have published.
#[derive(Clone, Copy, Debug)]
pub struct LookBack<T> {
    words: DevicePtr<StatusWord>,
    generation: u32,
    /// Nanoseconds between polls.
    patience: u32,
    value: PhantomData<T>,
}

#[derive(Clone, Copy)]
struct Status<T> {
    is_ready: bool,
    /// Whether `value` covers everything from the first tile on.
    is_prefix: bool,
    value: Option<T>,
}

#[repr(C, align(4))]
struct Payload<T>(T);

impl<T: Copy> LookBack<T> {
    const PAYLOAD_WORDS: usize = size_of::<Payload<T>>() / 4;
    const WORDS: usize = crate::registers::larger(Self::PAYLOAD_WORDS, 1);

    /// The words that `tiles` tiles need.
    pub const fn words(tiles: usize) -> usize {
        (tiles + tiles / WARP) * Self::WORDS
    }

    /// # Safety
    /// There are enough `words`, each zero or written in an earlier generation. Generations start at 1.
    pub unsafe fn new(words: DevicePtr<StatusWord>, generation: u32, patience: u32) -> Self {
        Self { words, generation, patience, value: PhantomData }
    }

    /// Publishes the tile's own `total`. The whole block calls it.
    #[inline(always)]
    pub(crate) unsafe fn publish(&self, tile: Tile<'_>, total: Option<T>) {
        // SAFETY: each tile has a slot.
        unsafe { self.write(tile.thread, tile.number, total, 0) }
    }

    /// The fold of all earlier tiles. Warp 0 calls it, after [`publish`](Self::publish).
    #[inline(always)]
    pub(crate) unsafe fn resolve(&self, tile: Tile<'_>, total: Option<T>, op: impl Fn(T, T) -> T + Copy) -> Option<T> {
        let (thread, group, place) = (tile.thread, tile.number / WARP, tile.number % WARP);
        let (nothing, closes_group) = (Status { is_ready: true, is_prefix: true, value: None }, place == WARP - 1);
        // Lane `l` watches tile `l` of this group, and the group that is `32 - l` groups back.
        // SAFETY: the slots of earlier tiles and of whole groups exist.
        unsafe {
            let read_tile = || if thread.lane() < place { self.read(group * WARP + thread.lane()) } else { nothing };
            let read_group = || match (group + thread.lane()).checked_sub(WARP) {
                Some(earlier) => self.read(thread.blocks() + earlier),
                None => nothing,
            };
            let (mut of_tile, mut of_group) = (read_tile(), read_group());
            while thread.ballot(!of_tile.is_ready) != 0 {
                thread.sleep(self.patience);
                if !of_tile.is_ready {
                    of_tile = read_tile();
                }
                if !of_group.is_ready {
                    of_group = read_group();
                }
            }
            let within = thread.warp_reduce(of_tile.value, op);
            let group_total = if closes_group { join(within, total, op) } else { None };
            if closes_group {
                self.write(thread, thread.blocks() + group, group_total, 0);
            }

            let nearest_prefix = loop {
                let (prefixes, missing) = (thread.ballot(of_group.is_prefix), thread.ballot(!of_group.is_ready));
                if prefixes > missing {
                    break prefixes.ilog2() as usize;
                }
                thread.sleep(self.patience);
                if !of_group.is_prefix {
                    of_group = read_group();
                }
            };
            let groups = Lanes::new(thread, of_group.value);
            let before = (nearest_prefix..WARP).fold(None, |fold, lane| join(fold, groups.of(lane), op));
            if closes_group {
                self.write(thread, thread.blocks() + group, join(before, group_total, op), IS_PREFIX);
            }
            join(before, within, op)
        }
    }

    #[inline(always)]
    unsafe fn write(&self, thread: Thread<'_>, slot: usize, value: Option<T>, flags: u32) {
        let tag = self.generation << FLAG_BITS | flags | if value.is_some() { HAS_VALUE } else { 0 };
        let payload = value.map_or(MaybeUninit::uninit(), |value| MaybeUninit::new(Payload(value)));
        if thread.index() == 0 {
            for index in 0..Self::WORDS {
                let mut word = StatusWord { tag, payload: MaybeUninit::uninit() };
                // SAFETY: the caller's slot exists, and the payload is read as words that may be uninitialised.
                unsafe {
                    if index < Self::PAYLOAD_WORDS {
                        word.payload = payload.as_ptr().cast::<MaybeUninit<u32>>().add(index).read();
                    }
                    let to = self.words.as_ptr().add(slot * Self::WORDS + index);
                    instruction::store_relaxed(to.cast(), (&raw mut word).cast(), 8);
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn read(&self, slot: usize) -> Status<T> {
        let (mut payload, mut tag, mut is_whole) = (MaybeUninit::<Payload<T>>::uninit(), 0, true);
        for index in 0..Self::WORDS {
            let mut word = MaybeUninit::<StatusWord>::uninit();
            // SAFETY: the caller's slot exists, and the payload is written as words that may be uninitialised.
            let word = unsafe {
                let from = self.words.as_ptr().add(slot * Self::WORDS + index);
                instruction::load_relaxed(word.as_mut_ptr().cast(), from.cast(), 8);
                if index < Self::PAYLOAD_WORDS {
                    payload.as_mut_ptr().cast::<MaybeUninit<u32>>().add(index).write(word.assume_init().payload);
                }
                word.assume_init()
            };
            is_whole &= index == 0 || word.tag == tag;
            tag = word.tag;
        }
        let is_ready = is_whole & (tag >> FLAG_BITS == self.generation);
        // SAFETY: words with one tag come from one write, which had a value.
        let value = (is_ready & (tag & HAS_VALUE != 0)).then(|| unsafe { payload.assume_init().0 });
        Status { is_ready, is_prefix: is_ready & (tag & IS_PREFIX != 0), value }
    }
}
