use crate::Result;
use crate::runtime::Job;
use std::ptr::null_mut;
use warpline_device::DevicePtr;
use warpline_device::collective::{Board, Milestones, Tiling};

/// Empty milestones for `tiles` tiles. Below 2^31 items they take no memory.
pub(super) fn milestones<const N: usize>(job: &Job, tiling: Tiling, tiles: usize) -> Result<Milestones<N>> {
    // The emulator gets close ones, so that tests pass some.
    let spacing_bits = if job.is_emulated() { 1 } else { (u32::MAX as usize / tiling.tile()).ilog2() };
    let slots = tiles >> spacing_bits;
    let words = if slots == 0 { DevicePtr::new(null_mut()) } else { job.zeroed(Board::<[usize; N]>::words(slots))? };
    // SAFETY: there are enough words, all zero.
    Ok(Milestones { board: unsafe { Board::new(words, slots) }, spacing_bits })
}
