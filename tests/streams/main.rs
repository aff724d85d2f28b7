//! Streams, beside other threads and beside another library's graph captures.

#[path = "../common/mod.rs"]
mod common;

mod captures;
mod driver;
mod halves;
mod model;
