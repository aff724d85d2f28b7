//! Memory and streams. A device's memory is counted for the whole process, so these tests take turns.

mod common;

use common::*;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use std::sync::{Mutex, MutexGuard, PoisonError};
use warpline::prelude::*;
use warpline::{DeviceKind, Error, Result};

fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn in_turn(test: impl Fn(&Device) -> Result<()>) {
    let _turn = take_turn();
    on_devices(test);
}

/// The most memory that `work` holds at once, on a stream that has no scratch yet.
fn extra_bytes(device: &Device, work: impl FnOnce(&Device) -> Result<()>) -> Result<usize> {
    let (stream, before) = (device.new_stream()?, device.memory()?.in_use);
    device.reset_peak_memory();
    work(&stream)?;
    stream.synchronize()?;
    Ok(device.memory()?.peak - before)
}

#[test]
fn a_fused_chain_needs_no_memory_that_grows() {
    in_turn(|device| {
        let is_gpu = device.kind() == DeviceKind::Cuda && !is_small_run();
        let chain = |len| {
            move |stream: &Device| {
                stream.range(0..len).filter(|i: u64| i.is_multiple_of(3)).map(|i| i ^ 5).max().map(drop)
            }
        };
        // Both are long enough for the most blocks, give or take the rounding of their shares.
        let [short, long] = if is_gpu { [1 << 30, 1 << 34] } else { [1 << 21, 1 << 22] };
        let bytes = extra_bytes(device, chain(long))?;
        assert!(bytes < 256 << 10 && (is_small_run() || bytes <= extra_bytes(device, chain(short))? * 17 / 16));
        Ok(())
    });
}

/// Each result is a few items, of an input that would take 512 MiB or more.
#[test]
fn memory_follows_a_result_whose_length_the_data_decides() {
    type Wide = [u64; 8];
    let _turn = take_turn();
    on_kinds(&[DeviceKind::Cpu, DeviceKind::Cuda], |device| {
        let len = if device.kind() == DeviceKind::Cuda && !is_small_run() { 1u64 << 31 } else { 1 << 23 };
        let (numbers, quarter) = (device.range(0..len), len / 4);
        let (rare, firsts) = (numbers.clone().filter(move |i| i % quarter == 0), [0, 1, 2, 3].map(|i| i * quarter));
        let sums = device.repeat(1u64, len as usize).runs(numbers.clone().map(move |i| i / quarter)).sum();
        let (wide, steps) = (|i: u64| -> Wide { [i; 8] }, device.sequence(0, quarter, 4));
        let cases: [&dyn Fn() -> Result<Vec<Wide>>; 6] = [
            &|| items(sums.clone().map(move |(key, sum)| wide(key * sum))),
            &|| sums.clone().map(move |(key, sum)| (wide(key * sum), key)).unzip()?.0.to_vec(),
            &|| rare.clone().map(move |i| (wide(i), i)).unzip()?.0.to_vec(),
            &|| items(rare.clone().enumerate().map(move |(place, _)| wide(place as u64 * quarter))),
            &|| {
                let (low, high) = rare.clone().map(wide).partition(move |item| item[0] < quarter)?;
                Ok([low.to_vec()?, high.to_vec()?].concat())
            },
            &|| items(numbers.clone().intersection(steps.clone()).map(wide)),
        ];
        for (number, case) in cases.iter().enumerate() {
            let bytes = extra_bytes(device, |_| case().map(|got| assert_eq!(got, firsts.map(wide), "case {number}")))?;
            assert!(bytes < 260 << 20, "case {number} takes {bytes} bytes");
        }
        Ok(())
    });
}

