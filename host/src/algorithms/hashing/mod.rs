//! Maps, sets, and what else goes by equal keys.
//!
//! Few keys find the first of their equals by atomics. Many are brought together by a stable sort by hash, and where a
//! few of them are much of the input, their repeats are taken out first. Either way nothing depends on timing, and a
//! table's size is known before it is packed. A table that changes moves to an open layout.

mod claims;
mod coding;
mod collisions;
mod distinct;
mod frequent;
mod group;
mod join;
mod marks;
mod open;
mod packed;
mod reduce;
mod table;

pub(crate) use distinct::distinct;
pub(crate) use group::arrange_by_key;
pub(crate) use join::{full_join, join};
pub(crate) use packed::{PackedTable, map, multimap};
pub(crate) use reduce::reduce_by_key;
pub(crate) use table::HashTable;
