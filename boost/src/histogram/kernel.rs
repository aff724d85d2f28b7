//! The one kernel behind every kind of gradient histogram.
//!
//! A block sums a span of rows for a group of features in shared memory, then adds that to the histogram. Each lane takes
//! four features of a row, and starts on a different one than the lanes of the warp's other rows, so the warp always
//! touches 32 different banks.
//!
//! Shared memory has 32-bit atomics only, and they set the pace. A sum is a low word, whose carry goes into a high
//! word. Where the span is short enough for both high words to fit 16 bits, they share a word and an atomic.

use super::matrix::{CELL_BYTES, Shape};
use super::scale::{Scale, Sums};
use crate::GradientPair;
use rayon::prelude::*;
use std::sync::atomic::{AtomicI64, Ordering};
use warpline::kernel::{DevicePtr, Kernel, Shared, SharedMemory, Thread, atomic};

const THREADS: usize = 1024;
/// Rows that a thread loads ahead.
const BATCH: usize = 4;

/// Rows to add to one histogram.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    /// The first place in the list of rows; or the first row, if there is no list.
    pub start: usize,
    pub len: usize,
    /// Which histogram.
    pub slot: usize,
}

/// The spans of a launch, none of them empty. It has a block for each span and group.
#[derive(Clone, Copy)]
pub(super) enum Spans {
    /// `whole`, cut after every `step` rows.
    Even {
        whole: Span,
        step: usize,
    },
    Listed(DevicePtr<Span>),
}

#[derive(Clone, Copy)]
pub(super) struct Accumulate {
    pub words: DevicePtr<u32>,
    pub shape: Shape,
    /// One for each row.
    pub pairs: DevicePtr<GradientPair>,
    pub scale: Scale,
    pub row_list: Option<DevicePtr<u32>>,
    /// One for each feature.
    pub mask: Option<DevicePtr<bool>>,
    pub spans: Spans,
    /// `[slot][bin][feature]`.
    pub histograms: DevicePtr<Sums>,
}

// SAFETY: listed rows are clamped to the matrix, whose bins are below its count. Shared and global sums change only by
// atomics, and whole blocks take the same way to each barrier.
unsafe impl Kernel for Accumulate {
    const THREADS: usize = THREADS;
    const RESIDENT_BLOCKS: usize = 1;

    fn shared_bytes(&self) -> usize {
        self.shape.bins * self.shape.group_width * CELL_BYTES
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let cells = self.shape.bins * self.shape.group_width;
        let quads = { shared }.take::<[u32; 4]>(cells);
        let planes = shared.take::<u32>(4 * cells);
        // SAFETY: the launch has a block for each span and group, and barriers part the three phases.
        unsafe {
            let (span, group) = self.work_of(thread.block());
            for cell in (thread.index()..cells).step_by(THREADS) {
                quads.write(cell, [0; 4]);
            }
            let feature = group * self.shape.group_width + thread.index();
            if !thread.barrier_any(thread.index() < self.shape.group_width && self.is_wanted(feature)) {
                return;
            }
            let is_narrow = span.len <= self.scale.narrow_rows;
            match (is_narrow, self.scale.has_constant_hessian) {
                (true, false) => self.add_rows::<true, false>(thread, planes, span, group),
                (false, false) => self.add_rows::<false, false>(thread, planes, span, group),
                (true, true) => self.add_rows::<true, true>(thread, planes, span, group),
                (false, true) => self.add_rows::<false, true>(thread, planes, span, group),
            }
            thread.barrier();
            self.flush(thread, planes, span.slot, group, is_narrow);
        }
    }
}

impl Accumulate {
    #[inline(always)]
    unsafe fn work_of(&self, block: usize) -> (Span, usize) {
        let groups = self.shape.groups() as u32;
        let (index, group) = ((block as u32 / groups) as usize, (block as u32 % groups) as usize);
        let span = match self.spans {
            Spans::Even { whole, step } => {
                Span { start: whole.start + index * step, len: step.min(whole.len - index * step), slot: whole.slot }
            }
            // SAFETY: the caller's block is one of the launch.
            Spans::Listed(spans) => unsafe { spans.read(index) },
        };
        (span, group)
    }

    #[inline(always)]
    unsafe fn is_wanted(&self, feature: usize) -> bool {
        // SAFETY: the mask covers the features.
        feature < self.shape.features && self.mask.is_none_or(|mask| unsafe { mask.read(feature) })
    }

