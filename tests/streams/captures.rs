//! Warpline beside another library's stream captures. All of these need a GPU.

use crate::common::*;
use crate::driver::{self, GLOBAL, MODES, Stream, take_turn, while_repeating};
use cudarc::driver::{CudaContext, sys};
use std::ptr::NonNull;
use warpline::interop::{self, dlpack};
use warpline::{Error, Result, prelude::*};

#[track_caller]
fn in_turn(test: impl Fn(&Device) -> Result<()>) {
    let _turn = take_turn();
    on_gpu(test);
}

/// Keeps a stream busy for long enough that the host's next calls all return before it is done.
fn keep_busy(stream: &Device) -> Result<()> {
    let steps = if is_small_run() { 100_000 } else { 20_000_000u32 };
    let spin = move |start: u32| (0..steps).fold(start, |x, step| x.wrapping_mul(x).wrapping_add(step));
    stream.value(1u32).and_then(|mut value| stream.range(1..2u32).map(spin).write_to(&mut value)).map(drop)
}

/// A call of each kind that allocates, frees, waits or asks the driver something.
fn use_everything(device: &Device) -> Result<()> {
    let other = device.new_stream()?;
    for len in [10, 100_000, 2 << 20] {
        let mut x = device.upload(&vec![1u32; len])?;
        assert_eq!((x.iter_on(&other).sum()?, x.to_vec()?.len()), (len as u32, len));
        let mut pinned = x.copy_to_pinned(device.pinned(vec![0; len])?)?.wait()?;
        x.copy_from_pinned(&pinned)?;
        pinned.fill(9);
        assert_eq!(device.record(&mut x, |x, _| x.scan_in_place(u32::max))?.replay(3)?, 3);
        driver::delete(dlpack::export(x, &[len])?);
    }
    let pending = device.synchronize_later()?;
    while !pending.is_ready() {}
    assert!(matches!(device.repeat(0u8, 1 << 50).collect(), Err(Error::OutOfMemory { .. })));
    assert!(matches!(other.range(0..2u32).map(|i| 1 / i).sum(), Err(Error::Panic { .. })));
    device.memory().and(device.trim_pool()).and(device.synchronize())
}

