//! Groups that items name by an index.

use super::{Grouping, Numbered};
use crate::algorithms::{self, Arrangement};
use crate::iter::DeviceIterator;
use crate::plan::Plan;
use crate::primitives::Dense;
use crate::runtime::Job;
use crate::{Error, Item, Result};
use warpline_device::source::Source;

/// The [`Grouping`] of [`DeviceIterator::groups`].
#[derive(Clone, Copy, Debug)]
pub struct Indices(pub(crate) usize);

impl Indices {
    fn count(self) -> Result<u32> {
        u32::try_from(self.0)
            .map_err(|_| Error::invalid(format!("there must be fewer than 2^32 groups, not {}", self.0)))
    }
}

impl<V: Item> Grouping<(usize, V)> for Indices {
    type Value = V;
    type Labels = Numbered;

    fn reduce<const COMMUTES: bool, U: Item>(
        &self,
        job: &Job,
        pairs: &impl DeviceIterator<Item = (usize, V)>,
        term: impl Fn(V) -> U + Item,
        op: impl Fn(U, U) -> U + Item,
    ) -> Result<impl Plan<Item = Option<U>>> {
        let terms = pairs.plan(job)?.map(move |(group, value)| (group, term(value)));
        algorithms::reduce_groups::<COMMUTES, false, U>(job, terms, self.count()?, op)
    }

    fn fold<const COMMUTES: bool, U: Item>(
        &self,
        job: &Job,
        pairs: &impl DeviceIterator<Item = (usize, V)>,
        term: impl Fn(V) -> U + Item,
        op: impl Fn(U, U) -> U + Item,
    ) -> Result<impl Plan<Item = Option<U>>> {
        let terms = pairs.plan(job)?.map(move |(group, value)| (group, term(value)));
        algorithms::reduce_groups::<COMMUTES, true, U>(job, terms, self.count()?, op)
    }

    fn arrange(
        &self,
        job: &Job,
        pairs: Dense<impl Source<Item = (usize, V)>>,
    ) -> Result<impl Arrangement<Value = V, Key = usize>> {
        algorithms::arrange_by_index(job, pairs, self.count()?)
    }
}
