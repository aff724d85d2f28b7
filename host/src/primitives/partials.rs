//! Folds of lines, which are chunks or columns. A launch folds parts of each, and the parts' folds are lines in turn.

use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::DevicePtr;
use warpline_device::source::{Slice, Source};

/// How items of type `T` form lines, whose folds go to a sink of type `K`.
pub(super) trait ReduceInParts<T: Item, K: Copy>: Copy {
    /// Folds parts of each line. If a line is one part, its fold goes to the sink.
    unsafe fn reduce_parts(
        self,
        job: &Job,
        source: impl Source<Item = T>,
        op: impl Fn(T, T) -> T + Item,
        sink: K,
    ) -> Result<Partials<T, Self>>;

    /// Puts the fold of each line at its index.
    unsafe fn reduce(
        self,
        job: &Job,
        source: impl Source<Item = T>,
        op: impl Fn(T, T) -> T + Item,
        sink: K,
    ) -> Result<()> {
        // SAFETY: by this module's contract, and the job owns the partials.
        unsafe {
            let mut rest = self.reduce_parts(job, source, op, sink)?;
            while rest.are_needed {
                rest = rest.lines.reduce_parts(job, Slice(rest.start), op, sink)?;
            }
        }
        Ok(())
    }
}

/// The fold of each part of each line.
pub(super) struct Partials<T, L> {
    pub start: DevicePtr<T>,
    pub lines: L,
    /// Whether a line has several parts. Otherwise they take no room.
    are_needed: bool,
}

impl<T, L> Partials<T, L> {
    /// Room for the `len` folds that form these `lines`, of which the longest has `each`.
    pub fn new(job: &Job, lines: L, len: usize, each: usize) -> Result<Self> {
        let are_needed = each > 1;
        Ok(Self { start: job.temporary(if are_needed { len } else { 0 })?, lines, are_needed })
    }
}
