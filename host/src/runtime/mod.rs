//! What every operation stands on: streams, memory, and the record of failures.

mod array;
mod binding;
mod buffer;
mod claims;
mod device;
mod epoch;
#[cfg(any(feature = "cudarc", feature = "cust", feature = "dlpack"))]
mod foreign;
mod job;
mod launch;
mod memory;
mod origin;
mod readers;
mod replay;
mod scratch;
mod shape;
mod slice;
mod slot;
mod stream;
mod tape;
mod ticket;
mod trace;

pub use array::Array;
pub use buffer::{Access, Buffer};
pub use device::Device;
#[cfg(any(feature = "cudarc", feature = "cust", feature = "dlpack"))]
pub(crate) use foreign::ForeignMemory;
pub use job::Job;
pub(crate) use launch::Prepared;
use memory::Allocation;
pub(crate) use memory::{Mailbox, layout_of};
pub(crate) use replay::Replay;
pub use scratch::Scratch;
pub(crate) use shape::Shape;
pub(crate) use slice::RawSlice;
pub(crate) use stream::Queue;
use stream::Stream;
pub(crate) use tape::Tape;
pub(crate) use ticket::Ticket;
pub(crate) use trace::Label;
