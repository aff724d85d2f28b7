//! Binary searches for many queries.

use crate::primitives::{self, Dense};
use crate::runtime::Job;
use crate::{Item, Result, SortKey, tuning};
use warpline_device::order::{SearchIndex, partition_point};
use warpline_device::sink::Store;
use warpline_device::source::Source;
use warpline_device::{DevicePtr, atomic};

/// Sorted items that are ready to be searched.
#[derive(Clone, Copy)]
pub(crate) struct Sorted<S: Source> {
    items: S,
    index: SearchIndex<S::Item>,
}

impl<S: Source> Sorted<S> {
    /// Samples the items first, if the queries are many enough to repay that.
    pub fn new(job: &Job, items: Dense<S>, queries: usize) -> Result<Self> {
        Self::unless_bracketed(job, items, queries, None)
    }

    fn unless_bracketed(job: &Job, items: Dense<S>, queries: usize, brackets: Option<Brackets>) -> Result<Self> {
        let is_worthwhile =
            u32::try_from(items.len).is_ok() && tuning::is_index_worthwhile(job.limits(), items.len, queries);
        let levels = if is_worthwhile { SearchIndex::<S::Item>::levels_for(items.len) } else { 0 };
        let mut index = SearchIndex { len: items.len, levels, samples: job.temporary(0)? };
        if is_worthwhile {
            index.samples = job.temporary(index.places())?;
            // SAFETY: each sample is of an index in bounds, and the job owns room for all.
            unsafe {
                let sample = move |place| {
                    if !brackets.is_some_and(|brackets| brackets.hold()) {
                        index.samples.write(place, items.source.get(index.sample(place)));
                    }
                };
                primitives::for_each(job, Dense::indices(index.places()), sample)?;
            }
        }
        Ok(Self { items: items.source, index })
    }

    /// How many items at the front pass `is_before`. Only work of the job that made this may call it.
    #[inline(always)]
    pub fn count_before(&self, is_before: impl Fn(S::Item) -> bool) -> usize {
        // SAFETY: `new` queued the samples of these items.
        unsafe { self.index.count_before(&self.items, is_before) }
    }
}

/// Each query, and how many of the sorted items at the front pass `is_before` with it.
pub(crate) fn search<K: SortKey>(
    job: &Job,
    items: Dense<impl Source<Item = K>>,
    queries: Dense<impl Source<Item = K>>,
    is_before: impl Fn(K, K) -> bool + Item,
) -> Result<Dense<impl Source<Item = (K, usize)>>> {
    let brackets = Brackets::find(job, items, queries, is_before)?;
    let sorted = Sorted::unless_bracketed(job, items, queries.len, brackets)?;
    Ok(queries.enumerated().mapped(move |(number, query)| {
        let is_before = |item| is_before(item, query);
        // SAFETY: brackets are of these items and queries, and a search keeps within the items.
        let bracketed = brackets.and_then(|brackets| unsafe {
            brackets.search(number, items.len as u32, |index| is_before(items.source.get(index as usize)))
        });
        (query, bracketed.unwrap_or_else(|| sorted.count_before(is_before)))
    }))
}

/// The answers to evenly spaced queries. If those rise, the answers to the others are likely to lie between them.
#[derive(Clone, Copy)]
struct Brackets {
    /// Not 0 if some query is lower than the one before. The answers are then incomplete.
    falls: DevicePtr<u32>,
    answers: DevicePtr<u32>,
}

impl Brackets {
    const SPACING: usize = 128;

    /// Only stored queries get them, since making a query early could show.
    fn find<K: SortKey>(
        job: &Job,
        items: Dense<impl Source<Item = K>>,
        queries: Dense<impl Source<Item = K>>,
        is_before: impl Fn(K, K) -> bool + Item,
    ) -> Result<Option<Self>> {
        let is_worthwhile =
            tuning::are_searches_many(job.limits(), items.len, queries.len) && items.len < u32::MAX as usize;
        let Some(stored) = queries.source.stored().filter(|_| is_worthwhile) else { return Ok(None) };
        let (last, count) = (queries.len - 1, queries.len.div_ceil(Self::SPACING) + 1);
        let falls = job.zeroed::<u32>(1 + count)?;
        // SAFETY: the queries and items are in bounds, the flag is only touched atomically, and each answer has room.
        unsafe {
            let answer = move |number: usize| {
                // With several to look at, hardly any thread searches for queries that are in no order.
                let queries: [K; 8] =
                    std::array::from_fn(|later| stored.read(last.min((number + later) * Self::SPACING)));
                let (query, is_falling) =
                    (queries[0], (1..8).fold(false, |falls, i| falls | queries[i].precedes(queries[i - 1])));
                if is_falling {
                    if atomic::load(falls.as_ptr()) == 0 {
                        atomic::store(falls.as_ptr(), 1);
                    }
                    return 0;
                }
                partition_point(0, items.len as u32, |index| is_before(items.source.get(index as usize), query))
            };
            primitives::apply(job, Dense::indices(count).mapped(answer), Store(falls.offset(1)))?;
        }
        Ok(Some(Self { falls, answers: falls.offset(1) }))
    }

    #[inline(always)]
    unsafe fn hold(self) -> bool {
        // SAFETY: the caller's work comes after `find`.
        unsafe { self.falls.read(0) == 0 }
    }

    /// The answer to query `number` among `len` items, if the brackets hold.
    #[inline(always)]
    unsafe fn search(self, number: usize, len: u32, is_before: impl Fn(u32) -> bool) -> Option<usize> {
        // SAFETY: the caller's work comes after `find`, and its query has a bracket.
        let ([low, high], hold) =
            unsafe { ([0, 1].map(|next| self.answers.read(number / Self::SPACING + next)), self.hold()) };
        // One more item on each side shows whether the answer is inside.
        let (low, high) = (low.saturating_sub(1), len.min(high + 1));
        if !hold | (low >= high) {
            return hold.then(|| partition_point(0, len, is_before) as usize);
        }
        // The first steps of a bracket's queries cover it evenly, which fetches all of it at once.
        let guess = low + (u64::from(high - low) * (number % Self::SPACING) as u64 / Self::SPACING as u64) as u32;
        let (from, to) = if is_before(guess) { (guess + 1, high) } else { (low, guess) };
        let count = partition_point(from, to, &is_before);
        let is_inside = ((count > low) | (low == 0)) & ((count < high) | (count == len));
        Some(if is_inside { count } else { partition_point(0, len, is_before) } as usize)
    }
}
