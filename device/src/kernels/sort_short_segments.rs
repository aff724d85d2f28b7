use crate::collective::Team;
use crate::loops::{rolled, unrolled};
use crate::registers::{Registers, afresh, smaller};
use crate::{ByGeneration, DevicePtr, Item, Kernel, Shape, Shared, SharedMemory, SortKey, Thread, WARP};
use core::hint::select_unpredictable as select;
use core::marker::PhantomData;
use num_traits::PrimInt;

/// Sorts each segment of numbers in the registers of a team of lanes, by a bitonic network.
///
/// A network is not stable, which does not show where equal keys have equal bits.
#[derive(Clone, Copy)]
pub struct SortShortSegments<K, W, H> {
    pub shape: H,
    /// Numbers that have a recoding.
    pub keys: DevicePtr<K>,
    /// The unsigned word of their size, which holds their ordered bits.
    pub word: PhantomData<W>,
    /// One more than the segments. They are checked, and no segment has more than `MOST_HELD` for each lane of a team.
    pub offsets: DevicePtr<usize>,
    pub segments: usize,
    /// A team has two to this power lanes, up to a warp.
    pub team_bits: u32,
}

impl<K: SortKey, W: PrimInt + Item, H: Shape> SortShortSegments<K, W, H> {
    pub const MOST_HELD: usize = smaller(H::BYTES / size_of::<W>(), 32);
    /// With a place of padding for each lane, against bank conflicts.
    const WARP_PLACES: usize = WARP * (Self::MOST_HELD + 1);

    /// The low bits of a number.
    #[inline(always)]
    fn word(bits: u128) -> W {
        W::from(bits % (1 << (8 * size_of::<W>()))).unwrap_or(W::zero())
    }

    /// The bits of the key that has these ordered bits.
    #[inline(always)]
    fn decode(ordered: W) -> W {
        let Some(recoding) = K::RECODING else { return ordered };
        let [if_clear, if_set] = recoding.flips.map(Self::word);
        let flipped = Self::word(ordered.to_u128().unwrap_or(0).wrapping_sub(recoding.addend));
        flipped ^ select(flipped ^ if_clear > W::max_value() >> 1, if_set, if_clear)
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
            let across = |keys: &Registers<W>, top: u32, lanes: u32, is_mirrored: bool| {
                Registers::from_fn(held, |i| {
                    let own = keys.get(i);
                    // Asked outside of the loop, the host's optimiser would make two loops of it.
                    let is_low = thread.lane() as u32 & top == 0;
                    let offered = keys.get(if is_mirrored { held - 1 - i } else { i });
                    let other = thread.shuffle_xor(offered, lanes as usize);
                    // An `if` would become a branch around the shuffle.
                    select((own < other) == is_low, own, other)
                })
            };
            for bits in rolled(self.team_bits) {
                *keys = across(keys, 1 << bits, (2 << bits) - 1, true);
                for step in rolled(bits).rev() {
                    *keys = across(keys, 1 << step, 1 << step, false);
                }
                halve(keys, held_bits);
            }
        }
    }

    /// Sorts the `len` keys at `segment`, with `held` in each lane. The whole warp calls it.
    #[inline(always)]
    unsafe fn sort_segment(&self, team: Team<'_>, stage: Shared<W>, segment: DevicePtr<K>, len: u32, held: usize) {
        let thread = team.thread;
        // A lane has every so many keys, from its number on.
        let own = segment.offset(team.member as usize);
        let left = len as i32 - team.member as i32;
        // SAFETY: only places below `len` are touched. A team's slots are its own, and written before the barrier.
        unsafe {
            // The padding sorts last. If it ties with a key, it has that key's bits.
            let key = |offset: u32| if (offset as i32) < left { own.read(offset as usize) } else { K::LAST_KEY };
            let mut keys = Registers::from_fn(held, |i| Self::word(key(i as u32 * team.lanes()).ordered_bits()));
            self.sort(thread, &mut keys, held);

            // The keys pass through the stage, so that neighbouring lanes store neighbouring ones.
            // Worked out anew, their offsets take no registers during the sort.
            let lanes = afresh(team.lanes());
            let offset = |i: usize| i as u32 * lanes;
            let stride = held | 1;
            (0..held).for_each(|i| stage.write(thread.lane() * stride + i, Self::decode(keys.get(i))));
            thread.warp_barrier();
            let slot =
                |place: u32| (team.leader() * stride) as u32 + place + place / held as u32 * (stride - held) as u32;
            let sorted = Registers::from_fn(held, |i| stage.read(slot(offset(i) + team.member) as usize));
            // This keeps the reads out of the branches below.
            thread.warp_barrier();
            for i in unrolled(held) {
                if (offset(i) as i32) < left {
                    own.cast().write(offset(i) as usize, sorted.get(i));
                }
            }
        }
    }
}

// SAFETY: segments do not overlap, and a warp's lanes all take the branch that its votes choose.
unsafe impl<K: SortKey, W: PrimInt + Item, H: Shape> Kernel for SortShortSegments<K, W, H> {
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
        let team = Team::new(thread, self.team_bits);
        let number = team.number();
        // SAFETY: a team past the last segment gets an empty one.
        unsafe {
            let [start, end] = [number, number + 1].map(|index| self.offsets.read(index.min(self.segments)));
            let (segment, len) = (self.keys.offset(start), (end - start) as u32);
            // The warp takes the smallest network that holds its longest segment.
            let most = Self::MOST_HELD;
            let outgrows = |held: usize| thread.ballot(len > held as u32 * team.lanes()) != 0;
            if outgrows(most / 2) {
                self.sort_segment(team, stage, segment, len, most);
            } else if outgrows(most / 8 * 3) {
                self.sort_segment(team, stage, segment, len, most / 2);
            } else if outgrows(most / 4) {
                self.sort_segment(team, stage, segment, len, most / 8 * 3);
            } else if outgrows(most / 8) {
                self.sort_segment(team, stage, segment, len, most / 4);
            } else {
                self.sort_segment(team, stage, segment, len, most / 8);
            }
        }
    }
}
