//! What every operation stands on: streams, memory, and the record of failures.

mod backend;
mod buffer;
mod epoch;
mod job;
mod memory;
pub(crate) mod panics;
mod stream;
pub(crate) mod threads;
mod trace;

pub(crate) use backend::{Backend, KernelCall, Limits};
pub use buffer::{Access, Buffer};
pub use job::Job;
pub(crate) use memory::{Allocation, Ledger, prefer_huge_pages};
pub(crate) use stream::Stream;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No state behind our locks is left broken by a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
