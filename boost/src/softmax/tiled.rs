//! The kernel that holds lanes in registers between their one read and their one write.
//!
//! A team of threads shares a lane, and a block has a tile of neighbouring lanes. A lane too long for one block is cut
//! into parts, whose blocks swap summaries through global memory. Only a lane too long for all the blocks that are
//! likely to run at once is read twice, in rounds.
//!
//! Nothing ensures that a tile's blocks do run at once. So each block claims its part as it starts, and a block that has
//! waited long claims and summarises the parts whose blocks have not.

use super::pass::{Pass, Summary};
use super::{Real, Shape};
use warpline::kernel::{DevicePtr, Kernel, Shared, SharedMemory, Thread, WARP, atomic};

pub(super) const THREADS: usize = 256;

/// How a block's threads and a launch's blocks divide the array.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tiling {
    /// Adjacent threads that take adjacent lanes. A power of two, up to a warp.
    pub across: usize,
    /// Threads that share a lane, `across` apart. A power of two.
    pub team: usize,
    /// Blocks that share a tile.
    pub parts: usize,
    /// How often a thread fills its registers.
    pub rounds: usize,
    pub tiles: usize,
}

impl Tiling {
    /// For threads that each hold `held` entries, where `most_parts` blocks are likely to run at once.
    pub fn new(shape: Shape, held: usize, most_parts: usize) -> Self {
        let across = shape.spatial.next_power_of_two().min(WARP);
        let team = shape.channels.div_ceil(held).next_power_of_two().min(THREADS / across);
        let pieces = shape.channels.div_ceil(team * held);
        let rounds = pieces.div_ceil(most_parts);
        let tiles = (shape.num * shape.spatial).div_ceil(THREADS / team);
        Self { across, team, parts: pieces.div_ceil(rounds), rounds, tiles }
    }

    pub fn blocks(&self) -> usize {
        self.tiles * self.parts
    }
}

/// A summary on its way between blocks: the bits of two `f64`, each [`NOT_YET`] until it is written.
pub(super) type Post = [u64; 2];

/// A NaN that is never posted, so that a post needs no flag and no fence.
pub(super) const NOT_YET: u64 = u64::MAX;

/// What a claim holds once it is made. A part's own block only lowers it, and so need not wait for an answer.
const HELPER_READS: u64 = 0;
const HELPER_IS_DONE: u64 = 1;
const OWN_BLOCK: u64 = 2;

/// How often a thread looks for another part's post before its block helps out.
const PATIENCE: u32 = 200;

/// Only if `IS_LONG` can it take several rounds, or lanes that span 2^32 places. Both cost registers.
#[derive(Clone, Copy)]
pub(super) struct Tiled<T, P, const HELD: usize, const IS_LONG: bool> {
    pub pass: P,
    pub target: DevicePtr<T>,
    pub shape: Shape,
    pub tiling: Tiling,
    /// If a tile has several parts: `[tile][part][lane of the tile]`, and then each part's claim.
    pub posts: Option<DevicePtr<Post>>,
    /// Taken only to limit the blocks that run at once.
    pub least_shared_bytes: usize,
}

/// The threads that share this thread's lane.
#[derive(Clone, Copy)]
struct Team<'a, T> {
    thread: Thread<'a>,
    across: usize,
    /// The adjacent threads among which they are.
    extent: usize,
    scratch: [Shared<T>; 2],
}

