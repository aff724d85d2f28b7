//! Groups of adjacent items, given by a size or by offsets.

use super::{Grouping, Numbered};
use crate::algorithms::{Arranged, Arrangement, Unmoved, operators};
use crate::iter::{DeviceIterator, IndexedDeviceIterator, dense};
use crate::plan::{Plan, Trust, Untrusted};
use crate::primitives::{Dense, ReducedSegments, Segmentation, StoredOffsets};
use crate::runtime::Job;
use crate::{Error, Item, Result, SortKey};
use warpline_device::segments::Bounds;
use warpline_device::source::{Counter, Source};

/// A [`Grouping`] that cuts any items into adjacent segments: a [`ChunkSize`] or [`Offsets`].
pub trait Cut: Clone {
    #[doc(hidden)]
    fn segmentation(&self, job: &Job, len: usize) -> Result<Segmentation<impl Bounds>>;

    /// What is known of its offsets.
    #[doc(hidden)]
    fn trust(&self) -> impl Trust {
        Untrusted
    }
}

/// The start and the fold of each segment.
fn reduce_segments<S: Source>(
    cut: &impl Cut,
    job: &Job,
    input: Dense<S>,
    op: impl Fn(S::Item, S::Item) -> S::Item + Item,
) -> Result<impl Plan<Item = (usize, Option<S::Item>)>> {
    Ok(cut.trust().simplify(job, ReducedSegments { input, segments: cut.segmentation(job, input.len)?, op }))
}

/// The [`Grouping`] of [`DeviceIterator::chunks`].
#[derive(Clone, Copy, Debug)]
pub struct ChunkSize(pub(crate) usize);

impl Cut for ChunkSize {
    fn segmentation(&self, _: &Job, len: usize) -> Result<Segmentation<impl Bounds>> {
        match self.0 {
            0 => Err(Error::invalid("the chunk size must not be 0")),
            size => Ok(Segmentation::chunks(size, len)),
        }
    }
}

/// The [`Grouping`] of [`DeviceIterator::segments`].
#[derive(Clone, Debug)]
pub struct Offsets<J>(pub(crate) J);

impl<J: IndexedDeviceIterator<Item = usize>> Cut for Offsets<J> {
    fn segmentation(&self, job: &Job, len: usize) -> Result<Segmentation<impl Bounds>> {
        StoredOffsets::given(job, self.0.plan(job)?.stored(job)?, self.trust().offset_facts(), len)
    }

    fn trust(&self) -> impl Trust {
        self.0.trust_in_items()
    }
}

impl<T: Item, C: Cut> Grouping<T> for C {
    type Value = T;
    type Labels = Numbered;

    fn reduce<const COMMUTES: bool, U: Item>(
        &self,
        job: &Job,
        items: &impl DeviceIterator<Item = T>,
        term: impl Fn(T) -> U + Item,
        op: impl Fn(U, U) -> U + Item,
    ) -> Result<impl Plan<Item = Option<U>>> {
        Ok(reduce_segments(self, job, dense(items, job)?.mapped(term), op)?.map(|(_, fold)| fold))
    }

    fn arrange(
        &self,
        job: &Job,
        items: Dense<impl Source<Item = T>>,
    ) -> Result<impl Arrangement<Value = T, Key = usize>> {
        Ok(Arranged { values: items, segments: self.segmentation(job, items.len)?, order: Unmoved, keys: Counter })
    }

    fn first_least<K: SortKey>(
        &self,
        job: &Job,
        items: &impl DeviceIterator<Item = T>,
        key: impl Fn(T) -> K + Item,
    ) -> Result<impl Plan<Item = Option<(usize, T)>>> {
        let least = reduce_segments(self, job, dense(items, job)?.enumerated(), operators::first_least_indexed(key))?;
        Ok(least.map(|(start, least)| least.map(|(index, item)| (index.wrapping_sub(start), item))))
    }
}
