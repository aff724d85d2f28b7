//! What a chain of steps becomes once a job has bound its inputs.
//!
//! A plan has at most one kernel of its own. The steps before that kernel are fused into its source, and the steps
//! after it into its sink. Where a second kernel needs its items by index, the first stores them: a hidden pass.

mod collect;
mod effects;
mod either;
mod expand;
mod filter;
mod flatten;
mod primitives;
mod recordable;
mod reduce_runs;
mod scan;
mod then;
mod trust;

pub(crate) use collect::{Growing, Output, collect_counted, fill_in_windows};
pub(crate) use effects::{Effects, Pure, Writes};
pub(crate) use either::{stencil, transpose};
pub(crate) use expand::expanded;
pub(crate) use filter::Filtered;
pub(crate) use flatten::Flattened;
pub(crate) use recordable::Recordable;
pub(crate) use reduce_runs::{ReducedRuns, marked};
pub(crate) use scan::scan;
pub(crate) use trust::{GreatestIndex, Trust, Untrusted};

use crate::primitives::Dense;
use crate::runtime::{Array, Job, Scratch};
use crate::{Item, Result};
use warpline_device::sink::{Discard, Sink};
use warpline_device::source::{Slice, Source, no_steps};

/// How many items a plan makes.
#[derive(Clone, Copy, Debug)]
#[expect(unnameable_types, reason = "only hidden methods name it")]
pub enum Count {
    Exact(usize),
    /// The data decides.
    AtMost(usize),
}

/// A recipe for items. It is good for the job that it was made for, and no other.
#[expect(unnameable_types, reason = "only hidden methods name it")]
pub trait Plan: Copy {
    type Item: Item;

    fn count(&self) -> Count;

    /// Puts item `i` at index `i` of `sink`. Unless the count is exact, puts it at index 0 of `count`.
    ///
    /// # Safety
    /// The job has bound the sinks' memory, and `sink` has room for as many items as may come.
    unsafe fn drive(self, job: &Job, sink: impl Sink<Self::Item>, count: impl Sink<usize>) -> Result<()>;

    /// Puts each item under some index, which saves a filter its packing.
    ///
    /// # Safety
    /// The job has bound the sink's memory, and the sink takes any index.
    unsafe fn drive_unnumbered(self, job: &Job, sink: impl Sink<Self::Item>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { self.drive(job, sink, Discard) }
    }

    /// Reserves room in `output`, puts the items there, and gives their number. A plan whose count is not exact has
    /// a way of its own, which does not reserve by the bound.
    fn fill<O: Output<Self::Item>>(self, job: &Job, output: &mut O) -> Result<usize> {
        output.reserve(job, 0, self.count().bound())?;
        // SAFETY: there is room for all that may come.
        unsafe { collect_counted(self, job, output.sink(0)) }
    }

    /// The items in a vector of their own.
    fn collect(self, job: &Job) -> Result<Array<Self::Item>> {
        let mut items = Growing::new();
        let len = self.fill(job, &mut items)?;
        // SAFETY: the plan has put them.
        unsafe { items.finish(job, len) }
    }

    /// The items by index.
    fn dense(self, job: &Job) -> Result<Dense<impl Source<Item = Self::Item>>> {
        self.stored(job)
    }

    /// The items in memory that lasts as long as the job.
    fn stored(self, job: &Job) -> Result<Dense<Slice<Self::Item>>> {
        Ok(self.collect(job)?.into_scratch(job)?.items())
    }

    /// The halves of pairs, each in memory that lasts as long as the job.
    fn unzipped<'a, A: Item, B: Item>(self, job: &'a Job) -> Result<(Scratch<'a, A>, Scratch<'a, B>)>
    where
        Self: Plan<Item = (A, B)>,
    {
        let mut halves = (Growing::new(), Growing::new());
        let len = self.fill(job, &mut halves)?;
        // SAFETY: the plan has put them.
        unsafe { Ok((halves.0.finish(job, len)?.into_scratch(job)?, halves.1.finish(job, len)?.into_scratch(job)?)) }
    }

    /// The items in order, perhaps with gaps between them.
    fn sparse(self, job: &Job) -> Result<Dense<impl Source<Item = Option<Self::Item>>>> {
        Ok(self.dense(job)?.mapped(Some))
    }

    /// The items in order, any number of them at each index.
    fn bundles(self, job: &Job) -> Result<Dense<impl Source<Item: IntoIterator<Item = Self::Item>>>> {
        self.sparse(job)
    }

    /// The folds by `op` of some stretches of the items, in order and perhaps with gaps. An item is its own fold.
    fn partial_folds(
        self,
        job: &Job,
        _op: impl Fn(Self::Item, Self::Item) -> Self::Item + Item,
    ) -> Result<Dense<impl Source<Item = Option<Self::Item>>>> {
        self.sparse(job)
    }

    /// The results of `step` that are `Some`. It leaves a gap as a gap. The chain so far has no effects, so the plan
    /// may make an item more than once.
    fn filtered<U: Item>(
        self,
        job: &Job,
        step: impl Fn(Option<Self::Item>) -> Option<U> + Item,
    ) -> Result<impl Plan<Item = U>> {
        self.filtered_once(job, step)
    }

    /// As [`filtered`](Self::filtered), by a plan that makes each item once.
    fn filtered_once<U: Item>(
        self,
        job: &Job,
        step: impl Fn(Option<Self::Item>) -> Option<U> + Item,
    ) -> Result<impl Plan<Item = U>> {
        Ok(Filtered::new(self.sparse(job)?.mapped(step)))
    }

    fn map<U: Item>(self, function: impl Fn(Self::Item) -> U + Item) -> impl Plan<Item = U> {
        then::Then { base: self, steps: no_steps().map(function) }
    }

    /// The same items, by a plan that suits closures which read by index.
    fn sifted(self) -> impl Plan<Item = Self::Item> {
        self
    }

    /// A plan whose sink needs room for only `room` items, since it drops any others. An exact count is at most that.
    fn clipped(self, room: usize) -> impl Plan<Item = Self::Item> {
        then::Clipped { base: self, room }
    }

    /// # Safety
    /// `other` is the job's, with as many items as may come.
    unsafe fn zip<S: Source>(self, other: S) -> impl Plan<Item = (Self::Item, S::Item)> {
        then::Then { base: self, steps: no_steps().zip(other) }
    }
}

impl Count {
    pub fn bound(self) -> usize {
        let (Self::Exact(count) | Self::AtMost(count)) = self;
        count
    }
}
