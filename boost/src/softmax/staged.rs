//! The kernel for short lanes that lie close together, where a thread's own accesses would be scattered.
//!
//! A block copies a run of whole samples into shared memory, gives each lane to one thread, and copies the run back.

use super::pass::{Pass, Summary};
use super::{Real, Shape};
use warpline::kernel::{DevicePtr, Kernel, SharedMemory, Thread, WARP};

const THREADS: usize = 256;
/// Entries that a thread copies.
const HELD: usize = 16;
const CAPACITY: usize = THREADS * HELD;
const STAGE_BYTES: usize = 32 << 10;

#[derive(Clone, Copy)]
pub(super) struct Staged<T, P> {
    pub pass: P,
    pub target: DevicePtr<T>,
    pub shape: Shape,
    /// The samples of a block.
    pub samples: usize,
}

impl<T: Real, P: Pass<T>> Staged<T, P> {
    /// The samples of a block, if the kernel suits the shape.
    pub fn samples(shape: Shape) -> Option<usize> {
        if shape.channels > 64 || shape.spatial >= 16 {
            return None;
        }
        let fitting = CAPACITY.min(STAGE_BYTES / size_of::<P::Entry>()) / (shape.channels * shape.spatial);
        // Runs then start on whole cache lines, and warps are full.
        Some(if fitting > WARP { fitting / WARP * WARP } else { fitting })
    }
}

/// One entry of padding in 32 keeps lanes whose length is a power of two off each other's banks.
#[inline(always)]
fn padded(place: u32) -> usize {
    (place + place / 32) as usize
}

// SAFETY: blocks have disjoint runs, which they read before they write. Threads have disjoint lanes between barriers.
unsafe impl<T: Real, P: Pass<T>> Kernel for Staged<T, P> {
    const THREADS: usize = THREADS;
    const RESIDENT_BLOCKS: usize = if size_of::<P::Entry>() > 4 { 2 } else { 6 };

    fn shared_bytes(&self) -> usize {
        SharedMemory::size_of::<P::Entry>(padded((self.samples * self.shape.channels * self.shape.spatial) as u32))
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let (channels, spatial) = (self.shape.channels as u32, self.shape.spatial as u32);
        let first_sample = thread.block() * self.samples;
        let samples = self.samples.min(self.shape.num - first_sample) as u32;
        let (start, len) = (first_sample * (channels * spatial) as usize, samples * channels * spatial);
        let stage = shared.take::<P::Entry>(padded(len));
        let own = |index: usize| Some((thread.index() + index * THREADS) as u32).filter(|&place| place < len);
        // SAFETY: every place is below `len`.
        unsafe {
            let mut entries = [P::padding(); HELD];
            for (index, entry) in entries.iter_mut().enumerate() {
                *entry = self.pass.read(start + own(index).unwrap_or(len - 1) as usize);
            }
            // This keeps the assembler from waiting for the first loads before it issues the last.
            thread.warp_barrier();
            for (index, &entry) in entries.iter().enumerate() {
                if let Some(place) = own(index) {
                    stage.write(padded(place), entry);
                }
            }
            thread.barrier();

            for lane in (thread.index() as u32..samples * spatial).step_by(THREADS) {
                let sample = lane.checked_div(spatial).unwrap_or(0);
                let first = sample * (channels - 1) * spatial + lane;
                let places = (0..channels).map(|channel| padded(first + channel * spatial));
                let entries = places.clone().map(|place| stage.read(place));
                let peak = P::peak(entries.clone());
                let output = self.pass.output(Summary { peak, sum: self.pass.sum(entries, peak) });
                places.for_each(|place| stage.write(place, P::holding(output(stage.read(place)))));
            }
            thread.barrier();

            for index in 0..HELD {
                if let Some(place) = own(index) {
                    self.target.write(start + place as usize, P::height(stage.read(padded(place))));
                }
            }
        }
    }
}
