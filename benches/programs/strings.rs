//! A column of strings in Arrow's layout, drawn by Zipf's law: count each word, sort the rows, and take them in that
//! order.

use crate::harness::{below, size};
use crate::{measure, verify};
use std::collections::HashMap;
use warpline::{Error, Result, View, prelude::*};

struct Strings {
    offsets: DeviceVec<u32>,
    bytes: DeviceVec<u8>,
}

fn string<'a>(row: u32, (offsets, bytes): (View<u32>, View<'a, u8>)) -> View<'a, u8> {
    bytes.slice(offsets[row as usize] as usize..offsets[row as usize + 1] as usize)
}

impl Strings {
    fn rows(&self) -> warpline::iter::Range<u32> {
        self.offsets.device().range(0..self.offsets.len() as u32 - 1)
    }

    fn table(&self) -> (&DeviceVec<u32>, &DeviceVec<u8>) {
        (&self.offsets, &self.bytes)
    }

    /// A row of each word, and its count. `by_key` cannot compare through a table, so this goes by a hash, and then
    /// checks.
    fn count(&self) -> Result<Option<DeviceVec<(u32, u32)>>, Error> {
        let fnv = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3);
        let hashes = self.rows().with(self.table()).map(move |(row, table)| string(row, table).iter().fold(!0, fnv));
        let hashes = hashes.collect()?;
        let ones = hashes.iter().zip(self.rows().map(|row| (row, 1)));
        let words = ones.by_key().reduce(|(row, a), (_, b)| (row, a + b)).collect_map()?;
        let is_exact =
            hashes.iter().zip(self.rows()).with((&words, self.table())).all(|((hash, row), (words, table))| {
                words.get(hash).is_some_and(|(first, _)| string(first, table).iter().eq(string(row, table)))
            })?;
        is_exact.then(|| words.iter().map(|(_, word)| word).collect()).transpose()
    }

    /// As the guide has it.
    fn order(&self) -> Result<DeviceVec<u32>> {
        let mut order = self.rows().collect()?;
        order.using(self.table()).sort_by(|a, b, table| string(a, table).iter().cmp(string(b, table)))?;
        Ok(order)
    }

    fn take(&self, rows: &DeviceVec<u32>) -> Result<Self> {
        let spans = rows.iter().widen().with(&self.offsets).map(|(row, ends)| (ends[row], ends[row + 1] - ends[row]));
        let spans = spans.collect()?;
        let lengths = rows.device().repeat(0, 1).chain(spans.iter().map(|(_, len)| len));
        let offsets = lengths.inclusive_scan(|a, b| a + b).collect()?;
        let places = spans.iter().flat_map(|(_, len)| len as usize, |(start, _), at| start as usize + at);
        Ok(Self { offsets, bytes: places.with(&self.bytes).map(|(place, bytes)| bytes[place]).collect()? })
    }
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
    let column = Strings { offsets: offsets.collect()?, bytes: bytes.collect()? };
    let bytes = column.bytes.len() + 4 * n;
    let text = |row: usize| (0..length(word(row))).map(|at| letter(word(row), at)).collect::<Vec<_>>();
    let sorted = || {
        let mut rows: Vec<_> = (0..n).collect();
        rows.sort_by_cached_key(|&row| text(row));
        rows.into_iter()
    };

    let words = measure(device, "word_count", n, bytes, || column.count())?.expect("two words have one hash");
    let mut counts: Vec<_> = words.to_vec()?.iter().map(|&(_, count)| count).collect();
    counts.sort();
    verify("word_count", &counts, 0.0, || {
        let mut counts = HashMap::<_, f64>::new();
        (0..n).for_each(|row| *counts.entry(text(row)).or_default() += 1.0);
        let mut counts: Vec<_> = counts.into_values().collect();
        counts.sort_by(f64::total_cmp);
        counts
    });

    let order = measure(device, "string_sort", n, bytes + 4 * n, || column.order())?;
    verify("string_sort", &order.to_vec()?, 0.0, || sorted().map(|row| row as f64).collect());

    let taken = measure(device, "string_take", n, 2 * bytes + 4 * n, || column.take(&order))?;
    assert_eq!(taken.offsets.get(n)? as usize, taken.bytes.len());
    verify("string_take", &taken.bytes.to_vec()?, 0.0, || sorted().flat_map(text).map(f64::from).collect());
    Ok(())
}
