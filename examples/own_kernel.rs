//! A kernel of your own, and how the emulator finds its faults.
//!
//! Each block turns a row of weights into its cumulative distribution, with one load and one store.

use warpline::kernel::{BlockScratch, DevicePtr, Kernel, SharedMemory, Thread, TileScratch};
use warpline::prelude::*;

const THREADS: usize = 64;
const ITEMS: usize = 4;

#[derive(Clone, Copy)]
struct Cumulate {
    weights: DevicePtr<f32>,
    rows: usize,
    /// At most `THREADS * ITEMS`.
    width: usize,
    /// The mistake to find: threads past the row's end leave before the scan.
    leaves_early: bool,
}

// SAFETY: each block keeps to its own row. Unless `leaves_early` is set, which only the emulator sees, all its threads
// reach the collectives.
unsafe impl Kernel for Cumulate {
    const THREADS: usize = THREADS;

    fn shared_bytes(&self) -> usize {
        BlockScratch::<f32>::size(THREADS) + TileScratch::<f32>::size(THREADS, ITEMS)
    }

    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let (for_scan, for_store) =
            (BlockScratch::take(thread, &mut shared), TileScratch::take(thread, &mut shared, ITEMS));
        if self.leaves_early && thread.index() * ITEMS >= self.width {
            return;
        }
        let row = self.weights.offset(thread.block() * self.width);
        // SAFETY: the row is this block's.
        let weights: [f32; ITEMS] = unsafe { thread.load_tile(row, self.width, 0.0) };
        let sums = thread.block_scan(for_scan, Some(weights.iter().sum()), |a, b| a + b);
        let (mut so_far, total) = (sums.before.unwrap_or(0.0), sums.total.unwrap_or(0.0));
        let shares = weights.map(|weight| {
            so_far += weight;
            so_far / total
        });
        // SAFETY: as above, and the scan's barrier came after every load.
        unsafe { thread.store_tile(for_store, row, self.width, shares) };
    }
}

impl Cumulate {
    fn on_cpu(&self) {
        // SAFETY: on the CPU device the pointer is the host's, to all rows.
        let weights = unsafe { std::slice::from_raw_parts_mut(self.weights.as_ptr(), self.rows * self.width) };
        for row in weights.chunks_mut(self.width) {
            let (mut so_far, total) = (0.0, row.iter().sum::<f32>());
            for weight in row {
                so_far += *weight;
                *weight = so_far / total;
            }
        }
    }
}

fn cumulate(device: &Device, leaves_early: bool) -> warpline::Result<Vec<f32>> {
    let (rows, width) = (3, 100);
    let mut weights = device.repeat(2.0, rows * width).collect()?;
    // SAFETY: there is a row for each block, and it fits a tile.
    unsafe {
        let arguments = |bind: &warpline::kernel::Bind| {
            Ok(Cumulate { weights: bind.write(&mut weights)?, rows, width, leaves_early })
        };
        device.launch_or(rows, arguments, Cumulate::on_cpu)?;
    }
    weights.to_vec()
}

fn main() -> warpline::Result<()> {
    let fault = cumulate(&Device::emulator(0), true).expect_err("the emulator finds the mistake");
    println!("with the mistake: {fault}");

    for device in [Device::emulator(1), Device::emulator(2), Device::best()?] {
        let shares = cumulate(&device, false)?;
        println!("on {device}: the last row has {} at its middle and {} at its end", shares[249], shares[299]);
        assert_eq!((shares[249], shares[299]), (0.5, 1.0));
    }
    Ok(())
}
