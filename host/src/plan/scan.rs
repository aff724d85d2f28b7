//! The plan of a scan, and the rules that make the four kinds out of one kernel.

use super::{Count, Dense, Plan};
use crate::primitives::{self, Restarts};
use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::kernels::ScanRule;
use warpline_device::segments::restarting;
use warpline_device::sink::Sink;
use warpline_device::source::Source;

#[derive(Clone, Copy)]
pub struct Scanned<S, R, B> {
    pub(crate) input: Dense<S>,
    pub(crate) rule: R,
    pub(crate) restarts: B,
}

impl<S: Source, R: ScanRule<S::Item>, B: Restarts> Plan for Scanned<S, R, B> {
    type Item = R::Output;

    fn count(&self) -> Count {
        Count::Exact(self.input.len)
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<R::Output>, _: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { primitives::scan(job, self.input, self.rule, self.restarts, sink) }
    }
}

/// A scan's rule whose states and outputs are its items.
pub trait PlainRule<T>: ScanRule<T, State = T, Output = T> {}

impl<T, R: ScanRule<T, State = T, Output = T>> PlainRule<T> for R {}

#[derive(Clone, Copy)]
pub struct Inclusive<F>(pub(crate) F);

impl<T: Item, F: Fn(T, T) -> T + Item> ScanRule<T> for Inclusive<F> {
    type State = T;
    type Output = T;

    fn lift(&self, item: T, _: bool) -> T {
        item
    }

    fn combine(&self, left: T, right: T) -> T {
        self.0(left, right)
    }

    fn output(&self, _: Option<T>, _: T, through: T) -> T {
        through
    }
}

#[derive(Clone, Copy)]
pub struct Exclusive<T, F> {
    pub(crate) first: T,
    pub(crate) op: F,
}

impl<T: Item, F: Fn(T, T) -> T + Item> ScanRule<T> for Exclusive<T, F> {
    type State = T;
    type Output = T;

    fn lift(&self, item: T, _: bool) -> T {
        item
    }

    fn combine(&self, left: T, right: T) -> T {
        (self.op)(left, right)
    }

    fn output(&self, before: Option<T>, _: T, _: T) -> T {
        before.map_or(self.first, |before| (self.op)(self.first, before))
    }
}

/// A rule that starts afresh at each offset, and at each item marked true.
#[derive(Clone, Copy)]
pub struct WithinGroups<R>(pub(crate) R);

impl<T: Item, R: PlainRule<T>> ScanRule<(bool, T)> for WithinGroups<R> {
    type State = (bool, T);
    type Output = T;

    fn lift(&self, (is_marked, item): (bool, T), is_at_offset: bool) -> (bool, T) {
        (is_marked | is_at_offset, item)
    }

    fn combine(&self, left: (bool, T), right: (bool, T)) -> (bool, T) {
        restarting(|left, right| self.0.combine(left, right))(left, right)
    }

    fn output(&self, before: Option<(bool, T)>, (starts, own): (bool, T), (_, through): (bool, T)) -> T {
        self.0.output(before.filter(|_| !starts).map(|(_, before)| before), own, through)
    }
}