    /// Shared memory is four planes of `[bin][column]`: the low words of gradient and hessian, then the high ones. A
    /// group of fewer features than columns is there several times over.
    #[inline(always)]
    unsafe fn add_rows<const NARROW: bool, const COUNTS: bool>(
        &self,
        thread: Thread<'_>,
        planes: Shared<u32>,
        span: Span,
        group: usize,
    ) {
        let Shape { bins, group_width, rows, .. } = self.shape;
        let (bits, row_words, plane) = (self.shape.bits(), self.shape.row_words(group), bins * group_width);
        let row_threads = row_words * 8 / bits;
        let (quad, stride) = (thread.index() & (row_threads - 1), (THREADS >> row_threads.trailing_zeros()) as u32);
        let words = self.words.offset(self.shape.start(group) + quad * bits / 8);
        let turns = [0, 1, 2, 3].map(|turn| (turn + thread.lane() / 8) % 4);
        let shifts = turns.map(|turn| ((4 * quad + turn) * bits % 32) as u32);
        let columns = turns.map(|turn| ((4 * thread.index() + turn) & (group_width - 1)) as u32);
        let (len, last_row) = (span.len as u32, (rows - 1) as u32);

        // SAFETY: places are clamped to the span, and rows to the matrix.
        let (rows_from, load) = unsafe {
            let row_at = |place: u32| {
                let place = span.start + place.min(len - 1) as usize;
                self.row_list.map_or(place as u32, |list| list.read(place))
            };
            let load = |row: u32| {
                let row = row.min(last_row) as usize;
                (words.read(row * row_words as u32 as usize), self.pairs.read(row))
            };
            (move |first: u32| core::array::from_fn::<_, BATCH, _>(|index| row_at(first + index as u32 * stride)), load)
        };
        let add_row = |word: u32, pair: GradientPair| {
            let cells: [usize; 4] = core::array::from_fn(|turn| {
                ((word >> shifts[turn] & (bins as u32 - 1)) * group_width as u32 + columns[turn]) as usize
            });
            // SAFETY: the cells are in a plane, and the scale was fitted to the pair.
            unsafe {
                // Each gives what its high word must get. All are under way before the first is needed.
                let add_low = |value: f32, side: usize| {
                    let value = self.scale.encode(value, side) as u64;
                    let before = cells.map(|cell| atomic::fetch_add(planes.at(side * plane + cell), value as u32));
                    before.map(|before| (value.wrapping_add(before.into()) >> 32) as u32)
                };
                let gradients = add_low(pair.gradient, 0);
                let hessians = if COUNTS { [1; 4] } else { add_low(pair.hessian, 1) };
                for turn in 0..4 {
                    let high = 2 * plane + cells[turn];
                    if NARROW {
                        atomic::fetch_add(planes.at(high), gradients[turn].wrapping_add(hessians[turn] << 16));
                    } else {
                        atomic::fetch_add(planes.at(high), gradients[turn]);
                        atomic::fetch_add(planes.at(high + plane), hessians[turn]);
                    }
                }
            }
        };

        // While one batch is added, the next is being loaded, and so are the row numbers of the one after.
        let (mut place, step) = ((thread.index() >> row_threads.trailing_zeros()) as u32, BATCH as u32 * stride);
        let first_rows = rows_from(place);
        let (mut next, mut later_rows) = (first_rows.map(load), rows_from(place + step));
        let mut highest_row = first_rows.into_iter().fold(0, u32::max);
        while place < len {
            let batch = core::mem::replace(&mut next, later_rows.map(load));
            highest_row = later_rows.into_iter().fold(highest_row, u32::max);
            later_rows = rows_from(place + 2 * step);
            for (index, (word, pair)) in batch.into_iter().enumerate() {
                if place + index as u32 * stride < len {
                    add_row(word, pair);
                }
            }
            place += step;
        }
        thread.check_index(highest_row as usize, rows);
    }

