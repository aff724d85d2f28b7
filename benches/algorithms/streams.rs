//! Streams that each run a long kernel of few blocks, timed by the host's clock.

use crate::harness::{Bench, Row, fraction, orbit};
use std::hint::black_box;
use warpline::Result;
use warpline::prelude::*;

pub fn run(bench: &Bench) {
    bench.row("streams.8_read_one_vector", 1 << 12, |row| readers(row, 8, true));
    bench.row("streams.8_read_their_own", 1 << 12, |row| readers(row, 8, false));
}

/// Items of 16 bytes get a thread each, so only the order of the streams is timed.
fn readers(row: &Row, count: usize, is_shared: bool) -> Result<()> {
    let (x, steps) = (row.random_arrays::<f32, 4>(1, fraction)?, black_box(1 << 14));
    let function = move |item: [f32; 4]| item.map(|x| orbit(x, steps));
    let mut lanes = Vec::new();
    for _ in 0..count {
        let stream = row.device.new_stream()?;
        lanes.push((x.iter_on(&stream).collect()?, x.iter_on(&stream).collect()?, stream));
    }
    row.host(32 * count * row.len, || {
        for (own, out, stream) in &mut lanes {
            if is_shared { &x } else { &*own }.iter_on(stream).map(function).write_to(out)?;
        }
        lanes.iter().try_for_each(|(_, _, stream)| stream.synchronize())
    })?;
    row.check(lanes[count - 1].1.slice(..), || Ok(x.to_vec()?.into_iter().map(function).collect()))
}
