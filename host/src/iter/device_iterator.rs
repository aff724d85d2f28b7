use super::hashing::{Distinct, InnerJoin, LeftJoin, SemiJoin, sifted};
use super::into::sealed::IsUsize;
use super::{
    AdjacentDifference, ChunkSize, Dedup, Enumerate, ExclusiveScan, Expand, Filter, FilterMap, FlatMap, Flatten,
    Grouped, InclusiveScan, Indices, IntoDeviceIterator, Keys, Map, Offsets, Runs, Sortable, Unzip, Using, With, Zip,
    reduce, repeatable, sparse, write,
};
use super::{CheckedIndices, CheckedOffsets, ZipMut};
use crate::algorithms::histogram::{self, Sample, SampleRange, Weight};
use crate::algorithms::{self, operators};
use crate::plan::Plan;
use crate::runtime::Job;
use crate::{Closure, Device, DeviceVec, Item, Result, SortKey, Table, Target, primitives};
use crate::{DeviceMap, DeviceMultiMap, DeviceSet, HashKey, Integer};
use crate::{Dictionary, List};
use std::convert::identity;
use std::iter::{Product, Sum};

/// A lazy chain of steps on a device.
///
/// Nothing happens until a method that returns a [`Result`] runs the chain, fused into as few kernels as it can be.
/// That call also returns the faults of the lazy steps, such as unequal lengths. Closures run in no fixed order.
///
/// An operator (`op`) must be associative, but need not commute. It sees only real items and folds of adjacent ones.
/// How items are grouped depends only on their number and on the chain's code, so float results repeat on a device.
///
/// Some steps make an item more than once. If the chain has an atomic view, they store their input first, so each item's
/// effects happen once. Only `gather` and the steps that skip items make exactly those that they pick.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// let x = device.upload(&[1.0f32, 2.0, 3.0])?;
/// let y = device.range(0..3u32).map(|i| i as f32).collect()?;
/// assert_eq!(x.iter().zip(&y).map(|(x, y)| x * y).sum()?, 8.0);
/// # Ok::<(), warpline::Error>(())
/// ```
#[must_use = "iterators are lazy, and do nothing until a step runs them"]
pub trait DeviceIterator: Clone {
    /// What it yields.
    type Item: Item;

    /// The stream that will run it: that of its first source.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..3).map(|i| i + 1).device().kind(), device.kind());
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn device(&self) -> &Device;

    /// No other crate can name `Job`, which seals the trait.
    #[doc(hidden)]
    fn plan(&self, job: &Job) -> Result<impl Plan<Item = Self::Item>>;

    /// Whether making an item can write memory.
    #[doc(hidden)]
    fn effects(&self) -> impl crate::plan::Effects {
        crate::plan::Pure
    }

