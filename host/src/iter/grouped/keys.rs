//! Groups of items with equal keys, wherever those are.

use super::{Grouping, Keyed};
use crate::algorithms::{self, Arrangement};
use crate::iter::DeviceIterator;
use crate::plan::Plan;
use crate::primitives::Dense;
use crate::runtime::Job;
use crate::{HashKey, Item, Result};
use warpline_device::source::Source;

/// The [`Grouping`] of [`DeviceIterator::by_key`].
#[derive(Clone, Copy, Debug)]
pub struct Keys;

impl<K: HashKey, V: Item> Grouping<(K, V)> for Keys {
    type Value = V;
    type Labels = Keyed<K>;

    fn reduce<const COMMUTES: bool, U: Item>(
        &self,
        job: &Job,
        pairs: &impl DeviceIterator<Item = (K, V)>,
        term: impl Fn(V) -> U + Item,
        op: impl Fn(U, U) -> U + Item,
    ) -> Result<impl Plan<Item = (K, U)>> {
        let terms = pairs.plan(job)?.map(move |(key, value)| (key, term(value)));
        algorithms::reduce_by_key(job, terms.sifted().dense(job)?, op)
    }

    fn arrange(
        &self,
        job: &Job,
        pairs: Dense<impl Source<Item = (K, V)>>,
    ) -> Result<impl Arrangement<Value = V, Key = K>> {
        algorithms::arrange_by_key(job, pairs)
    }
}
