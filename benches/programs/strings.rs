//! A column of strings in Arrow's layout, drawn by Zipf's law: count each word, sort the rows, and take them in that
//! order.

use crate::harness::{below, size};
use crate::{measure, verify};
use std::collections::HashMap;
use warpline::{DeviceLists, DeviceTexts, Result, prelude::*};

/// Each word, and its count.
fn count(column: &DeviceTexts) -> Result<(DeviceTexts, DeviceVec<u32>)> {
    column.iter().map(|word| (word, 1u32)).by_key().sum().unzip_owned()
}

/// One of 2^20 words. Each octave of ranks is as likely as any other.
fn word(row: usize) -> usize {
    let octave = 1 << below(1, row, 20);
    octave + below(2, row, octave)
}

/// From 3 to 36.
fn length(word: usize) -> usize {
    3 + below(4, word, 4) * below(5, word, 12)
}

fn letter(word: usize, at: usize) -> u8 {
    b'a' + below(6, 64 * word + at, 26) as u8
}

pub fn run(device: &Device) -> Result<()> {
    let n = size(1 << 24, 20_480);
    let lengths = device.range(0..n).map(|row| length(word(row)));
    let offsets = device.repeat(0, 1).chain(lengths.clone().map(|len| len as u32)).inclusive_scan(|a, b| a + b);
    let bytes = lengths.expand().map(|(row, at)| letter(word(row), at));
    let column = DeviceTexts::from_utf8(DeviceLists::new(bytes.collect()?, offsets.collect()?.iter().widen())?)?;
    let bytes = column.as_bytes().values().len() + 4 * n;
    let text = |row: usize| (0..length(word(row))).map(|at| letter(word(row), at)).collect::<Vec<_>>();
    let sorted = || {
        let mut rows: Vec<_> = (0..n).collect();
        rows.sort_by_cached_key(|&row| text(row));
        rows.into_iter()
    };

    let mut counts = measure(device, "word_count", n, bytes, || count(&column))?.1.to_vec()?;
    counts.sort();
    verify("word_count", &counts, 0.0, || {
        let mut counts = HashMap::<_, f64>::new();
        (0..n).for_each(|row| *counts.entry(text(row)).or_default() += 1.0);
        let mut counts: Vec<_> = counts.into_values().collect();
        counts.sort_by(f64::total_cmp);
        counts
    });

    let order = measure(device, "string_sort", n, bytes + 4 * n, || column.argsort())?;
    let rows = order.iter().map(|row| row as u32).collect()?;
    verify("string_sort", &rows.to_vec()?, 0.0, || sorted().map(|row| row as f64).collect());

    let take = || column.iter().gather(rows.iter().widen()).collect_owned();
    let taken = measure(device, "string_take", n, 2 * bytes + 4 * n, take)?;
    let taken = taken.as_bytes();
    assert_eq!(taken.offsets().get(n)?, taken.values().len());
    verify("string_take", &taken.values().to_vec()?, 0.0, || sorted().flat_map(text).map(f64::from).collect());
    Ok(())
}
