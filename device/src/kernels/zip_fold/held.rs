use super::folds::Line;
use crate::collective::{Board, Lanes, join};
use crate::registers::{Registers, hidden, opaque};
use crate::{SharedMemory, Thread, WARP};
use core::mem::MaybeUninit;

pub(super) const MOST_VECTORS: usize = 16;
const QUAD: usize = 4;

/// How rows are shared out. A row has a team of lanes, of warps or of blocks.
#[derive(Clone, Copy, Debug)]
pub struct Teams {
    /// A row has two to this power threads of a block.
    pub thread_bits: u32,
    /// And so many blocks, which is 1 unless it has all their threads.
    pub blocks: u32,
}

/// Fewer items than a vector has, one in each of a team's first lanes.
#[derive(Clone, Copy)]
pub(super) struct Edge<T: Copy> {
    pub item: MaybeUninit<T>,
    pub len: u32,
}

/// A thread's part of a row. The lanes of a team take vectors in turn, and each warp has a stretch of its own.
///
/// In place of a vector past the row's end it holds another of the row, whose fold is dropped. With no branch around
/// them, what two folds or a fold and the sink compute alike is computed once.
pub struct Held<'a, T: Copy> {
    pub(super) thread: Thread<'a>,
    pub(super) teams: Teams,
    pub(super) items: Registers<T>,
    /// What the row has before its first vector and after its last, if this warp has that vector.
    pub(super) edges: [Edge<T>; 2],
    pub(super) has_edges: bool,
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
        let (mut fold, mut has_failed) = (MaybeUninit::uninit(), false);
        // SAFETY: folds are read only if no thread has failed. Barriers part the steps, and a row has items.
        unsafe {
            let board = self.board.section::<A>(earlier_words * self.slots, self.slots);
            // More vectors at once would take too many registers for their folds.
            for first in (0..self.vectors.div_ceil(QUAD)).map(|quad| QUAD * quad) {
                let mut folds = [MaybeUninit::uninit(); QUAD];
                let is_made = term.as_ref().and_then(|term| {
                    thread.guard(|| {
                        for number in 0..self.vectors.min(QUAD) {
                            let term = |i| term(self.items.get((first + number) * self.vector + i));
                            folds[hidden(number)].write((1..self.vector).fold(term(0), |fold, i| op(fold, term(i))));
                        }
                    })
                });
                has_failed |= thread.has_warp_failed(is_made.is_none());
                if hidden(has_failed.into()) == 0 {
                    self.add_quad(&mut fold, hidden(first) as u32, folds, guarded);
                }
            }
            for side in 0..2 {
                let Edge { item, len } = self.edges[hidden(side)];
                if self.has_edges && thread.ballot(len > 0) != 0 {
                    let own = term.as_ref().and_then(|term| {
                        thread.guard(|| match self.member() < len {
                            true => MaybeUninit::new(term(item.assume_init())),
                            false => MaybeUninit::uninit(),
                        })
                    });
                    has_failed |= thread.has_warp_failed(own.is_none());
                    if hidden(has_failed.into()) == 0 {
                        self.add_edge(&mut fold, (own.unwrap_unchecked(), len), hidden(side) == 0, guarded);
                    }
                }
            }
            fold = thread.shuffle(fold, thread.lane() - self.member() as usize);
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
    fn lane_bits(&self) -> u32 {
        self.teams.thread_bits.min(WARP.ilog2())
    }

    /// The lane's number among those that its team has in this warp.
    #[inline(always)]
    pub(super) fn member(&self) -> u32 {
        self.thread.lane() as u32 & ((1 << self.lane_bits()) - 1)
    }

    /// Adds the `len` terms of an edge to `total`, which counts in a team's first lane only. The whole warp calls it.
    #[inline(always)]
    unsafe fn add_edge<A: Copy>(
        &self,
        total: &mut MaybeUninit<A>,
        (own, len): (MaybeUninit<A>, u32),
        is_head: bool,
        op: impl Fn(A, A) -> A,
    ) {
        let added = hidden((len & u32::from(self.member() == 0).wrapping_neg()) as usize);
        for step in 0..opaque(self.vector - 1) {
            let place = if is_head { self.vector - 2 - step } else { step };
            let term = self.thread.shuffle_down(own, place);
            if hidden(place) < added {
                // SAFETY: that lane has made its term, and this one has a vector.
                let (total, term) = unsafe { (total.assume_init_mut(), term.assume_init()) };
                *total = if is_head { op(term, *total) } else { op(*total, term) };
            }
        }
    }

    /// How many vectors of the row the lane has that is `later` than this one.
    #[inline(always)]
    pub(super) fn count(&self, later: u32) -> u32 {
        (self.left + (1 << self.lane_bits()) - 1).saturating_sub(later) >> self.lane_bits()
    }

    /// Adds the team's vectors from `first` on to `total`, which counts in its first lane only. The whole warp calls it.
    #[inline(always)]
    unsafe fn add_quad<A: Copy>(
        &self,
        total: &mut MaybeUninit<A>,
        first: u32,
        mut folds: [MaybeUninit<A>; QUAD],
        op: impl Fn(A, A) -> A + Copy,
    ) {
        let (thread, lanes, vectors) = (self.thread, 1u32 << self.lane_bits(), self.vectors.min(QUAD));
        // SAFETY: the caller has made all folds, and a lane that has these vectors has added the earlier ones.
        unsafe {
            let mut add =
                |fold: A, is_first: bool| _ = total.write(if is_first { fold } else { op(total.assume_init(), fold) });
            if (vectors == QUAD) & (lanes == WARP as u32) & (thread.ballot(self.count(0) < first + QUAD as u32) == 0) {
                let [a, b, c, d] = thread.warp_reduce_four(folds.map(|fold| fold.assume_init()), op);
                if hidden(thread.lane()) == 0 {
                    add(op(op(a, b), op(c, d)), first == 0);
                }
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

            let count = self.count(0) & u32::from(thread.lane() as u32 & (lanes - 1) == 0).wrapping_neg();
            let count = hidden(count as usize) as u32;
            for number in 0..vectors {
                let place = first + hidden(number) as u32;
                if place < count {
                    add(folds[hidden(number)].assume_init(), place == 0);
                }
            }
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
            }
        }
        let has_failed = self.thread.has_warp_failed(has_failed);
        self.thread.warp_reduce(fold.filter(|_| !has_failed), op)
    }
}