    /// `function` of each item.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(1..4).map(|i| -i).collect()?.to_vec()?, [-1, -2, -3]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn map<U: Item, F: Fn(Self::Item) -> U + Closure>(self, function: F) -> Map<Self, F> {
        Map { base: self, function }
    }

    /// Each item converted by `From`. Unlike that of a `map`, this chain's type can be written down.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.repeat(200u8, 2).map_into::<u32>().sum()?, 400);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn map_into<U: Item + From<Self::Item>>(self) -> super::MapInto<Self, U> {
        super::MapInto { base: self, into: std::marker::PhantomData }
    }

    /// Pairs of these items and those of `other`, which must be as many. [`zip`](super::zip) gives flat tuples of more.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let letters = device.upload(&['a', 'b'])?;
    /// assert_eq!(device.range(1..3).zip(&letters).collect()?.to_vec()?, [(1, 'a'), (2, 'b')]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn zip<J: IntoDeviceIterator>(self, other: J) -> Zip<Self, J::Iter>
    where
        Self: KnownLength,
    {
        Zip { base: self, other: other.into_device_iter() }
    }

    /// Pairs each item with its place in `target`, which a closure may change. The lengths must be equal.
    ///
    /// With a tuple of targets, one pass updates several vectors. It can also fold what the closure returns.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (mut place, mut speed) = (device.upload(&[0, 10])?, device.upload(&[1, 1])?);
    /// device.upload(&[2, 3])?.iter().zip_mut((&mut place, &mut speed)).for_each(|push, (place, speed)| {
    ///     *speed += push;
    ///     *place += *speed;
    /// })?;
    /// assert_eq!((place.to_vec()?, speed.to_vec()?), (vec![3, 14], vec![3, 4]));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn zip_mut<T: Item, K: Target<T>>(self, target: K) -> ZipMut<Self, K, T>
    where
        Self: KnownLength,
    {
        ZipMut::new(self, target)
    }

    /// Each item after its index.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.repeat('a', 2).enumerate().collect()?.to_vec()?, [(0, 'a'), (1, 'a')]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn enumerate(self) -> Enumerate<Self> {
        Enumerate { base: self }
    }

    /// Each `u32` as a `usize`, for whatever takes indices, offsets or counts.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (x, indices) = (device.upload(&['a', 'b', 'c'])?, device.upload(&[2u32, 0])?);
    /// assert_eq!(x.iter().gather(indices.iter().widen()).collect()?.to_vec()?, ['c', 'a']);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn widen(self) -> Map<Self, impl Fn(u32) -> usize + Closure>
    where
        Self: DeviceIterator<Item = u32>,
    {
        self.map(|index| index as usize)
    }

    /// The words of a bitmap, each with 32 items, lowest bit first. The last one is filled up with zeros.
    /// [`bits`](crate::DeviceSlice::bits) reads them back.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..36).map(|i| i % 32 < 3).pack_bits().collect()?.to_vec()?, [0b111, 0b111]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn pack_bits(self) -> impl KnownLength<Item = u32>
    where
        Self: KnownLength<Item = bool>,
    {
        super::bits::pack(self)
    }

    /// Each item with a view of `table`, which is how a closure reads other device data. To write as well, pass
    /// [`table.atomic()`](DeviceVec::atomic). A tuple of tables gives a tuple of views.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let table = device.upload(&[1, 10, 100])?;
    /// let sums = device.range(0..2usize).with(&table).map(|(i, table)| table[i] + table[i + 1]);
    /// assert_eq!(sums.collect()?.to_vec()?, [11, 110]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn with<T: Table>(self, table: T) -> With<Self, T> {
        With { base: self, table }
    }

    /// Lends `table` to the operator of the fold or scan that follows, as [`with`](Self::with) does to a map.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// // An operator that is given by its table of products.
    /// let products = device.upload(&[0, 1, 2, 1, 2, 0, 2, 0, 1])?;
    /// let turns = device.upload(&[1usize, 2, 2])?;
    /// assert_eq!(turns.iter().using(&products).reduce(|a, b, products| products[3 * a + b])?, Some(2));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn using<T: Table>(self, table: T) -> Using<Self, T> {
        Using { base: self, table }
    }

    /// The items that pass `predicate`, in order. Each is tested once. Before a fold it needs no buffer.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..10).filter(|i| i % 3 == 0).collect()?.to_vec()?, [0, 3, 6, 9]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn filter<F: Fn(Self::Item) -> bool + Closure>(self, predicate: F) -> Filter<Self, F> {
        Filter { base: self, predicate }
    }

    /// The results of `function` that are `Some`, in order.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let text = device.upload(&['4', 'x', '2'])?;
    /// assert_eq!(text.iter().filter_map(|c| c.to_digit(10)).collect()?.to_vec()?, [4, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn filter_map<U: Item, F: Fn(Self::Item) -> Option<U> + Closure>(self, function: F) -> FilterMap<Self, F> {
        FilterMap { base: self, function }
    }

    /// The first item of each run of equal ones. The steps before it may make an item twice.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[1, 1, 2, 1])?.iter().dedup().collect()?.to_vec()?, [1, 2, 1]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn dedup(self) -> Dedup<Self>
    where
        Self::Item: PartialEq,
    {
        Dedup { base: self }
    }

    /// For each item, the fold of the items up to and with it.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(1..5).inclusive_scan(|a, b| a + b).collect()?.to_vec()?, [1, 3, 6, 10]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn inclusive_scan<F: Fn(Self::Item, Self::Item) -> Self::Item + Closure>(self, op: F) -> InclusiveScan<Self, F> {
        InclusiveScan { base: self, op }
    }

    /// For each item, the fold of `first` and the items before it.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(1..5).exclusive_scan(0, |a, b| a + b).collect()?.to_vec()?, [0, 1, 3, 6]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn exclusive_scan<F: Fn(Self::Item, Self::Item) -> Self::Item + Closure>(
        self,
        first: Self::Item,
        op: F,
    ) -> ExclusiveScan<Self, Self::Item, F> {
        ExclusiveScan { base: self, first, op }
    }

    /// The first item, then `difference(item, the one before)` for each other. The steps before it may make an item twice.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[1, 3, 6])?.iter().adjacent_difference(|a, b| a - b).collect()?.to_vec()?, [1, 2, 3]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn adjacent_difference<F: Fn(Self::Item, Self::Item) -> Self::Item + Closure>(
        self,
        difference: F,
    ) -> AdjacentDifference<Self, F> {
        AdjacentDifference { base: self, difference }
    }

    /// Groups of `size` items, of which the last may be short. A size of 0 is an error.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..5).chunks(2).sum().collect()?.to_vec()?, [1, 5, 4]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn chunks(self, size: usize) -> Grouped<Self, ChunkSize>
    where
        Self: KnownLength,
    {
        Grouped { base: self, grouping: ChunkSize(size) }
    }

    /// The items as the cells of a [`Grid`](super::Grid) with these sides, in row-major order. If they are not as many as
    /// that has, the step that runs it gives [`Error::ShapeMismatch`](crate::Error::ShapeMismatch).
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(0..6).into_grid([2, 3]).columns().sum().collect()?.to_vec()?, [3, 5, 7]);
    /// assert!(device.range(0..7).into_grid([2, 3]).collect().is_err());
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn into_grid<const N: usize>(self, shape: [usize; N]) -> super::Grid<Self, N>
    where
        Self: KnownLength,
    {
        super::Grid { base: self, shape }
    }

    /// The groups between `n + 1` offsets, which may be empty and need not cover all items.
    ///
    /// The step that runs it waits, to report offsets that decrease or pass the end. The last bits of a float fold depend on
    /// the segment's place, but not on whether the offsets were checked before.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let offsets = device.upload(&[0, 3, 3, 5])?;
    /// assert_eq!(device.range(0..5).segments(&offsets).sum().collect()?.to_vec()?, [3, 0, 7]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn segments<J: IntoDeviceIterator<Item = usize, Element: IsUsize>>(
        self,
        offsets: J,
    ) -> Grouped<Self, Offsets<J::Iter>>
    where
        Self: KnownLength,
    {
        Grouped { base: self, grouping: Offsets(offsets.into_device_iter()) }
    }

    /// Groups of adjacent items whose `keys` are equal. The keys must be as many, and each may be made more than once.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// // Run-length encoding.
    /// let text = device.upload(b"aaab")?;
    /// assert_eq!(device.repeat(1, 4).runs(&text).sum().collect()?.to_vec()?, [(b'a', 3), (b'b', 1)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn runs<J: IntoDeviceIterator<Item: PartialEq>>(self, keys: J) -> Grouped<Self, Runs<J::Iter>>
    where
        Self: KnownLength,
    {
        Grouped { base: self, grouping: Runs(keys.into_device_iter()) }
    }

    /// The values of `(group, value)` pairs, in `count` groups, of which there are fewer than 2^32.
    ///
    /// A fold of them takes one pass, also after a filter, if the groups' results fit in about 24 KB. More groups take a
    /// sort. A group out of range is an error from the next call that waits, as a panic is.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::cpu();
    /// let by_digit = device.range(0..100usize).filter(|n| n % 3 == 0).map(|n| (n % 10, n)).groups(10);
    /// assert_eq!(by_digit.sum().collect()?.get(0)?, 30 + 60 + 90);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn groups<T: Item>(self, count: usize) -> Grouped<Self, Indices>
    where
        Self: DeviceIterator<Item = (usize, T)>,
    {
        Grouped { base: self, grouping: Indices(count) }
    }

    /// The values of each key among these `(key, value)` pairs. Equal keys need not be adjacent. The step that runs it waits.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let sales = device.upload(&[(7u32, 1.5f32), (9, 4.0), (7, 2.0)])?;
    /// let mut totals = sales.iter().by_key().sum().collect()?.to_vec()?;
    /// totals.sort_by_key(|&(key, _)| key);
    /// assert_eq!(totals, [(7, 3.5), (9, 4.0)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn by_key<K: HashKey, V: Item>(self) -> Grouped<Self, Keys>
    where
        Self: DeviceIterator<Item = (K, V)>,
    {
        Grouped { base: self, grouping: Keys }
    }

    /// The items that equal no earlier one, in order. The step that runs it waits.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let visits = device.upload(&[9u32, 7, 9, 8, 7])?;
    /// assert_eq!(visits.iter().distinct().collect()?.to_vec()?, [9, 7, 8]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn distinct(self) -> Distinct<Self>
    where
        Self::Item: HashKey,
    {
        Distinct { base: self }
    }

    /// For each `(key, item)` in order, `(key, item, value)` with each of the key's values in `right`, in their order.
    ///
    /// Work is shared out by matches, and the steps before it may make a pair again for each. The step that runs it
    /// waits for their number. Where keys on the right do not repeat, a [`DeviceMap`] in a `filter_map` is faster.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let stock = device.upload(&[(7u32, 'a'), (9, 'b'), (7, 'c')])?.iter().collect_multimap()?;
    /// let orders = device.upload(&[(9u32, 1u8), (8, 2), (7, 3)])?;
    /// let rows = orders.iter().inner_join(&stock).collect()?;
    /// assert_eq!(rows.to_vec()?, [(9, 1, 'b'), (7, 3, 'a'), (7, 3, 'c')]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn inner_join<K: HashKey, T: Item, V: Item + 'static>(
        self,
        right: &DeviceMultiMap<K, V>,
    ) -> impl DeviceIterator<Item = (K, T, V)>
    where
        Self: DeviceIterator<Item = (K, T)>,
    {
        InnerJoin { base: LeftJoin { base: self, right, least: 0 } }
    }

    /// As [`inner_join`](Self::inner_join), but a pair whose key has no values comes once, with `None`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let stock = device.upload(&[(7u32, 'a'), (9, 'b'), (7, 'c')])?.iter().collect_multimap()?;
    /// let orders = device.upload(&[(9u32, 1u8), (8, 2), (7, 3)])?;
    /// let rows = orders.iter().take(2).left_join(&stock).collect()?;
    /// assert_eq!(rows.to_vec()?, [(9, 1, Some('b')), (8, 2, None)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn left_join<K: HashKey, T: Item, V: Item + 'static>(
        self,
        right: &DeviceMultiMap<K, V>,
    ) -> impl DeviceIterator<Item = (K, T, Option<V>)>
    where
        Self: DeviceIterator<Item = (K, T)>,
    {
        LeftJoin { base: self, right, least: 1 }
    }

    /// The `(key, item)` pairs whose key is in `right`, in order. It is a filter.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let stocked = device.upload(&[7u32, 9, 7])?.iter().collect_set()?;
    /// let orders = device.upload(&[(9u32, 1u8), (8, 2), (7, 3)])?;
    /// assert_eq!(orders.iter().semi_join(&stocked).collect()?.to_vec()?, [(9, 1), (7, 3)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn semi_join<K: HashKey, T: Item>(self, right: &DeviceSet<K>) -> impl DeviceIterator<Item = (K, T)>
    where
        Self: DeviceIterator<Item = (K, T)>,
    {
        SemiJoin { base: self, right }
    }

    /// For the count at each `index`, the pairs `(index, 0)` to `(index, count - 1)`.
    ///
    /// Work is shared out by pairs, however uneven the counts. The step that runs it waits for their total.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// // Run-length decoding.
    /// let (counts, letters) = (device.upload(&[3usize, 0, 1])?, device.upload(b"axb")?);
    /// let text = counts.iter().expand().with(&letters).map(|((index, _), letters)| letters[index]);
    /// assert_eq!(text.collect()?.to_vec()?, b"aaab");
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn expand(self) -> Expand<Self>
    where
        Self: DeviceIterator<Item = usize>,
    {
        Expand { base: self }
    }

    /// For each item in order, `function(item, 0)` to `function(item, count(item) - 1)`.
    ///
    /// It takes a count where std's takes an iterator, so that work is shared out by outputs, however uneven the counts.
    /// `count` is called once for each item, but the steps before it may make an item again for each of its outputs.
    /// The step that runs it waits for the total.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let spans = device.upload(&[(10, 13), (5, 5), (7, 8)])?;
    /// let covered = spans.iter().flat_map(|(start, end)| end - start, |(start, _), i| start + i);
    /// assert_eq!(covered.collect()?.to_vec()?, [10, 11, 12, 7]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn flat_map<U, C, F>(self, count: C, function: F) -> FlatMap<Self, C, F>
    where
        U: Item,
        C: Fn(Self::Item) -> usize + Closure,
        F: Fn(Self::Item, usize) -> U + Closure,
    {
        FlatMap { base: self, count, function }
    }

    /// The elements of each array, in order. It does not wait, and each array is made once.
    ///
    /// Before [`groups`](Self::groups), it lets one item add into several places.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let roads = device.upload(&[(0, 1, 5), (1, 2, 7)])?;
    /// let ends = roads.iter().map(|(from, to, cars)| [(from, cars), (to, cars)]).flatten();
    /// assert_eq!(ends.groups(3).sum().collect()?.to_vec()?, [5, 12, 7]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn flatten<T: Item, const N: usize>(self) -> Flatten<Self>
    where
        Self: DeviceIterator<Item = [T; N]>,
    {
        Flatten { base: self }
    }

    /// The items in a new vector. It waits only if the data decides how many they are.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.repeat(7, 2).collect()?.to_vec()?, [7, 7]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn collect(self) -> Result<DeviceVec<Self::Item>>
    where
        Self::Item: 'static,
    {
        Job::run(self.device(), |job| self.plan(job)?.collect(job)).map(DeviceVec)
    }

    /// Copies texts or lists out of their tables, into [`DeviceTexts`](crate::DeviceTexts) or
    /// [`DeviceLists`](crate::DeviceLists). It waits for their total length.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (fruits, picks) = (device.upload_texts(["pear", "fig"])?, device.upload(&[1, 1, 0])?);
    /// assert_eq!(fruits.iter().gather(&picks).collect_owned()?.to_vec()?, ["fig", "fig", "pear"]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn collect_owned(self) -> Result<<Self::Item as List>::Owned>
    where
        Self::Item: List,
    {
        Ok(self.map(|list| (list, ())).unzip_owned()?.0)
    }

    /// [`collect_owned`](Self::collect_owned) for the first halves of pairs, and a vector of the second halves.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let file = device.upload_str("fig=12\npear=30")?;
    /// let cells = file.lines().filter_map(|line| line.split_once('='));
    /// let (names, prices) = cells.map(|(name, price)| (name, price.parse().unwrap_or(0))).unzip_owned()?;
    /// assert_eq!((names.to_vec()?, prices.to_vec()?), (vec!["fig".into(), "pear".into()], vec![12, 30]));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn unzip_owned<L: List, V: Item + 'static>(self) -> Result<(L::Owned, DeviceVec<V>)>
    where
        Self: DeviceIterator<Item = (L, V)>,
    {
        super::lists::unzip_owned(self)
    }

    /// A [`Dictionary`] of the different texts or lists, whose codes are in the order in which they first come. It waits.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let words = device.upload_texts(["to", "be", "to"])?;
    /// let dictionary = words.iter().collect_dictionary()?;
    /// assert_eq!(dictionary.keys().to_vec()?, ["to", "be"]);
    /// let codes = words.iter().with(&dictionary).filter_map(|(word, dictionary)| dictionary.get(word));
    /// assert_eq!(codes.collect()?.to_vec()?, [0, 1, 0]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn collect_dictionary(self) -> Result<Dictionary<<Self::Item as List>::Owned>>
    where
        Self::Item: List<Element: HashKey> + HashKey,
    {
        super::lists::collect_dictionary(self)
    }

    /// The items as offsets of segments, checked once for all later calls. It waits, and fails if they decrease.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert!(device.upload(&[0, 2, 2])?.iter().collect_offsets().is_ok());
    /// assert!(device.upload(&[0, 2, 1])?.iter().collect_offsets().is_err());
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn collect_offsets(self) -> Result<CheckedOffsets>
    where
        Self: DeviceIterator<Item = usize>,
    {
        CheckedOffsets::new(self.collect()?)
    }

    /// The items, of any integer type, as indices that later calls need not check. It waits for their greatest.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let backwards = device.range(0..3u32).rev().collect_indices()?;
    /// assert_eq!(device.range(5..8).gather(&backwards).get(0)?, 7);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn collect_indices(self) -> Result<CheckedIndices<Self::Item>>
    where
        Self::Item: Integer + TryInto<usize>,
    {
        CheckedIndices::new(self.collect()?)
    }

    /// A map from these `(key, value)` pairs. If a key repeats, its first value stays, where std keeps the last. To
    /// choose otherwise, fold [`by_key`](Self::by_key) first. It waits.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let prices = device.upload(&[(7u32, 1.5f32), (9, 4.0), (7, 2.0)])?.iter().collect_map()?;
    /// let found = device.range(7..10u32).with(&prices).map(|(key, prices)| prices.get(key));
    /// assert_eq!(found.collect()?.to_vec()?, [Some(1.5), None, Some(4.0)]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn collect_map<K: HashKey + 'static, V: Item + 'static>(self) -> Result<DeviceMap<K, V>>
    where
        Self: DeviceIterator<Item = (K, V)>,
    {
        Job::run(self.device(), |job| algorithms::map(job, sifted(&self, job)?)).map(DeviceMap)
    }

    /// A set of the items. It waits.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let seen = device.upload(&[7u32, 9, 7])?.iter().collect_set()?;
    /// let unseen = device.range(6..10u32).with(&seen).filter(|(key, seen)| !seen.contains(key));
    /// assert_eq!((seen.len(), unseen.count()?), (2, 2));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn collect_set(self) -> Result<DeviceSet<Self::Item>>
    where
        Self::Item: HashKey + 'static,
    {
        self.map(|key| (key, ())).collect_map().map(|keys| DeviceSet(keys.0))
    }

    /// A map from these `(key, value)` pairs that keeps all values of each key, in order. It waits.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let stock = device.upload(&[(7u32, 'a'), (9, 'b'), (7, 'c')])?.iter().collect_multimap()?;
    /// let last = device.range(7..10u32).with(&stock).map(|(key, stock)| stock.get(key).iter().last());
    /// assert_eq!(last.collect()?.to_vec()?, [Some('c'), None, Some('b')]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn collect_multimap<K: HashKey + 'static, V: Item + 'static>(self) -> Result<DeviceMultiMap<K, V>>
    where
        Self: DeviceIterator<Item = (K, V)>,
    {
        let (ranges, values) = Job::run(self.device(), |job| algorithms::multimap(job, sifted(&self, job)?))?;
        Ok(DeviceMultiMap(ranges, DeviceVec(values)))
    }

    /// The fields of tuples in as many new vectors, from two to eight.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (numbers, squares, is_odd) = device.range(2..4).map(|i| (i, i * i, i % 2 == 1)).unzip()?;
    /// assert_eq!((numbers.to_vec()?, squares.to_vec()?, is_odd.to_vec()?), (vec![2, 3], vec![4, 9], vec![false, true]));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn unzip(self) -> Result<<Self::Item as Unzip>::Vectors>
    where
        Self::Item: Unzip,
    {
        Job::run(self.device(), |job| Unzip::unzip_plan(job, self.plan(job)?))
    }

    /// The items that pass `predicate` and those that do not, each in order, in two new vectors.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (even, odd) = device.range(0..5).partition(|i| i % 2 == 0)?;
    /// assert_eq!((even.to_vec()?, odd.to_vec()?), (vec![0, 2, 4], vec![1, 3]));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[expect(clippy::type_complexity, reason = "an alias would hide what it returns")]
    fn partition(
        self,
        predicate: impl Fn(Self::Item) -> bool + Closure,
    ) -> Result<(DeviceVec<Self::Item>, DeviceVec<Self::Item>)>
    where
        Self::Item: 'static,
    {
        let (kept, rest) = Job::run(self.device(), |job| algorithms::partition(job, self.plan(job)?, predicate))?;
        Ok((DeviceVec(kept), DeviceVec(rest)))
    }

    /// Writes the items that pass `predicate` and then the others, each in order, and returns how many passed.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut x = device.upload(&[0; 5])?;
    /// assert_eq!(device.range(0..5).partition_to(&mut x, |i| i % 2 == 0)?, 3);
    /// assert_eq!(x.to_vec()?, [0, 2, 4, 1, 3]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn partition_to(
        self,
        target: impl Target<Self::Item>,
        predicate: impl Fn(Self::Item) -> bool + Closure,
    ) -> Result<usize> {
        write::partition_to(self, target, predicate)
    }

    /// Writes the items to the front of `target`, and returns how many they are. It waits only if the data decides that.
    ///
    /// A target that is too short is an error. If that shows only while running, the target has the first items.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut x = device.upload(&[0; 3])?;
    /// assert_eq!(device.range(5..7).write_to(&mut x)?, 2);
    /// assert_eq!(x.to_vec()?, [5, 6, 0]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn write_to(self, target: impl Target<Self::Item>) -> Result<usize> {
        write::write_to(self, target)
    }

    /// As [`write_to`](Self::write_to), but the number of items goes to the first place of `count`, with no wait.
    ///
    /// A fault that shows only while running comes from the next call that waits, as a panic does.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (mut x, mut count) = (device.upload(&[0; 3])?, device.upload(&[0])?);
    /// device.range(5..7).write_counted(&mut x, &mut count)?;
    /// assert_eq!((x.to_vec()?, count.get(0)?), (vec![5, 6, 0], 2));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn write_counted(self, target: impl Target<Self::Item>, count: impl Target<usize>) -> Result<()> {
        write::write_counted(self, target, count)
    }

    /// Writes the value of each `(index, value)` to that index of `target`. If an index repeats, one whole value stays.
    ///
    /// It waits, to report an index out of range. Other values may have been written by then.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut x = device.upload(&['.'; 3])?;
    /// device.upload(&[(2usize, 'b'), (0, 'a')])?.iter().scatter_pairs(&mut x)?;
    /// assert_eq!(x.to_vec()?, ['a', '.', 'b']);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn scatter_pairs<T: Item>(self, target: impl Target<T>) -> Result<()>
    where
        Self: DeviceIterator<Item = (usize, T)>,
    {
        write::scatter(self, target)
    }

    /// Calls `function` on each item.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut seen = device.upload(&[0u32; 3])?;
    /// device.upload(&[2usize, 0])?.iter().with(seen.atomic()).for_each(|(i, seen)| seen.store(i, 1))?;
    /// assert_eq!(seen.to_vec()?, [1, 0, 1]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn for_each(self, function: impl Fn(Self::Item) + Closure) -> Result<()> {
        write::for_each(self, function)
    }

    /// The items folded by `op`, first to last, or `None` if there are none.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// // Each item is the map x ↦ a·x + b, and the operator composes two.
    /// let maps = device.upload(&[(2, 1), (3, 1), (1, 5)])?;
    /// assert_eq!(maps.iter().reduce(|(a, b), (c, d)| (a * c, b * c + d))?, Some((6, 9)));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn reduce(self, op: impl Fn(Self::Item, Self::Item) -> Self::Item + Closure) -> Result<Option<Self::Item>>
    where
        Self::Item: 'static,
    {
        reduce::to_host(self, op, identity)
    }

    /// `first` and then the items, folded by `op`. `first` enters once and need not be an identity. To fold into a
    /// wider type, [`map`](Self::map) to it first.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.repeat(200u8, 2).map(u32::from).fold(1000, |a, b| a + b)?, 1400);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn fold(self, first: Self::Item, op: impl Fn(Self::Item, Self::Item) -> Self::Item + Closure) -> Result<Self::Item>
    where
        Self::Item: 'static,
    {
        reduce::fold(self, first, op)
    }

    /// As [`fold`](Self::fold), but the result goes to the first place of `target`, with no wait.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut most = device.upload(&[0])?;
    /// device.range(0..10).fold_into(3, i32::max, &mut most)?;
    /// assert_eq!(most.get(0)?, 9);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn fold_into(
        self,
        first: Self::Item,
        op: impl Fn(Self::Item, Self::Item) -> Self::Item + Closure,
        target: impl Target<Self::Item>,
    ) -> Result<()> {
        reduce::fold_into(self, first, op, target)
    }

    /// The sum, for whatever implements [`Sum`]. Integers overflow as they do on the host.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(1..101u32).sum()?, 5050);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn sum(self) -> Result<Self::Item>
    where
        Self::Item: Sum + 'static,
    {
        reduce::to_host(self, operators::add, operators::or_zero)
    }

    /// As [`sum`](Self::sum), but the result goes to the first place of `target`, with no wait.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let mut sums = device.upload(&[0; 2])?;
    /// device.range(1..4).sum_into(sums.slice_mut(1..))?;
    /// assert_eq!(sums.to_vec()?, [0, 6]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn sum_into(self, target: impl Target<Self::Item>) -> Result<()>
    where
        Self::Item: Sum,
    {
        Job::run(self.device(), |job| reduce::to_device(job, &self, operators::add, operators::or_zero, target))
    }

    /// The product, for whatever implements [`Product`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(1..6u32).product()?, 120);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn product(self) -> Result<Self::Item>
    where
        Self::Item: Product + 'static,
    {
        reduce::to_host(self, operators::multiply, operators::or_one)
    }

    /// The number of items. Each is made, so a closure's panic is not missed.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(3..8).count()?, 5);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn count(self) -> Result<usize> {
        self.map(|_| 1).sum()
    }

    /// The least item, in the order of [`Sortable`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[0.5, -1.0, f32::NAN])?.iter().min()?, Some(-1.0));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn min(self) -> Result<Option<Self::Item>>
    where
        Self::Item: Sortable,
    {
        reduce::to_host(self, operators::first_least(Sortable::sort_key), identity)
    }

    /// The greatest item, in the order of [`Sortable`].
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[(1, 'z'), (2, 'a')])?.iter().max()?, Some((2, 'a')));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn max(self) -> Result<Option<Self::Item>>
    where
        Self::Item: Sortable,
    {
        reduce::to_host(self, operators::last_greatest(Sortable::sort_key), identity)
    }

    /// The item with the least key: the first of equals, as in std.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[3i32, -1, 1])?.iter().min_by_key(|x| x.abs())?, Some(-1));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn min_by_key<K: SortKey>(self, key: impl Fn(Self::Item) -> K + Closure) -> Result<Option<Self::Item>>
    where
        Self::Item: 'static,
    {
        let keyed = self.map(move |item| (key(item), item));
        reduce::to_host(keyed, operators::first_least(|(key, _)| key), |least| least.map(|(_, item)| item))
    }

    /// The item with the greatest key: the last of equals, as in std.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[3i32, -1, -3])?.iter().max_by_key(|x| x.abs())?, Some(-3));
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn max_by_key<K: SortKey>(self, key: impl Fn(Self::Item) -> K + Closure) -> Result<Option<Self::Item>>
    where
        Self::Item: 'static,
    {
        let keyed = self.map(move |item| (key(item), item));
        reduce::to_host(keyed, operators::last_greatest(|(key, _)| key), |greatest| greatest.map(|(_, item)| item))
    }

    /// Whether `predicate` holds for some item. It stops early, but may test items past the first that passes.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert!(device.range(0..10).any(|i| i == 7)?);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn any(self, predicate: impl Fn(Self::Item) -> bool + Closure) -> Result<bool> {
        Job::run(self.device(), |job| {
            let hits = sparse(&self, job)?.mapped(move |item| item.is_some_and(predicate).then_some(()));
            Ok(primitives::find(job, hits)?.is_some())
        })
    }

    /// Whether `predicate` holds for every item, which it does if there are none. It stops early, as `any` does.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert!(device.range(0..10).all(|i| i < 10)?);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn all(self, predicate: impl Fn(Self::Item) -> bool + Closure) -> Result<bool> {
        self.any(move |item| !predicate(item)).map(|has_failure| !has_failure)
    }

    /// Whether no item goes before the one ahead of it, in the order of [`Sortable`]. It stops early.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert!(device.upload(&[1, 2, 2])?.iter().is_sorted()?);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    #[allow(clippy::wrong_self_convention, reason = "as in std")]
    fn is_sorted(self) -> Result<bool>
    where
        Self::Item: Sortable,
    {
        Job::run(self.device(), |job| {
            let pairs = repeatable(&self, job)?.mapped(Sortable::sort_key).adjacent();
            let falls = pairs.mapped(|(before, key)| before.filter(|&before| key.precedes(before)).map(drop));
            Ok(primitives::find(job, falls)?.is_none())
        })
    }

    /// How often each index below `bins` occurs. Other indices are dropped, and 0 bins are an error.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.upload(&[2, 0, 2, 7])?.iter().histogram(3)?.to_vec()?, [1, 0, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn histogram(self, bins: usize) -> Result<DeviceVec<usize>>
    where
        Self: DeviceIterator<Item = usize>,
        Self::Item: IsUsize,
    {
        Job::run(self.device(), |job| histogram::of_indices(job, sparse(&self, job)?, bins)).map(DeviceVec)
    }

    /// How many items fall in each of `bins` equal parts of `range`. A bin holds its lower edge but not its upper, and
    /// integers are binned exactly. Items out of range and NaNs are dropped. An empty range or 0 bins are an error.
    ///
    /// For integers `a..=b` is binned as `a..b + 1`, also where that would overflow. For floats its end counts in the last
    /// bin, and a range of one number counts it in the middle bin, both as in NumPy.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// assert_eq!(device.range(-1..11).histogram_even(0..10, 3)?.to_vec()?, [4, 3, 3]);
    /// assert_eq!(device.upload(&[0.0, 0.5, 1.0])?.iter().histogram_even(0.0..=1.0, 2)?.to_vec()?, [1, 2]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn histogram_even(self, range: impl SampleRange<Self::Item>, bins: usize) -> Result<DeviceVec<usize>>
    where
        Self::Item: Sample,
    {
        Job::run(self.device(), |job| histogram::even(job, sparse(&self, job)?, range, bins)).map(DeviceVec)
    }

    /// How many items fall from each of `edges` up to the next. Items outside them and NaNs are dropped.
    ///
    /// It waits, to report edges that do not rise.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let edges = device.upload(&[0, 1, 10])?;
    /// assert_eq!(device.range(0..100).histogram_edges(&edges)?.to_vec()?, [1, 9]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn histogram_edges(self, edges: impl IntoDeviceIterator<Item = Self::Item>) -> Result<DeviceVec<usize>>
    where
        Self::Item: PartialOrd,
    {
        let edges = edges.into_device_iter();
        Job::run(self.device(), |job| histogram::by_edges(job, sparse(&self, job)?, edges.plan(job)?.stored(job)?))
            .map(DeviceVec)
    }

    /// For each index below `bins`, the sum of the weights of its occurrences. Other indices are dropped.
    ///
    /// It works as [`groups`](Self::groups) does, so sums of floats repeat.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (bins, weights) = (device.upload(&[1, 0, 1])?, device.upload(&[0.5, 2.0, 0.25])?);
    /// assert_eq!(bins.iter().histogram_weighted(&weights, 3)?.to_vec()?, [2.0, 0.75, 0.0]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fn histogram_weighted<W: Weight>(
        self,
        weights: impl IntoDeviceIterator<Item = W>,
        bins: usize,
    ) -> Result<DeviceVec<W>>
    where
        Self: KnownLength<Item = usize>,
    {
        let pairs = self.zip(weights);
        Job::run(pairs.device(), |job| histogram::weighted(job, pairs.plan(job)?, bins)).map(DeviceVec)
    }
}

/// A [`DeviceIterator`] whose number of items does not depend on the data, so that it can be zipped: an indexed
/// iterator, a scan, a fold of chunks or segments, or a merge.
///
/// ```compile_fail,E0277
/// # use warpline::prelude::*;
/// # let device = Device::cpu();
/// device.range(0..4).filter(|i| i > 1).zip(device.range(0..2));
/// ```
#[must_use = "iterators are lazy, and do nothing until a step runs them"]
#[diagnostic::on_unimplemented(
    message = "this step needs a chain whose length is known before it runs",
    label = "the data decides how many items come here",
    note = "zip before the filter, or `.collect()?` first and go on from the vector's `.iter()`"
)]
pub trait KnownLength: DeviceIterator {}
