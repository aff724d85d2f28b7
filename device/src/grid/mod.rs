//! Items in row-major order, with an index for each axis.

mod columns;
pub mod edge;
mod patch;
mod positions;
mod rows;
mod view;
mod window;
mod windows;

pub(crate) use columns::Place;
pub use columns::{ColumnLayout, ColumnSizes};
pub use patch::{MOST_PATCHED, PatchShape, Patches};
pub use positions::{Coordinate, Divisor, Positions};
pub use rows::{GatheredRows, RowPairs, ScatteredRows};
pub use view::{GridView, grid_view};
pub use window::{Axes, Window};
pub use windows::Windows;
