//! The kernels behind Warpline's primitives, each under the name that it has on the host.
//!
//! Each is generic over a source, a sink and a [`Shape`](crate::Shape). Its fields are public, and the host that fills
//! them in upholds what their comments say.
#![allow(missing_docs)]

mod apply;
mod apply_reduce;
mod filter;
mod find;
mod fold_cells;
mod histogram;
mod merge;
mod radix_sort;
mod rank_sort;
mod reduce;
mod reduce_chunks;
mod reduce_columns;
mod reduce_few_groups;
mod reduce_groups;
mod reduce_large;
mod reduce_runs;
mod reduce_segments;
mod scan;
mod scan_chunks;
mod scan_columns;
mod scan_filter;
mod scan_reduce;
mod select_digit;
mod set_operation;
mod sift;
mod sort_few;
mod sort_short_segments;
mod sort_tiles;
mod spread;
mod steer;
mod stencil;
mod top_segments;
mod top_short_chunks;
mod transpose;
mod weigh;
mod zip_fold;

pub use apply::Apply;
pub use apply_reduce::ApplyReduce;
pub use filter::Filter;
pub use find::{Find, NEWS_SLOTS};
pub use fold_cells::{Examine, FinishCells, SampleFloats};
pub use histogram::{AddToBins, Histogram};
pub use merge::{MergeTiles, Split, SplitLists};
pub use radix_sort::{CountDigits, DigitStates, RadixPass};
pub use rank_sort::RankSort;
pub use reduce::Reduce;
pub use reduce_chunks::ReduceChunks;
pub use reduce_columns::ReduceColumns;
pub use reduce_few_groups::{FEW_GROUPS, ReduceFewGroups};
pub use reduce_groups::{JoinGroups, ReduceGroups};
pub use reduce_large::ReduceLarge;
pub use reduce_runs::ReduceRuns;
pub use reduce_segments::{ReduceSegments, Seam};
pub use scan::{LookBackScan, Scan, TileScan};
pub use scan_chunks::{ChunkCut, ScanChunks};
pub use scan_columns::ScanColumns;
pub use scan_filter::ScanFilter;
pub use scan_reduce::ScanReduce;
pub use select_digit::{MOST_SELECTED, SelectDigit, SelectionShare, Threshold};
pub use set_operation::SetOperation;
pub use sift::{MARKED_STRETCH, MarkKept, PICKED_STRETCH, PickKept};
pub use sort_few::SortFew;
pub use sort_short_segments::SortShortSegments;
pub use sort_tiles::SortTiles;
pub use spread::{SPREAD_STRETCH, Spread};
pub use steer::{Course, Steer};
pub use stencil::Stencil;
pub use top_segments::{Ordered, TopSegments};
pub use top_short_chunks::TopShortChunks;
pub use transpose::Transpose;
pub use weigh::Weigh;
pub use zip_fold::{Finish, Folds, Line, Teams, Then, ZipFold, ZipFoldColumns, ZipFoldShort};
