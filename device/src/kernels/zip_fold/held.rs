use super::folds::Line;
use crate::collective::tree::{Tree, fold_unrolled};
use crate::collective::{Board, Lanes, Posting};
use crate::registers::{Registers, hidden, opaque};
use crate::{SharedMemory, Thread, WARP};
use core::hint::select_unpredictable as select;
use core::mem::MaybeUninit;

pub(super) const MOST_VECTORS: usize = 16;
const QUAD: usize = 4;

/// How rows are shared out. A row has a team of lanes, of warps or of blocks.
#[derive(Clone, Copy, Debug)]
pub struct Teams {
    /// A row has two to this power threads of a block.
    pub thread_bits: u32,
    /// And so many blocks, up to `MOST_BLOCKS`. That is 1 unless it has all their threads.
    pub blocks: u32,
}

impl Teams {
    pub const MOST_BLOCKS: usize = WARP * WARP;
}

/// What a row has after its last whole vector, with an item in each of a team's first lanes.
#[derive(Clone, Copy)]
pub(super) struct Tail<T: Copy> {
    pub item: MaybeUninit<T>,
    pub len: u32,
}

/// A thread's part of a row. The lanes of a team take vectors in turn, and each warp has a stretch of its own.
/// The tail counts as one more vector. Folds are grouped as `collective/tree.rs` says.
///
/// In place of a vector past the row's end it holds another of the row, whose fold is dropped. With no branch around
/// them, what two folds or a fold and the sink compute alike is computed once.
pub struct Held<'a, T: Copy> {
    pub(super) thread: Thread<'a>,
    pub(super) teams: Teams,
    pub(super) items: Registers<T>,
    /// It is empty unless its place is in this warp.
    pub(super) tail: Tail<T>,
    pub(super) has_tails: bool,
    /// False after a failure.
    pub(super) is_made: bool,
    pub(super) vectors: usize,
    pub(super) vector: usize,
    /// The row's vectors from this lane's first on, or more than its warp holds.
    pub(super) left: u32,
    /// The same without the tail.
    pub(super) whole: u32,
    pub(super) board: Board<u32>,
    pub(super) slots: usize,
    /// That of the row's first block, and this one's.
    pub(super) first_slot: usize,
    pub(super) slot: usize,
}

impl<T: Copy> Line<T> for Held<'_, T> {
    #[inline(always)]
    fn is_made(&self) -> bool {
        self.is_made
    }

    #[inline(always)]
    fn guard<R>(&self, body: impl FnOnce() -> R) -> Option<R> {
        self.thread.guard(body)
    }

    #[inline(always)]
    unsafe fn fold<A: Copy>(
        &self,
        term: Option<impl Fn(T) -> A>,
        op: impl Fn(A, A) -> A + Copy,
        earlier_words: usize,
        shared: &mut SharedMemory,
    ) -> Option<A> {
        let (thread, guarded) = (self.thread, self.thread.guarded(op));
        let (of_warps, of_row) = (shared.take::<Option<A>>(thread.warps()), shared.take::<Option<A>>(1));
        let warps = (1usize << self.teams.thread_bits).div_ceil(WARP);
        let (mut fold, mut tail, mut tree) = (MaybeUninit::uninit(), MaybeUninit::uninit(), Tree::new());
        let (leader, mut has_failed) = (thread.lane() - self.member() as usize, false);
        // SAFETY: folds are read only if no thread has failed. Barriers part the steps, and a row has items.
        unsafe {
            let board = self.board.section::<A>(earlier_words * self.slots, self.slots);
            if self.has_tails && thread.ballot(self.tail.len > 0) != 0 {
                let own = term.as_ref().and_then(|term| {
                    thread.guard(|| match self.member() < self.tail.len {
                        true => MaybeUninit::new(term(self.tail.item.assume_init())),
                        false => MaybeUninit::uninit(),
                    })
                });
                has_failed = thread.has_warp_failed(own.is_none());
                if hidden(has_failed.into()) == 0 {
                    let team = [self.member(), self.tail.len, self.vector as u32];
                    tail = thread.shuffle(thread.fold_team(own.unwrap_unchecked(), team, guarded), leader);
                }
            }
            // Only a team's first lane joins the folds of its vectors.
            let count = hidden((self.count(0) & u32::from(self.member() == 0).wrapping_neg()) as usize);
            // More vectors at once would take too many registers for their folds.
            for first in (0..self.vectors.div_ceil(QUAD)).map(|quad| QUAD * quad) {
                let mut folds = [MaybeUninit::uninit(); QUAD];
                let is_made = term.as_ref().and_then(|term| {
                    thread.guard(|| {
                        for number in 0..self.vectors.min(QUAD) {
                            let term = |i| term(self.items.get((first + number) * self.vector + i));
                            let fold = MaybeUninit::new(fold_unrolled([self.vector; 2], term, op));
                            let is_tail = self.whole == ((first + number) as u32) << self.lane_bits();
                            folds[hidden(number)] = if self.has_tails { select(is_tail, tail, fold) } else { fold };
                        }
                    })
                });
                has_failed |= thread.has_warp_failed(is_made.is_none());
                if hidden(has_failed.into()) == 0 {
                    self.join_lanes(hidden(first) as u32, &mut folds, guarded);
                    for number in 0..self.vectors.min(QUAD) {
                        if (hidden(first + number) as u32) < count as u32 {
                            tree.push(first + number, folds[hidden(number)].assume_init(), guarded);
                        }
                    }
                }
            }
            if hidden((!has_failed & (count as u32 > 0)).into()) == 1 {
                fold.write(tree.finish([count, self.vectors], guarded));
            }
            fold = thread.shuffle(fold, leader);
            if warps > 1 {
                if thread.lane() == 0 {
                    of_warps.write(thread.warp(), (!has_failed & (self.left > 0)).then(|| fold.assume_init()));
                }
                has_failed = thread.barrier_after_guard(hidden(has_failed.into()) == 1);
                let joined = || {
                    let (first, later) = (thread.warp() & !(warps - 1), thread.lane());
                    let of_warp = if (later < warps) & !has_failed { of_warps.read(first + later) } else { None };
                    Lanes::new(thread, of_warp).reduce(thread.warps(), guarded)
                };
                let whole = if self.teams.blocks == 1 {
                    joined()
                } else {
                    if thread.warp() == 0 {
                        let own = joined();
                        if hidden(thread.lane()) == 0 {
                            board.write(self.slot, own, !has_failed);
                        }
                        let whole = self.fold_blocks(board, guarded);
                        if thread.lane() == 0 {
                            of_row.write(0, whole);
                        }
                    }
                    thread.barrier();
                    of_row.read(0)
                };
                has_failed = thread.can_fail() && whole.is_none();
                fold = whole.map_or(MaybeUninit::uninit(), MaybeUninit::new);
            }
            (!has_failed).then(|| fold.assume_init())
        }
    }
}

