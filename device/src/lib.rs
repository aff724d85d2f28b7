//! The part of Warpline that runs on the GPU. Use it through the `warpline` crate: this crate is internal, and any release may change it.
//!
//! Kernels are generic Rust, built by the host compiler together with the caller's closures. The layers, lowest first:
//! [`instruction`]s, the [`Thread`] with its [`collective`]s, lazy [`source`]s and [`sink`]s, and the [`kernels`].
#![no_std]

pub mod atomic;
pub mod collective;
mod cost;
pub mod fault;
pub mod fieldwise;
pub mod grid;
pub mod hash;
pub mod instruction;
// Otherwise `warpline`'s documentation would list every kernel as an implementor of `Kernel`.
#[cfg_attr(not(doc), doc(hidden))]
pub mod kernels;
mod key;
pub mod launch;
pub mod list;
pub mod loops;
pub mod machine;
pub mod math;
pub mod once;
pub mod order;
mod pointer;
pub mod registers;
pub mod segments;
mod shape;
mod shared;
pub mod sink;
pub mod source;
pub mod text;
mod thread;
pub mod view;
pub mod walk;

pub use cost::{Cost, Costs};
pub use key::{NanLast, Recoding, SortKey};
pub use launch::Kernel;
pub use pointer::DevicePtr;
pub use shape::{ByGeneration, GENERATIONS, Generation, Shape};
pub use shared::{Shared, SharedMemory};
pub use thread::{Thread, WARP};

/// What a device can hold: any type that is `Copy + Send + Sync`.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::cpu();
/// #[derive(Clone, Copy)]
/// struct Point(f32, f32);
///
/// fn first<T: warpline::Item + 'static>(device: &Device, items: &[T]) -> warpline::Result<T> {
///     device.upload(items)?.get(0)
/// }
///
/// assert_eq!(first(&device, &[Point(1.0, 2.0)])?.1, 2.0);
/// # Ok::<(), warpline::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot go to a device",
    label = "it must be `Copy`, `Send` and `Sync`",
    note = "add `#[derive(Clone, Copy)]` to a type of your own, and use an array for a `Vec` or a `String`"
)]
pub trait Item: Copy + Send + Sync {}

#[diagnostic::do_not_recommend]
impl<T: Copy + Send + Sync> Item for T {}

/// Calls a macro on the tuples of two to eight fields. Each field has its place, a variable's name and two types' names.
#[doc(hidden)]
#[macro_export]
macro_rules! for_tuples {
    ($macro:ident) => {
        $macro! {
            (0 a A TA, 1 b B TB)
            (0 a A TA, 1 b B TB, 2 c C TC)
            (0 a A TA, 1 b B TB, 2 c C TC, 3 d D TD)
            (0 a A TA, 1 b B TB, 2 c C TC, 3 d D TD, 4 e E TE)
            (0 a A TA, 1 b B TB, 2 c C TC, 3 d D TD, 4 e E TE, 5 f F TF)
            (0 a A TA, 1 b B TB, 2 c C TC, 3 d D TD, 4 e E TE, 5 f F TF, 6 g G TG)
            (0 a A TA, 1 b B TB, 2 c C TC, 3 d D TD, 4 e E TE, 5 f F TF, 6 g G TG, 7 h H TH)
        }
    };
}
