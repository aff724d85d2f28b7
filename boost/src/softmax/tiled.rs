//! The kernel that holds lanes in registers between their one read and their one write.
//!
//! A team of threads shares a lane, and a block has a tile of neighbouring lanes. A lane too long for one block is cut
//! into parts, whose blocks run at once and swap summaries through global memory. Only a lane too long for all the
//! blocks that are sure to run at once is read twice, in rounds.

use super::pass::{Pass, Summary};
use super::{Real, Shape};
use warpline::kernel::{DevicePtr, Kernel, Shared, SharedMemory, Thread, WARP, atomic};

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
    /// For blocks of `threads` that each hold `held` entries, of which blocks `most_parts` can surely run at once.
    pub fn new(shape: Shape, threads: usize, held: usize, most_parts: usize) -> Self {
        let across = shape.spatial.next_power_of_two().min(super::tune("ACROSS", WARP));
        let team = shape.channels.div_ceil(held).next_power_of_two().min(threads / across);
        let pieces = shape.channels.div_ceil(team * held);
        let rounds = pieces.div_ceil(most_parts);
        let tiles = (shape.num * shape.spatial).div_ceil(threads / team);
        Self { across, team, parts: pieces.div_ceil(rounds), rounds, tiles }
    }

    pub fn blocks(&self) -> usize {
        self.tiles * self.parts
    }
}

/// Where the parts of tiles meet.
#[derive(Clone, Copy)]
pub(super) struct Exchange<T> {
    /// Zeros: for each tile, the parts that have arrived; then the blocks that have started.
    pub counters: DevicePtr<u32>,
    /// `[tile][part][lane of the tile]`.
    pub summaries: DevicePtr<Summary<T>>,
}

