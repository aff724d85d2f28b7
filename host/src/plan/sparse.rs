use super::{Count, Dense, Plan, collect_counted};
use crate::runtime::{Access, Job};
use crate::{DeviceVec, Item, Result, primitives};
use warpline_device::sink::{Discard, Mapped, Sink, Store};
use warpline_device::source::Source;

/// The items of a source that are `Some`: the plan of a filter.
#[derive(Clone, Copy)]
pub struct Sparse<S>(pub(crate) Dense<S>);

/// The most that `collect` reserves for items that may never come.
const SPARE_BYTES: usize = 128 << 20;

impl<T: Item, S: Source<Item = Option<T>>> Plan for Sparse<S> {
    type Item = T;

    fn count(&self) -> Count {
        Count::AtMost(self.0.len)
    }

    unsafe fn drive(self, job: &Job, sink: impl Sink<T>, count: impl Sink<usize>) -> Result<()> {
        let count = Mapped { function: |[count]: [usize; 1]| count, inner: count };
        // SAFETY: by this method's contract.
        unsafe { primitives::select(job, self.0.mapped(|item| item.map(|item| (true, item))), (sink, Discard), count) }
    }

    /// Filters as many items at a time as there is room for, and grows the vector by what has passed so far. So each
    /// item is made once, and memory follows the count.
    fn collect(self, job: &Job) -> Result<DeviceVec<T>> {
        let (len, spare) = (self.0.len, (SPARE_BYTES / size_of::<T>().max(1)).max(1));
        let (mut seen, mut count) = (0, 0);
        // SAFETY: each window has no more items than there is room for, and the vector is cut to what came.
        unsafe {
            let mut items = DeviceVec::uninit(job.device(), len.min(spare))?;
            loop {
                let window = self.0.window(seen, items.len() - count);
                count += collect_counted(Sparse(window), job, Store(items.raw().start.offset(count)))?;
                seen += window.len;
                if seen == len {
                    break;
                } else if items.len() - count < (len - seen).min(spare.div_ceil(2)) {
                    let expected = (count as f64 / seen as f64 * (len - seen) as f64) as usize;
                    let room = expected.min(count.saturating_mul(8)).saturating_add(spare).min(len - seen);
                    items.truncate(count);
                    items = items.with_room(job, count + room)?;
                }
            }
            items.raw().bind(job, Access::Change)?;
            items.fitted(job, count)
        }
    }

    fn sparse(self, _: &Job) -> Result<Dense<impl Source<Item = Option<T>>>> {
        Ok(self.0)
    }

    fn map<U: Item>(self, function: impl Fn(T) -> U + Item) -> impl Plan<Item = U> {
        Sparse(self.0.mapped(move |item| item.map(function)))
    }
}
