//! What is known of offsets or indices, and the checks and waits that this spares.

use super::Plan;
use super::either::{Either, FromKernel};
use crate::primitives::{Dense, OffsetFacts, ReducedSegments};
use crate::runtime::Job;
use crate::{Error, Item, Result};
use warpline_device::fault::{Failure, fail};
use warpline_device::segments::Bounds;
use warpline_device::source::Source;

/// Knowledge of an iterator's items. Each method gets exactly those items, and by default has the device check them.
#[expect(unnameable_types, reason = "only hidden methods name it")]
pub trait Trust: Copy {
    /// What is known of them as the offsets of segments.
    fn offset_facts(self) -> Option<OffsetFacts> {
        None
    }

    /// The same folds of the segments between them, perhaps by a plan that needs no kernel of its own.
    fn simplify<S: Source, F: Fn(S::Item, S::Item) -> S::Item + Item>(
        self,
        _: &Job,
        folds: ReducedSegments<S, impl Bounds, F>,
    ) -> impl Plan<Item = (usize, Option<S::Item>)> {
        folds
    }

    /// The item of `table` at each index.
    fn gather<S: Source>(
        self,
        job: &Job,
        table: Dense<S>,
        indices: Dense<impl Source<Item = usize>>,
    ) -> Result<Dense<impl Source<Item = S::Item>>> {
        job.checks_input();
        let len = table.len;
        let checked = move |index| if index < len { index } else { fail(Failure::GATHER_INDEX, index, len) };
        // SAFETY: each index is checked first.
        Ok(unsafe { table.at(indices.mapped(checked)) })
    }
}

#[derive(Clone, Copy)]
pub struct Untrusted;

impl Trust for Untrusted {}

impl Trust for OffsetFacts {
    fn offset_facts(self) -> Option<OffsetFacts> {
        Some(self)
    }

    fn simplify<S: Source, F: Fn(S::Item, S::Item) -> S::Item + Item>(
        self,
        job: &Job,
        folds: ReducedSegments<S, impl Bounds, F>,
    ) -> impl Plan<Item = (usize, Option<S::Item>)> {
        Either { kernel: (!folds.are_all_short(job)).then_some(folds), by_index: folds.by_index(), reading: FromKernel }
    }
}

/// The greatest of some indices, if there are any.
#[derive(Clone, Copy, Debug)]
pub struct GreatestIndex(pub Option<usize>);

impl Trust for GreatestIndex {
    fn gather<S: Source>(
        self,
        _: &Job,
        table: Dense<S>,
        indices: Dense<impl Source<Item = usize>>,
    ) -> Result<Dense<impl Source<Item = S::Item>>> {
        match self.0 {
            Some(index) if index >= table.len => Err(Error::GatherOutOfRange { index, len: table.len }),
            // SAFETY: no index is greater than that one.
            _ => Ok(unsafe { table.at(indices) }),
        }
    }
}
