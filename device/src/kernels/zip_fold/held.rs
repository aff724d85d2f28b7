use crate::collective::{Board, join};
use crate::registers::{Registers, hidden, opaque};
use crate::{SharedMemory, Thread, WARP};
use core::mem::MaybeUninit;

pub(super) const MOST_VECTORS: usize = 16;

/// How rows are shared out. A row has a team of lanes, of warps or of blocks.
#[derive(Clone, Copy, Debug)]
pub struct Teams {
    /// A row has two to this power threads of a block.
    pub thread_bits: u32,
    /// And so many blocks, which is 1 unless it has all their threads.
    pub blocks: u32,
}

/// A thread's part of a row. The lanes of a team take vectors in turn, and each warp has a stretch of its own.
///
/// In place of a vector past the row's end it holds another of the row, whose fold is dropped. With no branch around
/// them, what two folds or a fold and the sink compute alike is computed once.
pub struct Held<'a, T: Copy> {
    pub(super) thread: Thread<'a>,
    pub(super) teams: Teams,
    pub(super) items: Registers<T>,
    /// False after a failure.
    pub(super) is_made: bool,
    pub(super) vectors: usize,
    pub(super) vector: usize,
    /// The row's vectors from this lane's first on, or more than its warp holds.
    pub(super) left: u32,
    pub(super) board: Board<u32>,
    pub(super) slots: usize,
    /// That of the row's first block, and this one's.
    pub(super) first_slot: usize,
    pub(super) slot: usize,
}

/// A value for each of a thread's vectors.
type ByVector<A> = [MaybeUninit<A>; MOST_VECTORS];

impl<T: Copy> Held<'_, T> {
    #[inline(always)]
    fn lane_bits(&self) -> u32 {
        self.teams.thread_bits.min(WARP.ilog2())
    }

    /// How many vectors of the row the lane has that is `later` than this one.
    #[inline(always)]
    pub(super) fn count(&self, later: u32) -> u32 {
        (self.left + (1 << self.lane_bits()) - 1).saturating_sub(later) >> self.lane_bits()
    }

    /// The fold of the row's terms, for all its threads. It is none if some thread lacks `term`, or a guard fails.
    #[inline(always)]
    pub(super) unsafe fn fold<A: Copy>(
        &self,
        term: Option<impl Fn(T) -> A>,
        op: impl Fn(A, A) -> A + Copy,
        board: Board<A>,
        shared: &mut SharedMemory,
    ) -> Option<A> {
        let (thread, guarded) = (self.thread, self.thread.guarded(op));
        let (of_warps, of_row) = (shared.take::<Option<A>>(thread.warps()), shared.take::<Option<A>>(1));
        let (mut folds, warps) =
            ([MaybeUninit::uninit(); MOST_VECTORS], (1usize << self.teams.thread_bits).div_ceil(WARP));
        // SAFETY: folds are read only if no thread has failed. Barriers part the steps, and a row has items.
        unsafe {
            let is_made = term.and_then(|term| {
                thread.guard(|| {
                    for number in 0..self.vectors {
                        let term = |i| term(self.items.get(number * self.vector + i));
                        folds[hidden(number)].write((1..self.vector).fold(term(0), |fold, i| op(fold, term(i))));
                    }
                })
            });
            let mut has_failed = thread.can_fail() && thread.ballot(hidden(is_made.is_some().into()) == 0) != 0;
            let mut fold = if has_failed { MaybeUninit::uninit() } else { self.fold_lanes(folds, guarded) };
            if warps > 1 {
                if thread.lane() == 0 {
                    of_warps.write(thread.warp(), (!has_failed & (self.left > 0)).then(|| fold.assume_init()));
                }
                has_failed = thread.barrier_after_guard(hidden(has_failed.into()) == 1);
                let joined = || {
                    let of_warp =
                        |later| (later < warps).then(|| of_warps.read((thread.warp() & !(warps - 1)) + later));
                    (0..thread.warps()).fold(None, |fold, later| join(fold, of_warp(hidden(later)).flatten(), guarded))
                };
                let whole = if self.teams.blocks == 1 {
                    if has_failed { None } else { joined() }
                } else {
                    if thread.warp() == 0 {
                        if thread.lane() == 0 {
                            board.write(self.slot, if has_failed { None } else { joined() }, !has_failed);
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

    /// The fold of what a team has of its row in this warp, if it has any. The whole warp calls it.
    #[inline(always)]
    unsafe fn fold_lanes<A: Copy>(&self, mut folds: ByVector<A>, op: impl Fn(A, A) -> A + Copy) -> MaybeUninit<A> {
        let (thread, lanes) = (self.thread, 1u32 << self.lane_bits());
        // SAFETY: the caller has made all folds.
        unsafe {
            if self.vectors.is_multiple_of(4)
                & (lanes == WARP as u32)
                & (thread.ballot((self.count(0) as usize) < self.vectors) == 0)
            {
                let mut total = None;
                for first in (0..self.vectors / 4).map(|quad| 4 * quad) {
                    let fold = |later: usize| folds[hidden(first + later)].assume_init();
                    let [a, b, c, d] = thread.warp_reduce_four([fold(0), fold(1), fold(2), fold(3)], op);
                    total = join(total, Some(op(op(a, b), op(c, d))), op);
                }
                return total.map_or(MaybeUninit::uninit(), MaybeUninit::new);
            }
            let mut distance = opaque(1) as u32;
            while distance < lanes {
                let joined =
                    self.count(distance) & u32::from(thread.lane() as u32 & (2 * distance - 1) == 0).wrapping_neg();
                // The host's optimiser would give the lanes that join nothing a loop of their own, shuffles and all.
                let joined = hidden(joined as usize) as u32;
                for number in 0..self.vectors {
                    let next = thread.shuffle_down(folds[hidden(number)], distance as usize);
                    if (hidden(number) as u32) < joined {
                        folds[hidden(number)].write(op(folds[hidden(number)].assume_init(), next.assume_init()));
                    }
                }
                distance *= 2;
            }
            let mut fold = folds[hidden(0)];
            let count = self.count(0) & u32::from(thread.lane() as u32 & (lanes - 1) == 0).wrapping_neg();
            let count = hidden(count as usize) as u32;
            for number in 1..self.vectors {
                if (hidden(number) as u32) < count {
                    fold.write(op(fold.assume_init(), folds[hidden(number)].assume_init()));
                }
            }
            thread.shuffle(fold, thread.lane() & !(lanes as usize - 1))
        }
    }

    /// The fold of what the row's blocks publish, unless one has failed, and so not made it final. A whole warp calls it.
    #[inline(always)]
    unsafe fn fold_blocks<A: Copy>(&self, board: Board<A>, op: impl Fn(A, A) -> A + Copy) -> Option<A> {
        let share = self.thread.share_of(self.first_slot..self.first_slot + self.teams.blocks as usize, WARP);
        let (mut slot, mut fold, mut has_failed) = (share.start, None, false);
        while slot < share.end {
            // SAFETY: each block of the row has a slot, and is running.
            let posting = unsafe { board.read(slot) };
            if posting.is_ready {
                has_failed |= !posting.is_final;
                (slot, fold) = (slot + 1, if has_failed { None } else { join(fold, posting.value, op) });
            } else {
                self.thread.sleep(Board::<A>::PATIENCE);
            }
        }
        let has_failed = self.thread.can_fail() && self.thread.ballot(hidden(has_failed.into()) == 1) != 0;
        self.thread.warp_reduce(fold.filter(|_| !has_failed), op)
    }
}
