//! Union, intersection and differences of two sorted multisets.
//!
//! The `n`th of a run of equal items in one set is *matched* if the other set's run has an `n`th too. The sets are merged
//! so that matched items are neighbours, and the merge is cut into pieces that part no such pair.

use super::{Less, MergeTile, partition_point};
use crate::Item;
use crate::source::{Skip, Source};
use num_traits::{PrimInt, WrappingAdd};

/// Which items an operation keeps. The second set's matched items never stay.
#[derive(Clone, Copy)]
pub struct Keeps {
    matched: bool,
    only_first: bool,
    only_second: bool,
}

impl Keeps {
    pub const UNION: Self = Self { matched: true, only_first: true, only_second: true };
    pub const INTERSECTION: Self = Self { matched: true, only_first: false, only_second: false };
    pub const DIFFERENCE: Self = Self { matched: false, only_first: true, only_second: false };
    pub const SYMMETRIC_DIFFERENCE: Self = Self { matched: false, only_first: true, only_second: true };

    /// One step of the merge, on the next item of each set, of which one at least has any. It tells whether each is taken,
    /// and whether an item stays: the first set's if that is taken, or else the second's.
    #[inline(always)]
    pub fn step<T: Copy>(self, next: [Option<T>; 2], less: &impl Less<T>) -> ([bool; 2], bool) {
        let (is_first_less, is_second_less) = match next {
            [Some(a), Some(b)] => (less(a, b), less(b, a)),
            [a, _] => (a.is_some(), a.is_none()),
        };
        let stays = if is_first_less {
            self.only_first
        } else if is_second_less {
            self.only_second
        } else {
            self.matched
        };
        ([is_first_less | !is_second_less, !is_first_less], stays)
    }
}

/// Two sets, and what to keep of them.
#[derive(Clone, Copy)]
pub struct SortedSets<A, B, L> {
    pub first: A,
    pub second: B,
    pub lens: [usize; 2],
    pub less: L,
    pub keeps: Keeps,
}

impl<T: Item, A: Source<Item = T>, B: Source<Item = T>, L: Less<T>> SortedSets<A, B, L> {
    /// How many items of each set come before `place` of the merge. The second gives one more if that completes a pair.
    ///
    /// # Safety
    /// `place` is at most the sum of the lengths. `stride` is as for [`MergeTile::split`].
    #[inline(always)]
    pub unsafe fn split(&self, place: usize, stride: usize) -> [usize; 2] {
        let Self { first, second, lens: [middle, second_len], less, .. } = self;
        let whole = MergeTile { middle: *middle, right: middle + second_len, ..MergeTile::default() };
        // SAFETY: both searches stay within the sets.
        unsafe {
            let taken =
                whole.split((place, stride), first, &Skip { base: *second, origin: middle.wrapping_neg() }, less);
            balanced([taken, place - taken], *second_len, |i| first.get(i), |j| second.get(j), less)
        }
    }
}

/// Moves a plain merge's split, which took equal items from the first set first, so that it takes them in turns.
#[inline(always)]
pub(crate) fn balanced<N: PrimInt + WrappingAdd, T: Copy>(
    [i, j]: [N; 2],
    second_len: N,
    first: impl Fn(N) -> T,
    second: impl Fn(N) -> T,
    less: &impl Less<T>,
) -> [N; 2] {
    if j >= second_len {
        return [i, j];
    }
    let next = second(j);
    let one = N::one();
    let of_first = leading(i, |back| !less(first(i - back - one), next));
    if of_first.is_zero() {
        return [i, j];
    }
    let of_second = leading(j, |back| !less(second(j - back - one), next));
    // Half of the excess changes sides, and an odd one stays with its partner, as far as the second set has partners.
    let excess = of_first.saturating_sub(of_second);
    let partners = leading((second_len - j).min(excess - (excess >> 1)), |ahead| {
        ahead.is_zero() || !less(next, second(j + ahead))
    });
    [i - partners.min(excess >> 1), j + partners]
}

/// How many numbers from 0 up, of `count`, pass `test`. Few take few steps.
#[inline(always)]
fn leading<N: PrimInt + WrappingAdd>(count: N, test: impl Fn(N) -> bool) -> N {
    let mut passed = N::zero();
    let mut probe = N::zero();
    while probe < count && test(probe) {
        passed = probe + N::one();
        probe = probe + probe + N::one();
    }
    partition_point(passed, probe.min(count), test)
}
