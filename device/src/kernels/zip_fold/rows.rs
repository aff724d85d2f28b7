use super::folds::{self, Folds};
use super::held::{Held, MOST_VECTORS, Tail, Teams};
use crate::collective::Board;
use crate::registers::{Registers, hidden, items_in, larger, opaque, smaller};
use crate::segments::Bounds;
use crate::sink::Sink;
use crate::source::{Fit, Source};
use crate::{ByGeneration, Costs, Kernel, Shape, Shared, SharedMemory, Thread, WARP, instruction};
use core::mem::MaybeUninit;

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
}

impl<S: Source, B: Bounds, G: Folds<S::Item>, K: Sink<G::Zipped>, const HAS_TAILS: bool, H: Shape>
    ZipFold<S, B, G, K, HAS_TAILS, H>
{
    pub const VECTOR: usize = match B::ARE_CHUNKS {
        true => smaller(smaller(items_in(16, larger(S::WIDEST, K::WIDEST)), 8), items_in(32, size_of::<S::Item>())),
        false => 1,
    };
    const VECTORS: usize =
        smaller(items_in(H::BYTES, Self::VECTOR * larger(size_of::<S::Item>(), S::BYTES)), MOST_VECTORS);
    /// The items that a thread holds.
    pub const HELD: usize = Self::VECTORS * Self::VECTOR;

    /// Whether the closures are short enough to be unrolled over what a thread holds.
    #[inline(always)]
    pub fn can_unroll(costs: Costs) -> bool {
        costs.source.can_unroll(2 * Self::HELD.min(32)) & costs.rest.can_unroll(Self::HELD / 3 + 1)
    }

    /// Where a row starts, its whole vectors, and the items of its tail.
    #[inline(always)]
    unsafe fn cut(&self, row: usize) -> (usize, u32, u32) {
        // SAFETY: the caller's row exists.
        let (start, end) = unsafe { (self.bounds.offset(row), self.bounds.offset(row + 1)) };
        let (len, vector) = ((end - start) as u32, Self::VECTOR as u32);
        (start, len / vector, if HAS_TAILS { len % vector } else { 0 })
    }

    /// Where the row's tail starts, and its items if they go to the warp whose first vector is `skipped` into the row.
    #[inline(always)]
    unsafe fn tail(&self, row: usize, skipped: u32) -> (usize, u32) {
        // SAFETY: the caller's row exists.
        let (start, whole, tail) = unsafe { self.cut(row) };
        let is_here = whole.wrapping_sub(skipped) < (WARP * Self::VECTORS) as u32;
        (start + whole as usize * Self::VECTOR, if is_here { tail } else { 0 })
    }

    /// Where a thread whose first vector is `skipped` into the row starts, and how many whole ones the row has from there.
    #[inline(always)]
    unsafe fn stretch(&self, row: usize, skipped: u32) -> (usize, u32) {
        // SAFETY: the caller's row exists.
        let (start, whole, _) = unsafe { self.cut(row) };
        let left = whole.saturating_sub(skipped);
        (
            if left > 0 { start + skipped as usize * Self::VECTOR } else { start },
            left.min((WARP * Self::VECTORS) as u32),
        )
    }

    /// Asks the L2 cache for a warp's next items, so that the memory stays busy while blocks wait for each other.
    /// That pays only if they take less room there than in registers.
    #[inline(always)]
    fn prefetch(&self, thread: Thread<'_>, (start, left): (usize, u32)) {
        let skipped = thread.lane() * (Self::VECTORS - 1);
        if skipped < left as usize {
            // SAFETY: a prefetch takes any address.
            self.source
                .spans(start + skipped * Self::VECTOR, 1, &mut |address, _| unsafe { instruction::prefetch(address) });
        }
    }

    /// Makes a thread's items, whose vectors lie `stride` apart from `start` on.
    #[inline(always)]
    unsafe fn load(&self, held: &mut Held<'_, S::Item>, (start, stride): (usize, u32), fit: Fit) {
        let (vector, last) = (Self::VECTOR, held.whole.saturating_sub(1) >> held.lane_bits());
        // SAFETY: only items of the row are made.
        unsafe {
            let load = |number: usize| {
                let first = start + ((number as u32).min(last) * stride) as usize;
                (number < Self::VECTORS).then(|| self.source.load(first, vector, fit))
            };
            let loaded: [_; MOST_VECTORS] = core::array::from_fn(load);
            for number in 0..Self::VECTORS {
                if let Some(item) = &loaded[hidden(number)] {
                    (0..vector).for_each(|i| held.items.set(number * vector + i, item(i)));
                }
            }
        }
    }

    /// Puts a thread's first `count` vectors.
    #[inline(always)]
    unsafe fn store(
        &self,
        held: &Held<'_, S::Item>,
        (start, stride): (usize, u32),
        count: u32,
        results: G::Results,
        is_aligned: bool,
    ) {
        for number in 0..Self::VECTORS {
            if number as u32 >= count {
                break;
            }
            let first = start + (number as u32 * stride) as usize;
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

    /// Puts a team's `count` whole vectors from `start` on, which need not be aligned. They pass through the `stage`, so
    /// that neighbouring lanes put neighbouring items. The whole warp calls it.
    #[inline(always)]
    unsafe fn store_staged(
        &self,
        held: &Held<'_, S::Item>,
        stage: Shared<S::Item>,
        (start, count): (usize, u32),
        results: G::Results,
    ) {
        let (thread, vector, member) = (held.thread, Self::VECTOR, held.member());
        let (of_team, len) = ((thread.index() - member as usize) * vector, count * vector as u32);
        for number in 0..Self::VECTORS {
            let place = |i: usize| ((i as u32) << held.lane_bits()) + member;
            // SAFETY: a team's places on the stage are its own, and barriers part their uses. Only the row's items are put.
            unsafe {
                held.items.store_part(hidden(number) * vector, stage.at(thread.index() * vector), vector);
                thread.warp_barrier();
                let items = Registers::from_fn(vector, |i| stage.read(of_team + place(i) as usize));
                thread.warp_barrier();
                thread.guard(|| {
                    for i in 0..vector {
                        let in_row = place(number * vector + i);
                        if hidden(in_row as usize) < len as usize {
                            self.sink.put(start + in_row as usize, G::zip(items.get(i), results));
                        }
                    }
                });
            }
        }
    }

    const STAGED: usize = if HAS_TAILS { H::THREADS * Self::VECTOR } else { 0 };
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
        let (blocks, rows) = (self.teams.blocks.max(1), self.bounds.count() - 1);
        let (part, each) = (thread.block() as u32 % blocks, H::THREADS >> self.teams.thread_bits);
        let [mut first_row, step] =
            [thread.block(), thread.blocks()].map(|block| (block as u32 / blocks) as usize * each);
        while first_row < rows {
            // Worked out anew for each row, the places take no registers in between.
            let teams = Teams { thread_bits: opaque(self.teams.thread_bits as usize) as u32, blocks };
            let (row, member) =
                (first_row + (thread.index() >> teams.thread_bits), thread.index() & ((1 << teams.thread_bits) - 1));
            let skipped = ((part as usize * H::THREADS + member / WARP * WARP) * Self::VECTORS + member % WARP) as u32;
            let (first_slot, stride) =
                (first_row * blocks as usize, (Self::VECTOR as u32) << teams.thread_bits.min(WARP.ilog2()));
            // No barrier would keep a warp past the last row from reading that while it is being replaced.
            let warps_row = first_row + ((thread.warp() * WARP) >> teams.thread_bits);
            if (teams.thread_bits <= WARP.ilog2()) & (warps_row >= rows) {
                return;
            }
            first_row += step;
            // SAFETY: as above. Other teams past the last row fold that again, and put nothing.
            unsafe {
                let (start, whole) = self.stretch(row.min(rows - 1), skipped);
                let (_, vectors, tail) = self.cut(row.min(rows - 1));
                let left = (whole + u32::from((tail > 0) & (skipped <= vectors))).min((WARP * Self::VECTORS) as u32);
                let mut held = Held {
                    thread,
                    teams,
                    items: Registers::empty(),
                    tail: Tail { item: MaybeUninit::uninit(), len: 0 },
                    has_tails: HAS_TAILS,
                    is_made: false,
                    vectors: Self::VECTORS,
                    vector: Self::VECTOR,
                    left,
                    whole,
                    board: self.board,
                    slots: self.slots,
                    first_slot,
                    slot: first_slot + part as usize,
                };
                let warps_skipped = skipped - held.member();
                let load = || {
                    let (first, len) = self.tail(row.min(rows - 1), warps_skipped);
                    held.tail.len = len;
                    if held.member() < len {
                        held.tail.item = MaybeUninit::new(self.source.get(first + held.member() as usize));
                    }
                    match B::ARE_CHUNKS && !HAS_TAILS && self.source.is_aligned(0, Self::VECTOR) {
                        true => self.load(&mut held, (start, stride), Fit::Aligned),
                        false => self.load(&mut held, (start, stride), Fit::Anywhere),
                    }
                };
                held.is_made = thread.guard(load).is_some();
                if const { S::BYTES < size_of::<S::Item>() } && first_row < rows {
                    self.prefetch(thread, self.stretch(first_row, skipped));
                }
                let count = if row < rows { held.count(0) } else { 0 };
                let results = self.folds.run(&held, &mut { shared });
                if const { !HAS_TAILS } {
                    if let Some(results) = results {
                        thread.guard(|| match B::ARE_CHUNKS && self.sink.is_aligned(0, Self::VECTOR) {
                            true => self.store(&held, (start, stride), count, results, true),
                            false => self.store(&held, (start, stride), count, results, false),
                        });
                    }
                } else if !thread.has_warp_failed(results.is_none()) {
                    let (own_row, results) = (opaque(row.min(rows - 1)), results.unwrap_unchecked());
                    let (first, whole) = self.stretch(own_row, warps_skipped);
                    self.store_staged(&held, stage, (first, whole & u32::from(row < rows).wrapping_neg()), results);
                    thread.guard(|| {
                        if (held.member() < held.tail.len) & (row < rows) {
                            let place = self.tail(own_row, warps_skipped).0 + held.member() as usize;
                            self.sink.put(place, G::zip(held.tail.item.assume_init(), results));
                        }
                    });
                }
            }
        }
    }
}
