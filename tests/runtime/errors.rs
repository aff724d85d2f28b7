//! Each fault is an error that names its cause, and the device works afterwards.

use crate::common::*;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::process::Command;
use warpline::prelude::*;
use warpline::{DeviceKind, Error, Result};

const PANIC_LINE: u32 = line!() + 3;

fn unless_unlucky(number: u32) -> u32 {
    assert!(number != 4321, "{number} is unlucky");
    number
}

#[track_caller]
fn assert_panicked<T: std::fmt::Debug>(result: Result<T>) {
    match result {
        Err(Error::Panic { file, line, .. }) => assert_eq!((file.as_str(), line), (file!(), PANIC_LINE)),
        other => panic!("expected a panic, not {other:?}"),
    }
}

#[track_caller]
fn assert_poisoned<T: std::fmt::Debug>(result: Result<T>) {
    match result {
        Err(Error::Poisoned { cause, .. }) => assert_panicked::<()>(Err(*cause)),
        other => panic!("expected poison, not {other:?}"),
    }
}

fn assert_works(device: &Device) {
    assert_eq!(device.upload(&[1, 2, 3]).unwrap().iter().sum(), Ok(6));
    assert_items(device.repeat(1u32, 20_000).inclusive_scan(|a, b| a + b), 1..=20_000);
}

#[test]
fn a_panic_in_any_kernel_comes_back_with_its_place() {
    on_devices(|device| {
        let (numbers, wait) = (device.range(0..40_000u32), |made: Result<DeviceVec<u32>>| made?.to_vec());
        let (failing, failing_max) = (numbers.clone().map(unless_unlucky), |a: u32, b: u32| unless_unlucky(b).max(a));
        assert_panicked(wait(failing.clone().collect()));
        assert_panicked(failing.clone().max());
        assert_panicked(numbers.clone().reduce(failing_max));
        assert_panicked(wait(failing.clone().inclusive_scan(u32::max).collect()));
        assert_panicked(wait(numbers.clone().inclusive_scan(failing_max).collect()));
        assert_panicked(wait(numbers.clone().inclusive_scan(u32::max).map(unless_unlucky).collect()));
        assert_panicked(failing.clone().filter(|i| i % 2 == 0).collect());
        assert_panicked(numbers.clone().partition(|i| unless_unlucky(i) > 9));
        assert_panicked(wait(failing.clone().chunks(7).fold(0, u32::max).collect()));
        assert_panicked(failing.runs(numbers.map(|i| i / 9)).max().collect());
        assert_works(device);
        Ok(())
    });
}

#[test]
fn a_panic_comes_back_once_and_poisons_what_follows_it() {
    on_devices(|device| {
        let (mut x, before) = (device.range(0..5000u32).collect()?, device.upload(&[1u32])?);
        x.update(unless_unlucky)?;
        let derived = x.iter().map(|x| x + 1).collect()?;
        assert_panicked(device.synchronize());
        device.synchronize()?;
        assert_poisoned(x.to_vec());
        assert_poisoned(derived.iter().sum());
        assert_poisoned(x.slice_mut(1..).fill(0));
        assert_eq!(before.to_vec()?, [1]);
        x.fill(2)?;
        assert_eq!(x.iter().sum()?, 10_000);
        Ok(())
    });
}

#[test]
fn a_stream_has_its_own_errors_but_poison_follows_the_data() {
    on_devices(|device| {
        let (other, mut x) = (device.new_stream()?, device.range(0..5000u32).collect()?);
        x.update(unless_unlucky)?;
        assert_works(&other);
        assert_poisoned(x.iter_on(&other).sum());
        other.synchronize()?;
        assert_panicked(device.synchronize());
        Ok(())
    });
}

#[test]
fn the_host_devices_keep_the_message() {
    on_kinds(&[DeviceKind::Cpu, DeviceKind::Emulator], |device| {
        let error = device.range(0..5000u32).map(unless_unlucky).max().unwrap_err();
        assert!(error.to_string().ends_with(&format!("errors.rs:{PANIC_LINE}: 4321 is unlucky")), "{error}");
        Ok(())
    });
}

#[test]
fn a_view_checks_its_index_at_the_callers_line() {
    on_devices(|device| {
        let table = device.upload(&[1u32, 2])?;
        let (result, line) = (device.range(0..3usize).with(&table).map(|(i, table)| table[i]).sum(), line!());
        assert!(matches!(&result, Err(Error::Panic { line: at, .. }) if *at == line), "{result:?}");
        Ok(())
    });
}

