//! What is composed from plans and primitives, with no kernel of its own.

mod expand;
mod find;
pub(crate) mod histogram;
pub(crate) mod operators;
mod partition;
mod scatter;
mod search;
mod sort;
mod top_k;

pub(crate) use expand::expand;
pub(crate) use find::{find_first, is_sorted};
pub(crate) use partition::{partition, split};
pub(crate) use scatter::{scatter, scatter_reduce};
pub(crate) use search::Sorted;
pub(crate) use sort::{argsort, permute, sort, sort_by, sort_by_key, sort_segments, sort_with};
pub(crate) use top_k::top_k;
