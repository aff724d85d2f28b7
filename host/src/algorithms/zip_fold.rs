//! Each item with the folds of its row or column. Most come from memory once. Others take a pass for each fold.

use crate::plan::{Count, Plan, ReducedColumns, ReducedSegments};
use crate::primitives::{self, Dense, Segmentation, ZipFolding};
use crate::runtime::{Job, Prepared};
use crate::{Error, Item, Result};
use warpline_device::grid::{ColumnSizes, Positions};
use warpline_device::kernels::{Finish, Folds, Then};
use warpline_device::segments::Bounds;
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// The tile that bounds are made for. A search for an item's row spans only its rows.
const TILE: usize = 1024;
/// Whether items and results are small enough for registers and shared memory.
const fn can_hold<T, G: Folds<T>>() -> bool {
    size_of::<T>() <= 64 && size_of::<G::Results>() <= 64
}

/// Whether a kernel may hold the items of the chain so far. It makes some terms twice, which an atomic view could tell.
fn may_hold(job: &Job) -> bool {
    !job.is_on_cpu() && job.is_pure()
}

/// The `first` choice if there is one, and otherwise the `second`.
fn or_else<'a>(
    first: Option<Prepared<'a>>,
    second: impl FnOnce() -> Result<Option<Prepared<'a>>>,
) -> Result<Option<Prepared<'a>>> {
    if first.is_some() { Ok(first) } else { second() }
}

/// Rows or columns.
pub trait Lines: Copy {
    /// The fold of each line, unless it is empty.
    fn folds<A: Item>(
        self,
        terms: Dense<impl Source<Item = A>>,
        op: impl Fn(A, A) -> A + Item,
    ) -> impl Plan<Item = Option<A>>;
}

impl<B: Segmentation> Lines for B {
    fn folds<A: Item>(
        self,
        input: Dense<impl Source<Item = A>>,
        op: impl Fn(A, A) -> A + Item,
    ) -> impl Plan<Item = Option<A>> {
        ReducedSegments { input, segments: self, op }.map(|(_, fold)| fold)
    }
}

impl Lines for ColumnSizes {
    fn folds<A: Item>(
        self,
        terms: Dense<impl Source<Item = A>>,
        op: impl Fn(A, A) -> A + Item,
    ) -> impl Plan<Item = Option<A>> {
        ReducedColumns { cells: terms.source, sizes: self, op }
    }
}

/// [`Folds`] that can also be made by a pass each.
pub trait FoldStack<T>: Folds<T> {
    /// The results of each row that has items, by its number.
    fn by_passes(
        self,
        job: &Job,
        items: Dense<impl Source<Item = (usize, T)>>,
        rows: impl Lines,
    ) -> Result<impl Fn(usize) -> Self::Results + Item>;
}

impl<T: Item> FoldStack<T> for () {
    fn by_passes(
        self,
        _: &Job,
        _: Dense<impl Source<Item = (usize, T)>>,
        _: impl Lines,
    ) -> Result<impl Fn(usize) + Item> {
        Ok(|_| ())
    }
}

impl<T: Item, A: Item, B: FoldStack<T>, L, F, M: Finish<A>> FoldStack<T> for Then<B, L, F, M>
where
    L: Fn(B::Zipped) -> A + Item,
    F: Fn(A, A) -> A + Item,
{
    fn by_passes(
        self,
        job: &Job,
        items: Dense<impl Source<Item = (usize, T)>>,
        rows: impl Lines,
    ) -> Result<impl Fn(usize) -> (B::Results, M::Output) + Item> {
        let (before, Self { term, op, finish, .. }) = (self.before.by_passes(job, items, rows)?, self);
        let terms = items.mapped(move |(row, item)| term(B::zip(item, before(row))));
        let folds = rows.folds(terms, op).map(move |fold| fold.map(|fold| finish.finish(fold))).stored(job)?.source;
        // SAFETY: only items ask, for their own row, which so has a fold.
        Ok(move |row| (before(row), unsafe { folds.get(row).unwrap_unchecked() }))
    }
}