#[test]
fn bad_lengths_and_indices_are_told_apart() {
    on_devices(|device| {
        let (x, indices, mut out) = (device.upload(&[1, 2, 3])?, device.upload(&[0, 7, 1])?, device.upload(&[0; 3])?);
        assert!(matches!(
            x.iter().zip(x.slice(1..)).take(1).count(),
            Err(Error::LengthMismatch { left: 3, right: 2, .. })
        ));
        assert!(matches!(
            out.update_with(x.slice(1..), |a, _| a),
            Err(Error::LengthMismatch { left: 3, right: 2, .. })
        ));
        assert!(matches!(out.copy_from_host(&[1]), Err(Error::LengthMismatch { left: 3, right: 1, .. })));
        assert!(matches!(x.get(3), Err(Error::IndexOutOfRange { index: 3, len: 3, .. })));
        assert!(matches!(x.iter().get(4), Err(Error::IndexOutOfRange { index: 4, len: 3, .. })));
        assert!(matches!(x.iter().gather(&indices).collect(), Err(Error::GatherOutOfRange { index: 7, len: 3, .. })));
        assert!(matches!(x.iter().scatter(&indices, &mut out), Err(Error::ScatterOutOfRange { index: 7, len: 3, .. })));
        assert!(matches!(x.iter().sum_into(out.slice_mut(..0)), Err(Error::TargetTooShort { needed: 1, len: 0, .. })));
        assert!(matches!(x.iter().step_by(0).count(), Err(Error::InvalidArgument { .. })));
        assert!(matches!(device.range(0..u128::MAX).count(), Err(Error::TooLong { .. })));
        assert_eq!(out.get(2)?, 0);
        assert_works(device);
        Ok(())
    });
}

#[test]
fn data_of_another_device_is_refused() {
    on_devices(|device| {
        let other = if device.kind() == DeviceKind::Cpu { Device::emulator(0) } else { Device::cpu() };
        let (here, mut there) = (device.upload(&[1])?, other.upload(&[2])?);
        let faults = [
            here.iter().zip(&there).count(),
            here.iter().zip(other.range(0..1)).count(),
            here.iter().with(&there).count(),
            here.iter().write_to(&mut there),
        ];
        for fault in faults {
            let Err(Error::DeviceMismatch { expected, found, .. }) = fault else { panic!("{fault:?}") };
            assert_eq!((expected, found), (device.name(), other.name()));
        }
        Ok(())
    });
}

#[test]
fn running_out_of_memory_is_an_error() {
    on_devices(|device| {
        assert!(matches!(
            device.repeat(0u8, 1 << 50).collect(),
            Err(Error::OutOfMemory { bytes: 0x4_0000_0000_0000, .. })
        ));
        assert!(matches!(device.repeat(0u64, usize::MAX).collect(), Err(Error::OutOfMemory { .. })));
        assert_works(device);
        Ok(())
    });
}

/// Lets a thread take only so many blocks of a host device's memory, which it knows by their alignment.
struct Rationed;

thread_local! {
    static BLOCKS_LEFT: Cell<usize> = const { Cell::new(usize::MAX) };
}

