//! A running fold whose rounding error grows with the logarithm of its length, as that of a tree does.

use std::ops::Range;

/// The fold of the values so far, kept as trees of 1, 2, 4… of them.
pub(super) struct Prefix<T> {
    count: usize,
    /// Largest first: each tree's fold, and the fold of all trees up to it.
    trees: Vec<(T, T)>,
}

impl<T: Copy> Prefix<T> {
    pub fn new() -> Self {
        Self { count: 0, trees: Vec::new() }
    }

    pub fn get(&self) -> Option<T> {
        self.trees.last().map(|&(_, through)| through)
    }

    pub fn push(&mut self, value: T, op: impl Fn(T, T) -> T) {
        let joined = self.trees.len() - self.count.trailing_ones() as usize;
        let tree = self.trees.drain(joined..).rfold(value, |right, (left, _)| op(left, right));
        self.trees.push((tree, self.get().map_or(tree, |before| op(before, tree))));
        self.count += 1;
    }

    /// The fold of the items of `range` that are `Some`, one after another within each `strip`. It starts and ends empty.
    #[inline(always)]
    pub fn fold_strips(
        &mut self,
        range: Range<usize>,
        strip: usize,
        item: impl Fn(usize) -> Option<T> + Copy,
        op: impl Fn(T, T) -> T + Copy,
    ) -> Option<T> {
        let fold_of = |start: usize| (start..range.end.min(start + strip)).filter_map(item).reduce(op);
        range.clone().step_by(strip).filter_map(fold_of).for_each(|fold| self.push(fold, op));
        self.take()
    }

    /// Gives the fold, and starts afresh.
    pub fn take(&mut self) -> Option<T> {
        let fold = self.get();
        self.count = 0;
        self.trees.clear();
        fold
    }
}
