//! Each method among which a call chooses, by the closures' cost and by the length and spread of the data.

#[path = "../common/mod.rs"]
mod common;

mod cost_and_data;
mod long_inputs;
mod wide_items;
