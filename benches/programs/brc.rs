//! The One Billion Row Challenge: the least, mean and greatest reading of each station, from lines like `name;-12.3`.

use crate::harness::{below, size};
use crate::{measure, verify};
use std::collections::BTreeMap;
use warpline::{DeviceString, DeviceTexts, Result, Text, prelude::*};

/// In tenths of a degree.
#[derive(Clone, Copy)]
struct Stats {
    min: i16,
    max: i16,
    count: u32,
    sum: i64,
}

impl Stats {
    fn of(tenths: i16) -> Self {
        Self { min: tenths, max: tenths, count: 1, sum: tenths.into() }
    }

    fn merge(self, other: Self) -> Self {
        let (min, max) = (self.min.min(other.min), self.max.max(other.max));
        Self { min, max, count: self.count + other.count, sum: self.sum + other.sum }
    }
}

fn reading(text: &str) -> i16 {
    let tenths = text.bytes().filter(u8::is_ascii_digit).fold(0, |number, digit| 10 * number + i16::from(digit - b'0'));
    if text.starts_with('-') { -tenths } else { tenths }
}

fn parse(line: Text) -> (Text, Stats) {
    let (name, value) = line.split_once(';').unwrap();
    (name, Stats::of(reading(&value)))
}

fn summarize(text: &DeviceString) -> Result<(DeviceTexts, Vec<Stats>)> {
    let (names, stats) = text.lines().map(parse).by_key().reduce(Stats::merge).unzip_owned()?;
    Ok((names, stats.to_vec()?))
}

/// Byte `at` of line `row`, and that line's length.
fn line(row: usize, at: usize, stations: usize) -> (u8, usize) {
    let (station, tenths) = (below(1, row, stations), below(4, row, 1999) as i32 - 999);
    let (name, size) = (3 + below(2, station, 22), tenths.unsigned_abs());
    let len = name + 5 + usize::from(tenths < 0) + usize::from(size >= 100);
    let byte = match len - at {
        _ if at < name => b'a' + below(3, 32 * station + at, 26) as u8,
        _ if at == name => b';',
        _ if at == name + 1 && tenths < 0 => b'-',
        1 => b'\n',
        2 => b'0' + (size % 10) as u8,
        3 => b'.',
        4 => b'0' + (size / 10 % 10) as u8,
        _ => b'0' + (size / 100) as u8,
    };
    (byte, len)
}

fn reference(text: &str) -> Vec<f64> {
    let mut stations = BTreeMap::<_, Vec<f64>>::new();
    for (name, value) in text.lines().filter_map(|line| line.split_once(';')) {
        stations.entry(name).or_default().push((10.0 * value.parse::<f64>().unwrap()).round());
    }
    let row = |values: Vec<f64>| {
        let fold = |op: fn(f64, f64) -> f64| values.iter().copied().reduce(op).unwrap();
        [fold(f64::min), fold(f64::max), values.len() as f64, fold(|a, b| a + b)]
    };
    stations.into_values().flat_map(row).collect()
}

pub fn run(device: &Device) -> Result<()> {
    let n = size(1 << 25, 20_000);
    for stations in [413, 10_000] {
        let places = device.range(0..n).map(move |row| line(row, 0, stations).1).expand();
        let text = DeviceString::from_utf8(places.map(move |(row, at)| line(row, at, stations).0).collect()?)?;
        let case = format!("brc_{stations}");
        let (names, stats) = measure(device, &case, n, text.len(), || summarize(&text))?;
        let rows: BTreeMap<_, _> = names.to_vec()?.into_iter().zip(stats).collect();
        let numbers = rows.values().flat_map(|s| [s.min.into(), s.max.into(), s.count.into(), s.sum as f64]);
        verify(&case, &numbers.collect::<Vec<f64>>(), 0.0, || reference(&text.to_string().unwrap()));
    }
    Ok(())
}
