//! Writing behind a vector's items, in a way that cannot harm them.

use crate::primitives::{self, Dense};
use crate::runtime::{Array, Job};
use crate::{Error, Item, Result};
use warpline_device::sink::Store;
use warpline_device::source::Source;

/// Puts `new` behind the items of `old`: in its spare room, or else in a larger copy, which it returns with the length
/// of both. Once the job has ended well, the writes can no longer fail.
///
/// # Safety
/// The caller may write `old`, and the job is on its stream.
pub(crate) unsafe fn append<T: Item>(
    job: &Job,
    old: &Array<T>,
    new: Dense<impl Source<Item = T>>,
) -> Result<(Option<Array<T>>, usize)> {
    job.needs_host()?;
    let len = old.len().checked_add(new.len).ok_or(Error::TooLong)?;
    // Bound for writing, the old items would be poisoned by a panic among the new ones.
    let kept = old.raw().items(job)?;
    // SAFETY: either place has room for `len` items, of which none is read before it is written.
    unsafe {
        let larger = if len <= old.capacity() {
            // Other streams may still be reading items that were since cut off.
            old.raw().prepare_untracked_write()?;
            None
        } else {
            let ample = len.max(old.len().saturating_add(old.len() / 2));
            let larger = Array::uninit(job.device(), ample).or_else(|_| Array::uninit(job.device(), len))?;
            primitives::copy(job, kept, larger.start())?;
            Some(larger)
        };
        primitives::apply(job, new, Store(larger.as_ref().unwrap_or(old).start().offset(old.len())))?;
        job.wait_if_in_doubt().map(|()| (larger, len))
    }
}
