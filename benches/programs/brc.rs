//! The One Billion Row Challenge: the least, mean and greatest reading of each station, from lines like `name;-12.3`.

use crate::harness::{below, size};
use crate::{measure, verify};
use std::collections::BTreeMap;
use warpline::{Result, View, prelude::*};

/// Padded with zeros, since a key cannot point into the text.
type Name = [u8; 24];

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

fn reading(text: View<u8>) -> i16 {
    let digits = text.iter().take_while(|&byte| byte != b'\n').filter(u8::is_ascii_digit);
    let tenths = digits.fold(0, |number, digit| 10 * number + i16::from(digit - b'0'));
    if text[0] == b'-' { -tenths } else { tenths }
}

fn parse(line: View<u8>) -> (Name, Stats) {
    let (mut name, mut len) = ([0; 24], 0);
    while line[len] != b';' {
        name[len] = line[len];
        len += 1;
    }
    (name, Stats::of(reading(line.slice(len + 1..))))
}

fn line_starts(text: &DeviceVec<u8>) -> Result<DeviceVec<u32>> {
    let before = text.device().repeat(b'\n', 1).chain(text).take(text.len());
    before.enumerate().filter_map(|(i, byte)| (byte == b'\n').then_some(i as u32)).collect()
}

fn summarize(text: &DeviceVec<u8>) -> Result<Vec<(Name, Stats)>> {
    let starts = line_starts(text)?;
    let rows = starts.iter().widen().with(text).map(|(start, text)| parse(text.slice(start..)));
    rows.by_key().reduce(Stats::merge).collect()?.to_vec()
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

fn reference(text: &[u8]) -> Vec<f64> {
    let mut stations = BTreeMap::<_, Vec<f64>>::new();
    for (name, value) in str::from_utf8(text).unwrap().lines().filter_map(|line| line.split_once(';')) {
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
        let text = places.map(move |(row, at)| line(row, at, stations).0).collect()?;
        let case = format!("brc_{stations}");
        let mut rows = measure(device, &case, n, text.len(), || summarize(&text))?;
        rows.sort_by_key(|&(name, _)| name);
        let numbers = rows.iter().flat_map(|(_, s)| [s.min.into(), s.max.into(), s.count.into(), s.sum as f64]);
        verify(&case, &numbers.collect::<Vec<f64>>(), 0.0, || reference(&text.to_vec().unwrap()));
    }
    Ok(())
}
