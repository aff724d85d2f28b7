use super::folds::Line;
use crate::collective::tree::{Tree, fold_unrolled};
use crate::collective::{Board, Lanes, Posting, Team, keep_together};
use crate::loops::{doubling, rolled, unrolled};
use crate::registers::Registers;
use crate::{Shared, SharedMemory, Thread, WARP};
use core::hint::select_unpredictable as select;
use core::mem::MaybeUninit;
use core::num::NonZeroU32;

/// The vectors that are folded at once. More would take too many registers for their folds.
const QUAD: usize = 4;

/// How rows are shared out. A row has a team of lanes, of warps or of blocks.
#[derive(Clone, Copy, Debug)]
pub struct Teams {
    /// A row has two to this power threads of a block.
    pub thread_bits: u32,
    /// And so many blocks, up to `MOST_BLOCKS`. That is 1 unless it has all their threads.
    pub blocks: NonZeroU32,
}

impl Teams {
    pub const MOST_BLOCKS: usize = WARP * WARP;

    /// The warps of a block that share a row.
    #[inline(always)]
    fn warps(self) -> usize {
        (1usize << self.thread_bits).div_ceil(WARP)
    }

    /// The lanes of this warp that share the thread's row.
    #[inline(always)]
    pub(super) fn in_warp(self, thread: Thread<'_>) -> Team<'_> {
        Team::new(thread, self.thread_bits.min(WARP.ilog2()))
    }
}

/// What a row has after its last whole vector, with an item in each of a team's first lanes.
#[derive(Clone, Copy)]
pub(super) struct Tail<T: Copy> {
    pub item: MaybeUninit<T>,
    pub len: u32,
}

/// Where the blocks of a row publish their folds.
#[derive(Clone, Copy)]
pub(super) struct RowSlots {
    pub board: Board<u32>,
    /// The slots that each fold has on the board, for all rows.
    pub all: usize,
    /// The slot of the row's first block.
    pub first: usize,
    /// The slot of this block.
    pub own: usize,
}

/// A thread's part of a row. The lanes of a team take vectors in turn, and each warp has a stretch of its own.
/// The tail counts as one more vector. Folds are grouped as `collective/tree.rs` says.
///
/// In place of a vector past the row's end it holds another of the row, whose fold is dropped. With no branch around
/// them, what two folds or a fold and the sink compute alike is computed once.
///
/// Whatever a branch may leave unset is zeroed. The assembler would give it a register all the way round the loop over rows.
pub struct Held<'a, T: Copy> {
    pub(super) teams: Teams,
    pub(super) team: Team<'a>,
    pub(super) slots: RowSlots,
    pub(super) row: usize,
    /// Whether it is the row's first thread, in a team that has a row of its own.
    pub(super) is_first: bool,
    /// Room for so many `vectors` of so many items. Both are constants, as is `has_tails`.
    pub(super) vectors: usize,
    pub(super) vector: usize,
    pub(super) has_tails: bool,
    pub(super) items: Registers<T>,
    /// It is empty unless its place is in this warp.
    pub(super) tail: Tail<T>,
    /// False after a failure.
    pub(super) is_made: bool,
    /// The row's vectors from this lane's first on, up to as many as a warp holds.
    pub(super) vectors_left: u32,
    /// The same without the tail.
    pub(super) whole_left: u32,
}

