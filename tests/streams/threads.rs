//! Races between threads that share a stream, each played often enough to lose it on a GPU.

use crate::common::*;
use crate::driver::{take_turn, while_repeating};
use crate::model::{panic_if, slowly};
use std::sync::{Barrier, RwLock};
use std::thread;
use warpline::DeviceKind;
use warpline::prelude::*;

fn rounds(device: &Device, on_gpu: u64) -> u64 {
    if device.kind() == DeviceKind::Cuda && !is_small_run() { on_gpu } else { 30 }
}

#[test]
fn poison_survives_a_writer_on_another_thread() {
    let slow = |stream: &Device, fails: bool| stream.repeat(7, 32).map(move |item| panic_if(fails, item));
    on_devices(|device| {
        let (first, second) = (device.new_stream()?, device.new_stream()?);
        for _ in 0..rounds(device, 1000) {
            let mut shared = device.upload(&[0; 64])?;
            let ((left, mut right), start) = (shared.split_at_mut(32), Barrier::new(2));
            let unwritten = thread::scope(|scope| {
                scope.spawn(|| {
                    start.wait();
                    (0..4).for_each(|_| _ = slow(&second, false).write_to(&mut right));
                });
                start.wait();
                let unwritten = slow(&first, true).collect();
                _ = slow(&first, false).write_to(left);
                unwritten
            });
            _ = (first.synchronize(), second.synchronize());
            assert!(unwritten?.to_vec().is_err() && shared.to_vec().is_err());
        }
        Ok(())
    });
}

/// The threads read on one side stream. Once all their calls have returned, the vector's own stream writes it.
#[test]
fn a_write_waits_for_the_reads_of_all_threads() {
    const THREADS: usize = 8;
    let _turn = take_turn();
    on_devices(|device| {
        let (side, x) = (device.new_stream()?, RwLock::new(device.upload(&[0u64])?));
        // More tables leave more time between a job's event and its entry among the readers of `x`.
        let pad = [(); 7].map(|()| device.upload(&[0u64]).unwrap());
        let (turns, rounds) = (Barrier::new(THREADS + 1), rounds(device, 3000));
        let count_late_reads = || {
            let mut seen = side.value(0u64).unwrap();
            let is_late = |&round: &u64| {
                turns.wait();
                let x = x.read().unwrap();
                let tables = (&pad[0], &pad[1], &pad[2], &pad[3], &pad[4], &pad[5], &pad[6], &*x);
                let read =
                    side.repeat(0, 1).with(tables).map(|(zero, (.., x))| x.get(slowly(zero) as usize).unwrap_or(0));
                read.write_to(&mut seen).unwrap();
                drop(x);
                turns.wait();
                turns.wait();
                seen.get() != Ok(round)
            };
            (1..=rounds).filter(is_late).count()
        };
        let late_reads: usize = thread::scope(|scope| {
            let readers = [(); THREADS].map(|()| scope.spawn(count_late_reads));
            for round in 1..=rounds {
                x.write().unwrap().fill(round).unwrap();
                turns.wait();
                turns.wait();
                x.write().unwrap().fill(u64::MAX).unwrap();
                turns.wait();
            }
            readers.into_iter().map(|reader| reader.join().unwrap()).sum()
        });
        assert_eq!(late_reads, 0);
        Ok(())
    });
}

#[test]
fn a_replay_that_another_threads_panic_cancels_poisons_its_target() {
    let _turn = take_turn();
    on_devices(|device| {
        let state = (device.value(0u64)?, device.value(0u64)?);
        let mut copy = device.record(state, |(input, output), _| input.iter().write_to(output).map(drop))?;
        let check = |limit: u32| device.range(0..1u32).for_each(move |i| assert!(i < limit));
        let mut turn = 0;
        let panic_now_and_then = || {
            _ = check(0).and(device.synchronize());
            turn = (turn + 1) % 64;
            (0..turn * 64).for_each(|_| std::hint::spin_loop());
        };
        while_repeating(panic_now_and_then, || {
            for round in 1..rounds(device, 40_000) {
                // The check passes, but leaves the stream in doubt.
                let replayed = copy.state_mut().0.set(round).and(check(1)).and_then(|()| copy.replay(1));
                _ = device.synchronize();
                if let Ok(seen) = replayed.and_then(|_| copy.state().1.get()) {
                    assert_eq!(seen, round);
                }
            }
        });
        Ok(())
    });
}
