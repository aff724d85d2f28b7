//! Sorting, merging, searching and counting: the kernels, and the parts that the CPU device shares with them.
//!
//! As in [`kernels`](crate::kernels), fields are public, and the host upholds what their comments say.
#![allow(missing_docs)]

mod block_merge;
mod digits;
mod histogram;
mod look_back;
mod merge;
mod radix_pass;
mod rank_sort;
mod runs;
mod search;
mod set_operation;
mod sort_tiles;
mod tally;

pub use digits::{CountDigits, RADIX, digit};
pub use histogram::Histogram;
pub use look_back::DigitStates;
pub use merge::{MergeTiles, Split, SplitRuns};
pub use radix_pass::RadixPass;
pub use rank_sort::RankSort;
pub use runs::{Bounds, Less, MergeTile, Runs, Segments, Whole};
pub use search::{SearchIndex, partition_point};
pub use set_operation::{Keeps, SetOperation, SortedSets};
pub use sort_tiles::SortTiles;
pub use tally::{TALLY_THREADS, TallyShape};
