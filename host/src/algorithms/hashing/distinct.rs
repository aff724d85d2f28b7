use super::coding::{Coding, with_coding};
use super::group::Grouped;
use crate::Result;
use crate::algorithms::sort_with;
use crate::primitives::Dense;
use crate::runtime::Job;
use warpline_device::hash::HashKey;
use warpline_device::sink::Store;
use warpline_device::source::{Slice, Source};

/// The first of each set of equal keys, in their order. It waits for their number.
pub(crate) fn distinct<K: HashKey>(job: &Job, keys: Dense<impl Source<Item = K>>) -> Result<Dense<Slice<K>>> {
    with_coding!(K, mixed = false, |C| {
        let grouped = Grouped::for_firsts::<K, C>(job, keys.enumerated().mapped(|(index, key)| (key, index)))?;
        let (starts, join) = (grouped.starts(job)?, <C as Coding<K>>::join);
        let (indices, keys, len) = (job.temporary(starts.count)?, job.temporary(starts.count)?, starts.count);
        let items = grouped.items().mapped(move |(hash, (rest, index))| (index, join(hash, rest)));
        // SAFETY: the job owns room for each key's first pair.
        unsafe {
            starts.pick(job, items.source, (Store(indices), Store(keys)))?;
            sort_with(job, indices, keys, len).map(|()| Dense { source: Slice(keys), len })
        }
    })
}
