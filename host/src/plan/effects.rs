//! Whether a chain's closures can write memory, and so must run just once for each item.

use super::Plan;
use crate::Result;
use crate::primitives::Dense;
use crate::runtime::Job;
use warpline_device::source::Source;

/// It is a type, so that a chain without effects gets no code for them.
pub trait Effects: Copy {
    /// Those of two chains together.
    fn and(self, other: impl Effects) -> impl Effects;

    /// The plan's items by index, for a step that may ask for one several times.
    fn repeatable<P: Plan>(self, plan: P, job: &Job) -> Result<Dense<impl Source<Item = P::Item>>>;
}

/// Nobody can tell how often an item is made.
#[derive(Clone, Copy)]
pub struct Pure;

impl Effects for Pure {
    fn and(self, other: impl Effects) -> impl Effects {
        other
    }

    fn repeatable<P: Plan>(self, plan: P, job: &Job) -> Result<Dense<impl Source<Item = P::Item>>> {
        plan.dense(job)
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
}
