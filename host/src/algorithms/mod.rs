//! What is composed from plans and primitives, with no kernel of its own.

mod append;
mod expand;

pub(crate) mod histogram;
pub(crate) mod operators;
mod partition;
mod permute;
mod scatter;
mod search;
mod sort;
mod sortedness;
mod top_k;

pub(crate) use append::append;
pub(crate) use expand::{expand, flat_map};
pub(crate) use partition::{partition, split};
pub(crate) use permute::permute;
pub(crate) use scatter::{scatter, scatter_reduce};
pub(crate) use search::{Sorted, search};
pub(crate) use sort::{argsort, sort, sort_by, sort_by_key, sort_segments, sort_segments_by, sort_with};
pub(crate) use sortedness::is_sorted;
pub(crate) use top_k::top_k;
