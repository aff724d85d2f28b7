//! The arithmetic of sorted data, which the kernels and the CPU device share.
//!
//! As in [`kernels`](crate::kernels), fields are public, and the host upholds what their comments say.
#![allow(missing_docs)]

mod digits;
mod lists;
mod search;
mod sets;

pub(crate) use digits::bits_from;
pub use digits::{RADIX, digit};
pub use lists::{Less, ListPairs, MergeTile};
pub use search::{SearchIndex, partition_point};
pub(crate) use sets::balanced;
pub use sets::{Keeps, SortedSets};
