//! Each item with the folds of its row or column. Most come from memory once. Others take a pass for each fold.

use crate::plan::Plan;
use crate::primitives::{
    self, Dense, OffsetFacts, Primitive, ReducedColumns, ReducedSegments, Segmentation, ZipFolding,
};
use crate::runtime::{Job, Prepared};
use crate::{Error, Item, Result};
use warpline_device::grid::{ColumnSizes, Positions};
use warpline_device::kernels::{Finish, Folds, Then};
use warpline_device::segments::Bounds;
use warpline_device::sink::Sink;
use warpline_device::source::{Counter, Source};

/// Rows or columns.
#[expect(unnameable_types, reason = "only hidden methods name it")]
pub trait Lines: Copy + 'static {
    fn count(self) -> usize;

    /// The fold of each line, unless it is empty.
    fn folds<A: Item>(
        self,
        terms: Dense<impl Source<Item = A>>,
        op: impl Fn(A, A) -> A + Item,
    ) -> impl Plan<Item = Option<A>>;

    /// The number of the line of each of `len` items.
    fn numbers(self, job: &Job, len: usize) -> Result<Dense<impl Source<Item = usize>>>;

    /// A kernel that reads the items once, if one suits them.
    ///
    /// # Safety
    /// There is at least one item, the lines cover all items, and the sink has room for them.
    unsafe fn choose<'a, S: Source + 'a, G: Folds<S::Item> + 'a, K: Sink<G::Zipped> + 'a>(
        self,
        folding: ZipFolding<'a, S, G, K>,
    ) -> Result<Option<Prepared<'a>>>;
}

/// Their facts are known.
impl<B: Bounds> Lines for Segmentation<B> {
    fn count(self) -> usize {
        self.segments()
    }

    fn folds<A: Item>(
        self,
        input: Dense<impl Source<Item = A>>,
        op: impl Fn(A, A) -> A + Item,
    ) -> impl Plan<Item = Option<A>> {
        ReducedSegments { input, segments: self, op }.map(|(_, fold)| fold)
    }

    fn numbers(self, job: &Job, len: usize) -> Result<Dense<impl Source<Item = usize>>> {
        Ok(primitives::locate(job, self.bounds, len)?.mapped(|(row, _)| row))
    }

    unsafe fn choose<'a, S: Source + 'a, G: Folds<S::Item> + 'a, K: Sink<G::Zipped> + 'a>(
        self,
        folding: ZipFolding<'a, S, G, K>,
    ) -> Result<Option<Prepared<'a>>> {
        let Some(OffsetFacts { longest, has_empty: false, .. }) = self.known_facts else { return Ok(None) };
        let sizes = ColumnSizes { outer: folding.items.len.div_ceil(longest), len: longest, inner: 1 };
        // SAFETY: by this method's contract.
        unsafe {
            let short = if const { B::ARE_CHUNKS } { folding.choose_short_columns(sizes)? } else { None };
            if short.is_some() { Ok(short) } else { folding.choose_held_rows(self.bounds, longest) }
        }
    }
}

impl Lines for ColumnSizes {
    fn count(self) -> usize {
        self.columns()
    }

    fn folds<A: Item>(
        self,
        terms: Dense<impl Source<Item = A>>,
        op: impl Fn(A, A) -> A + Item,
    ) -> impl Plan<Item = Option<A>> {
        ReducedColumns { cells: terms.source, sizes: self, op }
    }

    fn numbers(self, _: &Job, len: usize) -> Result<Dense<impl Source<Item = usize>>> {
        let positions = Positions::new([self.outer, self.len, self.inner]);
        Ok(Dense::indices(len).mapped(move |cell| {
            let [matrix, _, across] = positions.of(cell);
            matrix * self.inner + across
        }))
    }

    unsafe fn choose<'a, S: Source + 'a, G: Folds<S::Item> + 'a, K: Sink<G::Zipped> + 'a>(
        self,
        folding: ZipFolding<'a, S, G, K>,
    ) -> Result<Option<Prepared<'a>>> {
        // SAFETY: by this method's contract.
        unsafe {
            let short = folding.choose_short_columns(self)?;
            if short.is_some() { Ok(short) } else { folding.choose_held_columns(self) }
        }
    }
}

