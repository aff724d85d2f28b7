//! The methods that change a vector's items where they are.

mod grow;
mod rows;
mod sort;
mod update;
mod using;

pub use rows::SegmentsMut;
