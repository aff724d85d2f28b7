//! The part of Warpline that runs on the GPU. Use it through the `warpline` crate: nothing here is a stable interface.
//!
//! Kernels are generic Rust, built by the host compiler together with the caller's closures. The layers, lowest first:
//! [`instruction`]s, the [`Thread`] with its warp and block collectives, lazy sources and sinks, and the kernels.
#![no_std]

pub mod fault;
pub mod instruction;
pub mod launch;
pub mod machine;
mod pointer;
mod shared;
mod thread;

pub use launch::Kernel;
pub use pointer::DevicePtr;
pub use shared::{Shared, SharedMemory};
pub use thread::{Thread, WARP};
