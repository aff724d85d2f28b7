//! One file for each kernel. Each picks the CPU's version, or a shape from `tuning` and a launch.
//!
//! Those that are unsafe are so for one reason: the job must have bound or own all memory that their sources and sinks
//! name, and a sink must have room for every item that it gets.
//!
//! A kernel that suits only some inputs has a function `choose_…`, which gives its launch if it does.
//!
//! A function that launches a kernel is generic or `#[inline(always)]`. Otherwise every program would compile that kernel.

mod apply;
mod apply_reduce;
mod dense;
mod filter;
mod find;
mod fold_atomically;
mod histogram;
mod merge;
mod merge_sort;
mod milestones;
mod partials;
mod radix_sort;
mod reduce;
mod reduce_chunks;
mod reduce_columns;
mod reduce_few_groups;
mod reduce_groups;
mod reduce_runs;
mod reduce_segments;
mod running_folds;
mod scan;
mod scan_chunks;
mod scan_columns;
mod scan_filter;
mod scan_reduce;
mod scan_wide;
mod segmentation;
mod select_digit;
mod set_operation;
mod sift;
mod sort_few;
mod sort_short_segments;
mod spread;
mod stencil;
mod top_segments;
mod transpose;
mod zip_fold;

pub(crate) use apply::{apply, apply_present, copy, for_each, put_one, reverse};
pub(crate) use apply_reduce::apply_reduce;
pub use dense::Dense;
pub(crate) use filter::{Portion, filter, filter_portion};
pub(crate) use find::find;
pub(crate) use fold_atomically::AtomicFold;
pub(crate) use histogram::histogram;
pub(crate) use merge::{LARGEST_MERGED, merge};
pub(crate) use merge_sort::{choose_short_sort, merge_sort};
pub(crate) use radix_sort::radix_sort;
pub(crate) use reduce::{reduce, reduce_to_host};
pub(crate) use reduce_columns::reduce_columns;
pub(crate) use reduce_few_groups::{are_groups_few, reduce_few_groups};
pub(crate) use reduce_groups::{LARGEST_GROUPED, most_groups, reduce_groups};
pub(crate) use reduce_runs::reduce_runs;
pub(crate) use reduce_segments::{LONGEST_SHORT, are_short_ones_apart, fold_in_batches, reduce_segments};
use running_folds::running_folds;
pub(crate) use scan::{Restarts, is_scanned_by_tiles, scan};
pub(crate) use scan_columns::scan_columns;
pub(crate) use scan_filter::scan_filter;
pub(crate) use scan_reduce::scan_reduce;
pub(crate) use segmentation::{OffsetFacts, Segmentation, StoredOffsets, index_offsets};
pub(crate) use select_digit::select;
pub(crate) use set_operation::set_operation;
pub(crate) use sift::{Kept, sift};
pub(crate) use sort_few::{most_few, sort_few};
pub(crate) use sort_short_segments::choose_short_segment_sort;
pub(crate) use spread::spread;
pub(crate) use stencil::stencil;
pub(crate) use top_segments::{choose_short_top, most_top, top_segments};
pub(crate) use transpose::transpose;
pub(crate) use zip_fold::ZipFolding;
