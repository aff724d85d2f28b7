//! Sorts, their keys, and what works on sorted input.

#[path = "../common/mod.rs"]
mod common;

mod half_floats;
mod own_keys;
mod ranks;
mod sorted_input;
mod sorts;
