//! Iterator chains with plain closures and your own types, run on an NVIDIA GPU.
//!
//! A program opens a [`Device`], puts data in [`DeviceVec`]s on it, and processes the data with iterator chains. A chain
//! is lazy, and Warpline fuses its steps into as few kernels as it can. Without a GPU, the same program runs on the
//! CPU's threads.
//!
//! ```
//! use warpline::prelude::*;
//!
//! let device = Device::best()?;
//! let prices = device.upload(&[4.0f32, 12.0, 20.0])?;
//! let discount = 0.25;
//! let savings = prices.iter().filter(|price| price > 10.0).map(move |price| price * discount);
//! assert_eq!(savings.sum()?, 8.0); // one kernel
//! # Ok::<(), warpline::Error>(())
//! ```
//!
//! A program also needs a `build.rs` that calls `warpline_link::build()`, which compiles its closures for the GPU.
//! [Set-up](manual::setup) has the lines to copy. Then follow the [tutorial](manual::tutorial), and read the
//! [guide](manual::guide). The rest of the [manual] has a page for each topic.
//!
//! # A map of the crate
//!
//! | To | Use | Manual |
//! |---|---|---|
//! | Open a GPU, upload data, or generate it | [`Device`] | [Devices](manual::guide#devices) |
//! | Hold data on a device | [`DeviceVec`], [`DeviceSlice`], [`DeviceSliceMut`], [`DeviceValue`] | [Memory](manual::guide#memory) |
//! | Map, filter, reduce and scan | [`DeviceIterator`], [`IndexedDeviceIterator`], [`zip`] | [Chains](manual::guide#chains-and-passes) |
//! | Change a vector in place | [`DeviceVec::update`], [`InPlace`] | [In place](manual::guide#in-place) |
//! | Sort, search and merge | [`DeviceVec::sort`], [`Sortable`], [`SortKey`] | [Sorting](manual::sorting) |
//! | Reduce or scan each row or group | [`iter::Grouped`] | [Groups](manual::guide#groups-and-rows), [rows](manual::rows) |
//! | Run stencils and transposes | [`iter::Grid`], [`Window`], [`edge`] | [Grids](manual::guide#grids) |
//! | Read by index in a closure | [`DeviceIterator::with`], [`Table`], [`View`] | [Tables](manual::guide#tables) |
//! | Write by index in a closure | [`OnceVec`], [`AtomicView`] | [Writing by index](manual::writing) |
//! | Look up keys, and join | [`DeviceMap`], [`DeviceSet`], [`DeviceMultiMap`] | [Maps, sets and joins](manual::maps) |
//! | Process strings and lists | [`DeviceString`], [`DeviceTexts`], [`DeviceLists`] | [Texts](manual::texts) |
//! | Replay a loop as a CUDA graph, or overlap copies | [`Device::record`], [`PinnedVec`] | [Loops and copies](manual::loops) |
//! | Know what a closure may capture and call | [`Closure`], [`Item`], [`math`] | [Closures](manual::closures), [math](manual::math) |
//! | Handle a failure or a panic | [`Error`] | [Errors](manual::guide#errors) |
//! | Write a kernel by hand | [`kernel`] | [Kernels of your own](manual::kernels) |
//! | Share memory with another library | [`interop`] | [Other libraries](manual::interop) |
//!
//! # Features
//!
//! No feature is on by default.
//!
//! | Feature | Adds |
//! |---|---|
//! | `emulator` | `Device::emulator`, which runs the GPU's kernels on the CPU, for tests |
//! | `half` | The `half` crate's `f16` and `bf16` as numbers and sort keys |
//! | `cudarc`, `cust`, `dlpack`, `ndarray` | The module of that name in [`interop`] |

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
#[cfg(any(doc, doctest))]
#[path = "../doc/manual.rs"]
pub mod manual;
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
