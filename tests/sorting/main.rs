//! Sorts, their keys, and what works on sorted input.

#[path = "../common/mod.rs"]
mod common;

mod columns;
mod group_order;
mod half_floats;
mod own_keys;
mod rows;
mod selection;
mod sorted_input;
mod sorts;
