//! The steps of a chain that span the ranks.

mod folds;
mod groups;
mod joins;
mod keys;
mod ordered;

pub use groups::AcrossGroups;
pub use keys::AcrossKeys;

use crate::step::{Call, Outcome, Step};
use crate::{Result, Team};
use warpline::DeviceIterator;

/// Adds [`across`](Self::across) to every chain.
pub trait AcrossTeam: DeviceIterator {
    /// Makes the next step span the `team`. That step's items are those of every rank's chain, in rank order.
    fn across(self, team: &Team) -> Across<'_, Self> {
        Across { items: self, team }
    }
}

impl<I: DeviceIterator> AcrossTeam for I {}

/// The items of every rank's chain, in rank order. Each method mirrors the step of the same name on one device, and runs
/// at once. The steps before [`across`](AcrossTeam::across) run inside its first kernel.
#[derive(Clone, Debug)]
#[must_use = "nothing runs until one of its methods is called"]
pub struct Across<'a, I> {
    items: I,
    team: &'a Team,
}

impl<I: DeviceIterator> Across<'_, I> {
    /// Runs `body` on this rank's chain, as its part of `call`.
    fn run<R>(self, call: Call, body: impl FnOnce(I, &Step) -> Outcome<R>) -> Result<R> {
        self.team.step(call, Some(&self.items.device().clone()), |step| body(self.items, step))
    }
}
