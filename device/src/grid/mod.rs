//! Items in row-major order, with an index for each axis.

mod columns;
pub mod edge;
mod positions;
mod view;
mod window;

pub(crate) use columns::Place;
pub use columns::{ColumnLayout, ColumnSizes};
pub use positions::{Coordinate, Divisor, Positions};
pub use view::{GridView, grid_view};
pub use window::{Axes, MOST_PATCHED, Window, Windows};
