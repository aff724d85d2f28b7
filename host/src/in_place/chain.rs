//! Chains that write their results over their own source.
//!
//! That is sound if no thread reads an item after another has replaced it. The kernels of maps, scans, walks and `zip_fold`
//! keep to that, and only their steps are [`InPlace`]. [`Places`] is not indexed, so no second input can read it either.

use crate::iter::{Enumerate, ExclusiveScan, Grid, GroupScan, InclusiveScan, KnownLength, Map, With, Zip, ZipFold};
use crate::iter::{KeepFinalStates, KeepFolds, Walk};
use crate::plan::Plan;
use crate::runtime::Job;
use crate::vec::writable_methods;
use crate::{Device, DeviceIterator, DeviceSlice, Item, Result};
use std::marker::PhantomData;
use warpline_device::sink::{Discard, Store};

writable_methods! {
    /// The items, at the start of a chain that replaces them by [`write_back`](InPlace::write_back).
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut weights = device.upload(&[1.0, 3.0, 2.0, 2.0])?;
    /// let totalled = weights.in_place().chunks(2).zip_fold(|x| x, |a, b| a + b);
    /// totalled.map(|(x, total)| x / total).write_back()?;
    /// assert_eq!(weights.to_vec()?, [0.25, 0.75, 0.5, 0.5]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn in_place(&mut self) -> Places<'_, T> {
        Places { items: self.slice(..), on_one_thread: PhantomData }
    }
}

/// From [`DeviceVec::in_place`](crate::DeviceVec::in_place).
#[must_use = "iterators are lazy, and do nothing until a step runs them"]
#[derive(Clone, Debug)]
pub struct Places<'a, T> {
    items: DeviceSlice<'a, T>,
    /// Its clones can write the same items, so they must not run at once.
    on_one_thread: PhantomData<*mut T>,
}

impl<T: Item + 'static> DeviceIterator for Places<'_, T> {
    type Item = T;

    fn device(&self) -> &Device {
        self.items.device()
    }

    fn plan(&self, job: &Job) -> Result<impl Plan<Item = T>> {
        self.items.0.items(job)
    }
}

impl<T: Item + 'static> KnownLength for Places<'_, T> {}

/// A chain that starts at [`in_place`](crate::DeviceVec::in_place), and can replace those items with no copy.
///
/// Its steps may be `map`, `zip`, `with`, `enumerate`, `into_grid`, scans, walks and `zip_fold`, also of any groups. Others
/// move items, so this does not compile:
///
/// ```compile_fail,E0599
/// # use warpline::prelude::*;
/// let mut x = Device::cpu().upload(&[1, 2, 3, 4]).unwrap();
/// x.in_place().into_grid([2, 2]).transpose().write_back();
/// ```
pub trait InPlace: KnownLength {
    /// The items that it replaces.
    type Place: Item + 'static;

    /// No other crate can implement the supertrait, which seals this one too.
    #[doc(hidden)]
    fn places(&self) -> &Places<'_, Self::Place>;

    /// Replaces each item that the chain started from by its result.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (keys, mut x) = (device.upload(&['a', 'a', 'b'])?, device.upload(&[1, 2, 3])?);
    /// x.in_place().runs(&keys).inclusive_scan(|a, b| a + b).write_back()?;
    /// assert_eq!(x.to_vec()?, [1, 3, 3]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn write_back(self) -> Result<()>
    where
        Self: DeviceIterator<Item = Self::Place>,
    {
        Job::run(self.device(), |job| {
            let plan = self.plan(job)?;
            let places = self.places().items.0.scratch(job)?;
            // SAFETY: the places are borrowed for writing, each gets one item, and none is read after it is replaced.
            unsafe { plan.drive(job, Store(places.start()), Discard) }
        })
    }
}

impl<T: Item + 'static> InPlace for Places<'_, T> {
    type Place = T;

    fn places(&self) -> &Places<'_, T> {
        self
    }
}

macro_rules! steps {
    ($([$($parameters:tt)*] $step:ty;)*) => {$(
        impl<I: InPlace, $($parameters)*> InPlace for $step
        where
            Self: KnownLength,
        {
            type Place = I::Place;

            fn places(&self) -> &Places<'_, I::Place> {
                self.base.places()
            }
        }
    )*};
}

steps! {
    [F] Map<I, F>;
    [J] Zip<I, J>;
    [L] With<I, L>;
    [] Enumerate<I>;
    [const N: usize] Grid<I, N>;
    [F] InclusiveScan<I, F>;
    [T, F] ExclusiveScan<I, T, F>;
    [G, E, F] GroupScan<I, G, E, F>;
    [G, B] ZipFold<I, G, B>;
    [P, K] KeepFolds<I, P, K>;
    [G, W] Walk<I, G, W>;
    [K] KeepFinalStates<I, K>;
}
