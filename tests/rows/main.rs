//! Rows and grids: what gives several results for each chunk, segment or line.

#[path = "../common/mod.rs"]
mod common;

mod chunks_and_segments;
mod grids;
mod walks;
mod whole_rows;
