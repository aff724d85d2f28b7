use super::{Count, Plan};
use crate::primitives::{self, Dense};
use crate::runtime::Job;
use crate::{Item, Result};
use warpline_device::sink::{Calling, Sink};
use warpline_device::source::{Slice, Source};

/// The elements of a source's arrays. Each array is made once.
#[derive(Clone, Copy)]
pub struct Flattened<S> {
    arrays: Dense<S>,
    len: usize,
}

impl<T: Item, const N: usize, S: Source<Item = [T; N]>> Flattened<S> {
    pub(crate) fn new(arrays: Dense<S>) -> Result<Self> {
        let too_many =
            || crate::Error::invalid(format!("{} arrays of {N} are more items than a `usize` counts", arrays.len));
        Ok(Self { arrays, len: arrays.len.checked_mul(N).ok_or_else(too_many)? })
    }
}

impl<T: Item, const N: usize, S: Source<Item = [T; N]>> Plan for Flattened<S> {
    type Item = T;

    fn count(&self) -> Count {
        Count::Exact(self.len)
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<T>, _: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract, and each element has an index of its own.
        unsafe {
            let put = move |index: usize, array: [T; N]| (0..N).for_each(|i| sink.put(index * N + i, array[i]));
            primitives::apply(job, self.arrays, Calling(put))
        }
    }

    /// Arrays that are stored are their elements already.
    fn stored(self, job: &Job) -> Result<Dense<Slice<T>>> {
        Ok(Dense { source: Slice(self.arrays.stored(job)?.source.0.cast()), len: self.len })
    }

    fn bundles(self, _: &Job) -> Result<Dense<impl Source<Item: IntoIterator<Item = T>>>> {
        Ok(self.arrays)
    }

    fn map<U: Item>(self, function: impl Fn(T) -> U + Item) -> impl Plan<Item = U> {
        Flattened { arrays: self.arrays.mapped(on_elements(function)), len: self.len }
    }
}

/// Maps an array's elements. A closure written in `map` would have the whole chain's type in its own type's name.
fn on_elements<T, U, const N: usize>(function: impl Fn(T) -> U + Item) -> impl Fn([T; N]) -> [U; N] + Item {
    move |array| array.map(function)
}
