use crate::primitives::{self, Dense};
use crate::runtime::Job;
use crate::{Result, SortKey};
use warpline_device::source::Source;

pub(crate) fn is_sorted<K: SortKey>(job: &Job, keys: Dense<impl Source<Item = K>>) -> Result<bool> {
    let falls = |(before, key): (Option<K>, K)| before.filter(|&before| key.precedes(before)).map(drop);
    Ok(primitives::find(job, keys.adjacent().mapped(falls))?.is_none())
}
