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
mod pair_rows;
mod pieces;
mod radix_sort;
mod rank_bytes;
mod reduce;
mod reduce_chunks;
mod reduce_columns;
mod reduce_few_groups;
mod reduce_groups;
mod reduce_runs;
mod reduce_segments;
mod scan;
mod scan_chunks;
mod scan_columns;
mod scan_waves;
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
mod walk;
mod zip_fold;

pub(crate) use apply::{apply, apply_present, copy, for_each, put_one, reverse};
pub(crate) use apply_reduce::apply_reduce;
pub use dense::Dense;
pub(crate) use filter::{Portion, filter, filter_portion};
pub(crate) use find::find;
pub(crate) use fold_atomically::AtomicFold;
pub(crate) use histogram::histogram;
pub(crate) use merge::{LARGEST_MERGED, Merged};
pub(crate) use merge_sort::{choose_short_sort, merge_sort};
pub(crate) use pair_rows::PairedRows;
pub(crate) use pieces::{SegmentPiece, SegmentPieces};
pub(crate) use radix_sort::{SegmentRadixSort, radix_sort};
pub(crate) use rank_bytes::{ByteOrder, are_bytes_few, rank_bytes};
pub(crate) use reduce::{reduce, reduce_to_host};
pub(crate) use reduce_columns::ReducedColumns;
pub(crate) use reduce_few_groups::{are_groups_few, reduce_few_groups};
pub(crate) use reduce_groups::{LARGEST_GROUPED, most_groups, reduce_groups};
pub(crate) use reduce_runs::reduce_runs;
pub(crate) use reduce_segments::ReducedSegments;
use scan::running_folds;
pub use scan::{Exclusive, Inclusive};
pub(crate) use scan::{First, Scanned, TiledScan};
pub(crate) use scan_columns::ScannedLines;
pub(crate) use scan_waves::scan_waves;
pub(crate) use segmentation::{OffsetFacts, Segmentation, StoredOffsets, for_tiles, locate, locate_every};
pub(crate) use select_digit::select;
pub(crate) use set_operation::SetOperation;
pub(crate) use sift::{Kept, sift};
pub(crate) use sort_few::{most_few, sort_few};
pub(crate) use sort_short_segments::choose_short_segment_sort;
pub(crate) use spread::spread;
pub(crate) use stencil::Patched;
pub(crate) use top_segments::{choose_short_top, choose_top_rows, most_top, top_segments};
pub(crate) use transpose::TransposedTiles;
pub(crate) use walk::{FinalStates, WalkOutputs, Walks};
pub(crate) use zip_fold::ZipFolding;

use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::sink::Sink;

/// A primitive with its inputs, whose number of items is known before it runs. Each is also a plan.
#[expect(unnameable_types, reason = "only hidden methods name it")]
pub trait Primitive: Copy {
    type Item: Item;

    fn len(&self) -> usize;

    /// Puts item `i` at index `i` of the sink.
    ///
    /// # Safety
    /// As this module says.
    unsafe fn run(self, job: &Job, sink: impl Sink<Self::Item>) -> Result<()>;
}
