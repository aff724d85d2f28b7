//! Warpline's chains on [candle](candle_core)'s tensors, and the scans, sorts and sampling that are built on them.
//!
//! [`read`] lends a tensor's elements to a chain, and [`collect`] stores a chain's items as a new tensor. Each function
//! takes the tensor's element type as a parameter, so a program compiles kernels only for the types that it names.
//!
//! ```
//! use warpline_candle::candle_core::{Device, Tensor};
//!
//! let x = Tensor::new(&[[1f32, -2.0], [3.0, 4.0]], &Device::Cpu)?;
//! let squares = warpline_candle::map(&x.t()?, |x: f32| x * x)?;
//! assert_eq!(squares.to_vec2::<f32>()?, [[1.0, 9.0], [4.0, 16.0]]);
//! # Ok::<(), warpline_candle::Error>(())
//! ```
//!
//! Tensors on a GPU need the feature `cuda`. In Warpline's manual, `docs/candle.md` is the guide.

mod bridge;
mod cumsum;
mod element;
mod error;
mod map;
mod nonzero;
mod rows;
mod sample;
mod searchsorted;
mod sort;
mod top_k;
mod unique;

pub use bridge::{collect, read};
pub use candle_core;
pub use cumsum::cumsum;
pub use element::{Element, Float};
pub use error::{Error, Result};
pub use map::map;
pub use nonzero::nonzero;
pub use sample::{Sampling, sample};
pub use searchsorted::{Side, searchsorted};
pub use sort::{Order, argsort, sort};
pub use top_k::top_k;
pub use unique::unique;

/// Runs the manual's code as tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/candle.md")]
mod manual {}
