use super::folds::{self, Folds};
use super::held::{Held, RowSlots, Tail, Teams};
use crate::collective::{Batch, Board, Team};
use crate::loops::unrolled;
use crate::registers::{Registers, afresh, items_in, larger, opaque, smaller};
use crate::segments::Bounds;
use crate::sink::Sink;
use crate::source::{Fit, Source};
use crate::{ByGeneration, Costs, Kernel, Shape, Shared, SharedMemory, Thread, WARP, instruction};
use core::hint::select_unpredictable as select;
use core::mem::MaybeUninit;

const MOST_VECTORS: usize = 16;

/// Puts each item of the rows with their folds, while registers hold the row. Some items and terms are made more than once.
///
/// A row's vectors count from its start. Unless the kernel `HAS_TAILS`, all chunks are whole vectors. Those of other
/// segments have one item.
///
/// Where a row has several blocks, they wait for each other. So all blocks must run at once, and each takes many rows.
#[derive(Clone, Copy)]
pub struct ZipFold<S, B, G, K, const HAS_TAILS: bool, H> {
    pub shape: H,
    pub source: S,
    /// Each row has a whole vector, and fits its team. That has a lane for each item of a tail.
    pub bounds: B,
    pub folds: G,
    pub sink: K,
    pub teams: Teams,
    /// If a row has several blocks: `G::WORDS` times `slots`, which are a multiple of four and one for each block of each row.
    pub board: Board<u32>,
    pub slots: usize,
    /// Rows to fetch ahead.
    pub ahead: usize,
}

/// A row, cut into vectors.
#[derive(Clone, Copy)]
struct Row {
    start: usize,
    /// Its whole vectors.
    vectors: u32,
    /// The items after those.
    tail: u32,
}

/// Adjacent vectors or items of a row.
#[derive(Clone, Copy)]
struct Stretch {
    /// The index of the first item.
    start: usize,
    len: u32,
}

/// What a thread works on in one round.
#[derive(Clone, Copy)]
struct Task {
    row: usize,
    /// A team past the last row folds that again, and puts nothing.
    is_real: bool,
    /// The row's vectors before the thread's first.
    skipped: u32,
    /// The index of its first item.
    start: usize,
    /// The items from the start of one of its vectors to the next.
    stride: u32,
}

impl Task {
    /// The index of the first item of the thread's vector `number`.
    #[inline(always)]
    fn start_of(self, number: u32) -> usize {
        self.start + (number * self.stride) as usize
    }
}