// SAFETY: it is the system's allocator, but for some refusals.
unsafe impl GlobalAlloc for Rationed {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let is_refused = layout.align() == 16 && BLOCKS_LEFT.replace(BLOCKS_LEFT.get().saturating_sub(1)) == 0;
        // SAFETY: by this method's contract.
        if is_refused { std::ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: by this method's contract.
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Rationed = Rationed;

#[test]
fn running_out_of_memory_at_any_point_leaves_the_target_as_it_was() {
    type Call = fn(&DeviceVec<u32>, &mut DeviceVec<u32>) -> Result<usize>;
    fn sum_segments(x: &DeviceVec<u32>, target: &mut DeviceVec<u32>, offsets: &[usize]) -> Result<usize> {
        x.iter().segments(&x.device().upload(offsets)?).reduce(u32::max).map(Option::unwrap_or_default).write_to(target)
    }
    let calls: [Call; 7] = [
        |x, target| sum_segments(x, target, &[0, 0, 5, 30_000]),
        |x, target| sum_segments(x, target, &Vec::from_iter((0..9000).chain([30_000]))),
        |x, target| x.iter().chunks(12_000).fold(0, u32::max).write_to(target),
        |x, target| x.iter().chunks(12_000).inclusive_scan(u32::max).write_to(target),
        |_, target| target.sort_by(|a, b| b.cmp(&a)).map(|()| 0),
        |_, target| target.chunks_mut(20_000).sort_by(|a, b| b.cmp(&a)).map(|()| 0),
        |_, target| target.sort().map(|()| 0),
    ];
    on_kinds(&[DeviceKind::Cpu, DeviceKind::Emulator], |device| {
        let old = random_below(30_000, 1, u32::MAX);
        for (number, call) in calls.iter().enumerate() {
            // The first use of a kernel sets up things that cannot be refused.
            call(&device.upload(&old)?, &mut device.upload(&old)?)?;
            for blocks in 0.. {
                // A new stream has no scratch yet.
                let stream = device.new_stream()?;
                let (x, mut target) = (stream.upload(&old)?, stream.upload(&old)?);
                BLOCKS_LEFT.set(blocks);
                let outcome = call(&x, &mut target);
                BLOCKS_LEFT.set(usize::MAX);
                if outcome.is_ok() {
                    break;
                }
                assert!(matches!(outcome, Err(Error::OutOfMemory { .. })), "{outcome:?}");
                assert!(target.to_vec()? == old, "call {number} changed its target before block {blocks}");
            }
        }
        Ok(())
    });
    on_devices(|device| {
        let (offsets, mut totals) = (device.upload(&[0usize, 0, 5])?, device.upload(&[7u32, 7])?);
        let outcome = device.repeat(1u32, 1 << 60).segments(&offsets).sum().write_to(&mut totals);
        assert!(matches!(outcome, Err(Error::OutOfMemory { .. })), "{outcome:?}");
        assert_eq!(totals.to_vec()?, [7, 7]);
        Ok(())
    });
}

#[test]
fn a_closure_too_large_for_a_launch_is_refused() {
    let table = [1u8; 5000];
    let error = Device::emulator(0).range(0..9usize).map(move |i| table[i]).sum().unwrap_err();
    assert!(error.to_string().contains("read them through `with`"), "{error}");
}

#[test]
fn a_missing_gpu_is_named() {
    let error = Device::cuda(999).unwrap_err();
    assert!(matches!(error, Error::NoDriver { .. } | Error::NoSuchGpu { index: 999, .. }), "{error}");
}

/// The variable is the process's, so each value is tried in a child that runs this test.
#[test]
fn warpline_device_picks_the_device() {
    if std::env::var_os("PRINT_BEST_DEVICE").is_some() {
        return println!("best: {:?}", Device::best().map(|device| device.kind()));
    }
    let best = |value: &str| {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["--exact", "errors::warpline_device_picks_the_device", "--nocapture"]);
        String::from_utf8(child.env("PRINT_BEST_DEVICE", "1").env("WARPLINE_DEVICE", value).output().unwrap().stdout)
            .unwrap()
    };
    assert!(best("cpu").contains("best: Ok(Cpu)") && best("emulator").contains("best: Ok(Emulator)"));
    for value in ["gpu", "cuda:", "cuda:-1", "CPU "] {
        assert!(best(value).contains(&format!("BadDeviceName {{ value: {value:?}")));
    }
    if matches!(Device::cuda(0), Err(Error::NoDriver { .. })) {
        assert!(best("").contains("best: Ok(Cpu)") && best("cuda:0").contains("best: Err(NoDriver"));
    }
}

#[test]
fn the_host_follows_no_view_of_a_gpu() {
    on_devices(|device| {
        let table: &'static _ = Box::leak(Box::new(device.upload(&[7])?));
        let view = device.repeat((), 1).with(table).map(|((), view)| view).get(0)?;
        let is_on_gpu = device.kind() == warpline::DeviceKind::Cuda;
        assert_eq!(std::panic::catch_unwind(|| view[0]).ok(), (!is_on_gpu).then_some(7));
        assert_eq!(device.repeat(0, 1).map(move |index| view[index]).get(0)?, 7);
        Ok(())
    });
    // SAFETY: the view is said to be of a GPU, so the host does not follow it.
    let of_gpu =
        unsafe { warpline_device::view::view(warpline::kernel::DevicePtr::new(std::ptr::null_mut::<u8>()), 1, true) };
    let error = Device::cpu().repeat(0, 1).map(move |index| of_gpu[index]).get(0).unwrap_err();
    assert!(error.to_string().contains("the host cannot use a view of a GPU's memory"), "{error}");
}

#[test]
#[ignore = "needs a GPU"]
fn a_gpu_follows_no_view_of_the_host() {
    on_gpu(|device| {
        let table: &'static _ = Box::leak(Box::new(Device::cpu().upload(&[7])?));
        let view = table.device().repeat((), 1).with(table).map(|((), view)| view).get(0)?;
        assert!(matches!(device.repeat(0, 1).map(move |index| view.get(index)).get(0), Err(Error::Panic { .. })));
        let stored = device.upload(&[view])?;
        assert!(matches!(stored.iter().map(|view| view[0]).get(0), Err(Error::Panic { .. })));
        assert_works(device);
        Ok(())
    });
}
