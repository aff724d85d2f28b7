//! Runs a batch of closures at edge values, on the host and on each device.

use crate::common::{items, on_devices, random};
use rand::RngExt;
use rand::rngs::SmallRng;
use warpline::Closure;
use warpline::prelude::*;

const INPUTS: usize = 4096;

/// A number that is at an edge of some type, as an integer, as an amount to shift by, or as the bits of a float.
fn edge(generator: &mut SmallRng) -> u64 {
    const FLOATS: [f64; 10] = [0.0, 1e-310, 1e-40, 0.5, 1.0, 2.5, 4294967296.0, f64::MAX, f64::INFINITY, f64::NAN];
    let float = FLOATS[generator.random_range(0..FLOATS.len())] * if generator.random() { 1.0 } else { -1.0 };
    let (near, small) = (generator.random_range(-2..=2i64) as u64, generator.random_range(0..130));
    let type_edge = 1u64 << ((8 << generator.random_range(0..4)) - 1);
    let power = 1u64 << generator.random_range(0..64);
    let number = match generator.random_range(0..10) {
        0 => near,
        1 => small,
        2 => type_edge.wrapping_add(near),
        3 => (type_edge << 1).wrapping_add(small % 34),
        4 => power.wrapping_add(near),
        5 => float.to_bits().wrapping_add(near),
        6 => u64::from((float as f32).to_bits()).wrapping_add(near),
        7 => generator.random::<u64>() & (power - 1),
        8 => u64::from_le_bytes([(); 8].map(|()| [0, 1, 0x7f, 0x80, 0xff][generator.random_range(0..5)])),
        _ => generator.random(),
    };
    if generator.random_ratio(1, 5) { number.wrapping_neg() } else { number }
}

/// `batch(place, input)` runs the closure whose text is `sources[place]`. A failure shows each one that is wrong.
#[track_caller]
pub fn check(sources: &[&str], batch: impl Fn(usize, [u64; 3]) -> [u64; 3] + Closure) {
    let inputs = random(INPUTS, super::SEED, |generator| [(); 3].map(|()| edge(generator)));
    let cases: Vec<_> = (0..sources.len()).flat_map(|place| inputs.iter().map(move |&input| (place, input))).collect();
    let want: Vec<_> = cases.iter().map(|&(place, input)| batch(place, input)).collect();
    on_devices(|device| {
        let got = items(device.upload(&cases)?.iter().map(move |(place, input)| batch(place, input)))?;
        let report = report(sources, &inputs, &got, &want);
        assert!(report.is_empty(), "on {device}:\n{report}");
        Ok(())
    });
}

/// Describes the first wrong result of each closure.
fn report(sources: &[&str], inputs: &[[u64; 3]], got: &[[u64; 3]], want: &[[u64; 3]]) -> String {
    assert_eq!(got.len(), want.len(), "the number of results");
    let closures = sources.iter().zip(got.chunks(INPUTS).zip(want.chunks(INPUTS)));
    let faults = closures.filter_map(|(source, (got, want))| {
        let wrong: Vec<_> = (0..INPUTS).filter(|&index| got[index] != want[index]).collect();
        let [input, got, want] = wrong.first().map(|&first| [inputs[first], got[first], want[first]])?;
        let count = wrong.len();
        Some(format!("{source}\nis wrong {count} times: for {input:x?} it gives {got:x?}, not {want:x?}\n\n"))
    });
    faults.collect()
}
