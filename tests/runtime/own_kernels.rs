//! Kernels written with `warpline::kernel`, and the faults that the emulator finds in them.

use crate::common::*;
use warpline::kernel::{BlockScratch, DevicePtr, Kernel, SharedMemory, Thread, TileScratch, atomic};
use warpline::prelude::*;
use warpline::{DeviceKind, Error, Result};

const KERNEL_DEVICES: [DeviceKind; 2] = [DeviceKind::Cuda, DeviceKind::Emulator];
const THREADS: usize = 96;

type Map = (u32, u32);

/// Each thread writes what the warp's and the block's collectives gave it.
#[derive(Clone, Copy)]
struct Collectives {
    values: DevicePtr<Option<Map>>,
    results: DevicePtr<[Option<Map>; 4]>,
}

// SAFETY: each thread keeps to its own items, and reaches every collective.
unsafe impl Kernel for Collectives {
    const THREADS: usize = THREADS;

    fn shared_bytes(&self) -> usize {
        2 * BlockScratch::<Map>::size(THREADS)
    }

    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let index = thread.block() * THREADS + thread.index();
        // SAFETY: each thread has a value and a result.
        unsafe {
            let value = self.values.read(index);
            let results = [
                thread.warp_reduce(value, compose),
                thread.warp_scan(value, compose).before,
                thread.block_reduce(BlockScratch::take(thread, &mut shared), value, compose),
                thread.block_scan(BlockScratch::take(thread, &mut shared), value, compose).before,
            ];
            self.results.write(index, results);
        }
    }
}

#[test]
fn collectives_keep_order_and_skip_threads_without_a_value() {
    on_kinds(&KERNEL_DEVICES, |device| {
        // The share of a block's threads that have a value, and the first from which none has.
        let blocks = [(100, THREADS), (0, 0), (2, THREADS), (50, THREADS), (97, THREADS), (100, 1), (100, 45)];
        let has_value = |index: usize, map: Map| {
            let (percent, end) = blocks[index / THREADS];
            map.1 % 100 < percent && index % THREADS < end
        };
        let maps = affine_maps(blocks.len() * THREADS, 1).into_iter().enumerate();
        let host: Vec<_> = maps.map(|(index, map)| has_value(index, map).then_some(map)).collect();
        let (values, mut results) = (device.upload(&host)?, device.repeat([None; 4], host.len()).collect()?);
        // SAFETY: there is a value and a result for each thread.
        unsafe {
            device.launch(blocks.len(), |bind| {
                Ok(Collectives { values: bind.read(&values)?, results: bind.write(&mut results)? })
            })
        }?;
        let fold = |start: usize, end: usize| host[start..end].iter().copied().flatten().reduce(compose);
        let want = (0..host.len()).map(|index| {
            let (warp, block) = (index / 32 * 32, index / THREADS * THREADS);
            [fold(warp, warp + 32), fold(warp, index), fold(block, block + THREADS), fold(block, index)]
        });
        assert_same(&results.to_vec()?, &want.collect::<Vec<_>>());
        Ok(())
    });
}

/// Adds to each item its place in its thread's run, and the padding that the run has.
#[derive(Clone, Copy)]
struct Tiles {
    items: DevicePtr<u16>,
    len: usize,
}

// SAFETY: each block keeps to its own tile, and all its threads reach the store.
unsafe impl Kernel for Tiles {
    const THREADS: usize = THREADS;

    fn shared_bytes(&self) -> usize {
        TileScratch::<u16>::size(THREADS, 16)
    }

    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let start = thread.block() * THREADS * 16;
        let (tile, len) = (self.items.offset(start), self.len - start);
        // SAFETY: the tile is this block's, and each warp stores what it loaded.
        unsafe {
            let run: [u16; 16] = thread.load_tile(tile, len, u16::MAX);
            let padding = run.iter().filter(|&&item| item == u16::MAX).count() as u16;
            let run: [u16; 16] = std::array::from_fn(|i| run[i].wrapping_add(i as u16 + padding));
            thread.store_tile(TileScratch::take(thread, &mut shared, 16), tile, len, run);
        }
    }
}

