//! Loans of memory, either way, for the length of a closure. Unlike a guard, a closure's end cannot be skipped.

use super::foreign;
use crate::backend::cuda::{ForeignStream, Stream};
use crate::runtime::RawSlice;
use crate::runtime::{Access, Job, Tape};
use crate::{Device, DeviceVec, Error, Result};

/// Hands the memory back when a loan ends, by a return or by a panic.
struct Return<'a, F: Fn() -> Result<()>> {
    ours: &'a Stream,
    order: F,
}

impl<F: Fn() -> Result<()>> Drop for Return<'_, F> {
    fn drop(&mut self) {
        // A wait orders any two streams, even if one is now being captured.
        (self.order)().unwrap_or_else(|_| self.ours.gpu.synchronize());
    }
}

pub(super) fn stream_of(device: &Device) -> Result<&Stream> {
    Tape::refuse("a loan of memory")?;
    let mismatch =
        || Error::Unsupported { reason: format!("only a GPU shares memory with CUDA, and this is {device}") };
    device.backend().cuda().ok_or_else(mismatch)
}

/// Runs `body` on their `len` items at `address`, after the work of `theirs` and before its later work.
///
/// # Safety
/// The items are on the stream's GPU. They stay there, and nothing makes a conflicting access, except in its order.
/// `body` leaves the vector in place.
pub(super) unsafe fn borrow<T, R>(
    device: &Device,
    theirs: ForeignStream,
    (address, len): (u64, usize),
    body: impl FnOnce(&mut DeviceVec<T>) -> Result<R>,
) -> Result<R> {
    let ours = stream_of(device)?;
    theirs.lead(ours)?;
    let _return = Return { ours, order: || theirs.follow(ours) };
    // SAFETY: by this function's contract, as the streams are now ordered both ways.
    let mut items = unsafe { foreign::vector(device, address as *mut T, len, None) }?;
    let result = body(&mut items)?;
    vouch(items.raw())?;
    Ok(result)
}

/// Runs `body` on the address of our `items`. What it queues on `theirs` comes between our earlier and later work.
pub(super) fn lend<T, R>(
    items: RawSlice<'_, T>,
    access: Access,
    theirs: ForeignStream,
    body: impl FnOnce(u64) -> R,
) -> Result<R> {
    let ours = stream_of(&items.buffer.home)?;
    vouch(items)?;
    if access != Access::Read {
        items.prepare_untracked_write()?;
    }
    theirs.follow(ours)?;
    let _return = Return { ours, order: || theirs.lead(ours) };
    Ok(body(items.start.as_ptr() as u64))
}

/// Fails if `items` are half-written. Other libraries cannot tell, so it waits if their last write may yet fail.
fn vouch<T>(items: RawSlice<'_, T>) -> Result<()> {
    Job::run(&items.buffer.home, |job| {
        items.bind(job, Access::Read)?;
        if items.buffer.doubts().is_empty() { Ok(()) } else { job.wait() }
    })
}
