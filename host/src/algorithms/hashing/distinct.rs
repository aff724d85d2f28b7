use super::claims::Claims;
use super::coding::with_coding;
use super::group::ByHash;
use super::marks::Marks;
use crate::primitives::{Dense, sift};
use crate::runtime::Job;
use crate::{Item, Result, tuning};
use warpline_device::hash::HashKey;
use warpline_device::source::{Slice, Source};

/// The first of the `items` with each key, in their order. It may make an item several times, and waits for their number.
pub(crate) fn distinct<T: Item, K: HashKey>(
    job: &Job,
    items: Dense<impl Source<Item = T>>,
    key: impl Fn(T) -> K + Item,
) -> Result<Dense<Slice<T>>> {
    let keys = items.mapped(key);
    let firsts = if tuning::are_keys_few(job.limits(), keys.len) {
        Marks::new(job, Claims::new(job, keys.mapped(Some))?.firsts(), keys.len)?
    } else {
        with_coding!(K, mixed = false, |C| {
            let grouped = ByHash::for_firsts::<K, C>(job, keys.enumerated().mapped(|(index, key)| (key, index)))?;
            Marks::new(job, grouped.firsts_with_gaps().mapped(|first| first.map(|(_, (_, index))| index)), keys.len)?
        })
    };
    Ok(sift(job, firsts.flags())?.copied(job, items)?.items())
}
