//! Apache Arrow's columns on an NVIDIA GPU, as [Warpline](warpline)'s iterator chains.
//!
//! A [`Column`] holds numbers, booleans or strings, and a [`DictionaryColumn`] holds dictionary-encoded strings. Each is
//! uploaded from the arrays of [`arrow_array`] in one call, is read as a chain of `Option`s, and is downloaded in one
//! call.
//!
//! ```
//! use warpline::prelude::*;
//! use warpline_arrow::Column;
//! use warpline_arrow::arrow_array::Int32Array;
//!
//! let device = Device::best()?;
//! let prices = Column::<i32>::upload(&device, &Int32Array::from(vec![Some(30), None, Some(12)]))?;
//! let doubled = Column::<i32>::collect(prices.iter().map(|price| Some(2 * price?)))?;
//! assert_eq!(*doubled.to_array()?, Int32Array::from(vec![Some(60), None, Some(24)]));
//! # Ok::<(), warpline_arrow::Error>(())
//! ```
//!
//! As with any use of Warpline, a program's `build.rs` must call `warpline_link::build()`. The manual's page is
//! `docs/arrow.md`.

mod bitmap;
mod booleans;
mod chunks;
mod column;
mod dictionary;
mod encoder;
mod error;
mod kind;
mod numbers;
mod texts;

pub use column::Column;
pub use dictionary::DictionaryColumn;
pub use error::{Error, Result};
pub use kind::Kind;
pub use {arrow_array, arrow_schema};

/// Runs the manual's code as tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/arrow.md")]
mod manual {}
