//! What is composed from plans and primitives, with no kernel of its own.

mod append;
mod arrange;
mod contenders;
mod expand;
mod group_order;
mod hashing;
pub(crate) mod histogram;
pub(crate) mod lists;
pub(crate) mod operators;
mod partition;
mod permute;
mod reduce_by_index;
mod scatter;
mod scatter_rows;
mod search;
mod select;
mod sort;
mod top_k;
mod top_k_of_each;
mod zip_fold;

pub(crate) use append::append;
pub(crate) use arrange::{Arranged, Arrangement, Order, Unmoved, arrange_by_index, arrange_columns, arrange_runs};
pub(crate) use expand::{expand, flat_map};
pub(crate) use group_order::group_order;
pub(crate) use hashing::{
    HashTable, PackedTable, arrange_by_key, distinct, full_join, join, map, multimap, reduce_by_key,
};
pub(crate) use partition::{partition, split};
pub(crate) use permute::Spare;
pub(crate) use reduce_by_index::{reduce_groups, scatter_reduce};
pub(crate) use scatter::scatter;
pub(crate) use scatter_rows::scatter_rows;
pub(crate) use search::{Sorted, search};
pub(crate) use select::{Wanted, nth, quantiles, select, select_of_each};
pub(crate) use sort::{
    argsort, argsort_u32, sort, sort_both_by_key, sort_by_key, sort_segments, sort_segments_by, sort_segments_by_key,
    sort_segments_with, sort_segments_with_by, sort_with, sort_within,
};
pub(crate) use top_k::top_k;
pub(crate) use top_k_of_each::top_k_of_each;
pub(crate) use zip_fold::{FoldStack, ZipFolds, zip_row_folds};
