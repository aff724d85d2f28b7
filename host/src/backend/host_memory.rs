//! The memory of the two devices that run on the host.

use super::threads;
use crate::{Error, Result};
use rayon::prelude::*;
use std::alloc::{self, Layout};
use warpline_device::DevicePtr;

/// `layout` is not empty.
pub(super) fn allocate(layout: Layout) -> Result<*mut u8> {
    // SAFETY: the layout is not empty.
    let start = unsafe { alloc::alloc(layout) };
    if start.is_null() {
        return Err(Error::OutOfMemory { bytes: layout.size() });
    }
    prefer_huge_pages(start, layout.size());
    Ok(start)
}

/// Asks Linux for large pages under a fresh allocation of the host's. Faulting in small ones is slower than the bus.
pub(crate) fn prefer_huge_pages(start: *mut u8, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
    let whole = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if whole > 0 {
        #[cfg(target_os = "linux")]
        // SAFETY: this advice changes no contents, and may be refused.
        unsafe {
            libc::madvise(start.wrapping_add(skipped).cast(), whole, libc::MADV_HUGEPAGE);
        }
    }
}

/// A `memcpy` on all threads.
///
/// # Safety
/// As for `ptr::copy_nonoverlapping`.
pub(crate) unsafe fn copy(to: *mut u8, from: *const u8, bytes: usize) {
    const PIECE: usize = 1 << 20;
    let (to, from) = (DevicePtr::new(to), DevicePtr::new(from.cast_mut()));
    // SAFETY: by this function's contract; pieces are disjoint.
    let copy_piece = |at| unsafe {
        to.offset(at).as_ptr().copy_from_nonoverlapping(from.offset(at).as_ptr(), PIECE.min(bytes - at))
    };
    threads::with_pool(|| (0..bytes.div_ceil(PIECE)).into_par_iter().for_each(|piece| copy_piece(piece * PIECE)));
}