impl<S: Source, B: Bounds, G: Folds<S::Item>, K: Sink<G::Zipped>, const HAS_TAILS: bool, H: Shape>
    ZipFold<S, B, G, K, HAS_TAILS, H>
{
    /// A vector is one wide load of the source, unless that would be over two wide stores or too many registers.
    pub const VECTOR: usize = match B::ARE_CHUNKS {
        true => {
            let loaded = items_in(16, if S::WIDEST > 0 { S::WIDEST } else { K::WIDEST });
            smaller(smaller(loaded, 8), items_in(64, larger(2 * K::WIDEST, size_of::<S::Item>())))
        }
        false => 1,
    };
    const VECTORS: usize =
        smaller(items_in(H::BYTES, Self::VECTOR * larger(size_of::<S::Item>(), S::BYTES)), MOST_VECTORS);
    /// The items that a thread holds.
    pub const HELD: usize = Self::VECTORS * Self::VECTOR;
    const WARP_VECTORS: u32 = (WARP * Self::VECTORS) as u32;
    /// The items of shared memory through which rows with tails are stored.
    const STAGED: usize = if HAS_TAILS { H::THREADS * Self::VECTOR } else { 0 };

    /// Whether the closures are short enough to be unrolled over what a thread holds.
    #[inline(always)]
    pub fn can_unroll(costs: Costs) -> bool {
        // Holding more than 128 bytes saves so much work that it is worth longer code.
        let weighed = Self::HELD.min(128 / size_of::<S::Item>().max(4));
        costs.source.can_unroll(2 * weighed) & costs.rest.can_unroll(Self::HELD / 3 + 1)
    }

    #[inline(always)]
    unsafe fn row(&self, number: usize) -> Row {
        // SAFETY: the caller's row exists.
        let (start, end) = unsafe { (self.bounds.offset(number), self.bounds.offset(number + 1)) };
        let len = (end - start) as u32;
        let vector = Self::VECTOR as u32;
        Row { start, vectors: len / vector, tail: if HAS_TAILS { len % vector } else { 0 } }
    }

    /// The row's whole vectors after the first `skipped`, up to as many as a warp holds. If there are none, it starts
    /// with the row.
    #[inline(always)]
    fn vectors_after(row: Row, skipped: u32) -> Stretch {
        let left = row.vectors.saturating_sub(skipped);
        let start = if left > 0 { row.start + skipped as usize * Self::VECTOR } else { row.start };
        Stretch { start, len: left.min(Self::WARP_VECTORS) }
    }

    /// The items of the row's tail, if they go to the warp whose first vector comes after `skipped` others.
    #[inline(always)]
    fn tail_after(row: Row, skipped: u32) -> Stretch {
        let is_here = row.vectors.wrapping_sub(skipped) < Self::WARP_VECTORS;
        Stretch { start: row.start + row.vectors as usize * Self::VECTOR, len: if is_here { row.tail } else { 0 } }
    }

    /// This thread's task in the round in which its block starts at `first_row`, and the empty room for its items.
    #[inline(always)]
    unsafe fn begin<'a>(&self, thread: Thread<'a>, first_row: usize) -> (Task, Held<'a, S::Item>) {
        // Worked out anew for each row, the thread's places take no registers in between.
        let teams = Teams { thread_bits: afresh(self.teams.thread_bits), ..self.teams };
        let rows = self.bounds.count() - 1;
        let number = first_row + (thread.index() >> teams.thread_bits);
        let part = (thread.block() as u32 % teams.blocks.get()) as usize;
        let member = thread.index() & ((1 << teams.thread_bits) - 1);
        let skipped = ((part * H::THREADS + member / WARP * WARP) * Self::VECTORS + member % WARP) as u32;
        // SAFETY: the caller's `first_row` exists, so there is a last one.
        let row = unsafe { self.row(number.min(rows - 1)) };
        let whole = Self::vectors_after(row, skipped);
        let has_tail = (row.tail > 0) & (skipped <= row.vectors);
        let first_slot = first_row * teams.blocks.get() as usize;
        let held = Held {
            teams,
            team: teams.in_warp(thread),
            slots: RowSlots { board: self.board, all: self.slots, first: first_slot, own: first_slot + part },
            row: number,
            is_first: (skipped == 0) & (number < rows),
            vectors: Self::VECTORS,
            vector: Self::VECTOR,
            has_tails: HAS_TAILS,
            items: Registers::empty(),
            tail: Tail { item: MaybeUninit::zeroed(), len: 0 },
            is_made: false,
            vectors_left: (whole.len + u32::from(has_tail)).min(Self::WARP_VECTORS),
            whole_left: whole.len,
        };
        let stride = (Self::VECTOR as u32) << held.team.bits;
        (Task { row: number.min(rows - 1), is_real: number < rows, skipped, start: whole.start, stride }, held)
    }

    /// Makes a thread's items.
    #[inline(always)]
    unsafe fn load(&self, held: &mut Held<'_, S::Item>, task: Task) {
        // SAFETY: only items of the row are made, and as aligned vectors only if all rows' are.
        unsafe {
            let member = held.team.member;
            let tail = Self::tail_after(self.row(task.row), task.skipped - member);
            held.tail.len = tail.len;
            if member < tail.len {
                held.tail.item = MaybeUninit::new(self.source.get(tail.start + member as usize));
            }
            match B::ARE_CHUNKS && !HAS_TAILS && self.source.is_aligned(0, Self::VECTOR) {
                true => self.load_vectors(held, task, Fit::Aligned),
                false => self.load_vectors(held, task, Fit::Anywhere),
            }
        }
    }

    #[inline(always)]
    unsafe fn load_vectors(&self, held: &mut Held<'_, S::Item>, task: Task, fit: Fit) {
        let batch = Batch::<MOST_VECTORS> { rows: Self::VECTORS, vector: Self::VECTOR, fit };
        let last = held.whole_left.saturating_sub(1) >> held.team.bits;
        let start_of = |number: usize| task.start_of((number as u32).min(last));
        // SAFETY: past the row's end, the thread's last vector is loaded again.
        unsafe { batch.for_each(&self.source, start_of, |number, item| held.items.set(number, item)) }
    }

    /// Asks the L2 cache for the team's vectors of a later row, so that the memory stays busy while rows are folded.
    #[inline(always)]
    unsafe fn prefetch(&self, team: Team<'_>, task: Task) {
        let later = task.row + self.ahead;
        if (self.ahead == 0) | (later >= self.bounds.count() - 1) {
            return;
        }
        // SAFETY: the row exists, and a prefetch takes any address.
        unsafe {
            let vectors = Self::vectors_after(self.row(later), task.skipped + team.member * (Self::VECTORS as u32 - 1));
            if vectors.len > 0 {
                self.source.spans(vectors.start, 1, &mut |address, _| instruction::prefetch(address));
            }
        }
    }

    /// Puts a thread's items, of a row without a tail.
    #[inline(always)]
    unsafe fn store(&self, held: &Held<'_, S::Item>, task: Task, results: G::Results, is_aligned: bool) {
        let count = if task.is_real { held.count(0) } else { 0 };
        for number in 0..Self::VECTORS {
            if number as u32 >= count {
                break;
            }
            let first = task.start_of(number as u32);
            // SAFETY: only items of the row are put, and as vectors only if the sink is aligned.
            unsafe {
                let item = |i| G::zip(held.items.get(number * Self::VECTOR + i), results);
                if is_aligned {
                    self.sink.put_wide(first, Self::VECTOR, item);
                } else {
                    (0..Self::VECTOR).for_each(|i| self.sink.put(first + i, item(i)));
                }
            }
        }
    }

    /// Puts a team's items, of a row that may have a tail and need not be aligned. Its vectors pass through the `stage`,
    /// so that neighbouring lanes put neighbouring items. The whole warp calls it.
    #[inline(always)]
    unsafe fn store_staged(&self, held: &Held<'_, S::Item>, task: Task, results: G::Results, stage: Shared<S::Item>) {
        let thread = held.team.thread;
        let member = held.team.member;
        let vector = Self::VECTOR;
        // SAFETY: a team's places on the stage are its own, and barriers part their uses. Only the row's items are put.
        unsafe {
            // Worked out anew, the row's place takes no registers during the folds.
            let row = self.row(opaque(task.row));
            let vectors = Self::vectors_after(row, task.skipped - member);
            let len = select(task.is_real, vectors.len, 0) * vector as u32;
            let of_team = (thread.index() - member as usize) * vector;
            let place = |i: usize| ((i as u32) << held.team.bits) + member;
            for number in unrolled(Self::VECTORS) {
                held.items.store_part(number * vector, stage.at(thread.index() * vector), vector);
                thread.warp_barrier();
                let items = Registers::from_fn(vector, |i| stage.read(of_team + place(i) as usize));
                thread.warp_barrier();
                thread.guard(|| {
                    for i in unrolled(vector) {
                        let in_row = place(number * vector + i);
                        if in_row < len {
                            self.sink.put(vectors.start + in_row as usize, G::zip(items.get(i), results));
                        }
                    }
                });
            }
            thread.guard(|| {
                if (member < held.tail.len) & task.is_real {
                    let index = Self::tail_after(row, task.skipped - member).start + member as usize;
                    self.sink.put(index, G::zip(held.tail.item.assume_init(), results));
                }
            });
        }
    }
}

