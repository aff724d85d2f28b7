//! The methods that change a vector's items where they are.

mod chain;
mod grow;
mod maps;
mod rows;
mod sort;
mod update;

pub use chain::{InPlace, Places};
pub use rows::SegmentsMut;