impl<T: Copy> Line<T> for Held<'_, T> {
    #[inline(always)]
    fn is_made(&self) -> bool {
        self.is_made
    }

    #[inline(always)]
    fn number(&self) -> Option<usize> {
        self.is_first.then_some(self.row)
    }

    #[inline(always)]
    fn guard<R>(&self, body: impl FnOnce() -> R) -> Option<R> {
        self.team.thread.guard(body)
    }

    #[inline(always)]
    unsafe fn fold<A: Copy>(
        &self,
        term: Option<impl Fn(T) -> A>,
        op: impl Fn(A, A) -> A + Copy,
        earlier_words: usize,
        shared: &mut SharedMemory,
    ) -> Option<A> {
        let thread = self.team.thread;
        let guarded = thread.guarded(op);
        let of_warps = shared.take::<Option<A>>(thread.warps());
        let of_row = shared.take::<Option<A>>(1);
        // SAFETY: a fold is read only if no thread has failed and its warp has items. Barriers part the steps.
        unsafe {
            let of_lanes = self.fold_lanes(term, op);
            if self.teams.warps() <= 1 {
                return of_lanes.map(|fold| fold.assume_init());
            }

            if thread.lane() == 0 {
                of_warps
                    .write(thread.warp(), of_lanes.filter(|_| self.vectors_left > 0).map(|fold| fold.assume_init()));
            }
            let has_failed = thread.barrier_after_guard(of_lanes.is_none());
            let fold = if self.teams.blocks.get() == 1 {
                self.fold_warps(of_warps, has_failed, guarded)
            } else {
                if thread.warp() == 0 {
                    let board = self.slots.board.section::<A>(earlier_words * self.slots.all, self.slots.all);
                    let of_block = self.fold_warps(of_warps, has_failed, guarded);
                    if thread.lane() == 0 {
                        board.write(self.slots.own, of_block, !has_failed);
                    }
                    let fold = self.fold_blocks(board, guarded);
                    if thread.lane() == 0 {
                        of_row.write(0, fold);
                    }
                }
                thread.barrier();
                of_row.read(0)
            };
            // A row has items, so only a failure leaves it without a fold.
            if thread.can_fail() { fold } else { Some(fold.unwrap_unchecked()) }
        }
    }
}

