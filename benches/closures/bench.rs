//! A closure's inputs, and the consumers that take its answers.

use crate::harness::{self, below, report_waited, verify};
use warpline::{Closure, Item, Result, prelude::*};

const CONSUMERS: [&str; 6] = ["map", "fold", "filter", "scan", "groups", "for_each"];
const GROUPS: u32 = 400;
/// What stands for `None` where a consumer needs a number.
const NONE: u32 = u32::MAX;

/// A function's answer for each of `len` items.
pub struct Answers<I: DeviceIterator> {
    pub len: usize,
    /// The chain that computes them on the device.
    pub chain: I,
    /// What serial code gives. It is empty without `SMALL=1`.
    pub serial: Vec<I::Item>,
}

/// `answers!(function, items, [tables], [captures])`: the [`Answers`] of `function(item, tables.., captures..)`.
macro_rules! answers {
    ($function:ident, $items:expr, [$($table:ident),*], [$($capture:ident),*]) => {{
        let items = $items;
        let mut serial = Vec::new();
        if $crate::harness::is_small() {
            $(let $table = $table.to_vec()?;)*
            for item in items.clone().collect()?.to_vec()? {
                serial.push($function(item $(, $crate::table::Host(&$table))* $(, $capture)*));
            }
        }
        let len = items.len();
        let chain = $crate::bench::answers!(@chain $function, items, [$($table),*], [$($capture),*]);
        $crate::bench::Answers { len, chain, serial }
    }};
    (@chain $function:ident, $items:ident, [], [$($capture:ident),*]) => {
        $items.map(move |item| $function(item $(, $capture)*))
    };
    (@chain $function:ident, $items:ident, [$($table:ident),+], [$($capture:ident),*]) => {{
        #[allow(unused_parens, reason = "one table is no tuple")]
        let chain = $items.with(($(&$table),+)).map(move |(item, ($($table),+))| {
            $function(item $(, $table)+ $(, $capture)*)
        });
        chain
    }};
}
pub(crate) use answers;

/// The rows of one closure.
pub struct Bench<'a> {
    pub all: &'a harness::Bench,
    pub device: &'a Device,
    pub closure: &'a str,
}

impl Bench<'_> {
    /// Whether the arguments may name one of its rows.
    pub fn is_wanted(&self) -> bool {
        CONSUMERS.iter().any(|consumer| self.all.wants(&self.name(consumer)))
    }

    fn name(&self, consumer: &str) -> String {
        format!("closure.{consumer}.{}", self.closure)
    }

    pub fn tabulate<T: Item + 'static>(&self, len: usize, item: impl Fn(usize) -> T + Closure) -> Result<DeviceVec<T>> {
        self.device.range(0..len).map(item).collect()
    }

    /// Numbers that are uniform in `0..bound`.
    pub fn random(&self, len: usize, seed: u64, bound: usize) -> Result<DeviceVec<u32>> {
        self.tabulate(len, move |i| below(seed, i, bound) as u32)
    }

    /// The offsets of `rows` rows of 1 to `longest` items, and the number of items.
    pub fn starts(&self, rows: usize, longest: usize) -> Result<(DeviceVec<u32>, usize)> {
        let mut starts = self.tabulate(rows + 1, move |i| 1 + below(0, i, longest) as u32)?;
        starts.exclusive_scan_in_place(0, |a, b| a + b)?;
        let items = starts.get(rows)? as usize;
        Ok((starts, items))
    }

    /// Stores each answer.
    pub fn map(&self, answers: Answers<impl IndexedDeviceIterator<Item = u32>>) -> Result<()> {
        let Answers { len, chain, serial } = answers;
        self.row("map", len, || chain.clone().collect(), |stored| stored.to_vec(), serial)
    }

    /// Sums the answers in 64 bits.
    pub fn fold(&self, answers: Answers<impl IndexedDeviceIterator<Item = u32>>) -> Result<()> {
        let Answers { len, chain, serial } = answers;
        let halves = |sum: u64| vec![sum as u32, (sum >> 32) as u32];
        let expected = halves(serial.into_iter().map(u64::from).sum());
        self.row("fold", len, || chain.clone().map(u64::from).sum(), |sum| Ok(halves(sum)), expected)
    }

    /// Stores the answers that are `Some`.
    pub fn filter(&self, answers: Answers<impl IndexedDeviceIterator<Item = Option<u32>>>) -> Result<()> {
        let Answers { len, chain, serial } = answers;
        let expected = serial.into_iter().flatten().collect();
        self.row("filter", len, || chain.clone().filter_map(|answer| answer).collect(), |kept| kept.to_vec(), expected)
    }

    /// Stores the running sums, which wrap.
    pub fn scan(&self, answers: Answers<impl IndexedDeviceIterator<Item = u32>>) -> Result<()> {
        let Answers { len, chain, serial: mut expected } = answers;
        for i in 1..expected.len() {
            expected[i] = expected[i].wrapping_add(expected[i - 1]);
        }
        let run = || chain.clone().inclusive_scan(u32::wrapping_add).collect();
        self.row("scan", len, run, |sums| sums.to_vec(), expected)
    }

    /// Sums a weight for each answer that is not `None`, in the group that the answer names.
    pub fn groups(&self, answers: Answers<impl IndexedDeviceIterator<Item: Into<Option<u32>>>>) -> Result<()> {
        let Answers { len, chain, serial } = answers;
        let entry = |answer: u32| ((answer % GROUPS) as usize, 1 + answer % 127);
        let mut expected = vec![0; GROUPS as usize];
        for (group, weight) in serial.into_iter().filter_map(Into::into).map(entry) {
            expected[group] += weight;
        }
        let entries = chain.filter_map(move |answer| answer.into().map(entry));
        let run = || entries.clone().groups(GROUPS as usize).sum().collect();
        self.row("groups", len, run, |sums| sums.to_vec(), expected)
    }

    /// Runs the five consumers above.
    pub fn every_consumer(&self, answers: Answers<impl IndexedDeviceIterator<Item = Option<u32>>>) -> Result<()> {
        let Answers { len, chain, serial } = answers;
        let number = |answer: Option<u32>| answer.unwrap_or(NONE);
        let numbers =
            || Answers { len, chain: chain.clone().map(number), serial: serial.iter().copied().map(number).collect() };
        let options = || Answers { len, chain: chain.clone(), serial: serial.clone() };
        self.map(numbers())?;
        self.fold(numbers())?;
        self.filter(options())?;
        self.scan(numbers())?;
        self.groups(options())
    }

    /// Times `run`, and prints an exact checksum of its result. The printed rate counts four bytes for each item.
    pub fn row<T>(
        &self,
        consumer: &str,
        len: usize,
        run: impl FnMut() -> Result<T>,
        download: impl FnOnce(T) -> Result<Vec<u32>>,
        expected: Vec<u32>,
    ) -> Result<()> {
        let name = self.name(consumer);
        if self.all.wants(&name) {
            let result = download(report_waited(self.device, &name, len, 4 * len, run)?)?;
            verify(&name, &[digest(&result)], 0.0, || vec![digest(&expected).into()]);
        }
        Ok(())
    }
}

/// A hash of the items and their order, which is short enough to be printed whole.
fn digest(items: &[u32]) -> u32 {
    let step = |hash: u64, &item: &u32| (hash.rotate_left(5) ^ u64::from(item)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (items.iter().fold(1, step) >> 32) as u32
}
