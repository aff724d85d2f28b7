use super::coding::{Coding, with_coding};
use super::group::ByHash;
use crate::Result;
use crate::algorithms::sort_with;
use crate::primitives::Dense;
use crate::runtime::Job;
use warpline_device::hash::HashKey;
use warpline_device::source::{Slice, Source};

/// The first of each set of equal keys, in their order. It waits for their number.
pub(crate) fn distinct<K: HashKey>(job: &Job, keys: Dense<impl Source<Item = K>>) -> Result<Dense<Slice<K>>> {
    with_coding!(K, mixed = false, |C| {
        let grouped = ByHash::for_firsts::<K, C>(job, keys.enumerated().mapped(|(index, key)| (key, index)))?;
        let items = grouped.items().mapped(|(hash, (rest, index))| (index, <C as Coding<K>>::join(hash, rest)));
        let (indices, keys) = grouped.starts(job)?.unzipped(job, items)?;
        sort_with(job, indices, keys).map(|()| keys.items())
    })
}
