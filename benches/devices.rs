//! Chains on the device that `Device::best()` gives, each timed beside rayon's.

use rayon::prelude::*;
use std::hint::black_box;
use std::time::Instant;
use warpline::Result;
use warpline::prelude::*;

const LEN: usize = 1 << 24;

/// The median of 101 runs, in milliseconds. Dropping a result is part of its time.
fn median_time<R>(mut run: impl FnMut() -> R) -> f64 {
    let mut times = [(); 101].map(|()| {
        let start = Instant::now();
        drop(black_box(run()));
        start.elapsed()
    });
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e3
}

/// Times `ours` to the end of its work, and `in_rayon`.
fn compare<A, B>(device: &Device, name: &str, mut ours: impl FnMut() -> Result<A>, in_rayon: impl FnMut() -> B) {
    let (ours, in_rayon) = (median_time(|| (ours().unwrap(), device.synchronize().unwrap())), median_time(in_rayon));
    println!("{name}\t{ours:.3}\t{in_rayon:.3}\t{:.2}", in_rayon / ours);
}

fn main() {
    let device = &Device::best().unwrap();
    let scramble = |i: usize| (i as u32).wrapping_mul(0x9E37_79B9).rotate_left(13).wrapping_mul(0x85EB_CA6B);
    let host_keys: Vec<u32> = (0..LEN).map(scramble).collect();
    let host_x: Vec<f32> = host_keys.iter().map(|key| (key >> 8) as f32 / 1e7).collect();
    let (mut host_y, a) = (host_x.clone(), black_box(0.5));
    let (keys, x, mut y) =
        (device.upload(&host_keys).unwrap(), device.upload(&host_x).unwrap(), device.upload(&host_y).unwrap());

    println!("# {device}\nchain\twarpline_ms\trayon_ms\tratio");
    compare(
        device,
        "saxpy_in_place",
        || y.update_with(&x, move |y, x| a * x + y),
        || host_y.par_iter_mut().zip(&host_x).for_each(|(y, x)| *y += a * x),
    );
    compare(
        device,
        "map_collect",
        || x.iter().map(|x| x.sqrt() + 1.0).collect(),
        || host_x.par_iter().map(|x| x.sqrt() + 1.0).collect::<Vec<_>>(),
    );
    compare(
        device,
        "dot_product",
        || x.iter().zip(&y).map(|(x, y)| x * y).sum(),
        || host_x.par_iter().zip(&host_y).map(|(x, y)| x * y).sum::<f32>(),
    );
    compare(
        device,
        "integer_sum",
        || keys.iter().map(u64::from).sum(),
        || host_keys.par_iter().map(|&key| u64::from(key)).sum::<u64>(),
    );
    compare(
        device,
        "argmin",
        || keys.iter().argmin(),
        || host_keys.par_iter().copied().enumerate().min_by_key(|&(_, key)| key),
    );
    compare(
        device,
        "filter_count",
        || keys.iter().filter(|key| key % 3 == 0).count(),
        || host_keys.par_iter().filter(|&key| key % 3 == 0).count(),
    );
    compare(
        device,
        "filter_collect",
        || keys.iter().filter(|key| key % 3 == 0).collect(),
        || host_keys.par_iter().copied().filter(|key| key % 3 == 0).collect::<Vec<_>>(),
    );
    compare(
        device,
        "chunk_sums",
        || x.iter().chunks(100).sum().collect(),
        || host_x.par_chunks(100).map(|chunk| chunk.iter().sum()).collect::<Vec<f32>>(),
    );
}
