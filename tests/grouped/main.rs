//! The methods of `Grouped`, and the offsets and indices that say where groups are.

#[path = "../common/mod.rs"]
mod common;

mod adjacent_items;
mod every_method;
mod narrow_indices;