impl<T: Real> Team<'_, T> {
    /// Gives all members the same fold. Calls must alternate between the `side`s of the scratch, or be a barrier apart.
    #[inline(always)]
    fn reduce(self, side: usize, mut value: T, op: impl Fn(T, T) -> T) -> T {
        for distance in [16, 8, 4, 2, 1] {
            if (self.across..self.extent).contains(&distance) {
                value = op(value, self.thread.shuffle_xor(value, distance));
            }
        }
        if self.extent <= WARP {
            return value;
        }
        let (scratch, first) = (self.scratch[side], (self.thread.index() & !(self.extent - 1)) + self.thread.lane());
        // SAFETY: each thread writes its own slot, and the barrier comes before any is read.
        unsafe {
            scratch.write(self.thread.index(), value);
            self.thread.barrier();
            (1..self.extent / WARP).fold(scratch.read(first), |fold, warp| op(fold, scratch.read(first + warp * WARP)))
        }
    }

    /// The summary of all members' summaries, of which each has `peak` and can give its sum under any peak.
    #[inline(always)]
    fn summarise<P: Pass<T>>(self, peak: T, sum_under: impl FnOnce(T) -> T) -> Summary<T> {
        let peak = if P::HAS_PEAK {
            self.reduce(0, peak, T::max)
        } else {
            self.thread.barrier();
            T::zero()
        };
        Summary { peak, sum: self.reduce(1, sum_under(peak), |left, right| left + right) }
    }
}

// SAFETY: each place is read and written by one thread. All threads of a block make the same collectives. A block
// waits without limit only for parts that a running block has claimed, and writes only once all are posted.
unsafe impl<T: Real, P: Pass<T>, const HELD: usize, const IS_LONG: bool> Kernel for Tiled<T, P, HELD, IS_LONG> {
    const THREADS: usize = THREADS;
    const RESIDENT_BLOCKS: usize = match (IS_LONG || size_of::<T>() > 4, HELD * size_of::<P::Entry>()) {
        (true, _) => 2,
        (false, ..=64) => 6,
        (false, _) => 4,
    };

    fn shared_bytes(&self) -> usize {
        self.least_shared_bytes.max(2 * SharedMemory::size_of::<T>(THREADS))
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, shared: SharedMemory) {
        let (seat, rounds) = (self.seat(thread, shared, [thread.block(), thread.index()]), self.tiling.rounds);
        let posts = self.posts.filter(|_| Self::CAN_HAVE_PARTS);
        // SAFETY: `len` keeps every place in the array, and the posts have room for the tiling.
        unsafe {
            if let (Some(posts), 0) = (posts, thread.index()) {
                atomic::fetch_min(self.claim_of(seat, posts, seat.part), OWN_BLOCK);
            }
            let mut entries = [P::padding(); HELD];
            let load = |entries: &mut [P::Entry; HELD], round: usize| {
                let (start, len) = self.piece(seat, seat.part, round);
                if len == 0 {
                    *entries = [P::padding(); HELD];
                    return;
                }
                for (index, entry) in (0u32..).zip(entries) {
                    // Reading the last entry again is cheaper than a branch for each.
                    let read = self.pass.read(start + self.offset(index.min(len - 1)));
                    *entry = if index < len { read } else { P::padding() };
                }
            };
            let (mut whole, mut round) = (Summary::empty(), 0);
            loop {
                load(&mut entries, round);

                let held = || entries.iter().copied();
                let summary = seat.team.summarise::<P>(P::peak(held()), |peak| self.pass.sum(held(), peak));
                whole = if round == 0 { summary } else { whole.merge::<P>(summary) };
                if !IS_LONG || round + 1 == rounds {
                    break;
                }
                round += 1;
            }

            if let Some(posts) = posts {
                // A helper would post the same bits.
                if seat.member == 0 {
                    post(self.post_of(seat, posts, seat.part), whole);
                }
                let claim =
                    if thread.index() == 0 { atomic::load(self.claim_of(seat, posts, seat.part)) } else { OWN_BLOCK };
                match self.collect_posts(seat, posts, || claim != OWN_BLOCK) {
                    Some(of_all_parts) => whole = of_all_parts,
                    None => return self.finish_slowly(thread, shared, posts),
                }
            }

            let output = self.pass.output(whole);
            loop {
                let (start, len) = self.piece(seat, seat.part, round);
                for (index, &entry) in entries.iter().enumerate() {
                    if (index as u32) < len {
                        self.target.write(start + self.offset(index as u32), output(entry));
                    }
                }
                if !IS_LONG || round == 0 {
                    break;
                }
                round -= 1;
                load(&mut entries, round);
            }
        }
    }
}

