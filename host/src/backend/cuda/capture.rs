//! Streams that another library is capturing into a graph. Warpline starts no capture itself.

use super::{Gpu, Handle, driver};
use crate::{Error, Result};

/// Whether the work on `stream`, which is alive and of `gpu`, goes into a graph instead of being run.
#[inline]
pub(crate) fn is_capturing(gpu: &Gpu, stream: Handle) -> Result<bool> {
    const NOT_CAPTURING: u32 = 0;
    let mut status = NOT_CAPTURING;
    let _current = gpu.enter()?;
    // SAFETY: the stream's context is bound.
    unsafe { driver!(cuStreamIsCapturing(stream, &mut status)) }?;
    Ok(status != NOT_CAPTURING)
}

/// Fails if `stream` is being captured. It comes before each call that would join the capture, or invalidate it.
#[inline]
pub(super) fn refuse_capture(gpu: &Gpu, stream: Handle) -> Result<()> {
    const REASON: &str = "the stream is capturing a graph, and only `Recording::replay_in_capture` may use it or its \
        vectors until that ends";
    if is_capturing(gpu, stream)? { Err(Error::invalid(REASON)) } else { Ok(()) }
}
