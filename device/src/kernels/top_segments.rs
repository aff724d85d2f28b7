use crate::collective::Batch;
use crate::loops::rolled;
use crate::registers::{Registers, items_in, larger, smaller};
use crate::sink::Sink;
use crate::source::{Fit, Source};
use crate::{Cost, Item, Kernel, Shape, Shared, SharedMemory, Thread, WARP};
use num_traits::{PrimInt, WrappingAdd, WrappingSub};

/// An unsigned integer that is in the order of a key.
pub trait Ordered: PrimInt + WrappingAdd + WrappingSub + Item {}

impl<W: PrimInt + WrappingAdd + WrappingSub + Item> Ordered for W {}

/// The greatest of `count` `keys` below `key`, all of which are set. The greatest of all comes after 0.
#[inline(always)]
pub(super) unsafe fn next_below<W: Ordered>(keys: &Registers<W>, count: usize, key: W) -> W {
    // Wrapping puts the keys below this one above all others.
    // SAFETY: by this function's contract.
    (0..count).fold(W::zero(), |most, i| most.max(unsafe { keys.get(i) }.wrapping_sub(&key))).wrapping_add(&key)
}

/// Finds the `k` greatest items of each of some stretches, greatest first and equal ones by index.
///
/// A warp reads a stretch once. Of each batch, every lane offers its best item until none beats the `k`th so far. The
/// offers gather in shared memory, and are ranked when that is full.
#[derive(Clone, Copy)]
pub struct TopSegments<S, T, K, H> {
    pub shape: H,
    pub source: S,
    pub len: usize,
    /// For each warp, the start and the length of its stretch, if it has one.
    pub stretches: T,
    pub count: usize,
    /// Not 0.
    pub k: u32,
    /// Gets each rank below `k`, with the index of its item if there is one, under the number of the stretch.
    pub sink: K,
}

/// An item, with its place in the stretch.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Offer<W> {
    key: W,
    place: u32,
}

impl<W: Ordered> Offer<W> {
    #[inline(always)]
    fn beats(self, other: Self) -> bool {
        (self.key > other.key) | ((self.key == other.key) & (self.place < other.place))
    }
}

/// A warp's best items so far.
pub(super) struct Best<W> {
    /// Not 0.
    k: u32,
    /// The first `ranked` of them are in order.
    offers: Shared<Offer<W>>,
    spare: Shared<Offer<W>>,
    ranked: u32,
    len: u32,
    /// The `k`th best, or something that every item beats.
    bar: Offer<W>,
}

impl<W: Ordered> Best<W> {
    /// Room for the best, as many new offers, and one more from each lane.
    #[inline(always)]
    fn room(k: u32) -> usize {
        2 * k as usize + WARP
    }

    /// What [`new`](Self::new) takes in a block of `threads`.
    pub(super) fn shared_bytes(threads: usize, k: u32) -> usize {
        SharedMemory::size_of::<Offer<W>>(threads / WARP * 2 * Self::room(k))
    }

    #[inline(always)]
    pub(super) fn new(thread: Thread<'_>, shared: &mut SharedMemory, k: u32) -> Self {
        let room = Self::room(k);
        let all = shared.take(thread.warps() * 2 * room);
        let [offers, spare] = [0, 1].map(|side| all.slice((2 * thread.warp() + side) * room, room));
        Self { k, offers, spare, ranked: 0, len: 0, bar: Offer { key: W::zero(), place: u32::MAX } }
    }

    /// Offers those of a lane's `held` keys that have a bit in `left`. Their `place`s rise, and the others are 0.
    /// The whole warp calls it.
    #[inline(always)]
    pub(super) unsafe fn offer(
        &mut self,
        thread: Thread<'_>,
        keys: &Registers<W>,
        held: usize,
        mut left: u32,
        place: impl Fn(u32) -> u32,
    ) {
        // The key that the lane is at, and the items that have it and are not offered yet.
        let (mut key, mut ties) = (W::zero(), 0u32);
        // SAFETY: all keys are set. Each offer has a place of its own, for which the last ranking left room.
        unsafe {
            loop {
                key = core::hint::select_unpredictable(ties == 0, next_below(keys, held, key), key);
                if thread.ballot((left != 0) & (key >= self.bar.key)) == 0 {
                    return;
                }
                ties = (0..held).fold(0, |ties, i| ties | u32::from(keys.get(i) == key) << i) & left;
                let offer = Offer { key, place: place(ties.trailing_zeros()) };
                let offering = thread.ballot((ties != 0) & offer.beats(self.bar));
                if offering == 0 {
                    return;
                }
                if offering >> thread.lane() & 1 == 1 {
                    self.offers.write((self.len + (offering & !(!0 << thread.lane())).count_ones()) as usize, offer);
                }
                // A lane whose best falls short has nothing more to offer.
                let stays = (offering >> thread.lane() & 1).wrapping_neg();
                (left, ties) = (left & !(ties & ties.wrapping_neg()) & stays, ties & ties.wrapping_sub(1));
                self.len += offering.count_ones();
                if (self.len > 2 * self.k) | ((self.ranked < self.k) & (self.len >= self.k)) {
                    self.rank(thread);
                }
            }
        }
    }

    /// Puts each rank under `number`, with the index of its item in a stretch at `start`. The whole warp calls it.
    #[inline(always)]
    pub(super) unsafe fn finish(
        &mut self,
        thread: Thread<'_>,
        start: usize,
        sink: impl Sink<(usize, Option<usize>)>,
        number: usize,
    ) {
        // SAFETY: only ranked offers are read, and the caller's sink has room for the stretch.
        unsafe {
            if self.len > self.ranked {
                self.rank(thread);
            }
            thread.guard(|| {
                for rank in (thread.lane()..self.k as usize).step_by(WARP) {
                    let index = (rank < self.len as usize).then(|| start + self.offers.read(rank).place as usize);
                    sink.put(number, (rank, index));
                }
            });
        }
    }

