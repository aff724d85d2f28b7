//! Iterator chains with plain closures and your own types, run on an NVIDIA GPU.
//!
//! ```
//! use warpline::prelude::*;
//!
//! let device = Device::best()?;
//! let x = device.upload(&[1.0f32, 2.0, 3.0])?;
//! let y = device.range(0..3u32).map(|i| i as f32).collect()?;
//! let a = 2.5;
//! assert_eq!(x.iter().zip(&y).map(move |(x, y)| a * x * y).sum()?, 20.0); // one kernel
//! # Ok::<(), warpline::Error>(())
//! ```
//!
//! A program's `build.rs` calls `warpline_link::build()`, which compiles its closures for the GPU. Without a GPU the
//! same program runs on the CPU's threads. Start from [`Device`], [`DeviceIterator`] and [`IndexedDeviceIterator`].

#![warn(unnameable_types)]

// `docs/architecture.md` says which of these may import which.
/// Implements `Debug` by a type's name and some fields. The rest is closures, or lies in a device's memory.
macro_rules! debug {
    ([$($parameters:tt)*] $name:ident $(<$($argument:tt),+>)? $(, |$self:ident| $($field:ident: $value:expr),*)?) => {
        impl<$($parameters)*> std::fmt::Debug for $name $(<$($argument),+>)? {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                $(let $self = self;)?
                formatter.debug_struct(stringify!($name))$($(.field(stringify!($field), &$value))*)?.finish_non_exhaustive()
            }
        }
    };
}

mod algorithms;
mod backend;
mod error;
mod in_place;
#[allow(unnameable_types, reason = "some of its features have sealed traits")]
pub mod interop;
pub mod iter;
pub mod kernel;
pub mod math;
mod pipe;
mod plan;
mod primitives;
mod random;
mod record;
mod runtime;
mod tuning;
mod vec;

pub use backend::{DeviceKind, MemoryUse};
pub use error::{Error, Result};
pub use in_place::{InPlace, Places, SegmentsMut};
pub use iter::{CheckedIndices, CheckedOffsets};
pub use iter::{DeviceIterator, IndexedDeviceIterator, IntoDeviceIterator, Sortable, host_iter, zip};
pub use random::{Normal, Philox, Uniform};
pub use record::{Fields, Recording, Round, State};
pub use runtime::Device;
#[cfg(feature = "tuning")]
#[doc(hidden)]
pub use tuning::candidates;
pub use vec::{Atomic, DeviceSlice, DeviceSliceMut, DeviceVec, Table, Target};
pub use vec::{AtomicOnce, OnceVec, Writer};
pub use vec::{Columns, CompositeTable};
pub use vec::{DeviceLists, DeviceString, DeviceTexts, Dictionary, DictionaryView, List, ListsView, TextsView};
pub use vec::{DeviceMap, DeviceMultiMap, DeviceSet};
pub use vec::{DeviceValue, Pending, PinnedVec};
pub use warpline_device::grid::{Axes, GridView, Window, edge};
pub use warpline_device::hash::{HashKey, MapEditor, MapView, MultiMapView, SetEditor, SetView};
pub use warpline_device::once::{OnceView, WriteView};
pub use warpline_device::source::{Integer, Number};
pub use warpline_device::text::Text;
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let (mut first_seen, values) = (device.upload(&[u32::MAX; 2])?, device.upload(&[1usize, 0, 1])?);
/// values.iter().enumerate().with(first_seen.atomic()).for_each(|((i, value), seen)| _ = seen.fetch_min(value, i as u32))?;
/// assert_eq!(first_seen.to_vec()?, [1, 0]);
/// # Ok::<(), warpline::Error>(())
/// ```
pub use warpline_device::view::AtomicView;
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let table = device.upload(&[10, 20])?;
/// let looked_up = device.range(1..3usize).with(&table).map(|(i, table)| table.get(i).unwrap_or(table[0]));
/// assert_eq!(looked_up.collect()?.to_vec()?, [20, 10]);
/// # Ok::<(), warpline::Error>(())
/// ```
pub use warpline_device::view::View;
pub use warpline_device::{Item, NanLast, SortKey};

/// The types and traits that most programs use.
///
/// ```
/// use warpline::prelude::*;
///
/// assert_eq!(Device::best()?.range(0..4).rev().get(0)?, 3);
/// # Ok::<(), warpline::Error>(())
/// ```
pub mod prelude {
    pub use crate::{
        Device, DeviceIterator, DeviceSlice, DeviceSliceMut, DeviceVec, InPlace, IndexedDeviceIterator,
        IntoDeviceIterator,
    };
}

/// What a closure must be to run on a device. It captures by value, with `move`, and only what is `Copy`.
///
/// A reference to a local would be a host address, so this does not compile:
///
/// ```compile_fail,E0373
/// # use warpline::prelude::*;
/// let scale = 2;
/// Device::cpu().range(0..4).map(|i| i * scale).sum();
/// ```
#[diagnostic::on_unimplemented(
    message = "this closure captures something that cannot go to a device",
    label = "all that it captures must be `Copy`, `Send` and `Sync`",
    note = "write `move` before the closure, and capture numbers, arrays and `Copy` structs",
    note = "upload a `Vec` or a slice, and read it through `.with(&table)`, as you would a `DeviceVec`"
)]
pub trait Closure: Item + 'static {}

#[diagnostic::do_not_recommend]
impl<F: Item + 'static> Closure for F {}

/// Runs the manual's code as tests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../README.md")]
    mod readme {}
    #[doc = include_str!("../../docs/guide.md")]
    mod guide {}
    #[doc = include_str!("../../docs/rows.md")]
    mod rows {}
    #[doc = include_str!("../../docs/texts.md")]
    mod texts {}
    #[doc = include_str!("../../docs/building-on-warpline.md")]
    mod building_on_warpline {}
    #[doc = include_str!("../../docs/loops.md")]
    mod loops {}
    #[doc = include_str!("../../docs/sorting.md")]
    mod sorting {}
    #[doc = include_str!("../../docs/writing.md")]
    mod writing {}
    #[doc = include_str!("../../docs/maps.md")]
    mod maps {}
    #[doc = include_str!("../../docs/math.md")]
    mod math {}
    #[doc = include_str!("../../docs/from-thrust.md")]
    mod from_thrust {}
}
