//! Two threads that write the halves of one vector.

use crate::common::*;
use crate::model::panic_if;
use std::sync::Barrier;
use std::thread;
use warpline::DeviceKind;
use warpline::prelude::*;

#[test]
fn poison_survives_a_writer_on_another_thread() {
    let slow = |stream: &Device, fails: bool| stream.repeat(7, 32).map(move |item| panic_if(fails, item));
    on_devices(|device| {
        let (first, second) = (device.new_stream()?, device.new_stream()?);
        for _ in 0..if device.kind() == DeviceKind::Cuda && !is_small_run() { 1000 } else { 30 } {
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
