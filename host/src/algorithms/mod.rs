//! What is composed from plans and primitives, with no kernel of its own.

mod append;
mod argsort_u32;
mod contenders;
mod expand;
mod groups;
mod hashing;
pub(crate) mod histogram;
pub(crate) mod operators;
mod partition;
mod permute;
mod scatter;
mod search;
mod sort;
mod sortedness;
mod top_k;
mod top_k_of_each;
mod zip_fold;

pub(crate) use append::append;
pub(crate) use argsort_u32::argsort_u32;
pub(crate) use expand::{expand, flat_map};
pub(crate) use groups::{reduce_groups, scatter_reduce};
pub(crate) use hashing::{HashTable, distinct, join, map, multimap, reduce_by_key};
pub(crate) use partition::{partition, split};
pub(crate) use permute::permute;
pub(crate) use scatter::scatter;
pub(crate) use search::{Sorted, search};
pub(crate) use sort::{argsort, sort, sort_by, sort_by_key, sort_segments, sort_segments_by, sort_with};
pub(crate) use sortedness::is_sorted;
pub(crate) use top_k::top_k;
pub(crate) use top_k_of_each::top_k_of_each;
pub(crate) use zip_fold::{FoldStack, ZipColumnFolds, ZipFolds};
