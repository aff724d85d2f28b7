//! Groups of adjacent items with equal keys.

use super::{Grouping, Keyed};
use crate::algorithms::{self, Arrangement, operators};
use crate::iter::{DeviceIterator, dense, repeatable};
use crate::plan::{self, Plan, ReducedRuns, marked};
use crate::primitives::{Dense, First, Scanned};
use crate::runtime::Job;
use crate::{Error, Item, Result, SortKey};
use warpline_device::source::Source;

/// The [`Grouping`] of [`DeviceIterator::runs`]. A run's key is its first.
#[derive(Clone, Debug)]
pub struct Runs<J>(pub(crate) J);

impl<J: DeviceIterator<Item: PartialEq>> Runs<J> {
    /// A key for each of `len` items.
    fn keys(&self, job: &Job, len: usize) -> Result<Dense<impl Source<Item = J::Item>>> {
        let keys = repeatable(&self.0, job)?;
        Error::unless_equal(len, keys.len).map(|()| keys)
    }
}

impl<T: Item, J: DeviceIterator<Item: PartialEq>> Grouping<T> for Runs<J> {
    type Value = T;
    type Labels = Keyed<J::Item>;

    fn reduce<const COMMUTES: bool, U: Item>(
        &self,
        job: &Job,
        items: &impl DeviceIterator<Item = T>,
        term: impl Fn(T) -> U + Item,
        op: impl Fn(U, U) -> U + Item,
    ) -> Result<impl Plan<Item = (J::Item, U)>> {
        let items = dense(items, job)?.mapped(term);
        Ok(ReducedRuns { items, keys: self.keys(job, items.len)?, op }.map(|(key, _, fold)| (key, fold)))
    }

    fn arrange(
        &self,
        job: &Job,
        items: Dense<impl Source<Item = T>>,
    ) -> Result<impl Arrangement<Value = T, Key = J::Item>> {
        algorithms::arrange_runs(job, items, self.keys(job, items.len)?)
    }

    fn first_least<K: SortKey>(
        &self,
        job: &Job,
        items: &impl DeviceIterator<Item = T>,
        key: impl Fn(T) -> K + Item,
    ) -> Result<impl Plan<Item = (J::Item, (usize, T))>> {
        let items = dense(items, job)?.enumerated();
        let least = ReducedRuns { items, keys: self.keys(job, items.len)?, op: operators::first_least_indexed(key) };
        Ok(least.map(|(key, start, (index, item))| (key, (index.wrapping_sub(start), item))))
    }

    fn scan(
        &self,
        job: &Job,
        items: Dense<impl Source<Item = T>>,
        first: impl First<T>,
        op: impl Fn(T, T) -> T + Item,
    ) -> Result<impl Plan<Item = T>> {
        Ok(plan::scan(Scanned::at_marks(marked(items, self.keys(job, items.len)?)?, first, op)))
    }
}