// SAFETY: each item of a row is put by one thread, and all threads of a block take the same rounds and collectives.
unsafe impl<S: Source, B: Bounds, G: Folds<S::Item>, K: Sink<G::Zipped>, const HAS_TAILS: bool, H: Shape> Kernel
    for ZipFold<S, B, G, K, HAS_TAILS, H>
{
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        SharedMemory::size_of::<S::Item>(Self::STAGED) + G::shared_bytes(H::THREADS / WARP) + G::shared_bytes(1)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        if !Self::can_unroll(folds::costs::<S, G, K>(self.folds, self.sink)) {
            return;
        }
        let stage = shared.take(Self::STAGED);
        let rows = self.bounds.count() - 1;
        let Teams { thread_bits, blocks } = self.teams;
        let rows_before = |block: usize| (block as u32 / blocks.get()) as usize * (H::THREADS >> thread_bits);
        let mut first_row = rows_before(thread.block());
        while first_row < rows {
            // No barrier would keep a warp past the last row from reading that while it is being replaced.
            let warps_row = first_row + ((thread.warp() * WARP) >> thread_bits);
            if (thread_bits <= WARP.ilog2()) & (warps_row >= rows) {
                return;
            }
            // SAFETY: as above. Items are read only if the folds have results, so that all were made.
            unsafe {
                // Load the row, and ask for a later one.
                let (task, mut held) = self.begin(thread, first_row);
                held.is_made = thread.guard(|| self.load(&mut held, task)).is_some();
                if !held.is_made {
                    held.items = MaybeUninit::zeroed().assume_init();
                }
                self.prefetch(held.team, task);

                // Fold it, and store each item with the results.
                let results = self.folds.run(&held, &mut { shared });
                if const { HAS_TAILS } {
                    if !thread.has_warp_failed(results.is_none()) {
                        self.store_staged(&held, task, results.unwrap_unchecked(), stage);
                    }
                } else if let Some(results) = results {
                    thread.guard(|| match B::ARE_CHUNKS && self.sink.is_aligned(0, Self::VECTOR) {
                        true => self.store(&held, task, results, true),
                        false => self.store(&held, task, results, false),
                    });
                }
            }
            first_row += rows_before(thread.blocks());
        }
    }
}
