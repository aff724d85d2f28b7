//! Sharing data with other libraries, and what profilers and the log see.

#[path = "../common/mod.rs"]
mod common;
mod cudarc;
mod dlpack;
mod log;
mod ndarray;
