use crate::collective::Team;
use crate::loops::rolled;
use crate::registers::{Registers, afresh, smaller};
use crate::{ByGeneration, DevicePtr, Item, Kernel, Recoding, Shape, Shared, SharedMemory, Thread, WARP};
use core::hint::select_unpredictable;
use num_traits::{PrimInt, WrappingAdd, WrappingSub};

/// Sorts each segment of numbers in the registers of a team of lanes, by a bitonic network.
///
/// A network is not stable, which does not show where equal keys have equal bits.
#[derive(Clone, Copy)]
pub struct SortShortSegments<W, H> {
    pub shape: H,
    /// The bits of the keys, as unsigned words.
    pub keys: DevicePtr<W>,
    pub recoding: Recoding<W>,
    /// One more than the segments. They are checked, and no segment has more than `MOST_HELD` for each lane of a team.
    pub offsets: DevicePtr<usize>,
    pub segments: usize,
    /// A team has two to this power lanes, up to a warp.
    pub team_bits: u32,
}

impl<W: PrimInt + WrappingAdd + WrappingSub + Item, H: Shape> SortShortSegments<W, H> {
    pub const MOST_HELD: usize = smaller(H::BYTES / size_of::<W>(), 32);
    /// With a place of padding for each lane, against bank conflicts.
    const WARP_PLACES: usize = WARP * (Self::MOST_HELD + 1);

    #[inline(always)]
    fn flip_for(&self, bits: W) -> W {
        if bits > W::max_value() >> 1 { self.recoding.flips[1] } else { self.recoding.flips[0] }
    }

    /// The ordered bits of a key.
    #[inline(always)]
    fn encode(&self, bits: W) -> W {
        (bits ^ self.flip_for(bits)).wrapping_add(&self.recoding.addend)
    }

    /// The key that has these ordered bits.
    #[inline(always)]
    fn decode(&self, ordered: W) -> W {
        let flipped = ordered.wrapping_sub(&self.recoding.addend);
        flipped ^ self.flip_for(flipped ^ self.recoding.flips[0])
    }

    /// In each stretch of `span` of a lane's `held` keys, orders each of the first `pairs` with its `partner`.
    #[inline(always)]
    unsafe fn order_pairs(
        keys: &mut Registers<W>,
        held: usize,
        span: usize,
        pairs: usize,
        partner: impl Fn(usize) -> [usize; 2],
    ) {
        for pair in 0..held / span * pairs {
            let [low, high] = partner(pair % pairs).map(|place| pair / pairs * span + place);
            // SAFETY: both are below `held`.
            unsafe {
                let (a, b) = (keys.get(low), keys.get(high));
                keys.set(low, a.min(b));
                keys.set(high, a.max(b));
            }
        }
    }

    /// Sorts a team's keys, so that its first lane has the least `held`. That is a power of two, or three times one.
    #[inline(always)]
    unsafe fn sort(&self, thread: Thread<'_>, keys: &mut Registers<W>, held: usize) {
        let held_bits = held.trailing_zeros();
        let odd = held >> held_bits;
        // SAFETY: each step keeps to the first `held` registers.
        unsafe {
            // The end of a merge, in each stretch of `odd << bits` keys.
            let halve = |keys: &mut Registers<W>, bits: u32| {
                for step in 0..held_bits {
                    let half = held >> 1 >> step;
                    if half < odd << bits {
                        Self::order_pairs(keys, held, 2 * half, half, |i| [i, i + half]);
                    }
                }
                if odd == 3 {
                    Self::order_pairs(keys, held, 3, 3, |i| [i % 2, i % 2 + 1]);
                }
            };

            // Each lane sorts its own keys.
            halve(keys, 0);
            for bits in 0..held_bits {
                let half = odd << bits;
                Self::order_pairs(keys, held, 2 * half, half, |i| [i, 2 * half - 1 - i]);
                halve(keys, bits);
            }

            // Ever larger groups of lanes merge theirs.
            let across = |keys: &Registers<W>, top: usize, lanes: usize, is_mirrored: bool| {
                Registers::from_fn(held, |i| {
                    let own = keys.get(i);
                    // Asked outside of the loop, the host's optimiser would make two loops of it.
                    let is_low = thread.lane() & top == 0;
                    let other = thread.shuffle_xor(keys.get(if is_mirrored { held - 1 - i } else { i }), lanes);
                    // The assembler makes one instruction of it. An `if` would become a branch around the shuffle.
                    select_unpredictable(is_low, own.min(other), own.max(other))
                })
            };
            for bits in rolled(self.team_bits as usize) {
                *keys = across(keys, 1 << bits, (2 << bits) - 1, true);
                for step in rolled(bits) {
                    *keys = across(keys, 1 << bits >> 1 >> step, 1 << bits >> 1 >> step, false);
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
        let team = Team::new(thread, self.team_bits);
        let member = team.member;
        let place = |i: usize| ((i as u32) << self.team_bits) + member;
        let leader = team.leader() as u32;
        // SAFETY: only places below `len` are touched. A team's slots are its own, and written before the barrier.
        unsafe {
            let mut keys = Registers::from_fn(held, |i| {
                // The padding sorts last. If it ties with a key, it has that key's bits.
                let last = self.decode(!W::zero());
                self.encode(if place(i) < len { segment.read(place(i) as usize) } else { last })
            });
            self.sort(thread, &mut keys, held);

            // The keys pass through the stage, so that neighbouring lanes store neighbouring ones.
            let member = afresh(member);
            let place = |i: usize| ((i as u32) << self.team_bits) + member;
            let stride = held as u32 | 1;
            (0..held).for_each(|i| stage.write(thread.lane() * stride as usize + i, keys.get(i)));
            thread.warp_barrier();
            let slot = |i| leader * stride + place(i) + place(i) / held as u32 * (stride - held as u32);
            let sorted = Registers::from_fn(held, |i| stage.read(slot(i) as usize));
            // This keeps the reads out of the branches below.
            thread.warp_barrier();
            for i in 0..held {
                let key = self.decode(sorted.get(i));
                if place(i) < len {
                    segment.write(place(i) as usize, key);
                }
            }
        }
    }
}

// SAFETY: segments do not overlap, and a warp's lanes all take the branch that its votes choose.
unsafe impl<W: PrimInt + WrappingAdd + WrappingSub + Item, H: Shape> Kernel for SortShortSegments<W, H> {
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
        let number = Team::new(thread, self.team_bits).number();
        // SAFETY: a team past the last segment gets an empty one.
        unsafe {
            let [start, end] = [number, number + 1].map(|index| self.offsets.read(index.min(self.segments)));
            let segment = (self.keys.offset(start), (end - start) as u32);
            // The warp takes the smallest network that holds its longest segment.
            let most = Self::MOST_HELD;
            let outgrows = |held: usize| thread.ballot(end - start > held << self.team_bits) != 0;
            if outgrows(most / 2) {
                self.sort_segment(thread, stage, segment, most);
            } else if outgrows(most / 8 * 3) {
                self.sort_segment(thread, stage, segment, most / 2);
            } else if outgrows(most / 4) {
                self.sort_segment(thread, stage, segment, most / 8 * 3);
            } else if outgrows(most / 8) {
                self.sort_segment(thread, stage, segment, most / 4);
            } else {
                self.sort_segment(thread, stage, segment, most / 8);
            }
        }
    }
}
