use super::collect::fill_from_estimate;
use super::{Count, Output, Plan};
use crate::primitives::{self, Dense};
use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Each run's key, first index and fold.
#[derive(Clone, Copy)]
pub struct ReducedRuns<S, Q, F> {
    pub(crate) items: Dense<S>,
    /// As many as the items.
    pub(crate) keys: Dense<Q>,
    pub(crate) op: F,
}

impl<S: Source, Q: Source<Item: PartialEq>, F: Fn(S::Item, S::Item) -> S::Item + Item> Plan for ReducedRuns<S, Q, F> {
    type Item = (Q::Item, usize, S::Item);

    fn count(&self) -> Count {
        Count::AtMost(self.items.len)
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<Self::Item>, count: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        unsafe { primitives::reduce_runs(job, marked(self.items, self.keys)?, self.keys.source, self.op, sink, count) }
    }

    /// Windows would cut runs, and counting first would take a pass over the keys. A sample of them bounds the count all
    /// but surely. If that proves short, the fold runs again.
    fn fill<O: Output<Self::Item>>(self, job: &Job, output: &mut O) -> Result<usize> {
        let len = self.items.len;
        let estimate = if len <= O::SPARE { len } else { most_runs(job, self.keys)? };
        fill_from_estimate(self, job, output, estimate)
    }
}

/// Each item, marked true where its key differs from the key before.
pub(crate) fn marked<T: Item>(
    items: Dense<impl Source<Item = T>>,
    keys: Dense<impl Source<Item: PartialEq>>,
) -> Result<Dense<impl Source<Item = (bool, T)>>> {
    let pairs = items.zipped(keys.adjacent())?;
    Ok(pairs.mapped(|(item, (before, key))| (before.is_some_and(|before| before != key), item)))
}

/// A number of runs that `keys` exceed with a chance of under one in a million, from one random key in each stretch.
fn most_runs(job: &Job, keys: Dense<impl Source<Item: PartialEq>>) -> Result<usize> {
    const SAMPLES: usize = 1 << 16;
    let stretch = keys.len.div_ceil(SAMPLES);
    let pairs = keys.adjacent();
    let is_start = move |sample: usize| {
        let mixed = (sample as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let mixed = (mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let index = sample * stretch + ((u128::from(mixed) * stretch as u128) >> 64) as usize;
        usize::from(matches!(pairs.get(index), Some((Some(before), key)) if before != key))
    };
    // Storing the answers first keeps the keys' closures out of the unrolled kernel of a fold.
    let answers = Dense::indices(SAMPLES).mapped(is_start).stored(job)?;
    let starts = primitives::reduce_to_host(job, answers.mapped(Some), usize::wrapping_add, Option::unwrap_or_default)?;
    Ok((starts + 6 * starts.isqrt() + 16).saturating_mul(stretch).min(keys.len))
}
