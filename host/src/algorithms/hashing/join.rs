use super::PackedTable;
use super::marks::Marks;
use super::packed::without_copies;
use crate::algorithms::expand;
use crate::plan::{Filtered, Plan};
use crate::primitives::Dense;
use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::hash::{HashKey, range_of};
use warpline_device::source::{Slice, Source};

/// The right side of a join: where each key's values start and end, and all values.
type Right<'a, K, V> = (&'a PackedTable<K, [usize; 2]>, Dense<Slice<V>>);

/// Each pair with each of its key's values, but at least `least` times, with none where those are too few. It waits for
/// their number.
pub(crate) fn join<K: HashKey, T: Item, V: Item>(
    job: &Job,
    pairs: Dense<impl Source<Item = (K, T)>>,
    (table, values): Right<K, V>,
    least: usize,
) -> Result<Dense<impl Source<Item = (K, T, Option<V>)>>> {
    rows(job, pairs, ranges(job, pairs, table)?, values, least)
}

/// The rows of a left join, and then the values that none of them has. It waits for their number.
#[expect(clippy::type_complexity, reason = "an alias would hide what it returns")]
pub(crate) fn full_join<K: HashKey, T: Item, V: Item>(
    job: &Job,
    pairs: Dense<impl Source<Item = (K, T)>>,
    (table, values): Right<K, V>,
) -> Result<Dense<impl Source<Item = (K, Option<T>, Option<V>)>>> {
    let ranges = ranges(job, pairs, table)?;
    // A key's first value stands for the key.
    let matched = Marks::new(job, ranges.mapped(|[start, end]| (start < end).then_some(start)), values.len)?;
    let entries = without_copies(table.used_slots(job)?, table.homes);
    let unmatched = entries.mapped(move |entry| entry.filter(|&(_, [start, _])| !matched.contains(start)));
    let (keys, unmatched_ranges) = Filtered::new(unmatched).sifted().unzipped(job)?;

    let left = rows(job, pairs, ranges, values, 1)?;
    let right = rows(job, keys.items().mapped(|key| (key, ())), unmatched_ranges.items(), values, 0)?;
    left.mapped(|(key, item, value)| (key, Some(item), value))
        .chained(right.mapped(|(key, (), value)| (key, None, value)))
}

/// Where the values of each pair's key start and end.
fn ranges<K: HashKey, T: Item>(
    job: &Job,
    pairs: Dense<impl Source<Item = (K, T)>>,
    table: &PackedTable<K, [usize; 2]>,
) -> Result<Dense<Slice<[usize; 2]>>> {
    let table = table.viewer(job)?;
    pairs.mapped(move |(key, _)| range_of(table(), key)).stored(job)
}

/// Each pair with each value in its range, and at least `least` times.
fn rows<K: HashKey, T: Item, V: Item>(
    job: &Job,
    pairs: Dense<impl Source<Item = (K, T)>>,
    ranges: Dense<Slice<[usize; 2]>>,
    values: Dense<Slice<V>>,
    least: usize,
) -> Result<Dense<impl Source<Item = (K, T, Option<V>)>>> {
    assert_eq!(pairs.len, ranges.len);
    let matches = expand(job, counts(ranges, least))?;
    Ok(matches.mapped(move |(index, rank)| {
        // SAFETY: each index is that of a count, and so of a pair.
        let ((key, item), [start, end]) = unsafe { (pairs.source.get(index), ranges.source.get(index)) };
        (key, item, values.get(start + rank).filter(|_| start + rank < end))
    }))
}

/// Apart from `rows`, so that all joins share their scan.
fn counts(ranges: Dense<impl Source<Item = [usize; 2]>>, least: usize) -> Dense<impl Source<Item = usize>> {
    ranges.mapped(move |[start, end]| least.max(end - start))
}
