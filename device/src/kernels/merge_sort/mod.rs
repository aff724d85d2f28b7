//! The sorts within one block. Passes of the merge kernels join their tiles.

mod rank_sort;
mod sort_tiles;

pub use rank_sort::RankSort;
pub use sort_tiles::SortTiles;