/// A thread's place in the tiling.
#[derive(Clone, Copy)]
struct Seat<'a, T> {
    team: Team<'a, T>,

    tile: usize,
    part: usize,
    member: usize,
    lane_in_tile: usize,
    lane_start: usize,
    is_in_array: bool,
}

impl<T: Real, P: Pass<T>, const HELD: usize, const IS_LONG: bool> Tiled<T, P, HELD, IS_LONG> {
    /// Only short lanes get so few registers.
    const CAN_HAVE_PARTS: bool = IS_LONG || HELD * size_of::<P::Entry>() > 64;

    #[inline(always)]
    fn seat<'a>(&self, thread: Thread<'a>, mut shared: SharedMemory, [block, index]: [usize; 2]) -> Seat<'a, T> {
        let (Tiling { across, team: members, parts, .. }, Shape { num, channels, spatial }) = (self.tiling, self.shape);
        let team =
            Team { thread, across, extent: across * members, scratch: [shared.take(THREADS), shared.take(THREADS)] };
        let (block, divisor) = (block as u32, (parts as u32).max(1));
        let (tile, part) = ((block / divisor) as usize, (block % divisor) as usize);
        let member = (index >> across.trailing_zeros()) & (members - 1);
        let lane_in_tile = (index >> team.extent.trailing_zeros()) * across + (index & (across - 1));
        let lane = tile * self.lanes_in_tile() + lane_in_tile;
        let sample = if spatial > 1 { lane / spatial } else { lane };
        let lane_start = sample * (channels - 1) * spatial + lane;
        Seat { team, tile, part, member, lane_in_tile, lane_start, is_in_array: sample < num }
    }

    #[inline(always)]
    fn lanes_in_tile(&self) -> usize {
        THREADS >> self.tiling.team.trailing_zeros()
    }

    /// A thread's entries of one round of `part`: where they start, and how many there are.
    #[inline(always)]
    fn piece(&self, seat: Seat<'_, T>, part: usize, round: usize) -> (usize, u32) {
        let (Tiling { team: members, parts, .. }, thread) = (self.tiling, seat.team.thread);
        let channel = (round * parts + part) * members * HELD + seat.member;
        let len = (self.shape.channels.saturating_sub(channel) + members - 1) >> members.trailing_zeros();
        let len = if seat.is_in_array { len.min(HELD) as u32 } else { 0 };
        // A shuffle from itself hides that stores test what loads did, which would take a register an entry.
        thread.shuffle((seat.lane_start + channel * self.shape.spatial, len), thread.lane())
    }

    /// How far entry `index` of a piece lies from its start.
    #[inline(always)]
    fn offset(&self, index: u32) -> usize {
        let stride = self.tiling.team * self.shape.spatial;
        if IS_LONG { index as usize * stride } else { (index * stride as u32) as usize }
    }

    #[inline(always)]
    fn post_of(&self, seat: Seat<'_, T>, posts: DevicePtr<Post>, part: usize) -> DevicePtr<Post> {
        posts.offset((seat.tile * self.tiling.parts + part) * self.lanes_in_tile() + seat.lane_in_tile)
    }

    /// It is touched only by atomics.
    #[inline(always)]
    fn claim_of(&self, seat: Seat<'_, T>, posts: DevicePtr<Post>, part: usize) -> *mut u64 {
        let claims = posts.offset(seat.team.thread.blocks() * self.lanes_in_tile());
        claims.offset(seat.tile * self.tiling.parts + part).cast().as_ptr()
    }

    /// The summary of all parts, unless one is late or a thread `gives_up`. The whole block calls it.
    #[inline(always)]
    unsafe fn collect_posts(
        &self,
        seat: Seat<'_, T>,
        posts: DevicePtr<Post>,
        gives_up: impl Fn() -> bool,
    ) -> Option<Summary<T>> {
        let (thread, mut all, mut part) = (seat.team.thread, Summary::empty(), seat.member);
        // SAFETY: each part has a post.
        let posted = |part| unsafe { wait_for(thread, self.post_of(seat, posts, part)) };
        while part < self.tiling.parts
            && let Some(summary) = posted(part)
        {
            (all, part) = (all.merge::<P>(summary), part + self.tiling.team);
        }
        if thread.barrier_any(gives_up() | (part < self.tiling.parts)) {
            return None;
        }
        Some(seat.team.summarise::<P>(all.peak, |peak| all.sum_under::<P>(peak)))
    }

    /// Summarises the parts that no block has claimed, waits for the others, and writes this block's own. It takes the
    /// same steps as `run`, from memory and not from registers, so the bits are the same.
    #[inline(always)]
    unsafe fn finish_slowly(&self, thread: Thread<'_>, shared: SharedMemory, posts: DevicePtr<Post>) {
        // Working its place out afresh leaves `run` no registers to keep for it.
        let seat = self.seat(thread, shared, thread.shuffle([thread.block(), thread.index()], thread.lane()));
        let places = |part: usize, round: usize| {
            let (start, len) = self.piece(seat, part, round);
            (0..len).map(move |index| start + self.offset(index))
        };
        // SAFETY: a part is written only once its helper is done, and the fences put every read of it before that.
        unsafe {
            for late in 0..self.tiling.parts {
                let claim = self.claim_of(seat, posts, late);
                if thread
                    .barrier_any(thread.index() == 0 && atomic::compare_exchange(claim, NOT_YET, HELPER_READS).is_ok())
                {
                    let summaries = (0..self.tiling.rounds).map(|round| {
                        let entries = places(late, round).map(|place| self.pass.read(place));
                        seat.team.summarise::<P>(P::peak(entries.clone()), |peak| self.pass.sum(entries, peak))
                    });
                    let summary = summaries.reduce(Summary::merge::<P>).unwrap_or(Summary::empty());
                    if seat.member == 0 {
                        post(self.post_of(seat, posts, late), summary);
                    }
                    thread.fence();
                    thread.barrier();
                    if thread.index() == 0 {
                        atomic::store(claim, HELPER_IS_DONE);
                    }
                }
            }
            let whole = loop {
                let is_being_read = || atomic::load(self.claim_of(seat, posts, seat.part)) == HELPER_READS;
                if let Some(whole) = self.collect_posts(seat, posts, is_being_read) {
                    break whole;
                }
                thread.sleep(50);
            };
            thread.fence();
            thread.barrier();
            let output = self.pass.output(whole);
            for round in 0..self.tiling.rounds {
                places(seat.part, round).for_each(|place| self.target.write(place, output(self.pass.read(place))));
            }
        }
    }
}

#[inline(always)]
unsafe fn post<T: Real>(place: DevicePtr<Post>, Summary { peak, sum }: Summary<T>) {
    for (index, value) in [peak, sum].into_iter().enumerate() {
        let bits = if value.is_nan() { f64::NAN } else { value.as_() }.to_bits();
        // SAFETY: the caller's post exists, and is touched only by atomics.
        unsafe { atomic::store(place.cast::<u64>().offset(index).as_ptr(), bits) };
    }
}

#[inline(always)]
unsafe fn wait_for<T: Real>(thread: Thread<'_>, place: DevicePtr<Post>) -> Option<Summary<T>> {
    for _ in 0..PATIENCE {
        // SAFETY: as in `post`.
        let [peak, sum] = [0, 1].map(|index| unsafe { atomic::load(place.cast::<u64>().offset(index).as_ptr()) });
        if peak != NOT_YET && sum != NOT_YET {
            return Some(Summary { peak: T::narrow(f64::from_bits(peak)), sum: T::narrow(f64::from_bits(sum)) });
        }
        thread.sleep(50);
    }
    None
}
