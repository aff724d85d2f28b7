//! Each item with the folds of its row or column, which comes from memory once.
//!
//! No item is read after another thread has put it, so the sink may replace the source.

mod columns;
mod folds;
mod held;
mod rows;
mod short;

pub use columns::ZipFoldColumns;
pub use folds::{Finish, Folds, Keeping, Line, Then};
pub use held::Teams;
pub use rows::ZipFold;
pub use short::ZipFoldShort;
