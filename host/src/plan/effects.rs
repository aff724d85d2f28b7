//! Whether a chain's closures can write memory, and so must run just once for each item.

use super::Plan;
use crate::primitives::Dense;
use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::source::Source;

/// It is a type, so that a chain without effects gets no code for them. The methods' bodies are for such a chain.
#[expect(unnameable_types, reason = "only hidden methods name it")]
pub trait Effects: Copy {
    /// Those of two chains together.
    fn and(self, other: impl Effects) -> impl Effects;

    /// The plan's items by index, for a step that may ask for one several times.
    fn repeatable<P: Plan>(self, plan: P, job: &Job) -> Result<Dense<impl Source<Item = P::Item>>> {
        plan.dense(job)
    }

    /// A plan of the same items, any of which may be made several times.
    fn repeatable_plan<P: Plan>(self, plan: P, _: &Job) -> Result<impl Plan<Item = P::Item>> {
        Ok(plan)
    }

    /// [`Plan::filtered`], or else a plan that makes each item once.
    fn filtered<P: Plan, U: Item>(
        self,
        plan: P,
        job: &Job,
        step: impl Fn(Option<P::Item>) -> Option<U> + Item,
    ) -> Result<impl Plan<Item = U>> {
        plan.filtered(job, step)
    }
}

/// Nobody can tell how often an item is made.
#[derive(Clone, Copy)]
pub struct Pure;

impl Effects for Pure {
    fn and(self, other: impl Effects) -> impl Effects {
        other
    }
}

/// Some closure has an atomic view.
#[derive(Clone, Copy)]
pub struct Writes;

impl Effects for Writes {
    fn and(self, _: impl Effects) -> impl Effects {
        self
    }

    fn repeatable<P: Plan>(self, plan: P, job: &Job) -> Result<Dense<impl Source<Item = P::Item>>> {
        plan.stored(job)
    }

    fn repeatable_plan<P: Plan>(self, plan: P, job: &Job) -> Result<impl Plan<Item = P::Item>> {
        plan.stored(job)
    }

    fn filtered<P: Plan, U: Item>(
        self,
        plan: P,
        job: &Job,
        step: impl Fn(Option<P::Item>) -> Option<U> + Item,
    ) -> Result<impl Plan<Item = U>> {
        plan.filtered_once(job, step)
    }
}
