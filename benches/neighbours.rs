//! Sweeps each primitive over item size, offset, length and skew, and lists where its throughput falls by more than a
//! third from one step to the next. It needs no peer, but `peers/group_counts.cu` has one for the series of `groups`.
//!
//! Arguments are words: a series runs if its name has one of them. With `SMALL=1` it is short, and runs on any device.

mod harness;

use harness::{Bench, bits};
use std::array::from_fn;
use std::ops::BitXor;
use warpline::prelude::*;
use warpline::{Closure, Item, Result};

const WORKS: [&str; 8] = ["map", "fold", "scan", "filter", "gather", "scatter", "segments", "sort_by_key"];

struct Sweep {
    device: Device,
    words: Vec<String>,
    /// The input of the series that keep their length.
    bytes: usize,
    /// Each step's series, its name and its GB/s.
    steps: Vec<(String, String, f64)>,
}

trait Lane: Item + BitXor<Output = Self> + Default + Into<u64> + 'static {
    fn of(bits: u64) -> Self;
}

macro_rules! lanes {
    ($($type:ty)*) => {$(
        impl Lane for $type {
            fn of(bits: u64) -> Self {
                bits as Self
            }
        }
    )*};
}

lanes!(u8 u16 u32);

fn main() -> Result<()> {
    let bytes = if harness::is_small() { 1 << 14 } else { 1 << 28 };
    let Bench { device, words, .. } = Bench::start()?;
    let mut sweep = Sweep { device, words, bytes, steps: Vec::new() };
    let sizes = [
        Sweep::size::<u8, 1>,
        Sweep::size::<u16, 1>,
        Sweep::size::<u8, 3>,
        Sweep::size::<u32, 1>,
        Sweep::size::<u32, 2>,
        Sweep::size::<u32, 3>,
        Sweep::size::<u32, 4>,
        Sweep::size::<u32, 8>,
        Sweep::size::<u32, 16>,
        Sweep::size::<u32, 32>,
        Sweep::size::<u32, 128>,
    ];
    sizes.into_iter().try_for_each(|size| size(&mut sweep))?;
    for offset in 0..3 {
        sweep.items::<u8, 1>("offset_of_bytes", offset, bytes, offset)?;
        sweep.items::<u32, 1>("offset_of_words", offset, bytes / 4, offset)?;
    }
    (8..=bytes.ilog2() as usize).step_by(2).try_for_each(|log| sweep.items::<u32, 1>("length", log, 1 << log, 0))?;
    (0..=24).step_by(4).try_for_each(|log| sweep.skew(log))?;
    sweep.groups(|[a]: [u8; 1], [b]| [a.max(b)])?;
    sweep.groups(add::<1>)?;
    sweep.groups(add::<2>)?;
    sweep.groups(add::<8>)?;

    sweep.steps.sort_by(|a, b| a.0.cmp(&b.0));
    for ((series, from, before), (next, to, after)) in sweep.steps.iter().zip(sweep.steps.iter().skip(1)) {
        if series == next && *after < before * 2.0 / 3.0 {
            println!("# {series} falls from {before:.0} GB/s at {from} to {after:.0} at {to}");
        }
    }
    Ok(())
}

fn add<const N: usize>(a: [u32; N], b: [u32; N]) -> [u32; N] {
    from_fn(|lane| a[lane].wrapping_add(b[lane]))
}

impl Sweep {
    /// Throughput counts the input's bytes.
    fn time(
        &mut self,
        series: String,
        step: usize,
        [len, bytes]: [usize; 2],
        mut work: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        if self.words.is_empty() || self.words.iter().any(|word| series.contains(word)) {
            let times = (0..7).map(|_| harness::between_events(&self.device, &mut work)).collect::<Result<_>>()?;
            let micros = harness::median(times);
            println!("{series}_{step}\t{len}\t{micros:.2}\t{:.2}", bytes as f64 / micros / 1e3);
            self.steps.push((series, step.to_string(), bytes as f64 / micros / 1e3));
        }
        Ok(())
    }

    fn size<L: Lane, const N: usize>(&mut self) -> Result<()> {
        let size = size_of::<[L; N]>();
        self.items::<L, N>("size", size, self.bytes / size, 0)
    }