/// [`Folds`] that can also be made by a pass each.
#[expect(unnameable_types, reason = "it is a sealed trait")]
pub trait FoldStack<T>: Folds<T> {
    /// The lines whose folds it has room to keep.
    fn room(self) -> usize;

    /// The results of each row that has items, by its number. There is room for the rows.
    fn by_passes(
        self,
        job: &Job,
        items: Dense<impl Source<Item = (usize, T)>>,
        rows: impl Lines,
    ) -> Result<impl Fn(usize) -> Self::Results + Item>;
}

impl<T: Item> FoldStack<T> for () {
    fn room(self) -> usize {
        usize::MAX
    }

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
    fn room(self) -> usize {
        self.before.room().min(self.finish.room())
    }

    fn by_passes(
        self,
        job: &Job,
        items: Dense<impl Source<Item = (usize, T)>>,
        rows: impl Lines,
    ) -> Result<impl Fn(usize) -> (B::Results, M::Output) + Item> {
        let before = self.before.by_passes(job, items, rows)?;
        let Self { term, op, finish, .. } = self;
        let terms = items.mapped(move |(row, item)| term(B::zip(item, before(row))));
        // SAFETY: a counter has every index. There is room for each row, which comes once.
        let folds = unsafe {
            rows.folds(terms, op).zip(Counter).map(move |(fold, row)| {
                fold.map(|fold| finish.finish(fold)).inspect(|&output| finish.keep(row, output))
            })
        };
        let folds = folds.stored(job)?.source;
        // SAFETY: only items ask, for their own row, which so has a fold.
        Ok(move |row| (before(row), unsafe { folds.get(row).unwrap_unchecked() }))
    }
}

/// The plan of `zip_fold` for `rows`, which must cover the items. It waits for their check, unless they need none.
pub(crate) fn zip_row_folds<S: Source, G: FoldStack<S::Item>>(
    job: &Job,
    items: Dense<S>,
    rows: Segmentation<impl Bounds>,
    folds: G,
) -> Result<impl Plan<Item = G::Zipped>> {
    ZipFolds::new(job, items, rows.covering(job, items.len)?, folds)
}

/// The plan of `zip_fold`.
#[derive(Clone, Copy)]
pub(crate) struct ZipFolds<S, L, G> {
    items: Dense<S>,
    lines: L,
    /// Whether a kernel may hold the items. It makes some terms twice, which an atomic view in the chain so far could tell.
    may_hold: bool,
    folds: G,
}

impl<S: Source, L: Lines, G: FoldStack<S::Item>> ZipFolds<S, L, G> {
    /// The lines cover the items.
    pub fn new(job: &Job, items: Dense<S>, lines: L, folds: G) -> Result<Self> {
        Error::unless_room(lines.count(), folds.room())?;
        Ok(Self { items, lines, may_hold: !job.is_on_cpu() && job.is_pure(), folds })
    }
}

impl<S: Source, L: Lines, G: FoldStack<S::Item>> Primitive for ZipFolds<S, L, G> {
    type Item = G::Zipped;

    fn len(&self) -> usize {
        self.items.len
    }

    unsafe fn run(self, job: &Job, sink: impl Sink<G::Zipped>) -> Result<()> {
        let Self { items, lines, may_hold, folds } = self;
        if items.len == 0 {
            return Ok(());
        }
        // SAFETY: by this method's contract.
        unsafe {
            // Larger items and results would not suit registers and shared memory.
            if const { size_of::<S::Item>() <= 64 && size_of::<G::Results>() <= 64 }
                && may_hold
                && let Some(chosen) = lines.choose(ZipFolding { job, items, folds, sink })?
            {
                return chosen.launch();
            }
            let items = lines.numbers(job, items.len)?.zipped(items)?;
            let results = folds.by_passes(job, items, lines)?;
            primitives::apply(job, items.mapped(move |(line, item)| G::zip(item, results(line))), sink)
        }
    }
}
