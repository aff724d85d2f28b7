//! Runs the GPU's kernels on the calling thread, with each GPU thread as a coroutine.
//!
//! Blocks start in order, a few at once. A thread runs until it meets a collective or an atomic; then a seeded choice
//! picks the next. Weak memory ordering is not modelled.

mod block;
mod instructions;
mod scheduler;

pub(crate) use instructions::MACHINE;
pub(crate) use scheduler::MOST_THREADS;
pub(crate) use scheduler::run;
