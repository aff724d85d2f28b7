use super::folds::{self, Folds};
use super::held::{Edge, Held, MOST_VECTORS, Teams};
use crate::collective::Board;
use crate::registers::{Registers, hidden, items_in, larger, opaque, smaller};
use crate::segments::Bounds;
use crate::sink::Sink;
use crate::source::{Fit, Source};
use crate::{ByGeneration, Costs, Kernel, Shape, SharedMemory, Thread, WARP, instruction};
use core::mem::MaybeUninit;

/// Puts each item of the rows with their folds, while registers hold the row. Some items and terms are made more than once.
///
/// The vectors of chunks start at multiples of their length. Unless the kernel `HAS_EDGES`, so do all rows. Those of other
/// segments have one item.
///
/// Where a row has several blocks, they wait for each other. So all blocks must run at once, and each takes many rows.
#[derive(Clone, Copy)]
pub struct ZipFold<S, B, G, K, const HAS_EDGES: bool, H> {
    pub shape: H,
    pub source: S,
    /// Each row has a vector, and fits its team. That has a lane for each item of an edge.
    pub bounds: B,
    pub folds: G,
    pub sink: K,
    pub teams: Teams,

    /// If a row has several blocks: `G::WORDS` times `slots`, which are a multiple of four and one for each block of each row.
    pub board: Board<u32>,
    pub slots: usize,
}

impl<S: Source, B: Bounds, G: Folds<S::Item>, K: Sink<G::Zipped>, const HAS_EDGES: bool, H: Shape>
    ZipFold<S, B, G, K, HAS_EDGES, H>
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

    /// Where a row starts, where its vectors start and end, and where it ends.
    #[inline(always)]
    unsafe fn cuts(&self, row: usize) -> [usize; 4] {
        // SAFETY: the caller's row exists.
        let (start, end) = unsafe { (self.bounds.offset(row), self.bounds.offset(row + 1)) };
        let odd = if HAS_EDGES { Self::VECTOR - 1 } else { 0 };
        [start, start.wrapping_add(odd) & !odd, end & !odd, end]
    }

    /// The start and the length of each edge that goes to the warp whose first vector is `skipped` into the row.
    #[inline(always)]
    unsafe fn edges(&self, row: usize, skipped: u32) -> [(usize, u32); 2] {
        // SAFETY: the caller's row exists.
        let [start, first, last, end] = unsafe { self.cuts(row) };
        let later = ((last - first) as u32 / Self::VECTOR as u32).wrapping_sub(skipped).wrapping_sub(1);
        let (has_head, has_tail) = (HAS_EDGES & (skipped == 0), HAS_EDGES & (later < (WARP * Self::VECTORS) as u32));
        [
            (start, if has_head { (first - start) as u32 } else { 0 }),
            (last, if has_tail { (end - last) as u32 } else { 0 }),
        ]
    }

    /// Where a thread whose first vector is `skipped` into the row starts, and how many the row has from there on.
    #[inline(always)]
    unsafe fn stretch(&self, row: usize, skipped: u32) -> (usize, u32) {
        // SAFETY: the caller's row exists.
        let [_, start, end, _] = unsafe { self.cuts(row) };
        let left = ((end - start) as u32 / Self::VECTOR as u32).saturating_sub(skipped);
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
        let (vector, last) = (Self::VECTOR, held.count(0).saturating_sub(1));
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
}

// SAFETY: each item of a row is put by one thread, and all threads of a block take the same rounds and collectives.
unsafe impl<S: Source, B: Bounds, G: Folds<S::Item>, K: Sink<G::Zipped>, const HAS_EDGES: bool, H: Shape> Kernel
    for ZipFold<S, B, G, K, HAS_EDGES, H>
{
    const THREADS: usize = H::THREADS;
    const RESIDENT_BLOCKS_BY_GENERATION: ByGeneration = H::RESIDENT_BLOCKS;

    fn shared_bytes(&self) -> usize {
        G::shared_bytes(H::THREADS / WARP) + G::shared_bytes(1)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, shared: SharedMemory) {
        if !Self::can_unroll(folds::costs::<S, G, K>(self.folds, self.sink)) {
            return;
        }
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
                let (start, left) = self.stretch(row.min(rows - 1), skipped);
                let mut held = Held {
                    thread,
                    teams,
                    items: Registers::empty(),
                    edges: [Edge { item: MaybeUninit::uninit(), len: 0 }; 2],
                    has_edges: HAS_EDGES,
                    is_made: false,
                    vectors: Self::VECTORS,
                    vector: Self::VECTOR,
                    left,
                    board: self.board,
                    slots: self.slots,
                    first_slot,
                    slot: first_slot + part as usize,
                };
                let warps_skipped = skipped - held.member();
                let load = || {
                    for (side, (first, len)) in self.edges(row.min(rows - 1), warps_skipped).into_iter().enumerate() {
                        held.edges[hidden(side)].len = len;
                        if held.member() < len {
                            let item = self.source.get(first + held.member() as usize);
                            held.edges[hidden(side)].item.write(item);
                        }
                    }
                    match B::ARE_CHUNKS && self.source.is_aligned(0, Self::VECTOR) {
                        true => self.load(&mut held, (start, stride), Fit::Aligned),
                        false => self.load(&mut held, (start, stride), Fit::Anywhere),
                    }
                };
                held.is_made = thread.guard(load).is_some();
                if const { S::BYTES < size_of::<S::Item>() } && first_row < rows {
                    self.prefetch(thread, self.stretch(first_row, skipped));
                }
                let count = if row < rows { held.count(0) } else { 0 };
                if let Some(results) = self.folds.run(&held, &mut { shared }) {
                    thread.guard(|| match B::ARE_CHUNKS && self.sink.is_aligned(0, Self::VECTOR) {
                        true => self.store(&held, (start, stride), count, results, true),
                        false => self.store(&held, (start, stride), count, results, false),
                    });
                    thread.guard(|| {
                        for side in 0..2 {
                            let Edge { item, len } = held.edges[hidden(side)];
                            if HAS_EDGES & (held.member() < len) & (row < rows) {
                                let first = self.cuts(opaque(row))[2 * hidden(side)];
                                self.sink.put(first + held.member() as usize, G::zip(item.assume_init(), results));
                            }
                        }
                    });
                }
            }
        }
    }
}
