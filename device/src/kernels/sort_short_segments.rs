use crate::registers::{Registers, opaque, smaller};
use crate::{ByGeneration, DevicePtr, Item, Kernel, Shape, Shared, SharedMemory, Thread, WARP};
use num_traits::PrimInt;

/// Sorts each segment of numbers in the registers of a team of lanes, by a bitonic network.
///
/// A network is not stable, which does not show where equal keys have equal bits.
#[derive(Clone, Copy)]
pub struct SortShortSegments<W, H> {
    pub shape: H,
    /// The bits of the keys, as unsigned words.
    pub keys: DevicePtr<W>,
    /// As `SortKey::FLIPS`.
    pub flips: [W; 2],
    /// One more than the segments. They are checked, and no segment has more than `MOST_HELD` for each lane of a team.
    pub offsets: DevicePtr<usize>,
    pub segments: usize,
    /// A team has two to this power lanes, up to a warp.
    pub team_bits: u32,
}

impl<W: PrimInt + Item, H: Shape> SortShortSegments<W, H> {
    pub const MOST_HELD: usize = smaller(H::BYTES / size_of::<W>(), 32);
    /// With a place of padding for each lane, against bank conflicts.
    const WARP_PLACES: usize = WARP * (Self::MOST_HELD + 1);

    /// What turns these bits of a key into ordered bits.
    #[inline(always)]
    fn flip_for(&self, bits: W) -> W {
        if bits > W::max_value() >> 1 { self.flips[1] } else { self.flips[0] }
    }

    /// Orders each of a lane's keys with the one whose number differs by the bits of `mask`, of which `top` is the highest.
    #[inline(always)]
    unsafe fn order_pairs(keys: &mut Registers<W>, held: usize, top: usize, mask: usize) {
        for pair in 0..held / 2 {
            let low = pair + (pair & !(top - 1));
            // SAFETY: both are below `held`.
            unsafe {
                let (a, b) = (keys.get(low), keys.get(low ^ mask));
                keys.set(low, a.min(b));
                keys.set(low ^ mask, a.max(b));
            }
        }
    }

    /// Sorts a team's keys, so that its first lane has the least `held`.
    #[inline(always)]
    unsafe fn sort(&self, thread: Thread<'_>, keys: &mut Registers<W>, held: usize) {
        let held_bits = held.ilog2();
        // SAFETY: each step keeps to the first `held` registers.
        unsafe {
            // The end of a merge, in each stretch of two to the power `bits` keys.
            let halve = |keys: &mut Registers<W>, bits: u32| {
                for step in 0..held_bits {
                    let distance = held >> 1 >> step;
                    if distance >> bits == 0 {
                        Self::order_pairs(keys, held, distance, distance);
                    }
                }
            };
            for bits in 0..held_bits {
                Self::order_pairs(keys, held, 1 << bits, (2 << bits) - 1);
                halve(keys, bits);
            }
            let across = |keys: &Registers<W>, top: usize, lanes: usize, mirror: usize| {
                let is_low = thread.lane() & top == 0;
                Registers::from_fn(held, |i| {
                    let (own, other) = (keys.get(i), thread.shuffle_xor(keys.get(i ^ mirror), lanes));
                    // As a choice between `min` and `max`, it would become a branch around the shuffle.
                    if (other < own) == is_low { other } else { own }
                })
            };
            for bits in 0..opaque(self.team_bits as usize) {
                *keys = across(keys, 1 << bits, (2 << bits) - 1, held - 1);
                for step in 0..opaque(bits) {
                    *keys = across(keys, 1 << bits >> 1 >> step, 1 << bits >> 1 >> step, 0);
                }
                halve(keys, held_bits);
            }
        }
    }

    /// Sorts the `len` keys at `segment`, with `held` in each lane. The whole warp calls it.
    #[inline(always)]
    unsafe fn sort_segment(
        &self,
        thread: Thread<'_>,
        stage: Shared<W>,
        (segment, len): (DevicePtr<W>, u32),
        held: usize,
    ) {
        let member = thread.lane() as u32 & ((1 << self.team_bits) - 1);
        let place = |i: usize| ((i as u32) << self.team_bits) + member;
        let leader = thread.lane() as u32 - member;
        // SAFETY: only places below `len` are touched. A team's slots are its own, and written before the barrier.
        unsafe {
            let mut keys = Registers::from_fn(held, |i| {
                // The padding sorts last. If it ties with a key, it has that key's bits.
                let last = !W::zero() ^ self.flip_for(!self.flips[0]);
                let bits = if place(i) < len { segment.read(place(i) as usize) } else { last };
                bits ^ self.flip_for(bits)
            });
            self.sort(thread, &mut keys, held);
            let stride = held as u32 + 1;
            (0..held).for_each(|i| stage.write(thread.lane() * stride as usize + i, keys.get(i)));
            thread.warp_barrier();
            for i in 0..held {
                let key = stage.read((leader * stride + place(i) + place(i) / held as u32) as usize);
                if place(i) < len {
                    segment.write(place(i) as usize, key ^ self.flip_for(key ^ self.flips[0]));
                }
            }
        }
    }
}

// SAFETY: segments do not overlap, and a warp's lanes all take the branch that its votes choose.
unsafe impl<W: PrimInt + Item, H: Shape> Kernel for SortShortSegments<W, H> {
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        SharedMemory::size_of::<W>(H::THREADS / WARP * Self::WARP_PLACES)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let stage = shared
            .take(H::THREADS / WARP * Self::WARP_PLACES)
            .slice(thread.warp() * Self::WARP_PLACES, Self::WARP_PLACES);
        let number = (thread.block() * H::THREADS + thread.index()) >> self.team_bits;
        // SAFETY: a team past the last segment gets an empty one.
        unsafe {
            let [start, end] = [number, number + 1].map(|index| self.offsets.read(index.min(self.segments)));
            let (segment, most) = ((self.keys.offset(start), (end - start) as u32), Self::MOST_HELD);
            let outgrows = |held: usize| thread.ballot(end - start > held << self.team_bits) != 0;
            if outgrows(most / 2) {
                self.sort_segment(thread, stage, segment, most);
            } else if outgrows(most / 4) {
                self.sort_segment(thread, stage, segment, most / 2);
            } else if outgrows(most / 8) {
                self.sort_segment(thread, stage, segment, most / 4);
            } else {
                self.sort_segment(thread, stage, segment, most / 8);
            }
        }
    }
}