/// Only if `IS_LONG` can it take several rounds, or lanes that span 2^32 places. Both cost registers.
#[derive(Clone, Copy)]
pub(super) struct Tiled<T, P, const THREADS: usize, const HELD: usize, const IS_LONG: bool> {
    pub pass: P,
    pub target: DevicePtr<T>,
    pub shape: Shape,
    pub tiling: Tiling,
    /// There if a tile has several parts.
    pub exchange: Option<Exchange<T>>,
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

// SAFETY: each place is read and written by one thread. All threads of a block make the same collectives. Blocks take
// their work in the order in which they start, and a tile has no more parts than can run at once, so waits end.
unsafe impl<T: Real, P: Pass<T>, const THREADS: usize, const HELD: usize, const IS_LONG: bool> Kernel
    for Tiled<T, P, THREADS, HELD, IS_LONG>
{
    const THREADS: usize = THREADS;
    const RESIDENT_BLOCKS: usize = if IS_LONG || size_of::<T>() > 4 {
        2
    } else if HELD * size_of::<P::Entry>() > 64 {
        1024
    } else {
        1536
    } / if IS_LONG || size_of::<T>() > 4 { 1 } else { THREADS };

    fn shared_bytes(&self) -> usize {
        2 * SharedMemory::size_of::<T>(THREADS) + SharedMemory::size_of::<u32>(1)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let (Tiling { across, team: members, parts, rounds, .. }, Shape { num, channels, spatial }) =
            (self.tiling, self.shape);
        let team =
            Team { thread, across, extent: across * members, scratch: [shared.take(THREADS), shared.take(THREADS)] };
        // SAFETY: `len` keeps every place in the array, and the exchange has room for the tiling.
        unsafe {
            let (tile, part) = self.take_work(thread, shared.take(1));
            let member = (thread.index() >> across.trailing_zeros()) & (members - 1);
            let lane_in_tile =
                (thread.index() >> team.extent.trailing_zeros()) * across + (thread.index() & (across - 1));
            let lane = tile * (THREADS >> members.trailing_zeros()) + lane_in_tile;
            let sample = if spatial > 1 { lane / spatial } else { lane };
            let (lane_start, stride) = (sample * (channels - 1) * spatial + lane, members * spatial);

            // A thread's entries of one round: where they start, and how many there are.
            let piece = |round: usize| {
                let channel = (round * parts + part) * members * HELD + member;
                let len = (channels.saturating_sub(channel) + members - 1) >> members.trailing_zeros();
                let len = if sample < num { len.min(HELD) as u32 } else { 0 };
                // A shuffle from itself hides that stores test what loads did, which would take a register an entry.
                thread.shuffle((lane_start + channel * spatial, len), thread.lane())
            };
            let offset = |index: u32| if IS_LONG { index as usize * stride } else { (index * stride as u32) as usize };
            let mut entries = [P::padding(); HELD];
            let load = |entries: &mut [P::Entry; HELD], round: usize| {
                let (start, len) = piece(round);
                *entries = [P::padding(); HELD];
                if len > 0 {
                    // Reading the last entry again is cheaper than a branch for each.
                    for (index, entry) in (0u32..).zip(entries.iter_mut()) {
                        *entry = self.pass.read(start + offset(index.min(len - 1)));
                    }
                }
                let len = thread.shuffle(len, thread.lane());
                for (index, entry) in (0u32..).zip(entries) {
                    *entry = if index < len { *entry } else { P::padding() };
                }
            };

            let (mut whole, mut round) = (Summary::empty(), 0);
            loop {
                load(&mut entries, round);
                let held = || entries.iter().copied();
                let summary = team.summarise::<P>(P::peak(held()), |peak| self.pass.sum(held(), peak));
                whole = if round == 0 { summary } else { whole.merge::<P>(summary) };
                if !IS_LONG || round + 1 == rounds {
                    break;
                }
                round += 1;
            }
            if let Some(exchange) = self.exchange {
                whole = self.meet(team, exchange, [tile, part, lane_in_tile, member], whole);
            }

            let output = self.pass.output(whole);
            loop {
                let (start, len) = piece(round);
                for (index, &entry) in entries.iter().enumerate() {
                    if (index as u32) < len {
                        self.target.write(start + offset(index as u32), output(entry));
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

impl<T: Real, P: Pass<T>, const THREADS: usize, const HELD: usize, const IS_LONG: bool>
    Tiled<T, P, THREADS, HELD, IS_LONG>
{
    /// This block's tile and part.
    #[inline(always)]
    unsafe fn take_work(&self, thread: Thread<'_>, ticket: Shared<u32>) -> (usize, usize) {
        let Some(exchange) = self.exchange else { return (thread.block(), 0) };
        // SAFETY: the last counter is the tickets', and the barrier parts the write from the reads.
        let ticket = unsafe {
            if thread.index() == 0 {
                ticket.write(0, atomic::fetch_add(exchange.counters.offset(self.tiling.tiles).as_ptr(), 1));
            }
            thread.barrier();
            ticket.read(0)
        };
        let parts = (self.tiling.parts as u32).max(1);
        ((ticket / parts) as usize, (ticket % parts) as usize)
    }

    /// Publishes this part's summary of the lane, and waits for the whole lane's.
    #[inline(always)]
    unsafe fn meet(
        &self,
        team: Team<'_, T>,
        exchange: Exchange<T>,
        [tile, part, lane, member]: [usize; 4],
        own: Summary<T>,
    ) -> Summary<T> {
        let (thread, Tiling { parts, team: members, .. }) = (team.thread, self.tiling);
        let lanes = THREADS >> members.trailing_zeros();
        let (summaries, arrived) =
            (exchange.summaries.offset(tile * parts * lanes + lane), exchange.counters.offset(tile));
        let mut others = Summary::empty();
        // SAFETY: a summary has one writer. Barriers and fences order it before the count, and the count before reads.
        unsafe {
            if member == 0 {
                summaries.write(part * lanes, own);
            }
            thread.barrier();
            if thread.index() == 0 {
                thread.fence();
                let mut count = atomic::fetch_add(arrived.as_ptr(), 1) + 1;
                while (count as usize) < parts {
                    thread.sleep(20);
                    count = atomic::load(arrived.as_ptr());
                }
                thread.fence();
            }
            thread.barrier();
            let mut other = member;
            while other < parts {
                others = others.merge::<P>(summaries.read(other * lanes));
                other += members;
            }
        }
        team.summarise::<P>(others.peak, |peak| others.sum_under::<P>(peak))
    }
}
