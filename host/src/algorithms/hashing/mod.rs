//! Maps, sets, and what else goes by equal keys.
//!
//! A stable sort by hash brings equal keys together, so nothing depends on timing, and a table's size is known before
//! it is laid out. Where a few keys are much of the input, their repeats are taken out before the sort.

mod coding;
mod collisions;
mod distinct;
mod frequent;
mod group;
mod join;
mod reduce;
mod table;

pub(crate) use distinct::distinct;
pub(crate) use group::arrange_by_key;
pub(crate) use join::join;
pub(crate) use reduce::reduce_by_key;
pub(crate) use table::{HashTable, map, multimap};
