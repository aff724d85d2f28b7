//! A sort takes one more copy of its data, and at most 15% beyond. Peak memory is the process's, so this runs alone.

mod common;

use common::*;

#[test]
fn a_sort_takes_little_more_than_one_copy() {
    on_devices(|device| {
        let len = if device.kind() == warpline::DeviceKind::Cuda && !is_small_run() { 1 << 24 } else { 1 << 16 };
        let (mut keys, mut values) = (device.upload(&random_below(len, 1, 1 << 16))?, device.upload(&vec![0u32; len])?);
        let copies = |bytes: usize, sort: &mut dyn FnMut() -> warpline::Result<()>| {
            device.reset_peak_memory();
            let before = device.memory()?.in_use;
            sort()?;
            device.memory().map(|memory| (memory.peak - before) as f64 / bytes as f64)
        };
        assert!((1.0..1.15).contains(&copies(8 * len, &mut || keys.sort_with(&mut values))?));
        assert!((1.0..1.15).contains(&copies(4 * len, &mut || keys.sort())?));
        assert!((1.0..1.15).contains(&copies(4 * len, &mut || keys.sort_by(|a, b| b.cmp(&a)))?));
        Ok(())
    });
}
