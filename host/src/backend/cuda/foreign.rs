//! Streams that another library made.

use super::{Event, Gpu, Handle, Owner, Stream, refuse_capture};
use crate::{Error, Result};
use std::marker::PhantomData;

/// Another library's stream, with the context that it belongs to.
#[derive(Clone, Copy)]
pub(crate) struct ForeignStream<'a> {
    handle: Handle,
    context: Handle,
    borrow: PhantomData<&'a ()>,
}

impl ForeignStream<'_> {
    /// # Safety
    /// `handle` is a stream of `context`, and outlives this value.
    pub unsafe fn new(handle: Handle, context: Handle) -> Self {
        Self { handle, context, borrow: PhantomData }
    }

    /// Refuses a stream whose work cannot be ordered with that of `gpu`.
    fn check(self, gpu: &Gpu) -> Result<()> {
        if self.context != gpu.context {
            return Err(Error::invalid(format!("the stream is not in the primary context of {}", gpu.name)));
        }
        refuse_capture(gpu, self.handle)
    }

    /// Makes later work on `ours` wait for what this stream has queued.
    pub fn lead(self, ours: &Stream) -> Result<()> {
        self.check(ours.gpu)?;
        if self.handle == ours.handle { Ok(()) } else { ours.follow(self.handle) }
    }

    /// Makes later work on this stream wait for what `ours` has queued.
    pub fn follow(self, ours: &Stream) -> Result<()> {
        self.check(ours.gpu)?;
        if self.handle == ours.handle { Ok(()) } else { Event::after(ours.gpu, ours.handle)?.precede(self.handle) }
    }

    /// This stream as one of ours.
    ///
    /// # Safety
    /// `owner` keeps it alive.
    pub unsafe fn adopt(self, gpu: &'static Gpu, owner: Owner) -> Result<Stream> {
        /// The driver's name for the calling thread's own stream.
        const PER_THREAD: usize = 2;
        if self.handle.0.addr() == PER_THREAD {
            return Err(Error::invalid("a device cannot run on the per-thread stream, since threads share a device"));
        }
        self.check(gpu)?;
        Ok(Stream { gpu, handle: self.handle, owner: Some(owner) })
    }
}
