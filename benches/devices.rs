//! Chains on the device that `Device::best()` gives, each beside rayon's, under criterion.
#![allow(missing_docs, reason = "criterion's macro makes a public function")]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use rayon::prelude::*;
use std::hint::black_box;
use std::time::Duration;
use warpline::Result;
use warpline::prelude::*;

const LEN: usize = 1 << 24;

struct Pairs<'a> {
    criterion: &'a mut Criterion,
    device: &'a Device,
}

impl Pairs<'_> {
    /// Times `ours` to the end of its work, and `in_rayon`. Dropping a result is part of its time.
    fn compare<A, B>(&mut self, name: &str, mut ours: impl FnMut() -> Result<A>, mut in_rayon: impl FnMut() -> B) {
        let mut group = self.criterion.benchmark_group(name);
        group.throughput(Throughput::Elements(LEN as u64));
        group.warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(1)).sample_size(20);
        group.bench_function(format!("warpline_{:?}", self.device.kind()).to_lowercase(), |bencher| {
            bencher.iter(|| (ours().unwrap(), self.device.synchronize().unwrap()));
        });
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

    let mut pairs = Pairs { criterion, device };
    pairs.compare(
        "saxpy_in_place",
        || y.update_with(&x, move |y, x| a * x + y),
        || host_y.par_iter_mut().zip(&host_x).for_each(|(y, x)| *y += a * x),
    );
    pairs.compare(
        "map_collect",
        || x.iter().map(|x| x.sqrt() + 1.0).collect(),
        || host_x.par_iter().map(|x| x.sqrt() + 1.0).collect::<Vec<_>>(),
    );
    pairs.compare(
        "dot_product",
        || x.iter().zip(&y).map(|(x, y)| x * y).sum(),
        || host_x.par_iter().zip(&host_y).map(|(x, y)| x * y).sum::<f32>(),
    );
    pairs.compare(
        "integer_sum",
        || keys.iter().map(u64::from).sum(),
        || host_keys.par_iter().map(|&key| u64::from(key)).sum::<u64>(),
    );
    pairs.compare(
        "argmin",
        || keys.iter().argmin(),
        || host_keys.par_iter().copied().enumerate().min_by_key(|&(_, key)| key),
    );
    pairs.compare(
        "filter_count",
        || keys.iter().filter(|key| key % 3 == 0).count(),
        || host_keys.par_iter().filter(|&key| key % 3 == 0).count(),
    );
    pairs.compare(
        "filter_collect",
        || keys.iter().filter(|key| key % 3 == 0).collect(),
        || host_keys.par_iter().copied().filter(|key| key % 3 == 0).collect::<Vec<_>>(),
    );
    pairs.compare(
        "chunk_sums",
        || x.iter().chunks(100).sum().collect(),
        || host_x.par_chunks(100).map(|chunk| chunk.iter().sum()).collect::<Vec<f32>>(),
    );
}

criterion_group!(benches, chains);
criterion_main!(benches);
