//! The histograms of the leaves that may yet be split.

use crate::histogram::{Shape, Sums};
use crate::{Result, Workers};
use warpline::kernel::{Bind, DevicePtr, Kernel, SharedMemory, Thread};
use warpline::prelude::*;

const CLEARED_AT_ONCE: usize = 64;
/// The cells that a block clears.
const PIECE: usize = 1 << 11;

pub(super) struct Slots {
    /// `[slot][bin][feature]`.
    pub histograms: DeviceVec<Sums>,
    /// `[slot][feature]`: 1 if the feature is still tried.
    pub is_alive: DeviceVec<u32>,
    cells: usize,
    free: Vec<usize>,
}

impl Slots {
    /// A slot for each of the `leaves` is enough. The turns that are open are leaves of a tree whose inner nodes are
    /// turns too, so they are at most half of all turns, and each needs one slot more when it is taken.
    pub fn new(device: &Device, shape: Shape, leaves: usize) -> Result<Self> {
        let histograms = device.repeat([0; 2], leaves * shape.cells()).collect()?;
        Ok(Self {
            histograms,
            is_alive: device.repeat(0, leaves * shape.features).collect()?,
            cells: shape.cells(),
            free: Vec::new(),
        })
    }

    /// Frees all the others.
    pub fn keep_only(&mut self, slots: impl Iterator<Item = usize>) {
        let mut is_free = vec![true; self.histograms.len() / self.cells];
        slots.for_each(|slot| is_free[slot] = false);
        self.free = (0..is_free.len()).rev().filter(|&slot| is_free[slot]).collect();
    }

    pub fn take(&mut self) -> usize {
        self.free.pop().expect("there is a slot for every leaf")
    }

    pub fn clear(&mut self, slots: &[usize]) -> Result<()> {
        let (device, cells) = (self.histograms.device().clone(), self.cells);
        for slots in slots.chunks(CLEARED_AT_ONCE) {
            let listed = std::array::from_fn(|index| slots.get(index).map_or(0, |&slot| slot as u32));
            let (arguments, blocks) = (
                |bind: &Bind| Ok(Clear { histograms: bind.write(&mut self.histograms)?, cells, slots: listed }),
                slots.len() * cells.div_ceil(PIECE),
            );
            // SAFETY: there is a block for each piece of each slot, and the slots exist.
            unsafe {
                device.launch_or(blocks, arguments, |kernel| (0..blocks).for_each(|block| kernel.clear(block, 0, 1)))
            }?;
        }
        Ok(())
    }

    pub fn download(&self, slot: usize) -> Result<Vec<Sums>> {
        Ok(self.histograms.slice(slot * self.cells..(slot + 1) * self.cells).to_vec()?)
    }

    /// Replaces each of `slots` by its sum over all workers.
    pub fn add_up(&mut self, slots: &[usize], workers: &dyn Workers) -> Result<()> {
        if workers.count() == 1 {
            return Ok(());
        }
        let (slots, shape) =
            (self.histograms.device().upload(slots)?, [self.histograms.len() / self.cells, self.cells]);
        let own = self.histograms.iter().into_grid(shape).gather_rows(&slots).collect()?;
        let sums = workers.sum_histograms(&own)?;
        sums.iter().into_grid([slots.len(), self.cells]).scatter_rows(&slots, &mut self.histograms)?;
        Ok(())
    }
}

/// Zeroes a piece of a slot with each block. The slots travel as arguments, which saves an upload.
#[derive(Clone, Copy)]
struct Clear {
    histograms: DevicePtr<Sums>,
    cells: usize,
    slots: [u32; CLEARED_AT_ONCE],
}

impl Clear {
    #[inline(always)]
    unsafe fn clear(&self, block: usize, first: usize, step: usize) {
        let pieces = (self.cells.div_ceil(PIECE) as u32).max(1);
        let (index, done) = ((block as u32 / pieces) as usize, (block as u32 % pieces) as usize * PIECE);
        let (start, len) =
            (self.slots[index % CLEARED_AT_ONCE] as usize * self.cells + done, PIECE.min(self.cells - done));
        // SAFETY: the caller's block has a slot that exists.
        (first..len).step_by(step).for_each(|cell| unsafe { self.histograms.write(start + cell, [0; 2]) });
    }
}

// SAFETY: each thread has cells of its own.
unsafe impl Kernel for Clear {
    const THREADS: usize = 512;

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, _: SharedMemory) {
        // SAFETY: the block is one of the launch.
        unsafe { self.clear(thread.block(), thread.index(), Self::THREADS) }
    }
}
