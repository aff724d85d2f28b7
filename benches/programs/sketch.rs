//! A column's statistics: its exact median, and the registers of a HyperLogLog sketch of its distinct values.

use crate::harness::{below, bits, size, unit};
use crate::{measure, verify};
use warpline::{Result, prelude::*};

const PRECISION: u32 = 14;

fn register(id: u64) -> (usize, u8) {
    let hash = bits(0, id as usize);
    ((hash >> (64 - PRECISION)) as usize, (hash << PRECISION | 1 << (PRECISION - 1)).leading_zeros() as u8 + 1)
}

fn hyper_log_log(ids: &DeviceVec<u64>) -> Result<DeviceVec<u8>> {
    ids.iter().map(register).groups(1 << PRECISION).fold_commutative(0, u8::max).collect()
}

pub fn run(device: &Device) -> Result<()> {
    let n = size(1 << 27, 1 << 16);
    let (value, id) = (|i| 1000.0 * unit(1, i) - 300.0, move |i| below(2, i, n / 4) as u64);
    let (x, ids) = (device.range(0..n).map(value).collect()?, device.range(0..n).map(id).collect()?);
    verify("median", measure(device, "median", n, 4 * n, || x.iter().median())?.as_slice(), 0.0, || {
        vec![(*(0..n).map(value).collect::<Vec<_>>().select_nth_unstable_by(n / 2, f32::total_cmp).1).into()]
    });
    verify("hll", &measure(device, "hll", n, 8 * n, || hyper_log_log(&ids))?.to_vec()?, 0.0, || {
        let mut registers = vec![0.0f64; 1 << PRECISION];
        (0..n).map(id).map(register).for_each(|(i, zeros)| registers[i] = registers[i].max(zeros.into()));
        registers
    });
    Ok(())
}
