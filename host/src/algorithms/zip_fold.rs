//! Each item with the folds of its row. Rows that registers can hold are read once. Others take a pass for each fold.

use crate::plan::{Count, Plan, ReducedSegments};
use crate::primitives::{self, Dense, UncheckedBounds, checked_segments};
use crate::runtime::Job;
use crate::{Error, Item, Result};
use warpline_device::kernels::{Folds, Then};
use warpline_device::segments::Bounds;
use warpline_device::sink::Sink;
use warpline_device::source::{Slice, Source};

/// The tile that bounds are made for. A search for an item's row spans only its rows.
const TILE: usize = 1024;
/// Larger items or results would not stay in registers.
const LARGEST_HELD: usize = 64;

/// [`Folds`] that can also be made by a pass each.
pub trait FoldStack<T>: Folds<T> {
    /// The results of each row that has items, by its number.
    fn by_passes(
        self,
        job: &Job,
        items: Dense<impl Source<Item = (usize, T)>>,
        rows: impl UncheckedBounds,
    ) -> Result<impl Fn(usize) -> Self::Results + Item>;
}

impl<T: Item> FoldStack<T> for () {
    fn by_passes(
        self,
        _: &Job,
        _: Dense<impl Source<Item = (usize, T)>>,
        _: impl UncheckedBounds,
    ) -> Result<impl Fn(usize) + Item> {
        Ok(|_| ())
    }
}

impl<T: Item, A: Item, B: FoldStack<T>, L: Fn(B::Zipped) -> A + Item, F: Fn(A, A) -> A + Item> FoldStack<T>
    for Then<B, L, F>
{
    fn by_passes(
        self,
        job: &Job,
        items: Dense<impl Source<Item = (usize, T)>>,
        rows: impl UncheckedBounds,
    ) -> Result<impl Fn(usize) -> (B::Results, A) + Item> {
        let (before, term) = (self.before.by_passes(job, items, rows)?, self.term);
        let input = items.mapped(move |(row, item)| term(B::zip(item, before(row))));
        let folds = ReducedSegments { input, bounds: rows, op: self.op }.map(|(_, fold)| fold).stored(job)?.source;
        // SAFETY: only items ask, for their own row, which so has a fold.
        Ok(move |row| (before(row), unsafe { folds.get(row).unwrap_unchecked() }))
    }
}

/// The plan of `zip_fold`.
#[derive(Clone, Copy)]
pub(crate) struct ZipFolds<S, B, G> {
    items: Dense<S>,
    rows: B,
    /// The most items of a row, unless some has none.
    longest: Option<usize>,
    folds: G,
}

impl<S: Source, B: UncheckedBounds, G> ZipFolds<S, B, G> {
    /// It waits for the check of stored offsets, which must cover the items.
    pub fn new(job: &Job, items: Dense<S>, rows: B, folds: G) -> Result<Self> {
        let longest = if const { B::IS_STORED } {
            longest_covering(job, rows.offsets(job)?, items.len)?
        } else {
            rows.chunk_size().map(|size| size.min(items.len))
        };
        Ok(Self { items, rows, longest, folds })
    }
}

/// Inlined, so that only programs that call it get its kernel.
#[inline(always)]
fn longest_covering(job: &Job, offsets: Dense<Slice<usize>>, len: usize) -> Result<Option<usize>> {
    let lengths = checked_segments(offsets, len).mapped(|segment| segment.map(|(_, [start, end])| [end - start; 3]));
    let op = |a: [usize; 3], b: [usize; 3]| [a[0].min(b[0]), a[1].max(b[1]), a[2].wrapping_add(b[2])];
    match primitives::reduce_to_host(job, lengths, op, Option::unwrap_or_default)? {
        [shortest, longest, covered] if covered == len => Ok((shortest > 0).then_some(longest)),
        [.., covered] => {
            Err(Error::invalid(format!("every item needs a segment, but the offsets cover {covered} of {len}")))
        }
    }
}

impl<S: Source, B: UncheckedBounds, G: FoldStack<S::Item>> Plan for ZipFolds<S, B, G> {
    type Item = G::Zipped;

    fn count(&self) -> Count {
        Count::Exact(self.items.len)
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<G::Zipped>, _: impl Sink<usize>) -> Result<()> {
        let Self { items, rows, longest, folds } = self;
        if items.len == 0 {
            return Ok(());
        }
        let bounds = rows.for_tiles(job, items.len, TILE)?;
        // SAFETY: by this method's contract; the bounds are checked, and cover the items.
        unsafe {
            if const { size_of::<S::Item>() <= LARGEST_HELD && size_of::<G::Results>() <= LARGEST_HELD }
                && let Some(longest) = longest.filter(|_| !job.is_on_cpu())
                && primitives::zip_fold_if_held(job, items, (bounds, longest), folds, sink)?
            {
                return Ok(());
            }
            let items = items.enumerated().mapped(move |(index, item)| (bounds.first_past_item(index, TILE) - 1, item));
            let results = folds.by_passes(job, items, rows)?;
            primitives::apply(job, items.mapped(move |(row, item)| G::zip(item, results(row))), sink)
        }
    }
}
