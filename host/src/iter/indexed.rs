use super::into::sealed::IsUsize;
use super::sortable::precedes;
use super::sorted::{Merge, SetOperation, search};
use super::{
    Chain, Cycle, Gather, GroupNumber, GroupOrder, IntoDeviceIterator, KnownLength, Rev, Skip, Sortable, StepBy, Take,
    TakeCounted, dense, reduce, repeatable, write,
};
use crate::algorithms::{self, operators};
use crate::plan::{Trust, Untrusted};
use crate::runtime::Job;
use crate::{Closure, DeviceIterator, DeviceValue, DeviceVec, Error, Result, SortKey, Target, primitives};
use std::cmp::Reverse;
use std::convert::identity;
use warpline_device::order::Keeps;

/// A [`DeviceIterator`] that can make any item by its index, at no cost for the others.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let odd = device.range(0..u64::MAX).skip(1).step_by(2);
/// assert_eq!(odd.get(1 << 40)?, (1 << 41) + 1);
/// # Ok::<(), warpline::Error>(())
/// ```
#[must_use = "iterators are lazy, and do nothing until a step runs them"]
pub trait IndexedDeviceIterator: KnownLength {
    /// The number of items.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..10).step_by(4).len(), 3);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn len(&self) -> usize;

    /// What is known of exactly these items. No adaptor passes it on.
    #[doc(hidden)]
    fn trust_in_items(&self) -> impl Trust {
        Untrusted
    }

