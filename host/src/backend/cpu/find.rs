use super::reduce;
use crate::{Item, Result};
use warpline_device::source::{Skip, Source};

/// The first item that is `Some`. Windows that double bound the work past that item.
pub(crate) unsafe fn find<T: Item>(source: impl Source<Item = Option<T>>, len: usize) -> Result<Option<T>> {
    let (mut skipped, mut found) = (0, None);
    while found.is_none() && skipped < len {
        let window = skipped.max(1 << 14).min(len - skipped);
        // SAFETY: the window is in bounds.
        found = unsafe { reduce(Skip { base: source, origin: skipped }, window, |first, _| first) }?;
        skipped += window;
    }
    Ok(found)
}