impl<T: Copy> Held<'_, T> {
    #[inline(always)]
    pub(super) fn lane_bits(&self) -> u32 {
        self.teams.thread_bits.min(WARP.ilog2())
    }

    /// The lane's number among those that its team has in this warp.
    #[inline(always)]
    pub(super) fn member(&self) -> u32 {
        self.thread.lane() as u32 & ((1 << self.lane_bits()) - 1)
    }

    /// How many vectors of the row the lane has that is `later` than this one.
    #[inline(always)]
    pub(super) fn count(&self, later: u32) -> u32 {
        (self.left + (1 << self.lane_bits()) - 1).saturating_sub(later) >> self.lane_bits()
    }

    /// Gives a team's first lane the folds across the team, of its vectors from `first` on. The whole warp calls it.
    #[inline(always)]
    unsafe fn join_lanes<A: Copy>(
        &self,
        first: u32,
        folds: &mut [MaybeUninit<A>; QUAD],
        op: impl Fn(A, A) -> A + Copy,
    ) {
        let (thread, lanes, vectors) = (self.thread, 1u32 << self.lane_bits(), self.vectors.min(QUAD));
        // SAFETY: the caller has made the folds of all vectors that the row has.
        unsafe {
            if (vectors == QUAD) & (lanes == WARP as u32) & (thread.ballot(self.count(0) < first + QUAD as u32) == 0) {
                *folds = thread.warp_reduce_four(folds.map(|fold| fold.assume_init()), op).map(MaybeUninit::new);
                return;
            }
            let mut distance = opaque(1) as u32;
            while distance < lanes {
                let joined =
                    self.count(distance) & u32::from(thread.lane() as u32 & (2 * distance - 1) == 0).wrapping_neg();
                // The host's optimiser would give the lanes that join nothing a loop of their own, shuffles and all.
                let joined = hidden(joined as usize) as u32;
                for number in 0..vectors {
                    let next = thread.shuffle_down(folds[hidden(number)], distance as usize);
                    if first + (hidden(number) as u32) < joined {
                        folds[hidden(number)].write(op(folds[hidden(number)].assume_init(), next.assume_init()));
                    }
                }
                distance *= 2;
            }
        }
    }

    /// The fold of what the row's blocks publish, unless one has failed, and so not made it final. A whole warp calls it.
    #[inline(always)]
    unsafe fn fold_blocks<A: Copy>(&self, board: Board<A>, op: impl Fn(A, A) -> A + Copy) -> Option<A> {
        let (thread, blocks) = (self.thread, self.teams.blocks as usize);
        // Lane `r` keeps the fold of round `r`, and a last round joins those.
        let (rounds, mut kept) = (blocks.div_ceil(WARP), None);
        for round in 0..opaque(rounds + usize::from(rounds > 1)) {
            let block = round * WARP + thread.lane();
            let mut posting = Posting { is_ready: hidden(block) >= blocks, is_final: true, value: None };
            while !posting.is_ready {
                // SAFETY: each block of the row has a slot, and is running.
                posting = unsafe { board.read(self.first_slot + block) };
            }
            if thread.has_warp_failed(!posting.is_final) {
                return None;
            }
            let fold = thread.warp_reduce(if round < rounds { posting.value } else { kept }, op);
            if hidden(((rounds == 1) | (round == rounds) | (round == thread.lane())).into()) == 1 {
                kept = fold;
            }
        }
        kept
    }
}
