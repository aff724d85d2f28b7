//! Scans of items too wide for a warp's shuffles, and the folds of groups that follow from them.
//!
//! Each thread scans a short strip alone, the strips' folds are scanned in the same way, and each thread then adds what
//! came before its strip. That moves the items twice, but keeps them in registers.

use super::{Dense, apply, for_each};
use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::DevicePtr;
use warpline_device::loops::rolled_by;
use warpline_device::segments::{ChunkPieces, Piece};
use warpline_device::sink::{Sink, Store};
use warpline_device::source::{Slice, Source};

const STRIP: usize = 8;

/// Whether a GPU scans such items in this way.
pub(super) const fn is_wide<T>() -> bool {
    size_of::<T>() > 128
}

/// Puts `output(before, through)` for each item, afresh at each that is marked and in each chunk of `size`. The sink may be
/// the source's own memory.
pub(super) unsafe fn scan_wide<T: Item>(
    job: &Job,
    items: Dense<impl Source<Item = (u32, T)>>,
    size: usize,
    (op, output): (impl Fn(T, T) -> T + Item, impl Fn(Option<T>, T) -> T + Item),
    sink: impl Sink<T>,
) -> Result<()> {
    // SAFETY: by this module's contract; each level has an item for each strip of the one before.
    unsafe {
        let mut levels = vec![Strips::scan(job, items, size.min(items.len).max(1), op)?];
        while let Some(&last) = levels.last().filter(|last| last.cut.size > STRIP) {
            levels.push(Strips::scan(job, last.folds(), last.cut.each.get(), op)?);
        }
        let mut above = None;
        for level in levels[1..].iter().rev() {
            level.finish(job, above, (op, through), Store(level.scanned))?;
            above = Some(level.scanned);
        }
        levels[0].finish(job, above, (op, output), sink)
    }
}

/// The inclusive scan of the items, afresh at each that is marked, in memory that the job keeps.
pub(super) unsafe fn stored_scan<T: Item>(
    job: &Job,
    items: Dense<impl Source<Item = (u32, T)>>,
    op: impl Fn(T, T) -> T + Item,
) -> Result<DevicePtr<T>> {
    let scanned = job.temporary(items.len)?;
    // SAFETY: by this module's contract.
    unsafe { scan_wide(job, items, items.len, (op, through), Store(scanned)) }.map(|()| scanned)
}

fn through<T>(_: Option<T>, through: T) -> T {
    through
}

/// Items that are scanned within their strips.
#[derive(Clone, Copy)]
struct Strips<T> {
    scanned: DevicePtr<T>,
    /// For each strip, a bit for each item that starts a group.
    marks: DevicePtr<u32>,
    cut: ChunkPieces,
}

impl<T: Item> Strips<T> {
    unsafe fn scan(
        job: &Job,
        items: Dense<impl Source<Item = (u32, T)>>,
        size: usize,
        op: impl Fn(T, T) -> T + Item,
    ) -> Result<Self> {
        let Dense { source, len } = items;
        let cut = ChunkPieces::new(len, size, STRIP);
        let scanned = job.temporary(len)?;
        let marks = job.temporary(cut.count)?;
        // SAFETY: each strip has items, and places of its own.
        unsafe {
            let scan = move |strip: usize| {
                let Piece { start, len, .. } = cut.get(strip);
                let (mark, mut fold) = source.get(start);
                let mut marks = mark.min(1);
                scanned.write(start, fold);
                for index in rolled_by(start + 1..start + len, 1) {
                    let (mark, item) = source.get(index);
                    marks |= mark.min(1) << (index - start);
                    fold = if mark == 0 { op(fold, item) } else { item };
                    scanned.write(index, fold);
                }
                marks
            };
            apply(job, Dense::indices(cut.count).mapped(scan), Store(marks))?;
        }
        Ok(Self { scanned, marks, cut })
    }

    /// The fold of each strip's last group.
    fn folds(self) -> Dense<impl Source<Item = (u32, T)>> {
        let marks = Dense { source: Slice(self.marks), len: self.cut.count };
        marks.enumerated().mapped(move |(strip, marks)| {
            let Piece { start, len, .. } = self.cut.get(strip);
            // SAFETY: each strip has a last item.
            (marks, unsafe { self.scanned.read(start + len - 1) })
        })
    }

    /// `above` is the whole scan of the [`folds`](Self::folds), if there are several.
    unsafe fn finish(
        self,
        job: &Job,
        above: Option<DevicePtr<T>>,
        (op, output): (impl Fn(T, T) -> T + Item, impl Fn(Option<T>, T) -> T + Item),
        sink: impl Sink<T>,
    ) -> Result<()> {
        // SAFETY: each strip has places of its own, and reads an item before it puts it.
        unsafe {
            let finish = move |strip: usize| {
                let Piece { number, start, len, .. } = self.cut.get(strip);
                let marks = self.marks.read(strip);
                let earlier = above.filter(|_| number > 0).map(|above| above.offset(strip - 1));
                let mut before = earlier.map(|earlier| earlier.read(0));
                for index in rolled_by(start..start + len, 1) {
                    let own = self.scanned.read(index);
                    let so_far = marks << (31 - (index - start));
                    let through = earlier.filter(|_| so_far == 0).map_or(own, |earlier| op(earlier.read(0), own));
                    sink.put(index, output(before.filter(|_| so_far >> 31 == 0), through));
                    before = Some(through);
                }
            };
            for_each(job, Dense::indices(self.cut.count), finish)
        }
    }
}