    /// The first `count` items, or all if they are fewer. The device reads the count, so nothing waits for it.
    ///
    /// A `for_each`, a fold or a filter after it does work only for those items, with any `map`, `with` or `filter`
    /// between. Other steps take as long as on all.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (mut odd, mut count) = (device.upload(&[0; 10])?, device.value(0)?);
    /// device.range(0..7).filter(|x| x % 2 == 1).write_counted(&mut odd, &mut count)?;
    /// assert_eq!(odd.iter().take_counted(&count).product()?, 1 * 3 * 5);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn take_counted(self, count: &DeviceValue<usize>) -> TakeCounted<'_, Self> {
        TakeCounted { base: self, count }
    }

    /// Whether there are no items.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert!(device.range(0..3).skip(5).is_empty());
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Makes item `index` alone.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..10).map(|i| i * i).get(3)?, 9);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn get(&self, index: usize) -> Result<Self::Item>
    where
        Self::Item: 'static,
    {
        Job::run(self.device(), |job| {
            let items = dense(self, job)?;
            let slot = job.slot()?;
            if index >= items.len {
                return Err(Error::IndexOutOfRange { index, len: items.len });
            }
            // SAFETY: the window has one item, which goes to the slot.
            unsafe { primitives::apply(job, items.window(index, 1), slot.sink()).and_then(|()| slot.wait()) }
        })
    }

    /// The items, last first.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..3).rev().collect()?.to_vec()?, [2, 1, 0]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn rev(self) -> Rev<Self> {
        Rev { base: self }
    }

    /// All but the first `count` items.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..4).skip(2).collect()?.to_vec()?, [2, 3]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn skip(self, count: usize) -> Skip<Self> {
        Skip { base: self, count }
    }

    /// At most the first `count` items.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..4).take(2).collect()?.to_vec()?, [0, 1]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn take(self, count: usize) -> Take<Self> {
        Take { base: self, count }
    }

    /// The first item and every `step`th after it. A step of 0 is an error.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..7).step_by(3).collect()?.to_vec()?, [0, 3, 6]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn step_by(self, step: usize) -> StepBy<Self> {
        StepBy { base: self, step }
    }

    /// These items, then those of `next`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..2).chain(device.repeat(9, 1)).collect()?.to_vec()?, [0, 1, 9]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn chain<J: IntoDeviceIterator<Item = Self::Item>>(self, next: J) -> Chain<Self, J::Iter> {
        Chain { base: self, next: next.into_device_iter() }
    }

    /// All the items, so many `times` over. Zipped with a grid, it gives each row the same weights or biases, and by wide
    /// loads if they are a multiple of 16 bytes.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let biases = device.upload(&[100, 200])?;
    /// let biased = device.range(0..6).zip(biases.iter().cycle(3)).map(|(x, bias)| x + bias);
    /// assert_eq!(biased.collect()?.to_vec()?, [100, 201, 102, 203, 104, 205]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn cycle(self, times: usize) -> Cycle<Self> {
        Cycle { base: self, times }
    }

    /// The items at `indices`.
    ///
    /// The step that runs it waits, to report an index out of range. [`with`](DeviceIterator::with) needs no wait.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (letters, indices) = (device.upload(&['a', 'b', 'c'])?, device.upload(&[2, 2, 0])?);
    /// assert_eq!(letters.iter().gather(&indices).collect()?.to_vec()?, ['c', 'c', 'a']);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn gather<J: IntoDeviceIterator<Item = usize, Element: IsUsize>>(self, indices: J) -> Gather<Self, J::Iter> {
        Gather { base: self, indices: indices.into_device_iter() }
    }

    /// Writes each item to its index in `indices`, as [`scatter_pairs`](DeviceIterator::scatter_pairs) does.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (mut x, indices) = (device.upload(&[0; 3])?, device.upload(&[2, 0])?);
    /// device.range(5..7).scatter(&indices, &mut x)?;
    /// assert_eq!(x.to_vec()?, [6, 0, 5]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn scatter(
        self,
        indices: impl IntoDeviceIterator<Item = usize, Element: IsUsize>,
        target: impl Target<Self::Item>,
    ) -> Result<()> {
        write::scatter(self.zip(indices).map(|(item, index)| (index, item)), target)
    }

    /// Folds each item into the place of `target` at its index in `indices`: what was there, then the items for that
    /// place in order. It works as [`groups`](DeviceIterator::groups) does, so floats repeat.
    ///
    /// It waits, to report an index out of range, in which case the target is unchanged.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (mut x, indices) = (device.upload(&[100, 200])?, device.upload(&[1, 0, 1])?);
    /// device.range(1..4).scatter_reduce(&indices, &mut x, |a, b| a + b)?;
    /// assert_eq!(x.to_vec()?, [102, 204]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn scatter_reduce(
        self,
        indices: impl IntoDeviceIterator<Item = usize, Element: IsUsize>,
        target: impl Target<Self::Item>,
        op: impl Fn(Self::Item, Self::Item) -> Self::Item + Closure,
    ) -> Result<()> {
        write::scatter_reduce(self.zip(indices), target, op)
    }

    /// The lowest index whose item passes `predicate`. It stops early, but may test items past that one.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..100).position(|i| i * i > 50)?, Some(8));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn position(self, predicate: impl Fn(Self::Item) -> bool + Closure) -> Result<Option<usize>> {
        Job::run(self.device(), |job| {
            let hits = dense(&self, job)?.enumerated().mapped(move |(index, item)| predicate(item).then_some(index));
            primitives::find(job, hits)
        })
    }

    /// The least item, after its index. Of equals it is the first.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[4, 1, 1])?.iter().argmin()?, Some((1, 1)));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn argmin(self) -> Result<Option<(usize, Self::Item)>>
    where
        Self::Item: Sortable,
    {
        reduce::to_host(self.enumerate(), operators::first_least_indexed(Self::Item::sort_key), identity)
    }

    /// The greatest item, after its index. Of equals it is the first.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[4, 9, 9])?.iter().argmax()?, Some((1, 9)));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn argmax(self) -> Result<Option<(usize, Self::Item)>>
    where
        Self::Item: Sortable,
    {
        let op = operators::first_least_indexed(|item| Reverse(Self::Item::sort_key(item)));
        reduce::to_host(self.enumerate(), op, identity)
    }

    /// The indices that would sort the items. Those of equal items rise; map to [`Reverse`] for a descending order.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[0.5, 0.9, 0.1])?.iter().argsort()?.to_vec()?, [2, 0, 1]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn argsort(self) -> Result<DeviceVec<usize>>
    where
        Self::Item: Sortable,
    {
        Job::run(self.device(), |job| algorithms::argsort(job, Sortable::keys_of(self.clone()).plan(job)?))
            .map(DeviceVec)
    }

    /// As [`argsort`](Self::argsort), with indices of half the size. More than 2^32 items are an error.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let x = device.upload(&[0.5, 0.9, 0.1])?;
    /// let order = x.iter().argsort_u32()?;
    /// assert_eq!(order.to_vec()?, [2u32, 0, 1]);
    /// assert!(x.iter().gather(order.iter().widen()).is_sorted()?);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn argsort_u32(self) -> Result<DeviceVec<u32>>
    where
        Self::Item: Sortable,
    {
        Job::run(self.device(), |job| algorithms::argsort_u32(job, dense(&Sortable::keys_of(self.clone()), job)?))
            .map(DeviceVec)
    }

    /// As [`argsort_u32`](Self::argsort_u32), for items that are the numbers of `count` groups. It also gives the inverse of
    /// the order, and where each group starts. Both counts must fit in a `u32`.
    ///
    /// Up to 256 groups of about 130,000 stored items take one launch. A number past the groups is
    /// `Error::GroupOutOfRange`, from the next call that waits.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let sorted = device.upload(&[2u8, 0, 2, 0])?.iter().argsort_groups(3)?;
    /// assert_eq!(sorted.order.to_vec()?, [1, 3, 0, 2]);
    /// assert_eq!(sorted.ranks.to_vec()?, [2, 0, 3, 1]);
    /// assert_eq!(sorted.offsets.to_vec()?, [0, 2, 2, 4]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn argsort_groups(self, count: usize) -> Result<GroupOrder>
    where
        Self::Item: GroupNumber,
    {
        let (order, ranks, offsets) =
            Job::run(self.device(), |job| algorithms::group_order(job, dense(&self, job)?, count))?;
        Ok(GroupOrder { order: DeviceVec(order), ranks: DeviceVec(ranks), offsets: DeviceVec(offsets) })
    }

    /// The `k` greatest items, or all if they are fewer, each after its index: greatest first, and equal ones by index.
    ///
    /// For a small `k` it reads the items once and sorts few. Some items are made twice.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[5, 9, 1, 9])?.iter().top_k(3)?.to_vec()?, [(1, 9), (3, 9), (0, 5)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn top_k(self, k: usize) -> Result<DeviceVec<(usize, Self::Item)>>
    where
        Self::Item: Sortable,
    {
        Job::run(self.device(), |job| Sortable::top_k_of(job, repeatable(&self, job)?, k)).map(DeviceVec)
    }

    /// For each query, the first index of these sorted items that is not less than it.
    ///
    /// If the items are not sorted, each answer is some index up to their number.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (sorted, queries) = (device.upload(&[1, 4, 4, 9])?, device.upload(&[4, 5])?);
    /// assert_eq!(sorted.iter().lower_bound(&queries).collect()?.to_vec()?, [1, 3]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn lower_bound(
        self,
        queries: impl IntoDeviceIterator<Item = Self::Item>,
    ) -> impl IndexedDeviceIterator<Item = usize>
    where
        Self::Item: Sortable,
    {
        search::<false, _>(self, queries).map(|(count, _)| count)
    }

    /// For each query, the first index of these sorted items that is greater than it.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (sorted, queries) = (device.upload(&[1, 4, 4, 9])?, device.upload(&[4, 5])?);
    /// assert_eq!(sorted.iter().upper_bound(&queries).collect()?.to_vec()?, [3, 3]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn upper_bound(
        self,
        queries: impl IntoDeviceIterator<Item = Self::Item>,
    ) -> impl IndexedDeviceIterator<Item = usize>
    where
        Self::Item: Sortable,
    {
        search::<true, _>(self, queries).map(|(count, _)| count)
    }

    /// For each query, whether these sorted items hold it.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (sorted, queries) = (device.upload(&[1, 4, 4, 9])?, device.upload(&[4, 5])?);
    /// assert_eq!(sorted.iter().contains(&queries).collect()?.to_vec()?, [true, false]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn contains(self, queries: impl IntoDeviceIterator<Item = Self::Item>) -> impl IndexedDeviceIterator<Item = bool>
    where
        Self::Item: Sortable,
    {
        search::<false, _>(self, queries).map(|(_, is_there)| is_there)
    }

    /// These sorted items and those of `other`, in one sorted order. On a tie these go first.
    ///
    /// If an input is not sorted, all items come in some order.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (a, b) = (device.upload(&[1, 2, 2, 5])?, device.upload(&[2, 3])?);
    /// assert_eq!(a.iter().merge(&b).collect()?.to_vec()?, [1, 2, 2, 2, 3, 5]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn merge(self, other: impl IntoDeviceIterator<Item = Self::Item>) -> impl KnownLength<Item = Self::Item>
    where
        Self::Item: Sortable,
    {
        Merge { base: self, other: other.into_device_iter(), less: precedes::<Self::Item> }
    }

    /// As [`merge`](Self::merge), for items that are sorted by `key`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (a, b) = (device.upload(&[(1, 'a'), (2, 'a')])?, device.upload(&[(2, 'b'), (3, 'b')])?);
    /// let merged = a.iter().merge_by_key(&b, |(key, _)| key).collect()?;
    /// assert_eq!(merged.to_vec()?, [(1, 'a'), (2, 'a'), (2, 'b'), (3, 'b')]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn merge_by_key<K: SortKey>(
        self,
        other: impl IntoDeviceIterator<Item = Self::Item>,
        key: impl Fn(Self::Item) -> K + Closure,
    ) -> impl KnownLength<Item = Self::Item> {
        Merge { base: self, other: other.into_device_iter(), less: move |a, b| key(a).precedes(key(b)) }
    }

    /// The union of two sorted multisets. Of `m` equal items here and `n` in `other`, it has these `m`, and then the
    /// last `n - m` of the other's.
    ///
    /// Each set operation makes some items more than once. If an input is not sorted, the
    /// result is some of the items.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (a, b) = (device.upload(&[1, 2, 2, 5])?, device.upload(&[2, 3])?);
    /// assert_eq!(a.iter().union(&b).collect()?.to_vec()?, [1, 2, 2, 3, 5]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn union(self, other: impl IntoDeviceIterator<Item = Self::Item>) -> impl DeviceIterator<Item = Self::Item>
    where
        Self::Item: Sortable,
    {
        self.union_by_key(other, Sortable::sort_key)
    }

    /// As [`union`](Self::union), for items that are sorted and compared by `key`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (a, b) = (device.upload(&[(1, 'a'), (2, 'a')])?, device.upload(&[(2, 'b'), (3, 'b')])?);
    /// let kept = a.iter().union_by_key(&b, |(key, _)| key).collect()?;
    /// assert_eq!(kept.to_vec()?, [(1, 'a'), (2, 'a'), (3, 'b')]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn union_by_key<K: SortKey>(
        self,
        other: impl IntoDeviceIterator<Item = Self::Item>,
        key: impl Fn(Self::Item) -> K + Closure,
    ) -> impl DeviceIterator<Item = Self::Item> {
        SetOperation { base: self, other: other.into_device_iter(), key, keeps: Keeps::UNION }
    }

    /// The intersection of two sorted multisets. Of `m` equal items here and `n` in `other`, it has the first
    /// `min(m, n)` of these.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (a, b) = (device.upload(&[1, 2, 2, 5])?, device.upload(&[2, 3])?);
    /// assert_eq!(a.iter().intersection(&b).collect()?.to_vec()?, [2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn intersection(self, other: impl IntoDeviceIterator<Item = Self::Item>) -> impl DeviceIterator<Item = Self::Item>
    where
        Self::Item: Sortable,
    {
        self.intersection_by_key(other, Sortable::sort_key)
    }

    /// As [`intersection`](Self::intersection), for items that are sorted and compared by `key`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (a, b) = (device.upload(&[(1, 'a'), (2, 'a')])?, device.upload(&[(2, 'b'), (3, 'b')])?);
    /// let kept = a.iter().intersection_by_key(&b, |(key, _)| key).collect()?;
    /// assert_eq!(kept.to_vec()?, [(2, 'a')]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn intersection_by_key<K: SortKey>(
        self,
        other: impl IntoDeviceIterator<Item = Self::Item>,
        key: impl Fn(Self::Item) -> K + Closure,
    ) -> impl DeviceIterator<Item = Self::Item> {
        SetOperation { base: self, other: other.into_device_iter(), key, keeps: Keeps::INTERSECTION }
    }

    /// The difference of two sorted multisets. Of `m` equal items here and `n` in `other`, it has the last `m - n` of
    /// these.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (a, b) = (device.upload(&[1, 2, 2, 5])?, device.upload(&[2, 3])?);
    /// assert_eq!(a.iter().difference(&b).collect()?.to_vec()?, [1, 2, 5]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn difference(self, other: impl IntoDeviceIterator<Item = Self::Item>) -> impl DeviceIterator<Item = Self::Item>
    where
        Self::Item: Sortable,
    {
        self.difference_by_key(other, Sortable::sort_key)
    }

    /// As [`difference`](Self::difference), for items that are sorted and compared by `key`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (a, b) = (device.upload(&[(1, 'a'), (2, 'a')])?, device.upload(&[(2, 'b'), (3, 'b')])?);
    /// let kept = a.iter().difference_by_key(&b, |(key, _)| key).collect()?;
    /// assert_eq!(kept.to_vec()?, [(1, 'a')]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn difference_by_key<K: SortKey>(
        self,
        other: impl IntoDeviceIterator<Item = Self::Item>,
        key: impl Fn(Self::Item) -> K + Closure,
    ) -> impl DeviceIterator<Item = Self::Item> {
        SetOperation { base: self, other: other.into_device_iter(), key, keeps: Keeps::DIFFERENCE }
    }

    /// The symmetric difference of two sorted multisets. Of `m` equal items here and `n` in `other`, it has the last
    /// `|m - n|` of the longer run.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (a, b) = (device.upload(&[1, 2, 2, 5])?, device.upload(&[2, 3])?);
    /// assert_eq!(a.iter().symmetric_difference(&b).collect()?.to_vec()?, [1, 2, 3, 5]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn symmetric_difference(
        self,
        other: impl IntoDeviceIterator<Item = Self::Item>,
    ) -> impl DeviceIterator<Item = Self::Item>
    where
        Self::Item: Sortable,
    {
        self.symmetric_difference_by_key(other, Sortable::sort_key)
    }

    /// As [`symmetric_difference`](Self::symmetric_difference), for items that are sorted and compared by `key`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (a, b) = (device.upload(&[(1, 'a'), (2, 'a')])?, device.upload(&[(2, 'b'), (3, 'b')])?);
    /// let kept = a.iter().symmetric_difference_by_key(&b, |(key, _)| key).collect()?;
    /// assert_eq!(kept.to_vec()?, [(1, 'a'), (3, 'b')]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn symmetric_difference_by_key<K: SortKey>(
        self,
        other: impl IntoDeviceIterator<Item = Self::Item>,
        key: impl Fn(Self::Item) -> K + Closure,
    ) -> impl DeviceIterator<Item = Self::Item> {
        SetOperation { base: self, other: other.into_device_iter(), key, keeps: Keeps::SYMMETRIC_DIFFERENCE }
    }
}
