//! `SELECT key, SUM(x), COUNT(*) GROUP BY key` for few and for many groups, and a star join like the Star Schema
//! Benchmark's Q4.1.

use crate::harness::{below, bits, size};
use crate::{measure, verify};
use warpline::{Result, prelude::*};

type Totals = (u64, u32);

fn add(a: Totals, b: Totals) -> Totals {
    (a.0 + b.0, a.1 + b.1)
}

fn by_key(keys: &DeviceVec<u64>, x: &DeviceVec<u32>) -> Result<DeviceVec<(u64, Totals)>> {
    keys.iter().zip(x.iter().map(|x| (x.into(), 1))).by_key().reduce(add).collect()
}

/// The keys are a dictionary's codes.
fn by_code(codes: &DeviceVec<u32>, x: &DeviceVec<u32>, groups: usize) -> Result<DeviceVec<Totals>> {
    codes.iter().widen().zip(x.iter().map(|x| (x.into(), 1))).groups(groups).fold_commutative((0, 0), add).collect()
}

/// Customers, suppliers and parts have a key and a class from 0 to 24. A sale has their keys, a year and two amounts.
struct Star {
    dimensions: [(DeviceVec<u32>, DeviceVec<u32>); 3],
    sales: [DeviceVec<u32>; 6],
}

/// The profit for each year and class of customer.
fn star_join(Star { dimensions: [customers, suppliers, parts], sales }: &Star) -> Result<DeviceVec<i64>> {
    let chosen = |(keys, classes): &(DeviceVec<u32>, DeviceVec<u32>), limit: u32| {
        keys.iter().zip(classes).filter(move |(_, class)| class < limit).collect_map()
    };
    let (customers, suppliers, parts) = (chosen(customers, 5)?, chosen(suppliers, 5)?, chosen(parts, 10)?);
    let [customer, supplier, part, year, revenue, cost] = sales;
    let rows = warpline::zip((customer, supplier, part, year, revenue, cost)).with((&customers, &suppliers, &parts));
    let profits =
        rows.filter_map(|((customer, supplier, part, year, revenue, cost), (customers, suppliers, parts))| {
            suppliers.get(supplier)?;
            let class = customers.get(customer)?;
            parts.get(part)?;
            Some(((25 * year + class) as usize, i64::from(revenue) - i64::from(cost)))
        });
    profits.groups(7 * 25).sum().collect()
}

/// What does not depend on the order of the groups.
fn digest(groups: impl IntoIterator<Item = (u64, Totals)>) -> Vec<f64> {
    let mut digest = vec![0.0; 1021];
    for (key, (sum, count)) in groups {
        digest[(key % 1021) as usize] += (sum % 1009 + u64::from(count)) as f64;
    }
    digest
}

fn reference(n: usize, groups: usize) -> impl Iterator<Item = (u64, Totals)> {
    let mut totals = vec![(0, 0); groups];
    for row in 0..n {
        let group = &mut totals[below(1, row, groups)];
        *group = add(*group, (below(2, row, 10_000) as u64, 1));
    }
    (0..).zip(totals)
}

const DIMENSIONS: [usize; 3] = [300_000, 20_000, 800_000];

fn key(row: usize) -> u32 {
    (row as u32 + 1).wrapping_mul(0x9E37_79B1)
}

fn class(dimension: usize, row: usize) -> u32 {
    below(10 + dimension as u64, row, 25) as u32
}

/// For a dimension, the row that the sale names.
fn sale(column: usize, row: usize) -> usize {
    below(20 + column as u64, row, [DIMENSIONS[0], DIMENSIONS[1], DIMENSIONS[2], 7, 100_000, 60_000][column])
}

pub fn run(device: &Device) -> Result<()> {
    let n = size(1 << 26, 51_200);
    let x = device.range(0..n).map(|row| below(2, row, 10_000) as u32).collect()?;
    for (name, groups) in [("1k", 1000), ("100k", 100_000), ("10m", size(10_000_000, 200_000))] {
        let codes = device.range(0..n).map(move |row| below(1, row, groups) as u32).collect()?;
        let keys = codes.iter().map(|code| bits(3, code as usize)).collect()?;
        let case = format!("group_keys_{name}");
        let totals = measure(device, &case, n, 12 * n, || by_key(&keys, &x))?;
        let keyed = || reference(n, groups).map(|(code, totals)| (bits(3, code as usize), totals));
        verify(&case, &digest(totals.to_vec()?), 0.0, || digest(keyed()));
        let case = format!("group_codes_{name}");
        let totals = measure(device, &case, n, 8 * n, || by_code(&codes, &x, groups))?;
        verify(&case, &digest((0..).zip(totals.to_vec()?)), 0.0, || digest(reference(n, groups)));
    }

    let dimension = |d: usize| device.range(0..DIMENSIONS[d]).map(move |row| (key(row), class(d, row))).unzip();
    let column = |c: usize| {
        device.range(0..n).map(move |row| if c < 3 { key(sale(c, row)) } else { sale(c, row) as u32 }).collect()
    };
    let sales = [column(0)?, column(1)?, column(2)?, column(3)?, column(4)?, column(5)?];
    let star = Star { dimensions: [dimension(0)?, dimension(1)?, dimension(2)?], sales };
    let profits = measure(device, "star_join", n, 4 * n, || star_join(&star))?;
    verify("star_join", &profits.to_vec()?.iter().map(|&profit| profit as f64).collect::<Vec<_>>(), 0.0, || {
        let mut profits = vec![0.0; 7 * 25];
        for row in 0..n {
            let [customer, supplier, part] = [0, 1, 2].map(|d| class(d, sale(d, row)) as usize);
            if customer < 5 && supplier < 5 && part < 10 {
                profits[25 * sale(3, row) + customer] += sale(4, row) as f64 - sale(5, row) as f64;
            }
        }
        profits
    });
    Ok(())
}
