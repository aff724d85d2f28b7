use crate::collective::tree::{fold_rolled, fold_unrolled};
use crate::collective::{Team, keep_together, load_item};
use crate::loops::rolled;
use crate::registers::{is_full, items_in, larger, smaller};
use crate::segments::ChunkPieces;
use crate::sink::Sink;
use crate::source::{Fit, Source};
use crate::{ByGeneration, Cost, Costs, DevicePtr, Item, Kernel, Shape, SharedMemory, Thread, WARP};
use core::hint::select_unpredictable as select;
use core::mem::MaybeUninit;

/// Folds each piece of each chunk, grouped as `collective/tree.rs` says.
///
/// A team of lanes takes a piece in rounds, and each lane a strip of a round. Lane `r` keeps the fold of round `r`.
#[derive(Clone, Copy)]
pub struct ReduceChunks<S: Source, F, K, H> {
    pub shape: H,
    pub source: S,
    /// A chunk has at most all items. A piece is a power of two, and one round unless a team is a warp. That takes up to 32.
    pub pieces: ChunkPieces,
    /// From [`Self::strip`].
    pub strip: u32,
    /// A team has two to this power lanes, up to a warp.
    pub team_bits: u32,
    pub op: F,
    /// Takes each chunk's fold, if it is one piece.
    pub sink: K,
    /// Room for each piece's, if not.
    pub partials: DevicePtr<S::Item>,
}

impl<T: Item, S: Source<Item = T>, F: Fn(T, T) -> T + Item, K, H: Shape> ReduceChunks<S, F, K, H> {
    const LONG_STRIP: usize = smaller(
        items_in(H::BYTES, if S::BYTES == 0 { 4 } else { larger(S::WIDEST, S::BYTES.div_ceil(2)) }),
        items_in(256, larger(size_of::<T>(), 8)),
    );
    const SHORT_STRIP: usize = smaller(Self::LONG_STRIP, 4);

    /// The longest strip. With look-ups, a warp's load touches as many cache lines as a strip has items.
    #[inline(always)]
    fn longest_strip(Costs { source, rest }: Costs) -> usize {
        let can_unroll = |items: usize| source.can_unroll(2 * items) & rest.can_unroll(2 * items);
        if source.is_slow() | !can_unroll(Self::SHORT_STRIP) {
            1
        } else if source.looks_up() | !can_unroll(Self::LONG_STRIP) {
            Self::SHORT_STRIP
        } else {
            Self::LONG_STRIP
        }
    }

    /// The items that a lane takes at once, of chunks of `size`.
    pub fn strip(costs: Costs, size: usize) -> usize {
        Self::longest_strip(costs).min(if size <= Self::SHORT_STRIP { Self::SHORT_STRIP } else { usize::MAX })
    }

    /// Loads a whole strip of `room` items at `first`, which has its margins. It makes and folds only `count` of them.
    #[inline(always)]
    unsafe fn fold_loaded(&self, first: usize, count: usize, room: usize, looks_up: bool) -> T {
        // SAFETY: by this method's contract.
        unsafe {
            let item = self.source.load(first, room, Fit::Inside);
            // A branch between look-ups would make each wait for the one before.
            match looks_up && is_full(count, room) {
                true => fold_unrolled(room, room, item, self.op),
                false => fold_unrolled(count, room, item, self.op),
            }
        }
    }

    /// The fold of the `count` items at `first`, which are in bounds and from one to a strip.
    #[inline(always)]
    unsafe fn fold_strip(&self, costs: Costs, first: usize, count: usize) -> T {
        let longest = Self::longest_strip(costs);
        let strip = self.strip as usize;
        // SAFETY: by this method's contract. Each call has a constant room.
        unsafe {
            if const { Self::LONG_STRIP == 1 } || longest == 1 {
                load_item(&self.source, first)
            } else if !Fit::has_margins(first, strip, self.pieces.len) {
                fold_rolled(count, longest, |i| self.source.get(first + i), self.op)
            } else if (longest > Self::SHORT_STRIP) & (strip > Self::SHORT_STRIP) {
                self.fold_loaded(first, count, Self::LONG_STRIP, false)
            } else {
                self.fold_loaded(first, count, Self::SHORT_STRIP, costs.source.looks_up())
            }
        }
    }

    /// Gives the team's leader the fold of the `len` items at `start`, if any. The whole warp calls it, and gets none after a
    /// failure.
    #[inline(always)]
    unsafe fn fold_piece(&self, team: Team<'_>, start: usize, len: u32) -> Option<MaybeUninit<T>> {
        let thread = team.thread;
        let costs = Costs { source: Cost::of_source::<S>(), rest: Cost::of_operator::<T, F>() };
        let op = thread.guarded(&self.op);
        let lanes = team.lanes();
        let strip_bits = self.strip.trailing_zeros();
        let strips = (len + self.strip - 1) >> strip_bits;
        let rounds = select(lanes == WARP as u32, strips.div_ceil(WARP as u32), 1);
        let mut kept = MaybeUninit::uninit();
        // SAFETY: only lanes that have items make a fold, and only theirs are read, unless the warp has failed.
        unsafe {
            for round in rolled(rounds) {
                let skipped = (round * lanes + team.member) << strip_bits;
                let of_strip = thread.guard(|| match len.saturating_sub(skipped).min(self.strip) as usize {
                    0 => MaybeUninit::uninit(),
                    count => MaybeUninit::new(self.fold_strip(costs, start + skipped as usize, count)),
                });
                if thread.has_warp_failed(of_strip.is_none()) {
                    return None;
                }
                let count = (strips - round * lanes).min(lanes);
                let of_round = team.fold(of_strip.unwrap_unchecked(), count, lanes, op);
                if keep_together(rounds == 1) {
                    kept = of_round;
                    break;
                }
                kept = select(team.member == round, thread.shuffle(of_round, 0), kept);
            }
            Some(team.fold(kept, rounds, rounds, op))
        }
    }
}

// SAFETY: strips are disjoint and below `len`, and branches around collectives are the same for a warp.
unsafe impl<T, S, F, K, H: Shape> Kernel for ReduceChunks<S, F, K, H>
where
    T: Item,
    S: Source<Item = T>,
    F: Fn(T, T) -> T + Item,
    K: Sink<T>,
{
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, _: SharedMemory) {
        let team = Team::new(thread, self.team_bits);
        let number = team.number();
        let piece = self.pieces.get(number.min(self.pieces.count - 1));
        let len = select(number < self.pieces.count, piece.len, 0) as u32;
        // SAFETY: the piece is in bounds, and its fold is read only if it has items.
        unsafe {
            let Some(fold) = self.fold_piece(team, piece.start, len) else { return };
            if (team.member == 0) & (len > 0) {
                thread.guard(|| match self.pieces.each.get() {
                    1 => self.sink.put(number, fold.assume_init()),
                    _ => self.partials.write(number, fold.assume_init()),
                });
            }
        }
    }
}
