use super::STRIP;
use warpline_device::collective::join;

/// Folds `items` in order, by halves, which keeps the rounding error of a float sum small.
pub(crate) fn fold_in_pairs<T: Copy>(items: &[T], op: impl Fn(T, T) -> T + Copy) -> Option<T> {
    if items.len() <= STRIP {
        return items.iter().copied().reduce(op);
    }
    let (left, right) = items.split_at(items.len() / 2);
    join(fold_in_pairs(left, op), fold_in_pairs(right, op), op)
}
