//! The few operations that each back end implements. Each picks the CPU's version or plans a launch.
//!
//! All are unsafe for one reason: the job must have bound or own all memory that their sources and sinks name, and a
//! sink must have room for every item that it gets.

mod apply;
mod chained;
mod histogram;
mod merge;
mod merge_sort;
mod radix_sort;
mod reduce;
mod segments;
mod set_operation;
mod sort;
pub(crate) mod tuning;

pub(crate) use apply::{apply, copy, put_one, reverse};
pub(crate) use chained::{Restarts, fold_runs, scan, select};
pub(crate) use histogram::histogram;
pub(crate) use merge::merge;
pub(crate) use reduce::reduce;
pub(crate) use segments::{SegmentBounds, fold_segments, index_offsets};
pub(crate) use set_operation::set_operation;
pub(crate) use sort::{indices, permute, sort, sort_by, sort_with};
