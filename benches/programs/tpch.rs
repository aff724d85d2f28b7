//! Queries 1 and 3 of TPC-H, on columns shaped like its scale factor 10. Dates are days from 1992-01-01.

use crate::harness::{below, size};
use crate::{measure, verify};
use std::array::from_fn;
use std::collections::HashMap;
use warpline::{Result, prelude::*};

const TODAY: u32 = 1263;
const Q1_DATE: u32 = 2436;
const Q3_DATE: u32 = 1169;
const Q3_SEGMENT: u8 = 1;
/// Three return flags by two line statuses.
const GROUPS: usize = 6;

/// Declares a row, the table of its columns, and the table's constructor.
macro_rules! table {
    ($table:ident of $row:ident { $($column:ident: $type:ty),* }) => {
        struct $row { $($column: $type),* }
        struct $table { $($column: DeviceVec<$type>),* }
        impl $table {
            fn new(device: &Device, len: usize, row: impl Fn(usize) -> $row + warpline::Closure) -> Result<Self> {
                Ok(Self { $($column: device.range(0..len).map(move |i| row(i).$column).collect()?),* })
            }
        }
    };
}

table!(Orders of Order { key: u32, date: u32, customer: u32 });
table!(Lines of Line {
    order: u32, shipped: u32, flag: u8, status: u8, quantity: f64, price: f64, discount: f64, tax: f64
});

fn segment(customer: usize) -> u8 {
    below(3, customer, 5) as u8
}

/// Keys are sparse and in no order.
fn order(i: usize, customers: usize) -> Order {
    let key = (i as u32 + 1).wrapping_mul(2_654_435_761);
    Order { key, date: below(1, i, 2406) as u32, customer: below(2, i, customers) as u32 }
}

fn line(i: usize) -> Line {
    let (order, quantity) = (order(i / 4, 1), 1 + below(5, i, 50));
    let shipped = order.date + 1 + below(4, i, 121) as u32;
    let is_received = shipped + (below(9, i, 30) as u32) < TODAY;
    Line {
        order: order.key,
        shipped,
        flag: if is_received { 2 * below(10, i, 2) as u8 } else { 1 },
        status: u8::from(shipped > TODAY),
        quantity: quantity as f64,
        price: (quantity * (90_000 + below(6, i, 120_000))) as f64 / 100.0,
        discount: below(7, i, 11) as f64 / 100.0,
        tax: below(8, i, 9) as f64 / 100.0,
    }
}

/// What Q1 adds up. Its averages are quotients of these.
fn terms(quantity: f64, price: f64, discount: f64, tax: f64) -> [f64; 6] {
    let net = price * (1.0 - discount);
    [quantity, price, net, net * (1.0 + tax), discount, 1.0]
}

fn q1(lines: &Lines) -> Result<Vec<[f64; 6]>> {
    let Lines { shipped, flag, status, quantity, price, discount, tax, .. } = lines;
    let rows = warpline::zip((shipped, flag, status, quantity, price, discount, tax));
    let rows = rows.filter_map(|(day, flag, status, quantity, price, discount, tax)| {
        (day <= Q1_DATE).then(|| (usize::from(2 * flag + status), terms(quantity, price, discount, tax)))
    });
    rows.groups(GROUPS).fold_commutative([0.0; 6], |a, b| from_fn(|i| a[i] + b[i])).collect()?.to_vec()
}

/// The key, revenue and date of the ten unshipped orders that are worth most.
fn q3(segments: &DeviceVec<u8>, orders: &Orders, lines: &Lines) -> Result<Vec<(u32, f64, u32)>> {
    let all = warpline::zip((&orders.key, &orders.date, &orders.customer)).with(segments);
    let wanted = all.filter_map(|((key, date, customer), segments)| {
        (date < Q3_DATE && segments[customer as usize] == Q3_SEGMENT).then_some((key, date))
    });
    let dates = wanted.collect_map()?;

    let all = warpline::zip((&lines.order, &lines.shipped, &lines.price, &lines.discount)).with(&dates);
    let nets = all.filter_map(|((key, day, price, off), dates)| {
        (day > Q3_DATE && dates.contains_key(key)).then_some((key, price * (1.0 - off)))
    });
    let (keys, revenues) = nets.by_key().sum().unzip()?;

    let best = revenues.iter().top_k(10)?;
    let rows = best.iter().with((&keys, &dates));
    rows.map(|((i, revenue), (keys, dates))| (keys[i], revenue, dates.get(keys[i]).unwrap())).collect()?.to_vec()
}

fn q1_reference(n: usize) -> Vec<f64> {
    let mut totals = [[0.0; 6]; GROUPS];
    for line in (0..n).map(line).filter(|line| line.shipped <= Q1_DATE) {
        let total = &mut totals[usize::from(2 * line.flag + line.status)];
        let terms = terms(line.quantity, line.price, line.discount, line.tax);
        *total = from_fn(|i| total[i] + terms[i]);
    }
    totals.concat()
}

fn q3_reference(n: usize) -> Vec<f64> {
    let orders = (0..n / 4).map(|i| order(i, n / 40));
    let wanted = orders.filter(|order| order.date < Q3_DATE && segment(order.customer as usize) == Q3_SEGMENT);
    let mut rows: HashMap<_, _> = wanted.map(|order| (order.key, (order.key, 0.0, order.date))).collect();
    for line in (0..n).map(line).filter(|line| line.shipped > Q3_DATE) {
        rows.entry(line.order).and_modify(|row| row.1 += line.price * (1.0 - line.discount));
    }
    let mut rows: Vec<_> = rows.into_values().collect();
    rows.sort_by(|a, b| f64::total_cmp(&b.1, &a.1));
    figures(&rows[..10])
}

/// The key is scaled down, or the checksum would show nothing else.
fn figures(rows: &[(u32, f64, u32)]) -> Vec<f64> {
    rows.iter().flat_map(|&(key, revenue, date)| [f64::from(key) / 4096.0, revenue, f64::from(date)]).collect()
}

pub fn run(device: &Device) -> Result<()> {
    let n = size(60_000_000, 100_000);
    let segments = device.range(0..n / 40).map(segment).collect()?;
    let (orders, lines) = (Orders::new(device, n / 4, move |i| order(i, n / 40))?, Lines::new(device, n, line)?);
    let totals = measure(device, "tpch_q1", n, 38 * n, || q1(&lines))?;
    verify("tpch_q1", totals.as_flattened(), 1e-11, || q1_reference(n));
    let best = measure(device, "tpch_q3", n, 11 * n, || q3(&segments, &orders, &lines))?;
    verify("tpch_q3", &figures(&best), 1e-11, || q3_reference(n));
    Ok(())
}