/// Puts each item, which comes after the number of its line, with that line's folds.
unsafe fn in_passes<T: Item, G: FoldStack<T>>(
    job: &Job,
    items: Dense<impl Source<Item = (usize, T)>>,
    (lines, folds): (impl Lines, G),
    sink: impl Sink<G::Zipped>,
) -> Result<()> {
    let results = folds.by_passes(job, items, lines)?;
    // SAFETY: the caller's sink has room.
    unsafe { primitives::apply(job, items.mapped(move |(line, item)| G::zip(item, results(line))), sink) }
}

/// The plan of `zip_fold` for rows.
#[derive(Clone, Copy)]
pub(crate) struct ZipFolds<S, B, G> {
    items: Dense<S>,
    rows: B,
    /// The most items of a row, if rows may be held.
    longest: Option<usize>,
    folds: G,
}

impl<S: Source, B: Segmentation, G> ZipFolds<S, B, G> {
    /// The rows must cover the items. It waits for their check, unless they need none.
    pub fn new(job: &Job, items: Dense<S>, rows: B, folds: G) -> Result<Self> {
        let facts = rows.facts(job, items.len)?;
        let (covered, len) = (facts.last - facts.first, items.len);
        if covered != len {
            return Err(Error::invalid(format!(
                "every item needs a segment, but the offsets cover {covered} of {len}"
            )));
        }
        Ok(Self { items, rows, longest: (may_hold(job) && !facts.has_empty).then_some(facts.longest), folds })
    }
}

impl<S: Source, B: Segmentation, G: FoldStack<S::Item>> Plan for ZipFolds<S, B, G> {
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
            if const { can_hold::<S::Item, G>() }
                && let Some(longest) = longest
            {
                let folding = ZipFolding { job, items, folds, sink };
                let sizes = ColumnSizes { outer: items.len.div_ceil(longest), len: longest, inner: 1 };
                let short = if const { B::IS_STORED } { None } else { folding.choose_short_columns(sizes)? };
                if let Some(chosen) = or_else(short, || folding.choose_held_rows(bounds, longest))? {
                    return chosen.launch();
                }
            }
            let items = items.enumerated().mapped(move |(index, item)| (bounds.first_past_item(index, TILE) - 1, item));
            in_passes(job, items, (rows, folds), sink)
        }
    }
}

/// The plan of `zip_fold` for columns.
#[derive(Clone, Copy)]
pub(crate) struct ZipColumnFolds<S, G> {
    cells: Dense<S>,
    sizes: ColumnSizes,
    may_hold: bool,
    folds: G,
}

impl<S, G> ZipColumnFolds<S, G> {
    /// The cells are as many as `sizes` has.
    pub fn new(job: &Job, cells: Dense<S>, sizes: ColumnSizes, folds: G) -> Self {
        Self { cells, sizes, may_hold: may_hold(job), folds }
    }
}

impl<S: Source, G: FoldStack<S::Item>> Plan for ZipColumnFolds<S, G> {
    type Item = G::Zipped;

    fn count(&self) -> Count {
        Count::Exact(self.cells.len)
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<G::Zipped>, _: impl Sink<usize>) -> Result<()> {
        let Self { cells, sizes, may_hold, folds } = self;
        if cells.len == 0 {
            return Ok(());
        }
        // SAFETY: by this method's contract.
        unsafe {
            if const { can_hold::<S::Item, G>() } && may_hold {
                let folding = ZipFolding { job, items: cells, folds, sink };
                if let Some(chosen) =
                    or_else(folding.choose_short_columns(sizes)?, || folding.choose_held_columns(sizes))?
                {
                    return chosen.launch();
                }
            }
            let positions = Positions::new([sizes.outer, sizes.len, sizes.inner]);
            let cells = cells.enumerated().mapped(move |(index, cell)| {
                let [matrix, _, across] = positions.of(index);
                (matrix * sizes.inner + across, cell)
            });
            in_passes(job, cells, (sizes, folds), sink)
        }
    }
}