    /// Neighbouring threads take the two sums of a cell, so that a warp's atomics fall on adjacent words.
    #[inline(always)]
    unsafe fn flush(&self, thread: Thread<'_>, planes: Shared<u32>, slot: usize, group: usize, is_narrow: bool) {
        let Shape { bins, group_width, features, .. } = self.shape;
        let (plane, width) = (bins * group_width, self.shape.row_words(group) * 32 / self.shape.bits());
        let (side, first_cell) = (thread.index() % 2, thread.index() / 2);
        let feature = group * group_width + (first_cell & (width - 1));
        // SAFETY: the cells are in a plane, and a wanted feature is in the histogram.
        unsafe {
            if !self.is_wanted(feature) {
                return;
            }
            let sums = self.histograms.offset(slot * self.shape.cells() + feature).cast::<i64>().offset(side);
            for cell in (first_cell..plane).step_by(THREADS / 2) {
                let high = planes.read((2 + if is_narrow { 0 } else { side }) * plane + cell) as i32;
                let high = match (is_narrow, side) {
                    (true, 0) => i32::from(high as i16),
                    (true, _) => high.wrapping_sub(i32::from(high as i16)) >> 16,
                    (false, _) => high,
                };
                let sum = match self.scale.has_constant_hessian && side == 1 {
                    true => i64::from(high as u32),
                    false => i64::from(high) << 32 | i64::from(planes.read(side * plane + cell)),
                };
                if sum != 0 {
                    atomic::fetch_add(sums.offset(2 * features * (cell >> group_width.trailing_zeros())).as_ptr(), sum);
                }
            }
        }
    }

    /// The CPU device's version. Returns the highest row that it met.
    ///
    /// # Safety
    /// As for a launch of `blocks`.
    pub unsafe fn run_on_cpu(&self, blocks: usize) -> usize {
        // SAFETY: by this function's contract.
        (0..blocks).into_par_iter().map(|block| unsafe { self.run_block_on_cpu(block) }).max().unwrap_or(0)
    }

    unsafe fn run_block_on_cpu(&self, block: usize) -> usize {
        let Shape { rows, bins, group_width, features } = self.shape;
        // SAFETY: as in the kernel; other blocks touch the histograms only by atomics.
        unsafe {
            let (span, group) = self.work_of(block);
            let (row_words, bits) = (self.shape.row_words(group), self.shape.bits());
            let words = self.words.offset(self.shape.start(group)).as_ptr();
            let mut sums = vec![[[0i64; 2]; CPU_BINS]; row_words * 32 / bits];
            let mut highest_row = 0;
            for place in span.start..span.start + span.len {
                let row = self.row_list.map_or(place, |list| list.read(place) as usize);
                highest_row = highest_row.max(row);
                let row = row.min(rows - 1);
                let pair = self.pairs.read(row);
                let hessian = if self.scale.has_constant_hessian { 1 } else { self.scale.encode(pair.hessian, 1) };
                let units = [self.scale.encode(pair.gradient, 0), hessian];
                let row = std::slice::from_raw_parts(words.add(row * row_words), row_words);
                if bits == 4 { add_row::<8>(&mut sums, row, units) } else { add_row::<4>(&mut sums, row, units) }
            }
            for (feature, sums) in (group * group_width..).zip(&sums).filter(|&(feature, _)| self.is_wanted(feature)) {
                for (bin, sums) in sums[..bins].iter().enumerate().filter(|(_, sums)| **sums != [0; 2]) {
                    let cell =
                        self.histograms.offset(span.slot * self.shape.cells() + bin * features + feature).cast::<i64>();
                    for (side, &sum) in sums.iter().enumerate() {
                        AtomicI64::from_ptr(cell.offset(side).as_ptr()).fetch_add(sum, Ordering::Relaxed);
                    }
                }
            }
            highest_row
        }
    }
}

/// A feature's 256 sums on the CPU, and a cache line more. At a stride of 4 KiB, one bin of all features would fall into
/// one set of the cache, and sparse rows hit little else than the bin of 0.
const CPU_BINS: usize = 260;

#[inline(always)]
fn add_row<const PER_WORD: usize>(sums: &mut [[Sums; CPU_BINS]], row: &[u32], units: Sums) {
    let bits = 32 / PER_WORD;
    for (sums, word) in sums.as_chunks_mut::<PER_WORD>().0.iter_mut().zip(row) {
        for (index, sums) in sums.iter_mut().enumerate() {
            let sum = &mut sums[(word >> (index * bits)) as usize & ((1 << bits) - 1)];
            *sum = super::scale::add(*sum, units);
        }
    }
}