    /// One step of a series of each work, on `len` items that start `offset` into their vectors.
    fn items<L: Lane, const N: usize>(&mut self, axis: &str, step: usize, len: usize, offset: usize) -> Result<()> {
        let (device, zero) = (self.device.clone(), [L::default(); N]);
        let all =
            device.range(0..offset + len).map(|index| from_fn(|lane| L::of(bits(1, index * N + lane)))).collect()?;
        let (x, mut out, mut count) =
            (all.slice(offset..), device.repeat(zero, offset + len).collect()?, device.upload(&[0])?);
        let xor = |a: [L; N], b: [L; N]| -> [L; N] { from_fn(|lane| a[lane] ^ b[lane]) };
        let turned = device
            .range(0..len)
            .map(move |index| if index < len / 3 { index + (len - len / 3) } else { index - len / 3 });
        let offsets = device.sequence(0, 50, len / 50 + 1).collect()?;
        for work in WORKS {
            self.time(format!("{work}.{axis}"), step, [len, len * size_of::<[L; N]>()], || {
                let mut out = out.slice_mut(offset..);
                match work {
                    "map" => x.iter().map(move |item| xor(item, [L::of(1); N])).write_to(out).map(drop),
                    "fold" => x.iter().fold_into(zero, xor, out),
                    "scan" => x.iter().inclusive_scan(xor).write_to(out).map(drop),
                    "filter" => x.iter().filter(|item| item[0].into() & 1 == 1).write_counted(out, &mut count),
                    "gather" => x.iter().gather(turned.clone()).write_to(out).map(drop),
                    "scatter" => x.iter().scatter(turned.clone(), out),
                    "segments" => x.iter().segments(&offsets).fold(zero, xor).write_to(out).map(drop),
                    _ => x.iter().write_to(&mut out).and_then(|_| out.sort_by_key(|item| item[0].into() as u32)),
                }
            })?;
        }
        Ok(())
    }

    /// The series of folds into two to the `log` groups. Skewed items are as many in each octave of the groups' ranks.
    fn groups<L: Lane, const N: usize>(&mut self, op: impl Fn([L; N], [L; N]) -> [L; N] + Closure) -> Result<()> {
        let (device, len) = (self.device.clone(), self.bytes / 4);
        let x = device.range(0..len).map(|index| from_fn(|lane| L::of(bits(2, index * N + lane)))).collect()?;
        for (pattern, is_skewed) in [("uniform", false), ("skewed", true)] {
            for log in 1..=len.ilog2() {
                let code = move |bits: u64| {
                    let rank = (bits as u32 % (1 << log)) >> if is_skewed { (bits >> 32) as u32 % log } else { 0 };
                    rank.wrapping_mul(0x9E37_79B1) % (1 << log)
                };
                let codes = device.range(0..len).map(move |index| code(bits(1, index))).collect()?;
                let folds = codes.iter().widen().zip(&x).groups(1 << log).fold([L::default(); N], op);
                let series = format!("groups.{pattern}_{}_bytes", size_of::<[L; N]>());
                let sizes = [len, len * (4 + size_of::<[L; N]>())];
                self.time(series, log as usize, sizes, || folds.clone().collect().map(drop))?;
            }
        }
        Ok(())
    }

    /// One step of the series whose words take two to the `log` values, or whose groups are as long on average.
    fn skew(&mut self, log: usize) -> Result<()> {
        let (device, len, values) = (self.device.clone(), self.bytes / 4, 1usize << log);
        let x = device.range(0..len).map(move |index| (bits(1, index) as usize % values) as u32).collect()?;
        let keys = device.range(0..len).map(move |index| (index >> log) as u32).collect()?;
        let offsets = device.sequence(0, values, len / values + 1).collect()?;
        let (mut out, mut count, sizes) = (x.iter().collect()?, device.upload(&[0])?, [len, 4 * len]);
        let indices = x.iter().map(move |word| word as usize % len);
        self.time("histogram.values".into(), log, sizes, || indices.clone().histogram(values).map(drop))?;
        self.time("scatter.values".into(), log, sizes, || x.iter().scatter(indices.clone(), &mut out))?;
        self.time("top_k.values".into(), log, sizes, || x.iter().top_k(1000).map(drop))?;
        self.time("sort.values".into(), log, sizes, || x.iter().write_to(&mut out).and_then(|_| out.sort()))?;
        let folds = x.iter().runs(&keys).reduce(u32::bitxor).map(|(_, fold)| fold);
        self.time("runs.groups".into(), log, sizes, || folds.clone().write_counted(&mut out, &mut count))?;
        let folds = x.iter().segments(&offsets).fold(0, u32::bitxor);
        self.time("segments.groups".into(), log, sizes, || folds.clone().write_to(&mut out).map(drop))?;
        self.time("sort_segments.groups".into(), log, sizes, || {
            x.iter().write_to(&mut out).and_then(|_| out.segments_mut(&offsets).sort())
        })
    }
}
