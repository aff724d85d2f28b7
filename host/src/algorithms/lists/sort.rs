//! Sorting lists by their leading bytes.
//!
//! A radix sort takes a word of each list. Where lists with equal words are then out of order, they form a *tie*, and
//! the next round sorts only the ties, by their next bytes. So equal lists cost one comparison, however long they are.

use crate::algorithms::{sort_with, sort_within};
use crate::plan::Plan;
use crate::primitives::{Dense, Inclusive, for_each, reduce_to_host, sift};
use crate::runtime::{Array, Job, Scratch};
use crate::{Item, Result, SortKey, View};
use warpline_device::instruction;
use warpline_device::list::{WORD, if_bytes, precedes, words_at};
use warpline_device::segments::Whole;
use warpline_device::sink::Store;
use warpline_device::source::{Counter, Slice, Source};

/// A merge sort takes as long as some tens of rounds, so it sorts what is still tied after so many.
const MOST_ROUNDS: usize = 12;
/// It also sorts so few lists, for which a round's waits take longer.
const FEW: usize = 2048;

/// What earlier rounds have found out about some rows.
#[derive(Clone, Copy)]
struct Ties {
    /// The tie of each row. They rise. In the first round there are none, since all rows are in one tie.
    numbers: Dense<Slice<usize>>,
    count: usize,
    /// The leading bytes that all lists of a tie have in common.
    depth: usize,
    round: usize,
}

/// The indices of the lists, in the order that a stable sort gives them. It waits.
pub(crate) fn argsort<'a, T: SortKey>(
    job: &Job,
    lists: Dense<impl Source<Item = View<'a, T>>>,
) -> Result<Array<usize>> {
    let mut order = Dense::indices(lists.len).collect(job)?;
    let rows = order.scratch();
    let all = Ties { numbers: Dense { len: 0, ..rows.items() }, count: 1, depth: 0, round: 0 };
    // SAFETY: each row is a list's.
    unsafe { sort_ties(job, lists.source, rows, all) }.map(|()| order)
}

/// # Safety
/// The rows are in bounds of `lists`, which are the job's and do not change.
unsafe fn sort_ties<'a, T: SortKey>(
    job: &Job,
    lists: impl Source<Item = View<'a, T>>,
    rows: Scratch<usize>,
    ties: Ties,
) -> Result<()> {
    // SAFETY: by this function's contract, since a sort only moves the rows.
    let list = move |row: usize| unsafe { lists.get(row) };
    let is_less = move |a: usize, b: usize| precedes(list(a), list(b));
    if rows.len() <= FEW || ties.round == MOST_ROUNDS || !matches!(T::KEY_BYTES, 1..=16) {
        return sort_within(job, rows, Whole, is_less);
    }

    // A key is the tie, then as many bytes of the list as fit, and then a byte for how many the list has.
    let width = WORD - 1 - (usize::BITS - (ties.count - 1).leading_zeros()).div_ceil(8) as usize;
    let key = move |(place, row): (usize, usize)| {
        let tie = ties.numbers.get(place).unwrap_or(0) as u64;
        tie.unbounded_shl(8 * (width as u32 + 1)) | digits(list(row), ties.depth, width)
    };
    // A round is a job of its own, so that its scratch is free for the next.
    let left = Job::run(job.device(), |round| {
        let keys = rows.items().enumerated().mapped(key).copied(round)?;
        sort_with(round, keys, rows)?;
        still_tied(round, keys.items(), rows, width, is_less)
    })?;
    let Some(mut left) = left else { return Ok(()) };
    let ties = Ties {
        numbers: left.numbers.scratch().items(),
        count: left.count,
        depth: ties.depth + width,
        round: ties.round + 1,
    };
    // SAFETY: by this function's contract. The rows go back to the places that they came from, which all differ.
    unsafe {
        sort_ties(job, lists, left.rows.scratch(), ties)?;
        let start = rows.start();
        let moved = left.places.scratch().items().zipped(left.rows.scratch().items())?;
        for_each(job, moved, move |(place, row)| start.write(place, row))
    }
}

/// The rows that need another round, with their places among all, and their ties.
struct Unsorted {
    rows: Array<usize>,
    places: Array<usize>,
    numbers: Array<usize>,
    count: usize,
}

/// The runs of equal `keys` whose rows are out of order, if there are any. Each key has `width` bytes of its list.
fn still_tied(
    job: &Job,
    keys: Dense<Slice<u64>>,
    rows: Scratch<usize>,
    width: usize,
    is_less: impl Fn(usize, usize) -> bool + Item,
) -> Result<Option<Unsorted>> {
    let keys = keys.adjacent();
    let is_new = keys.mapped(|(before, key)| usize::from(before.is_some_and(|before| before != key)));
    let runs = is_new.scanned(Inclusive, usize::wrapping_add).stored(job)?;

    let flag_of = job.zeroed::<u8>(rows.len())?;
    let flags = Dense { source: Slice(flag_of), len: rows.len() };
    let neighbours = keys.zipped(rows.items().adjacent())?.zipped(runs)?;
    for_each(job, neighbours, move |(((key_before, key), (before, row)), run)| {
        let has_more = usize::from(key as u8) > width;
        if key_before == Some(key) && has_more && before.is_some_and(|before| is_less(row, before)) {
            // SAFETY: there are no more runs than rows, and this launch only stores flags, atomically.
            unsafe { instruction::store_relaxed(flag_of.offset(run).as_ptr(), &1, 1) };
        }
    })?;
    let ones = flags.mapped(usize::from);
    let count = reduce_to_host(job, ones.mapped(Some), usize::wrapping_add, Option::unwrap_or_default)?;
    if count == 0 {
        return Ok(None);
    }

    let ends = ones.scanned(Inclusive, usize::wrapping_add).stored(job)?;
    // SAFETY: each run has a flag and an end. The kept rows fill the room, and their places are in bounds.
    unsafe {
        let kept = sift(job, flags.at(runs).mapped(|flag| flag == 1))?;
        let mut places = Array::uninit(job.device(), kept.count)?;
        kept.pick(job, Counter, Store(places.start()))?;
        let chosen = places.scratch().items();
        let numbers = ends.at(runs.at(chosen)).mapped(|end| end - 1).collect(job)?;
        let rows = rows.items().at(chosen).collect(job)?;
        Ok(Some(Unsorted { rows, places, numbers, count }))
    }
}

/// `width` bytes of `list` from `depth` on, filled up with zeros, and then how many there are, up to one more. Such
/// numbers are in the order of their lists.
#[inline(always)]
fn digits<T: SortKey>(list: View<'_, T>, depth: usize, width: usize) -> u64 {
    let left = (list.len() * T::KEY_BYTES).saturating_sub(depth);
    let leading = match if_bytes(&list) {
        _ if left == 0 => 0,
        // SAFETY: the bytes are a view's, and some are left.
        Some(bytes) => unsafe { words_at::<1>(bytes, depth)[0] }.swap_bytes(),
        None => (0..left.min(width)).fold(0, |word, place| {
            let (index, byte) = ((depth + place) / T::KEY_BYTES, (depth + place) % T::KEY_BYTES);
            let digit = (list[index].ordered_bits() >> (8 * (T::KEY_BYTES - 1 - byte))) as u8;
            word | u64::from(digit) << (8 * (WORD - 1 - place))
        }),
    };
    leading.unbounded_shr(8 * (WORD - width) as u32) << 8 | left.min(width + 1) as u64
}
