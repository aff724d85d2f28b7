//! Operations on sorted multisets: a merge of the keys, and then a filter.
//!
//! The `n`th of a run of equal items in one input is *matched* if the other input's run has an `n`th too.

use super::merge::Merged;
use super::{DeviceIterator, dense};
use crate::plan::{Dense, Plan, Sparse};
use crate::runtime::Job;
use crate::{Device, Item, Result, SortKey, primitives};
use warpline_device::order::partition_point;
use warpline_device::sink::Update;
use warpline_device::source::{Chain, Source};

const DROPPED: usize = usize::MAX;

/// Which items an operation keeps. The second input's matched items never stay.
#[derive(Clone, Copy)]
pub(super) struct Keeps {
    matched: bool,
    only_first: bool,
    only_second: bool,
}

impl Keeps {
    pub const UNION: Self = Self { matched: true, only_first: true, only_second: true };
    pub const INTERSECTION: Self = Self { matched: true, only_first: false, only_second: false };
    pub const DIFFERENCE: Self = Self { matched: false, only_first: true, only_second: false };
    pub const SYMMETRIC_DIFFERENCE: Self = Self { matched: false, only_first: true, only_second: true };
}

#[derive(Clone)]
pub(super) struct SetOperation<I, J, F> {
    pub base: I,
    pub other: J,
    pub key: F,
    pub keeps: Keeps,
}

flow!(
    SetOperation<I, J, F>,
    [I: DeviceIterator, J: DeviceIterator<Item = I::Item>, K: SortKey, F: Fn(I::Item) -> K + Item],
    Item = I::Item,
    |self, job| Sparse(kept(job, dense(&self.base, job)?, dense(&self.other, job)?, self.key, self.keeps)?)
);

/// For each place of the merged inputs, its item if that stays.
fn kept<T: Item, K: SortKey>(
    job: &Job,
    first: Dense<impl Source<Item = T>>,
    second: Dense<impl Source<Item = T>>,
    key: impl Fn(T) -> K + Item,
    keeps: Keeps,
) -> Result<Dense<impl Source<Item = Option<T>>>> {
    let (first_keys, second_keys) = (first.mapped(key), second.mapped(key));
    // The second input's indices are told apart by being inverted.
    let merged = Merged {
        first: first_keys.enumerated(),
        second: second_keys.enumerated().mapped(|(index, key): (usize, K)| (!index, key)),
        less: |(_, a): (usize, K), (_, b): (usize, K)| a.precedes(b),
    };
    let origins = merged.map(|(origin, _)| origin).stored(job)?;
    // An item's place, less its index, is how many of the other input went before it.
    // SAFETY: a merge gives only the indices that it was given.
    let judge = move |origin: usize, place: usize| unsafe {
        if origin < first.len {
            let (key, rank) = rank_in_run(&first_keys.source, origin);
            let is_matched = has_key_at(&second_keys, place.wrapping_sub(origin).wrapping_add(rank), key);
            if is_matched { keeps.matched } else { keeps.only_first }.then_some(origin)
        } else if keeps.only_second {
            let (key, rank) = rank_in_run(&second_keys.source, !origin);
            let is_matched = has_key_at(&first_keys, place.wrapping_sub(!origin).wrapping_sub(rank + 1), key);
            (!is_matched).then_some(first.len + !origin)
        } else {
            None
        }
    };
    // The searches get a pass of their own: a filter's kernel would hold dozens of copies of them.
    let function = move |origin, place| judge(origin, place).unwrap_or(DROPPED);
    let both = Chain { first: first.source, second: second.source, split: first.len };
    // SAFETY: the origins are the job's own, and each becomes `DROPPED` or an index into both inputs.
    unsafe {
        primitives::apply(job, Dense::indices(origins.len), Update { items: origins.source.0, function })?;
        Ok(origins.mapped(move |index| (index != DROPPED).then(|| both.get(index))))
    }
}

/// The key at `index`, which is in bounds, and how many equal ones come before it. Short runs take few steps.
#[inline(always)]
unsafe fn rank_in_run<K: SortKey>(keys: &impl Source<Item = K>, index: usize) -> (K, usize) {
    // SAFETY: no read is past `index`.
    unsafe {
        let (key, mut reach) = (keys.get(index), 1);
        let is_equal = |back: usize| !keys.get(index - back).precedes(key);
        while reach <= index && is_equal(reach) {
            reach *= 2;
        }
        (key, partition_point(reach / 2 + 1, reach.min(index + 1), is_equal) - 1)
    }
}

#[inline(always)]
fn has_key_at<K: SortKey>(keys: &Dense<impl Source<Item = K>>, index: usize, key: K) -> bool {
    // SAFETY: the index is checked first.
    let found = (index < keys.len).then(|| unsafe { keys.source.get(index) });
    found.is_some_and(|found| !found.precedes(key) & !key.precedes(found))
}