impl<T: Copy> Held<'_, T> {
    /// How many vectors of the row the lane has that is so many lanes `later` than this one.
    #[inline(always)]
    pub(super) fn count(&self, later: u32) -> u32 {
        (self.vectors_left + self.team.lanes() - 1).saturating_sub(later) >> self.team.bits
    }

    /// Gives all lanes of a team the fold of its items in this warp, if it has any. The whole warp calls it, and gets
    /// none after a failure.
    #[inline(always)]
    unsafe fn fold_lanes<A: Copy>(
        &self,
        term: Option<impl Fn(T) -> A>,
        op: impl Fn(A, A) -> A + Copy,
    ) -> Option<MaybeUninit<A>> {
        let thread = self.team.thread;
        let guarded = thread.guarded(op);
        let term = term.as_ref();
        // SAFETY: only the folds of vectors that the row has are read, and only if no lane has failed.
        unsafe {
            let tail = self.fold_tail(term, guarded)?;
            // Only the leader joins the folds of its vectors.
            let count = select(self.team.member == 0, self.count(0), 0);
            let mut tree = MaybeUninit::<Tree<A>>::zeroed().assume_init();
            for quad in unrolled(self.vectors.div_ceil(QUAD)) {
                let first = QUAD * quad;
                let mut folds = [MaybeUninit::zeroed(); QUAD];
                let is_made = term.and_then(|term| {
                    thread.guard(|| {
                        for i in unrolled(self.vectors.min(QUAD)) {
                            folds[i] = self.fold_vector(first + i, tail, term, op);
                        }
                    })
                });
                if thread.has_warp_failed(is_made.is_none()) {
                    return None;
                }
                self.join_lanes(first as u32, &mut folds, guarded);
                for i in unrolled(self.vectors.min(QUAD)) {
                    if ((first + i) as u32) < count {
                        tree.push(first + i, folds[i].assume_init(), guarded);
                    }
                }
            }
            let mut fold = MaybeUninit::zeroed();
            if keep_together(count > 0) {
                fold.write(tree.finish(count as usize, self.vectors, guarded));
            }
            Some(thread.shuffle(fold, self.team.leader()))
        }
    }

    /// Gives all lanes of a team the fold of its tail, if it has one. The whole warp calls it, and gets none after a failure.
    #[inline(always)]
    unsafe fn fold_tail<A: Copy>(
        &self,
        term: Option<impl Fn(T) -> A>,
        op: impl Fn(A, A) -> A + Copy,
    ) -> Option<MaybeUninit<A>> {
        let Self { team, tail, .. } = self;
        let thread = team.thread;
        if !self.has_tails || thread.ballot(tail.len > 0) == 0 {
            return Some(MaybeUninit::zeroed());
        }
        // SAFETY: the team's first `tail.len` lanes have items, and make their terms unless the warp fails.
        unsafe {
            let own = term.and_then(|term| {
                thread.guard(|| match team.member < tail.len {
                    true => MaybeUninit::new(term(tail.item.assume_init())),
                    false => MaybeUninit::zeroed(),
                })
            });
            if thread.has_warp_failed(own.is_none()) {
                return None;
            }
            let fold = team.fold(own.unwrap_unchecked(), tail.len, self.vector as u32, op);
            Some(thread.shuffle(fold, team.leader()))
        }
    }

    /// The fold of this lane's vector `number`, or that of the `tail` if it stands there.
    #[inline(always)]
    unsafe fn fold_vector<A: Copy>(
        &self,
        number: usize,
        tail: MaybeUninit<A>,
        term: impl Fn(T) -> A,
        op: impl Fn(A, A) -> A + Copy,
    ) -> MaybeUninit<A> {
        // SAFETY: the caller has made the items.
        let fold =
            unsafe { fold_unrolled(self.vector, self.vector, |i| term(self.items.get(number * self.vector + i)), op) };
        let is_tail = self.has_tails & (self.whole_left == (number as u32) << self.team.bits);
        select(is_tail, tail, MaybeUninit::new(fold))
    }

    /// Gives the leader the folds across its team, of a quad of vectors from `first` on. The whole warp calls it.
    #[inline(always)]
    unsafe fn join_lanes<A: Copy>(
        &self,
        first: u32,
        folds: &mut [MaybeUninit<A>; QUAD],
        op: impl Fn(A, A) -> A + Copy,
    ) {
        let thread = self.team.thread;
        let vectors = self.vectors.min(QUAD);
        let is_full = thread.ballot(self.count(0) < first + QUAD as u32) == 0;
        // SAFETY: the caller has made the folds of all vectors that the row has.
        unsafe {
            if (vectors == QUAD) & (self.team.lanes() == WARP as u32) & is_full {
                *folds = thread.warp_reduce_four(folds.map(|fold| fold.assume_init()), op).map(MaybeUninit::new);
                return;
            }
            for distance in doubling(self.team.lanes()) {
                let takes_part = thread.lane() as u32 & (2 * distance - 1) == 0;
                let later_count = self.count(distance);
                for i in unrolled(vectors) {
                    let later = thread.shuffle_down(folds[i], distance as usize);
                    if keep_together(takes_part & (first + (i as u32) < later_count)) {
                        folds[i].write(op(folds[i].assume_init(), later.assume_init()));
                    }
                }
            }
        }
    }

    /// The fold of what the row's warps in this block wrote before a barrier, unless it `has_failed`. A whole warp calls it.
    #[inline(always)]
    unsafe fn fold_warps<A: Copy>(
        &self,
        of_warps: Shared<Option<A>>,
        has_failed: bool,
        op: impl Fn(A, A) -> A + Copy,
    ) -> Option<A> {
        let thread = self.team.thread;
        let warps = self.teams.warps();
        let first = thread.warp() & !(warps - 1);
        let lane = thread.lane();
        // SAFETY: by this method's contract.
        let own = if (lane < warps) & !has_failed { unsafe { of_warps.read(first + lane) } } else { None };
        Lanes::new(thread, own).reduce(thread.warps(), op)
    }

    /// The fold of what the row's blocks publish, unless one has failed, and so not made it final. A whole warp calls it.
    #[inline(always)]
    unsafe fn fold_blocks<A: Copy>(&self, board: Board<A>, op: impl Fn(A, A) -> A + Copy) -> Option<A> {
        let thread = self.team.thread;
        let blocks = self.teams.blocks.get() as usize;
        // A round takes a block for each lane. Lane `r` keeps the fold of round `r`, and a last round joins those.
        let rounds = blocks.div_ceil(WARP);
        let mut kept = None;
        for round in rolled(rounds + usize::from(rounds > 1)) {
            let block = round * WARP + thread.lane();
            let mut posting = Posting { is_ready: block >= blocks, is_final: true, value: None };
            while !posting.is_ready {
                // SAFETY: each block of the row has a slot, and is running.
                posting = unsafe { board.read(self.slots.first + block) };
            }
            if thread.has_warp_failed(!posting.is_final) {
                return None;
            }
            let fold = thread.warp_reduce(if round < rounds { posting.value } else { kept }, op);
            if keep_together((rounds == 1) | (round == rounds) | (round == thread.lane())) {
                kept = fold;
            }
        }
        kept
    }
}