#[test]
fn results_that_outgrow_their_first_room_are_whole() {
    type Wide = [u32; 64];
    let _turn = take_turn();
    on_kinds(&[DeviceKind::Cpu, DeviceKind::Cuda], |device| {
        let (len, wide) = (1_500_000u32, |i: u32| -> Wide { [i; 64] });
        let is_series = |got: &DeviceVec<Wide>, first: u32, step: u32| -> Result<bool> {
            let is_right =
                move |(place, item): (usize, Wide)| item[0] == item[63] && item[0] == first + place as u32 * step;
            Ok(got.len() == (len - first).div_ceil(step) as usize && got.iter().enumerate().all(is_right)?)
        };
        let (numbers, all) = (device.range(0..len), device.range(0..len).filter(|_| true));
        let (evens, odds) = all.clone().map(wide).partition(|item| item[0] % 2 == 0)?;
        assert!(is_series(&evens, 0, 2)? && is_series(&odds, 1, 2)?);
        assert!(is_series(&all.enumerate().map(move |(place, i)| (wide(place as u32), i)).unzip()?.0, 0, 1)?);
        assert!(is_series(&numbers.clone().difference(numbers.clone().step_by(2)).map(wide).collect()?, 1, 2)?);
        assert!(is_series(
            &numbers.clone().runs(numbers.clone().map(|i| i / 2)).min().map(move |(_, i)| wide(i)).collect()?,
            0,
            2
        )?);

        // Keys that are all equal while they are sampled.
        #[derive(Clone, Copy)]
        struct Shy<'a>(u32, warpline::AtomicView<'a, u32>);
        impl PartialEq for Shy<'_> {
            fn eq(&self, other: &Self) -> bool {
                self.1.fetch_add(0, 1) < 70_000 || self.0 == other.0
            }
        }
        let mut calls = device.upload(&[0u32])?;
        let keys = numbers.clone().with(calls.atomic()).map(|(i, calls)| Shy(i, calls));
        assert!(is_series(&numbers.runs(keys).min().map(move |(_, i)| wide(i)).collect()?, 0, 1)?);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn the_pool_can_be_trimmed_and_limited() {
    let _turn = take_turn();
    on_gpu(|device| {
        let reserved_after_use = || {
            drop(device.repeat(0u8, 1 << 30).collect()?);
            device.synchronize().and_then(|()| device.memory()).map(|memory| memory.reserved)
        };
        assert!(reserved_after_use()? >= 1 << 30);
        device.trim_pool()?;
        assert!(device.memory()?.reserved <= 64 << 20);
        device.limit_pool(256 << 20)?;
        assert!(reserved_after_use()? <= 256 << 20);
        device.limit_pool(usize::MAX)
    });
}

#[test]
fn scratch_stays_under_a_hundredth_of_the_input() {
    in_turn(|device| {
        let len = 1 << 19;
        let (x, mut y) = (device.range(0..len as u32).collect()?, device.repeat(0, len).collect()?);
        let offsets = device.sequence(0, 16, len / 16 + 1).collect()?;
        let bytes = extra_bytes(device, |stream| {
            x.iter_on(stream).inclusive_scan(u32::max).write_to(&mut y)?;
            x.iter_on(stream).partition_to(&mut y, |x| x % 2 == 0)?;
            x.iter_on(stream).segments(&offsets).fold(0, u32::max).write_to(&mut y).map(drop)
        })?;
        assert!(bytes < 4 * len / 100, "{bytes} bytes");
        Ok(())
    });
}

#[test]
fn a_sort_takes_one_copy_of_its_data_and_at_most_15_percent_more() {
    in_turn(|device| {
        let len = if device.kind() == DeviceKind::Cuda && !is_small_run() { 1 << 24 } else { 1 << 16 };
        let (mut keys, mut values) = (device.upload(&random_below(len, 1, 1 << 16))?, device.upload(&vec![0u32; len])?);
        let is_one_copy = |bytes: usize, extra: usize| (bytes..bytes * 115 / 100).contains(&extra);
        assert!(is_one_copy(8 * len, extra_bytes(device, |_| keys.sort_with(&mut values))?));
        assert!(is_one_copy(4 * len, extra_bytes(device, |_| keys.sort())?));
        assert!(is_one_copy(4 * len, extra_bytes(device, |_| keys.sort_by(|a, b| b.cmp(&a)))?));
        Ok(())
    });
}

#[test]
fn a_warm_call_takes_nothing_from_the_driver() {
    in_turn(|device| {
        let call = || device.range(0..100_000u32).filter(|i| i % 2 == 0).collect()?.iter().max();
        call()?;
        let warm = device.memory()?;
        for _ in 0..10 {
            assert_eq!(call()?, Some(99_998));
        }
        let after = device.memory()?;
        assert_eq!((after.reserved, after.in_use), (warm.reserved, warm.in_use));
        Ok(())
    });
}

#[test]
fn work_on_another_stream_is_ordered_with_the_data() {
    in_turn(|device| {
        let (other, len) = (device.new_stream()?, if device.kind() == DeviceKind::Cuda { 1 << 22 } else { 1 << 12 });
        for round in 0..20u64 {
            let mut x = device.repeat(round, len).collect()?;
            let copy = x.iter_on(&other).collect()?;
            x.fill(99)?;
            other.repeat(1, len).write_to(&mut x)?;
            assert_eq!(x.iter().zip(&copy).map(|(x, copy)| x + copy).sum()?, (round + 1) * len as u64);
        }
        Ok(())
    });
}

/// A kernel that runs until another stream tells it to stop shows, without a clock, that no call waited for it.
#[test]
#[ignore = "needs a GPU"]
fn only_a_call_that_needs_a_value_waits() {
    use warpline::kernel::{DevicePtr, Kernel, SharedMemory, Thread, atomic};

    #[derive(Clone, Copy)]
    struct Gate {
        is_open: DevicePtr<u32>,
        opens: bool,
    }
    // SAFETY: it touches one word, atomically, and has no collectives.
    unsafe impl Kernel for Gate {
        const THREADS: usize = 32;

        unsafe fn run(&self, thread: Thread<'_>, _: SharedMemory) {
            // SAFETY: both launches touch the word only atomically.
            unsafe {
                // Gives up after some seconds, so that a call that does wait fails the test instead of hanging it.
                for _ in 0..if self.opens { 0 } else { 10_000 } {
                    if atomic::load(self.is_open.as_ptr()) == 1 {
                        return;
                    }
                    thread.sleep(1_000_000);
                }
                atomic::store(self.is_open.as_ptr(), if self.opens { 1 } else { 2 });
            }
        }
    }

    let _turn = take_turn();
    on_gpu(|device| {
        let (other, mut x) = (device.new_stream()?, device.repeat(1u32, 1 << 20).collect()?);
        let (mut count, mut flag, mut is_open) = (device.upload(&[0])?, device.upload(&[1])?, None);
        for is_warm in [false, true] {
            flag.fill(u32::from(!is_warm))?;
            device.synchronize()?;
            // SAFETY: the flag outlives both launches.
            unsafe {
                device.launch(1, |bind| Ok(Gate { is_open: *is_open.insert(bind.write(&mut flag)?), opens: false }))
            }?;
            let sums = x.iter().inclusive_scan(u32::wrapping_add).collect()?;
            sums.iter().filter(|sum| sum % 2 == 0).write_counted(&mut x, &mut count)?;
            sums.iter().chunks(10).fold(0, u32::max).write_to(&mut x)?;
            x.sort()?;
            drop(sums);
            x.sort()?;
            assert_eq!(other.range(0..10).sum()?, 45);
            // SAFETY: as above. Binding the flag would make this stream wait for the first.
            unsafe { other.launch(1, |_| Ok(Gate { is_open: is_open.unwrap(), opens: true })) }?;
            other.synchronize()?;
            assert_eq!((device.synchronize()?, flag.get(0)?), ((), 1));
        }
        Ok(())
    });
}

/// One of a mix of calls, some of which fail on purpose. On a shared stream any may meet another thread's panic.
fn mixed_call(stream: &Device, table: &DeviceVec<u32>, random: &mut SmallRng) -> Result<()> {
    let len = random.random_range(1..table.len());
    let (numbers, last) = (table.slice(..len).iter_on(stream), len as u32 - 1);
    match random.random_range(0..40) {
        0 => assert!(matches!(stream.repeat(0u8, 1 << 50).collect(), Err(Error::OutOfMemory { .. }))),
        1 => {
            let error = numbers.map(move |x| assert!(x != last)).collect()?.to_vec().unwrap_err();
            assert!(matches!(error, Error::Panic { .. } | Error::Poisoned { .. }), "{error}");
        }
        2..12 => drop(numbers.inclusive_scan(u32::max).collect()?),
        12..20 => assert_eq!(numbers.filter(|x| x % 2 == 0).collect()?.len(), len.div_ceil(2)),
        20..30 => assert_eq!(numbers.inclusive_scan(u32::max).collect()?.get(len - 1)?, last),
        _ => {
            assert_eq!(stream.upload(&vec![2u32; len])?.iter().zip(numbers).map(|(a, b)| a + b).max()?, Some(last + 2))
        }
    }
    Ok(())
}

#[test]
fn many_threads_mix_calls_failures_and_streams() {
    in_turn(|device| {
        let (calls, longest) = match device.kind() {
            _ if is_small_run() => (160, 20_000),
            DeviceKind::Emulator => (1600, 9000),
            DeviceKind::Cpu => (100_000, 600),
            _ => (100_000, 20_000),
        };
        let before = device.memory()?.in_use;
        let shared = device.new_stream()?;
        let table = shared.range(0..longest).collect()?;
        table.device().synchronize()?;
        std::thread::scope(|scope| {
            for thread in 0..16 {
                let (shared, table) = (&shared, &table);
                scope.spawn(move || {
                    let (own, mut random) = (shared.new_stream().unwrap(), SmallRng::seed_from_u64(thread));
                    for _ in 0..calls / 16 {
                        let is_shared = random.random_ratio(1, 3);
                        match mixed_call(if is_shared { shared } else { &own }, table, &mut random) {
                            Err(Error::Panic { .. } | Error::Poisoned { .. }) if is_shared => {}
                            outcome => outcome.unwrap(),
                        }
                    }
                });
            }
        });
        drop((table, shared));
        assert_eq!(device.memory()?.in_use, before);
        Ok(())
    });
}

#[test]
fn a_recording_gives_its_memory_back() {
    let _turn = take_turn();
    let device = Device::emulator(0);
    let (len, total) = (8 << 20, device.value(0u8).unwrap());
    let recording = device
        .record(total, |total, _| device.repeat(0u8, 8 * len).collect()?.iter().take(1).write_to(total).map(drop));
    assert!(device.memory().unwrap().in_use >= 8 * len);
    drop(recording.unwrap());
    assert!(device.memory().unwrap().in_use < 4 * len);
}
