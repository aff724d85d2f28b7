//! Folds by atomics, for operators that work field by field.
//!
//! The compile step finds what an operator does to each field of its items. Each field then becomes an unsigned word
//! that atomics add up, or keep the greatest of, or join bit by bit, and whose identity is zero. The words of one place
//! are its *cell*. No order of the atomics can change a result, since even floats are added exactly.

mod cells;
mod exact_sum;
mod fields;
mod words;

pub use cells::Cells;
pub use fields::{Fields, MOST_FIELDS};
