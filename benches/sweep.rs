//! Times each table's candidate shapes on this GPU, and prints the quickest as rows for `host/src/tuning/tables.rs`.
//!
//! `cargo bench --features tuning --bench sweep`. Arguments name tables, if not all are wanted. Without the feature
//! it holds only the tables' own shapes, which `.ci/check-spills` reads.

mod harness;

use harness::{Bench, bits};
use std::ops::BitXor;
#[cfg(feature = "tuning")]
use warpline::candidates;
use warpline::prelude::*;
use warpline::{Error, Result, SortKey, edge::Clamp};
use warpline_device::GENERATIONS;

/// KiB for each multiprocessor: what the tables call short, and a long input.
const LENGTHS: [(&str, usize); 2] = [("16", 16), ("ANY", 2048)];

#[cfg(not(feature = "tuning"))]
fn candidates(_: &str) -> &[[usize; 3]] {
    &[]
}

fn main() -> Result<()> {
    let Bench { device, words: tables, .. } = Bench::start()?;
    let mut rows = Vec::new();
    for (kib_name, kib) in LENGTHS {
        let mut sweep = Sweep { device: &device, tables: &tables, kib_name, kib, rows: &mut rows };
        sweep.items(|bits| bits as u32)?;
        sweep.items(|bits| bits)?;
    }
    rows.sort();
    println!("\n// Put each row first in its table. It also covers smaller items.");
    rows.iter().for_each(|(table, .., row)| println!("{table:16} {row}"));
    Ok(())
}

struct Sweep<'a> {
    device: &'a Device,
    tables: &'a [String],
    kib_name: &'static str,
    kib: usize,
    rows: &'a mut Vec<(&'static str, usize, usize, String)>,
}

impl Sweep<'_> {
    fn items<T>(&mut self, item: impl Fn(u64) -> T + warpline::Closure) -> Result<()>
    where
        T: SortKey + Ord + BitXor<Output = T> + Into<u64>,
    {
        let (device, len) = (self.device, (self.kib << 10) * self.device.multiprocessors() / size_of::<T>());
        let x = device.range(0..len).map(move |index| item(bits(1, index))).collect()?;
        let keys = device.range(0..len).map(move |index| item(index as u64 / 100)).collect()?;
        let (mut sorted, mut out, mut count) = (x.iter().collect()?, x.iter().collect()?, device.upload(&[0])?);
        let mut total = device.value(item(0))?;
        sorted.sort()?;
        let halves = (sorted.slice(..len / 2), keys.slice(len / 2..));

        self.table::<T>("apply", || x.iter().map(|x| x ^ x.max(x)).write_to(&mut out).map(drop))?;
        self.table::<T>("reduce", || x.iter().fold_into(item(0), T::bitxor, &mut out))?;
        let change = |x: T, out: &mut T| std::mem::replace(out, x);
        self.table::<T>("apply_reduce", || {
            x.iter().zip_mut(&mut out).map(change).fold_into(item(0), T::bitxor, &mut total)
        })?;
        self.table::<T>("scan", || x.iter().inclusive_scan(T::bitxor).write_to(&mut out).map(drop))?;
        self.table::<T>("filter", || x.iter().filter(|x| x.into() & 1 == 1).write_counted(&mut out, &mut count))?;
        self.table::<T>("dedup", || keys.iter().dedup().write_counted(&mut out, &mut count))?;
        let folds = x.iter().runs(&keys).reduce(T::bitxor).map(|(_, fold)| fold);
        self.table::<T>("reduce_runs", || folds.clone().write_counted(&mut out, &mut count))?;
        let folds = x.iter().chunks(100).fold(item(0), T::bitxor);
        self.table::<T>("reduce_chunks", || folds.clone().write_to(&mut out).map(drop))?;
        let scans = x.iter().chunks(100).inclusive_scan(T::bitxor);
        self.table::<T>("scan_chunks", || scans.clone().write_to(&mut out).map(drop))?;
        let offsets = device.sequence(0, 100, len / 100 + 1).collect_offsets()?;
        let folds = x.iter().segments(&offsets).fold(item(0), T::bitxor);
        self.table::<T>("reduce_segments", || folds.clone().write_to(&mut out).map(drop))?;
        let (grid, solid) = (x.iter().into_grid([len / 1024, 1024]), x.iter().into_grid([len / 1024, 8, 128]));
        let crosses = grid.clone().stencil::<1>(Clamp).map(|u| u[[-1, 0]] ^ u[[1, 0]] ^ u[[0, -1]] ^ u[[0, 1]]);
        self.table::<T>("stencil", || crosses.clone().write_to(&mut out).map(drop))?;
        let cubes = solid.stencil::<1>(Clamp).map(|u| u.iter().fold(u[[0; 3]], T::bitxor));
        self.table::<T>("stencil", || cubes.clone().write_to(&mut out).map(drop))?;
        self.table::<T>("transpose", || grid.clone().transpose().write_to(&mut out).map(drop))?;
        let columns = || grid.clone().columns();
        self.table::<T>("reduce_columns", || columns().fold(item(0), T::bitxor).write_to(&mut out).map(drop))?;
        self.table::<T>("scan_columns", || columns().inclusive_scan(T::bitxor).write_to(&mut out).map(drop))?;
        self.table::<T>("radix_sort", || x.iter().write_to(&mut out).and_then(|_| out.sort()))?;
        self.table::<T>("sort_tiles", || x.iter().write_to(&mut out).and_then(|_| out.sort_by(|a, b| a.cmp(&b))))?;
        self.table::<T>("merge", || halves.0.iter().merge(halves.1).write_to(&mut out).map(drop))?;
        self.table::<T>("set_operation", || halves.0.iter().union(halves.1).write_counted(&mut out, &mut count))
    }

    /// Notes a row if a candidate beats the table's own shape by more than noise.
    fn table<T>(&mut self, table: &'static str, mut work: impl FnMut() -> Result<()>) -> Result<()> {
        if !self.tables.is_empty() && !self.tables.iter().any(|wanted| wanted == table) {
            return Ok(());
        }
        let (size, mut times) = (size_of::<T>(), Vec::new());
        for choice in 0..=candidates(table).len() {
            // SAFETY: no other thread reads the environment.
            unsafe { std::env::set_var("WARPLINE_TUNE", format!("{table}={choice}")) };
            times.push(match (0..15).map(|_| harness::between_events(self.device, &mut work)).collect() {
                // It does not fit this GPU.
                Err(Error::Unsupported { .. }) => f64::INFINITY,
                outcome => harness::median(outcome?),
            });
            let len = (self.kib << 10) * self.device.multiprocessors() / size;
            println!("sweep.{table}_{size}_bytes@{choice}\t{len}\t{:.2}\t0", times[choice]);
        }
        let timed = candidates(table).iter().zip(&times[1..]);
        let best = timed.min_by(|a, b| a.1.total_cmp(b.1)).filter(|&(_, &time)| time < 0.98 * times[0]);
        let row =
            best.map_or(format!("// item {size}, KiB {}: the table's row stands", self.kib_name), |(shape, time)| {
                let ([threads, bytes, resident], (major, minor)) = (shape, self.device.compute_capability());
                let mut capabilities = GENERATIONS.iter().map(|generation| generation.capability);
                let gpus = capabilities.rfind(|&lowest| lowest <= 10 * major + minor).unwrap_or_default();
                let gain = format!("{time:.1} µs, from {:.1}", times[0]);
                format!("[{gpus}], {size}, {} => {threads}, {bytes}, {resident}; // {gain}", self.kib_name)
            });
        self.rows.push((table, size, self.kib, row));
        Ok(())
    }
}