#[test]
fn tiles_load_and_store_at_any_alignment() {
    on_kinds(&KERNEL_DEVICES, |device| {
        for (skipped, len) in [(0, 3072), (0, 4005), (3, 4005), (1, 5)] {
            let mut host: Vec<u16> = (0..skipped + len + 1).map(|i| i as u16).collect();
            let mut items = device.upload(&host)?;
            let slice = items.slice_mut(skipped..skipped + len);
            // SAFETY: the blocks cover the slice.
            unsafe { device.launch(len.div_ceil(THREADS * 16), |bind| Ok(Tiles { items: bind.write(slice)?, len })) }?;
            for run in host[skipped..skipped + len].chunks_mut(16) {
                let padding = 16 - run.len() as u16;
                run.iter_mut().zip(0..).for_each(|(item, place)| *item += place + padding);
            }
            assert_same(&items.to_vec()?, &host);
        }
        Ok(())
    });
}

#[derive(Clone, Copy)]
enum Mistake {
    SkippedBarrier,
    MixedCollectives,
    EndlessWait,
    PastArray,
    PastSharedBytes,
    UnguardedPanic,
    MissingBarrier,
}

/// For the emulator alone.
#[derive(Clone, Copy)]
struct Faulty(Mistake, DevicePtr<u32>);

// SAFETY: it breaks the rules on purpose, but only on the emulator, which stops it.
unsafe impl Kernel for Faulty {
    const THREADS: usize = 64;

    fn shared_bytes(&self) -> usize {
        SharedMemory::size_of::<u32>(64)
    }

    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let (slots, index) = (shared.take::<u32>(64), thread.index());
        // SAFETY: the emulator stops each mistake before it does harm, and runs one thread at a time.
        unsafe {
            match self.0 {
                Mistake::SkippedBarrier if index != 5 => thread.barrier(),
                Mistake::MixedCollectives if index == 3 => _ = thread.ballot(true),
                Mistake::MixedCollectives => _ = thread.shuffle(index, 0),
                Mistake::EndlessWait => {
                    while atomic::load(self.1.as_ptr()) == 0 {
                        thread.sleep(100);
                    }
                }
                Mistake::PastArray => slots.write(index + 1, 0),
                Mistake::PastSharedBytes => shared.take::<u32>(64).write(index, 0),
                Mistake::UnguardedPanic => assert!(index < 63),
                Mistake::MissingBarrier => {
                    slots.write(index, 1);
                    atomic::fetch_add(self.1.as_ptr(), u32::from(slots.read(63 - index) == 1));
                }
                Mistake::SkippedBarrier => {}
            }
        }
    }
}

fn make(device: &Device, mistake: Mistake) -> Result<u32> {
    let mut word = device.upload(&[0])?;
    // SAFETY: the kernel uses one word.
    unsafe { device.launch(1, |bind| Ok(Faulty(mistake, bind.write(&mut word)?))) }?;
    word.get(0)
}

#[test]
fn the_emulator_names_a_kernels_fault_and_recovers() {
    let device = Device::emulator(3);
    for (mistake, words) in [
        (Mistake::SkippedBarrier, "a barrier that 63 of 64 threads reach"),
        (Mistake::MixedCollectives, "different collectives"),
        (Mistake::EndlessWait, "block 0 waits for what never comes"),
        (Mistake::PastArray, "thread 63 of block 0 uses item 64 of a shared array of 64"),
        (Mistake::PastSharedBytes, "`shared_bytes` is 256"),
        (Mistake::UnguardedPanic, "outside a guard, a closure panicked at tests/runtime/own_kernels.rs"),
    ] {
        let error = make(&device, mistake).unwrap_err();
        assert!(matches!(error, Error::KernelFault { .. }) && error.to_string().contains(words), "{error}");
        assert_eq!(device.repeat(1, 50_000).sum(), Ok(50_000));
    }
}

#[test]
fn the_emulator_shows_a_missing_barrier_and_repeats_by_seed() {
    let seen = |seed| make(&Device::emulator(seed), Mistake::MissingBarrier).unwrap();
    assert!((0..4).all(|seed| seen(seed) < 64 && seen(seed) == seen(seed)));
}

#[test]
fn the_cpu_device_needs_a_version_of_its_own() {
    let device = Device::cpu();
    assert!(make(&device, Mistake::PastArray).unwrap_err().to_string().contains("launch_or"));
    let mut word = device.upload(&[0]).unwrap();
    // SAFETY: on the CPU device the pointer is the host's.
    unsafe {
        device.launch_or(
            1,
            |bind| Ok(Faulty(Mistake::PastArray, bind.write(&mut word)?)),
            |kernel| kernel.1.write(0, 7),
        )
    }
    .unwrap();
    assert_eq!(word.get(0), Ok(7));
}
