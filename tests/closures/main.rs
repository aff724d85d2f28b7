//! What a closure may do, and whether a device computes what the host does.

#[path = "../common/mod.rs"]
mod common;

mod accuracy;
mod differential;
mod language;
mod math;
mod views;
mod writes;
