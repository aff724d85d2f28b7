//! Errors, copies, vectors that grow, recordings, and kernels that users write.

#[path = "../common/mod.rs"]
mod common;

mod copies;
mod errors;
mod growth;
mod no_waiting;
mod own_kernels;
mod recorded_flat_map;
mod recordings;