    /// Puts the offers in order, and keeps `k`. The whole warp calls it.
    #[inline(always)]
    unsafe fn rank(&mut self, thread: Thread<'_>) {
        let k = self.k;
        thread.warp_barrier();
        // SAFETY: barriers part writing the offers from reading them, and no two offers have one rank.
        unsafe {
            let mut index = thread.lane() as u32;
            while index < self.len {
                let own = self.offers.read(index as usize);
                let is_beaten_by = |other: u32| self.offers.read(other as usize).beats(own);
                let among_ranked = if index < self.ranked {
                    index
                } else {
                    crate::order::partition_point(0, self.ranked, is_beaten_by)
                };
                let rank = (self.ranked..self.len)
                    .fold(among_ranked, |rank, other| rank.wrapping_add(is_beaten_by(other).into()));
                if rank < k {
                    self.spare.write(rank as usize, own);
                }
                index += WARP as u32;
            }
            thread.warp_barrier();
            (self.offers, self.spare) = (self.spare, self.offers);
            (self.ranked, self.len) = (self.len.min(k), self.len.min(k));
            if self.len == k {
                self.bar = self.offers.read(k as usize - 1);
            }
        }
    }
}

impl<W: Ordered, S: Source<Item = W>, T, K, H: Shape> TopSegments<S, T, K, H> {
    const HELD: usize = smaller(items_in(H::BYTES, larger(size_of::<W>(), S::BYTES)), 32);
    /// A lane has at most eight.
    const VECTOR: usize = larger(smaller(items_in(16, larger(S::WIDEST, 2)), Self::HELD), Self::HELD / 8);

    /// The items of a batch that a lane holds. Heavy ones take many registers while they are made.
    #[inline(always)]
    fn held() -> usize {
        let is_heavy = Self::is_striped() & Cost::of_source::<S>().is_heavy::<S>();
        if is_heavy { smaller(Self::HELD, 8) } else { Self::HELD }
    }

    /// Whether the items are only looked up. Neighbouring lanes then take neighbouring ones, so that their loads coalesce.
    #[inline(always)]
    fn is_striped() -> bool {
        (S::WIDEST == 0) & Cost::of_source::<S>().looks_up()
    }

    /// Where a lane's item `i` lies in a batch.
    #[inline(always)]
    fn place(thread: Thread<'_>, i: u32) -> u32 {
        let vector = if Self::is_striped() { 1 } else { Self::VECTOR as u32 };
        (i / vector * WARP as u32 + thread.lane() as u32) * vector + i % vector
    }

    /// This lane's items of the `len` at `start`, and a bit for each. The others are 0.
    #[inline(always)]
    unsafe fn load(&self, thread: Thread<'_>, start: usize, len: u32) -> (Registers<W>, u32) {
        let (source, place) = (&self.source, |i: usize| Self::place(thread, i as u32));
        let is_fit = source.is_aligned(start, Self::VECTOR) | Fit::has_margins(start, len as usize, self.len);
        let (held, all) = (Self::held(), u32::MAX >> (32 - Self::held()));
        let can_unroll = Cost::of_source::<S>().can_unroll(2 * held);
        let (mut keys, mut present) = (Registers::empty(), 0);
        // SAFETY: only items below `len` are made.
        unsafe {
            let is_whole = can_unroll & (len as usize == WARP * held);
            if is_whole & Self::is_striped() {
                return (Registers::from_fn(held, |i| source.get(start + place(i) as usize)), all);
            }
            if is_whole & is_fit {
                let batch = Batch::<8> { rows: Self::HELD / Self::VECTOR, vector: Self::VECTOR, fit: Fit::Inside };
                batch.for_each(source, |row| start + place(row * Self::VECTOR) as usize, |i, key| keys.set(i, key));
                return (keys, all);
            }
            for i in if can_unroll { 0..held } else { rolled(held) } {
                present |= u32::from(place(i) < len) << i;
                keys.set(i, if place(i) < len { source.get(start + place(i) as usize) } else { W::zero() });
            }
        }
        (keys, present)
    }
}

// SAFETY: stretches are in bounds, each warp keeps to its own offers, and its lanes take the branches that it votes for.
unsafe impl<W: Ordered, S, T, K, H: Shape> Kernel for TopSegments<S, T, K, H>
where
    S: Source<Item = W>,
    T: Source<Item = Option<(usize, u32)>>,
    K: Sink<(usize, Option<usize>)>,
{
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: crate::ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        Best::<W>::shared_bytes(H::THREADS, self.k)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let mut best = Best::new(thread, &mut shared, self.k);
        let number = thread.block() * thread.warps() + thread.warp();
        // SAFETY: as above.
        unsafe {
            let Some((start, len)) = (number < self.count).then(|| self.stretches.get(number)).flatten() else {
                return;
            };
            let mut first = 0;
            while first < len {
                let items = (len - first).min((WARP * Self::held()) as u32);
                let batch = thread.guard(|| self.load(thread, start + first as usize, items));
                if thread.has_warp_failed(batch.is_none()) {
                    return;
                }
                let (keys, present) = batch.unwrap_unchecked();
                best.offer(thread, &keys, Self::held(), present, |i| first.wrapping_add(Self::place(thread, i)));
                first += items;
            }
            best.finish(thread, start, self.sink, number);
        }
    }
}
