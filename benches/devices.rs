//! Criterion benchmarks on the device that `Device::best()` gives. On the CPU each chain is timed beside rayon's.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use rayon::prelude::*;
use std::hint::black_box;
use warpline::prelude::*;
use warpline::{DeviceKind, Result};

const LEN: usize = 1 << 24;

/// Times `ours` to the end of its work and, on the CPU, `in_rayon`.
fn compare<A, B>(
    criterion: &mut Criterion,
    (device, name): (&Device, &str),
    mut ours: impl FnMut() -> Result<A>,
    mut in_rayon: impl FnMut() -> B,
) {
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(LEN as u64));
    group.bench_function("warpline", |bencher| bencher.iter(|| (ours().unwrap(), device.synchronize().unwrap())));
    if device.kind() == DeviceKind::Cpu {
        group.bench_function("rayon", |bencher| bencher.iter(&mut in_rayon));
    }
}

fn chains(criterion: &mut Criterion) {
    let device = &Device::best().unwrap();
    let scramble = |i: usize| (i as u32).wrapping_mul(0x9E37_79B9).rotate_left(13).wrapping_mul(0x85EB_CA6B);
    let host_keys: Vec<u32> = (0..LEN).map(scramble).collect();
    let host_x: Vec<f32> = host_keys.iter().map(|key| (key >> 8) as f32 / 1e7).collect();
    let (mut host_y, a) = (host_x.clone(), black_box(0.5));
    let (keys, x, mut y) =
        (device.upload(&host_keys).unwrap(), device.upload(&host_x).unwrap(), device.upload(&host_y).unwrap());

    compare(
        criterion,
        (device, "saxpy_in_place"),
        || y.update_with(&x, move |y, x| a * x + y),
        || host_y.par_iter_mut().zip(&host_x).for_each(|(y, x)| *y += a * x),
    );
    compare(
        criterion,
        (device, "map_collect"),
        || x.iter().map(|x| x.sqrt() + 1.0).collect(),
        || host_x.par_iter().map(|x| x.sqrt() + 1.0).collect::<Vec<_>>(),
    );
    compare(
        criterion,
        (device, "dot_product"),
        || x.iter().zip(&y).map(|(x, y)| x * y).sum(),
        || host_x.par_iter().zip(&host_y).map(|(x, y)| x * y).sum::<f32>(),
    );
    compare(
        criterion,
        (device, "integer_sum"),
        || keys.iter().map(u64::from).sum(),
        || host_keys.par_iter().map(|&key| u64::from(key)).sum::<u64>(),
    );
    compare(
        criterion,
        (device, "argmin"),
        || keys.iter().argmin(),
        || host_keys.par_iter().copied().enumerate().min_by_key(|&(_, key)| key),
    );
    compare(
        criterion,
        (device, "filter_count"),
        || keys.iter().filter(|key| key % 3 == 0).count(),
        || host_keys.par_iter().filter(|&key| key % 3 == 0).count(),
    );
    compare(
        criterion,
        (device, "filter_collect"),
        || keys.iter().filter(|key| key % 3 == 0).collect(),
        || host_keys.par_iter().copied().filter(|key| key % 3 == 0).collect::<Vec<_>>(),
    );
    compare(
        criterion,
        (device, "chunk_sums"),
        || x.iter().chunks(100).sum().collect(),
        || host_x.par_chunks(100).map(|chunk| chunk.iter().sum()).collect::<Vec<f32>>(),
    );
}

criterion_group!(benches, chains);
criterion_main!(benches);
