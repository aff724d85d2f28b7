//! Vectors that closures fill by index.

use super::{DeviceVec, SealedTable, Table};
use crate::plan::{Effects, Writes};
use crate::primitives::{self, Dense};
use crate::runtime::{Access, Array, Job};
use crate::{Device, Item, OnceView, Result, WriteView};
use warpline_device::DevicePtr;
use warpline_device::fault::{Failure, fail};
use warpline_device::instruction::gpu;
use warpline_device::once::{States, once_view, write_view};
use warpline_device::sink::Calling;
use warpline_device::source::{Slice, Source};

/// Room for items of any type, which closures set by index in any number of calls. It then becomes a [`DeviceVec`].
///
/// Nothing fills it first. Two bits for each item tell which are set, so no unwritten or half-written one can be read.
///
/// ```
/// use warpline::prelude::*;
///
/// let device = Device::best()?;
/// let mut corners = device.once_vec(4)?;
/// device.range(0..2usize).with(corners.writer()).for_each(|(i, corners)| {
///     corners.set(i, [i as f32, 0.0]);
///     corners.set(3 - i, [i as f32, 1.0]);
/// })?;
/// assert_eq!(corners.into_vec()?.to_vec()?, [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]]);
/// # Ok::<(), warpline::Error>(())
/// ```
pub struct OnceVec<T> {
    items: Array<T>,
    states: Array<u32>,
}

impl Device {
    /// Room for `len` items, of which none is set.
    ///
    /// ```
    /// let unset = warpline::Device::best()?.once_vec::<char>(2)?;
    /// assert!(unset.into_vec().is_err());
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn once_vec<T: Item + 'static>(&self, len: usize) -> Result<OnceVec<T>> {
        // SAFETY: the states are zeroed here, and they keep each item from being read before it is written.
        Job::run(self, |job| unsafe {
            let (items, states) = (Array::uninit(self, len)?, Array::<u32>::uninit(self, States::words(len))?);
            job.zero(states.raw().bind(job, Access::Overwrite)?.cast(), states.len() * size_of::<u32>())?;
            Ok(OnceVec { items, states })
        })
    }
}

impl<T: Item + 'static> OnceVec<T> {
    /// The items as a table that closures can [set](WriteView::set), through [`with`](crate::DeviceIterator::with).
    pub fn writer(&mut self) -> Writer<'_, T> {
        Writer(self)
    }

    /// The items as a table that closures can [set](OnceView::set) and [get](OnceView::get), so that threads can hand
    /// each other results. Each `set` takes a fence, which [`writer`](Self::writer) spares.
    pub fn atomic(&mut self) -> AtomicOnce<'_, T> {
        AtomicOnce(self)
    }

    /// The items, without a copy. It waits, to report the first that is not set as [`Error::Unset`](crate::Error::Unset).
    pub fn into_vec(self) -> Result<DeviceVec<T>> {
        let len = self.items.len();
        Job::run(self.device(), |job| {
            let (_, states) = self.bind(job)?;
            let gaps = self.words(states).mapped(move |(number, word)| States::unset(number, word, len).next());
            let report = move |_, first: Option<usize>| _ = first.map(|index| fail(Failure::UNSET_ITEM, index, len));
            job.checks_input();
            // SAFETY: the sink writes nothing.
            unsafe { primitives::reduce(job, gaps, usize::min, Calling(report)) }
        })?;
        Ok(DeviceVec(self.items))
    }

    /// The items, with `filler` for each that is not set. It neither copies nor waits.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut text = device.once_vec(3)?;
    /// device.repeat(1, 1).with(text.writer()).for_each(|(i, text)| text.set(i, 'x'))?;
    /// assert_eq!(text.into_vec_or('.')?.to_vec()?, ['.', 'x', '.']);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn into_vec_or(self, filler: T) -> Result<DeviceVec<T>> {
        let len = self.items.len();
        Job::run(self.device(), |job| {
            let (items, states) = self.bind(job)?;
            primitives::for_each(job, self.words(states), move |(number, word)| {
                // SAFETY: each index is an item's and is in one word, and no view is left.
                States::unset(number, word, len).for_each(|index| unsafe { items.write(index, filler) });
            })
        })?;
        Ok(DeviceVec(self.items))
    }

    fn device(&self) -> &Device {
        &self.items.raw().buffer.home
    }

    /// The words of the bound `states`, each after its number.
    fn words(&self, states: States) -> Dense<impl Source<Item = (usize, u32)>> {
        Dense { source: Slice(states.0), len: self.states.len() }.enumerated()
    }

    fn bind(&self, job: &Job) -> Result<(DevicePtr<T>, States)> {
        Ok((self.items.raw().bind(job, Access::Change)?, States(self.states.raw().bind(job, Access::Change)?)))
    }
}

debug!([T] OnceVec<T>, |vector| len: vector.items.len(), device: vector.items.raw().buffer.home);

macro_rules! tables {
    ($($(#[$doc:meta])* $name:ident gives $view:ident by $make:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name<'a, T>(&'a OnceVec<T>);

        impl<T: Item + 'static> SealedTable for $name<'_, T> {}

        impl<'a, T: Item + 'static> Table for $name<'a, T> {
            type View = $view<'a, T>;

            fn viewer(self, job: &Job) -> Result<impl Fn() -> Self::View + Item> {
                let ((start, states), len) = (self.0.bind(job)?, self.0.items.len());
                job.note_effects();
                // SAFETY: the items are the job's device's, and the exclusive borrow leaves only views of this kind.
                Ok(move || unsafe { $make(start, len, states, gpu()) })
            }

            fn effects(self) -> impl Effects {
                Writes
            }
        }
    )*};
}

tables! {
    /// From [`OnceVec::writer`].
    Writer gives WriteView by write_view;
    /// From [`OnceVec::atomic`].
    AtomicOnce gives OnceView by once_view;
}