#[test]
#[ignore = "needs a GPU"]
fn no_call_fails_or_spoils_a_capture_of_another_stream() {
    in_turn(|device| {
        let theirs = Stream::new();
        for mode in MODES {
            theirs.capture_beside(mode, || use_everything(device))?;
            theirs.capture(mode, || use_everything(device)).0?;
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn pinned_memory_outlasts_its_copies_during_a_capture() {
    in_turn(|device| {
        let mut x = device.upload(&[1u32; 1000])?;
        for stream in [Stream::new(), Stream::of(device)] {
            let mut pinned = device.pinned([7; 1000])?;
            keep_busy(device).and(x.copy_from_pinned(&pinned))?;
            stream.capture_beside(GLOBAL, || pinned.fill(99));
            assert_eq!(x.get(0)?, 7);

            let pending = keep_busy(device).and(x.copy_to_pinned(pinned))?;
            stream.capture_beside(GLOBAL, || drop(pending));
            let fresh = device.pinned([5u32; 1000])?;
            device.synchronize()?;
            assert_eq!(std::hint::black_box(&fresh)[999], 5);
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_deleted_tensor_outlasts_its_consumers_work_during_a_capture() {
    in_turn(|device| {
        for mode in MODES {
            let consumer = device.new_stream()?;
            let copy = dlpack::export(consumer.upload(&[0u32; 4096])?, &[4096])?;
            let tensor = dlpack::export(device.upload(&[7u32; 4096])?, &[4096])?;
            let (to, from, stream) = (driver::address_of(copy), driver::address_of(tensor), Stream::of(&consumer));
            keep_busy(&consumer)?;
            // SAFETY: both tensors hold that many bytes.
            unsafe { sys::cuMemcpyAsync(to, from, 4 * 4096, stream.handle()) }.result().unwrap();
            let tensor = tensor.as_ptr() as usize;
            Stream::new().capture_beside(mode, || driver::delete(NonNull::new(tensor as *mut _).unwrap()));
            let _next = device.upload(&[99u32; 4096])?;
            // SAFETY: the tensor is valid, ours, and written on this stream.
            assert_eq!(unsafe { dlpack::import::<u32>(&consumer, copy) }?.0.get(0)?, 7);
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn graphs_are_built_while_other_threads_wait_for_the_gpu() {
    in_turn(|device| {
        let other = device.new_stream()?;
        let wait = || {
            other.trim_pool().unwrap();
            // SAFETY: trimming has left GPU 0's context bound.
            unsafe { sys::cuCtxSynchronize() }.result().unwrap();
        };
        let (mut x, recordings) = (device.upload(&[0u32])?, if is_small_run() { 10 } else { 500 });
        let mut count = || device.record(&mut x, |x, _| x.update(|x| x + 1))?.replay(63).map(drop);
        while_repeating(wait, || (0..recordings).try_for_each(|_| count()))?;
        assert_eq!(x.get(0)?, 63 * recordings);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_captured_stream_refuses_plain_calls_and_still_frees() {
    in_turn(|device| {
        let other = device.new_stream()?;
        let (mut x, read) = (device.upload(&[1u32; 1000])?, device.upload(&[2u32; 1000])?);
        let large = device.repeat(0u8, 1 << 30).collect()?;
        let mut step = device.record(device.value(0)?, |value, _| value.set(1))?;
        let copy = keep_busy(&other).and(read.iter_on(&other).collect())?;
        let (outcomes, _) = Stream::of(device).capture(GLOBAL, || {
            drop((large, read));
            [
                x.scan_in_place(u32::wrapping_add),
                x.iter_on(&other).sum().map(drop),
                other.repeat(3, 1000).write_to(&mut x).map(drop),
                device.value(1).map(drop),
                device.synchronize(),
                device.trim_pool(),
                step.replay(1).map(drop),
                device.record((), |(), _| Ok(())).map(drop),
            ]
        });
        let is_refused = |outcome: &Result<()>| outcome.as_ref().is_err_and(|e| e.to_string().contains("is capturing"));
        assert!(outcomes.iter().all(is_refused), "{outcomes:?}");
        device.repeat(99u32, 1000).collect()?;
        assert_eq!((x.iter().sum()?, copy.iter().sum()?), (1000, 2000));
        device.trim_pool()?;
        assert!(device.memory()?.reserved < 1 << 30);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn their_graph_runs_our_rounds_and_reports_their_panic() {
    in_turn(|own| {
        let adopted = interop::cudarc::device(&CudaContext::new(0).unwrap().new_stream().unwrap())?;
        for device in [own, &adopted] {
            let state = (device.upload(&vec![1u32; 100_000])?, device.value(7u32)?);
            let mut step = device.record(state, |(x, left), _| {
                x.scan_in_place(u32::wrapping_add)?;
                device.repeat((), 1).zip_mut(left).for_each(|(), left| *left = left.checked_sub(1).unwrap())
            })?;
            let stream = Stream::of(device);
            // SAFETY: each graph is launched on that stream while the recording lives, and not after its failure.
            let (outcome, graph) = stream.capture(GLOBAL, || unsafe { step.replay_in_capture(2) });
            outcome?;
            (0..3).for_each(|_| graph.launch(stream));
            let scanned = (0..6).fold(vec![1; 100_000], |x, _| serial_scan(x, u32::wrapping_add));
            assert_eq!((step.state().0.to_vec()?, step.state().1.get()?), (scanned, 1));

            graph.launch(stream);
            assert!(matches!(device.synchronize(), Err(Error::Panic { .. })));
            assert!(matches!(step.state().0.get(0), Err(Error::Poisoned { .. })));

            let (x, left) = step.state_mut();
            x.fill(1).and(left.set(5))?;
            // SAFETY: as above.
            let (outcome, graph) = stream.capture(GLOBAL, || unsafe { step.replay_in_capture(1) });
            outcome?;
            graph.launch(stream);
            let (x, left) = step.into_state();
            assert_eq!((x.get(9)?, left.get()?), (10, 4));
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_that_never_runs_clears_no_poison_and_keeps_no_memory() {
    in_turn(|device| {
        let stream = Stream::of(device);
        let mut unwritten = device.range(0..1000u32).map(|i| 1 / i).collect()?;
        assert!(device.synchronize().is_err());
        let mut written = device.repeat(1u8, 1 << 30).collect()?;
        let mut over_poison = device.record(&mut unwritten, |x, _| x.fill(7))?;
        let mut over_items = device.record(&mut written, |x, _| x.fill(7))?;
        // SAFETY: the graph is never launched.
        let (outcomes, _) =
            stream.capture(GLOBAL, || unsafe { [over_poison.replay_in_capture(1), over_items.replay_in_capture(1)] });
        assert!(matches!(outcomes, [Err(Error::Poisoned { .. }), Ok(())]), "{outcomes:?}");
        drop((over_poison, over_items));
        assert!(matches!(unwritten.get(500), Err(Error::Poisoned { .. })));
        assert_eq!(std::thread::spawn(move || written.get(0)).join().unwrap()?, 1);
        assert!(device.memory()?.in_use < 1 << 30);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn neither_an_idle_pinned_vector_nor_a_small_upload_waits() {
    in_turn(|device| {
        let pinned = device.pinned(vec![0u8; 4 << 20])?;
        let mut host = vec![7u32; 1000];
        keep_busy(device)?;
        let busy = device.synchronize_later()?;
        drop(pinned);
        let x = device.upload(&host)?;
        assert!(!busy.is_ready() || is_small_run());
        host.fill(9);
        assert_eq!(x.to_vec()?, [7; 1000]);
        Ok(())
    });
}
