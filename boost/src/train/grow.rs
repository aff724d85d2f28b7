//! Growing one tree. The host keeps the nodes; the rows, the histograms and the search stay on the device.

use super::binned::Binned;
use super::bounds::Bounds;
use super::categorical::{self, SetSplit};
use super::frontier::{self, Node, Turn};
use super::partition::{Partition, TILE, Task};
use super::sampling::Bag;
use super::search::{Search, Siblings};
use super::slots::Slots;
use super::split::{BinSet, Criterion, FeatureBins, Rule, Split, first_greatest};
use crate::histogram::{Accumulation, BinMatrix, Scale, Span};
use crate::model::History;
use crate::{Config, GradientPair, Result, Workers};
use std::cmp::Reverse;
use warpline::kernel::Bind;
use warpline::prelude::*;

/// A tree of at least two leaves, over bin numbers.
#[derive(Default)]
pub(super) struct GrownTree {
    /// Numbered as a model's are.
    pub forks: Vec<(Rule, [i32; 2])>,
    pub missing_goes_left: Vec<bool>,
    /// For each fork that is categorical, the bins that go left. Of its rule only the feature counts.
    pub category_bins: Vec<Option<BinSet>>,
    pub leaf_values: Vec<f64>,
    pub history: History,
}

pub(super) struct Grower<'a> {
    device: Device,
    workers: &'a dyn Workers,
    config: Config,
    /// Of all workers.
    pub total_rows: usize,
    matrix: BinMatrix,
    pub feature_bins: Vec<FeatureBins>,
    /// The same on the device, but usable only if the tree may split on them.
    features: DeviceVec<FeatureBins>,
    categorical: DeviceVec<(usize, FeatureBins)>,
    /// Two lists of all rows. A node's are in the half that its depth picks, so splitting it moves them to the other.
    row_list: DeviceVec<u32>,
    slots: Slots,
    nodes: Vec<Node>,
}

/// A node's best split, if one is valid, and the bins that go left if that is categorical.
type Best = (Option<Split>, Option<BinSet>);

/// What a tree is fitted to.
#[derive(Clone, Copy)]
struct Goal<'a> {
    pairs: DeviceSlice<'a, GradientPair>,
    scale: Scale,
    /// Its rows, unless they are all.
    bag: Option<&'a Bag>,
    /// Its features, unless they are all.
    mask: Option<&'a DeviceVec<bool>>,
}

impl<'a> Grower<'a> {
    pub fn new(
        data: &Binned,
        bounds: &[Bounds],
        total_rows: usize,
        config: &Config,
        workers: &'a dyn Workers,
    ) -> Result<Self> {
        let (device, rows) = (data.columns.device().clone(), data.rows());
        let most_bins = bounds.iter().map(Bounds::bins).max().unwrap_or(0);
        let bins = [16, 64].into_iter().find(|&bins| most_bins <= bins).unwrap_or(256);
        let matrix = BinMatrix::from_columns(data.columns.slice(..), false, rows, bounds.len(), bins)?;
        let leaves = config.num_leaves.min(total_rows.max(2));
        let mut grower = Self {
            workers,
            config: Config { num_leaves: leaves, ..config.clone() },
            total_rows,
            feature_bins: Vec::new(),
            features: device.upload(&[])?,
            categorical: device.upload(&[])?,
            row_list: device.repeat(0, 2 * rows).collect()?,
            slots: Slots::new(&device, matrix.shape, leaves)?,
            matrix,
            nodes: Vec::new(),
            device,
        };
        grower.feature_bins = grower.describe_features(bounds)?;
        grower.features = grower.device.upload(&grower.feature_bins)?;
        let categorical = grower.feature_bins.iter().copied().enumerate().filter(|(_, bins)| bins.is_categorical);
        grower.categorical = grower.device.upload(&categorical.collect::<Vec<_>>())?;
        Ok(grower)
    }

    /// Counts the rows of every bin, to learn which features can be split at all.
    fn describe_features(&mut self, bounds: &[Bounds]) -> Result<Vec<FeatureBins>> {
        let zeros = self.device.repeat(GradientPair::default(), self.matrix.shape.rows).collect()?;
        let slot = self.sum_root(Goal { pairs: zeros.slice(..), scale: Scale::counting(), bag: None, mask: None })?;
        let counts = self.slots.download(slot)?;
        let (least, total) = (self.config.min_data_in_leaf as i64, self.total_rows as i64);
        let describe = |(feature, own): (usize, &Bounds)| {
            let mut below = 0;
            let is_usable = (0..own.bins() - 1).any(|bin| {
                below += counts[bin * bounds.len() + feature][1];
                below >= least && total - below >= least
            });
            let (values, &Bounds { has_missing, is_categorical, .. }) = (own.upper.len() as u16, own);
            FeatureBins { values, has_missing, is_usable: is_usable || (is_categorical && values > 1), is_categorical }
        };
        Ok(bounds.iter().enumerate().map(describe).collect())
    }

    /// The tree for these gradients, unless the root has no valid split. It is fitted to the rows of `bag` and the
    /// `chosen` features, or to all.
    pub fn grow(
        &mut self,
        data: &Binned,
        pairs: DeviceSlice<GradientPair>,
        constant_hessian: Option<f32>,
        bag: Option<&Bag>,
        chosen: Option<Vec<bool>>,
    ) -> Result<Option<GrownTree>> {
        if let Some(chosen) = &chosen {
            let features =
                self.feature_bins.iter().zip(chosen).map(|(&bins, &is_usable)| FeatureBins { is_usable, ..bins });
            self.features.copy_from_host(&features.collect::<Vec<_>>())?;
        }
        let mask = chosen.map(|chosen| self.device.upload(&chosen)).transpose()?;
        let scale = Scale::fit(pairs, constant_hessian, self.total_rows, self.workers)?;
        let goal = Goal { pairs, scale, bag, mask: mask.as_ref() };
        let (own_rows, rows) = bag.map_or((data.rows(), self.total_rows), |bag| (bag.rows.len(), bag.total_rows));
        let slot = self.sum_root(goal)?;
        let root = Siblings { slots: [slot, self.slots.take()], rows: [rows, 0], is_root: true };
        let (split, category_bins) = self.search(scale, &[root])?[0];
        self.nodes = vec![Node {
            places: 0..own_rows,
            rows,
            depth: 0,
            split,
            category_bins,
            slot: Some(slot),
            left_child: None,
        }];
        loop {
            let turns = frontier::replay(&self.nodes, self.config.num_leaves);
            let batch = frontier::next_batch(&self.nodes, &turns, self.config.num_leaves, self.most_depth());
            if batch.is_empty() {
                return Ok((!turns.is_empty()).then(|| self.assemble(&turns)));
            }
            self.slots.keep_only(turns.iter().filter_map(|turn| self.nodes[turn.node].slot));
            self.partition(data, &batch, bag.is_some())?;
            self.search_children(goal, &batch)?;
        }
    }

    fn most_depth(&self) -> usize {
        usize::try_from(self.config.max_depth).ok().filter(|&depth| depth > 0).unwrap_or(usize::MAX)
    }

    /// Frees every slot, and returns the one in which it has summed the root's rows.
    fn sum_root(&mut self, goal: Goal) -> Result<usize> {
        self.slots.keep_only([].into_iter());
        let slot = self.slots.take();
        let len = match goal.bag {
            Some(bag) => bag.rows.iter().write_to(self.row_list.slice_mut(..bag.rows.len()))?,
            None => self.matrix.shape.rows,
        };
        self.sum(goal, goal.bag.is_some(), &[Span { start: 0, len, slot }])?;
        Ok(slot)
    }

    /// Fills the slot of each span with the sums of its rows on all workers.
    fn sum(&mut self, Goal { pairs, scale, mask, .. }: Goal, are_listed: bool, spans: &[Span]) -> Result<()> {
        let slots: Vec<usize> = spans.iter().map(|span| span.slot).collect();
        self.slots.clear(&slots)?;
        let row_list = are_listed.then(|| self.row_list.slice(..));
        Accumulation { stream: &self.device, bins: &self.matrix, pairs, scale, row_list, mask }
            .add(spans, &mut self.slots.histograms)?;
        self.slots.add_up(&slots, self.workers)
    }

    /// Where the rows at `place` of a node at `depth` are listed.
    fn listed_at(&self, depth: usize, place: usize) -> usize {
        depth % 2 * self.matrix.shape.rows + place
    }

    /// Deals the rows of the batch's nodes to new children.
    fn partition(&mut self, data: &Binned, batch: &[Turn], is_root_listed: bool) -> Result<()> {
        let mut blocks = 0;
        let task = |turn: &Turn| {
            let Node { ref places, depth, category_bins, .. } = self.nodes[turn.node];
            let first_block = blocks as u32;
            blocks += places.len().div_ceil(TILE);
            let (from, to) = (
                (depth > 0 || is_root_listed).then(|| self.listed_at(depth, places.start)),
                self.listed_at(depth + 1, places.start),
            );
            Task {
                dealt: 0,
                from,
                to,
                len: places.len() as u32,
                first_block,
                rule: turn.split.rule,
                is_categorical: category_bins.is_some(),
                left_bins: category_bins.unwrap_or_default(),
            }
        };
        let mut tasks = self.device.upload(&batch.iter().map(task).collect::<Vec<_>>())?;
        match self.categorical.is_empty() {
            true => self.deal::<false>(data, &mut tasks, blocks)?,
            false => self.deal::<true>(data, &mut tasks, blocks)?,
        }

        let own_lefts: Vec<i64> = tasks.to_vec()?.iter().map(|task| i64::from(task.dealt as u32)).collect();
        let mut lefts = own_lefts.clone();
        self.workers.sum(&mut lefts)?;
        for ((turn, own_left), left) in batch.iter().zip(own_lefts).zip(lefts) {
            self.nodes[turn.node].left_child = Some(self.nodes.len());
            let Node { places, rows, depth, .. } = self.nodes[turn.node].clone();
            let middle = places.start + own_left as usize;
            let sides = [(places.start..middle, left as usize), (middle..places.end, rows - left as usize)];
            self.nodes.extend(sides.map(|(places, rows)| Node {
                places,
                rows,
                depth: depth + 1,
                split: None,
                category_bins: None,
                slot: None,
                left_child: None,
            }));
        }
        Ok(())
    }

    /// Queues the `tasks` of [`partition`](Self::partition), which have `blocks` tiles.
    fn deal<const HAS_SETS: bool>(&mut self, data: &Binned, tasks: &mut DeviceVec<Task>, blocks: usize) -> Result<()> {
        let task_count = tasks.len();
        let arguments = |bind: &Bind| {
            let (columns, row_list, tasks) =
                (bind.read(&data.columns)?, bind.write(&mut self.row_list)?, bind.write(tasks)?);
            Ok(Partition::<HAS_SETS> { columns, rows: data.rows(), row_list, tasks, task_count })
        };
        // SAFETY: the nodes' places are disjoint and list rows of the data, and there is a block for each tile.
        Ok(unsafe { self.device.launch_or(blocks, arguments, |kernel| kernel.run_on_cpu(blocks)) }?)
    }

    /// Finds the best splits of the batch's children. Only the smaller of two needs a pass over its rows.
    fn search_children(&mut self, goal: Goal, batch: &[Turn]) -> Result<()> {
        let most_depth = self.most_depth();
        let (mut children, mut spans, mut pairs) = (Vec::new(), Vec::new(), Vec::new());
        for turn in batch {
            let parent = &mut self.nodes[turn.node];
            let (Some(left), Some(parent_slot)) = (parent.left_child, parent.slot.take()) else {
                unreachable!("it was just split")
            };
            let pair =
                if self.nodes[left].rows <= self.nodes[left + 1].rows { [left, left + 1] } else { [left + 1, left] };
            let (Node { ref places, depth, .. }, rows) =
                (self.nodes[pair[0]].clone(), pair.map(|child| self.nodes[child].rows));
            if depth < most_depth && Criterion::new(&self.config).can_split(rows[1]) {
                let slots = [self.slots.take(), parent_slot];
                spans.push(Span { start: self.listed_at(depth, places.start), len: places.len(), slot: slots[0] });
                pairs.push(Siblings { slots, rows, is_root: false });
                children.extend(pair.into_iter().zip(slots));
            }
        }
        if pairs.is_empty() {
            return Ok(());
        }
        self.sum(goal, true, &spans)?;
        for ((child, slot), best) in children.into_iter().zip(self.search(goal.scale, &pairs)?) {
            let child = &mut self.nodes[child];
            (child.slot, (child.split, child.category_bins)) = (Some(slot), best);
        }
        Ok(())
    }

    /// The best split of each sibling.
    fn search(&mut self, scale: Scale, pairs: &[Siblings]) -> Result<Vec<Best>> {
        let (shape, siblings) = (self.matrix.shape, self.device.upload(pairs)?);
        let (features, blocks) = (shape.features, pairs.len() * shape.features);
        // SAFETY: the kernel writes every one.
        let mut splits = unsafe { DeviceVec::<Split>::uninit(&self.device, 2 * blocks) }?;
        let arguments = |bind: &Bind| {
            Ok(Search {
                criterion: Criterion::new(&self.config),
                scale,
                shape,
                features: bind.read(&self.features)?,
                siblings: bind.read(&siblings)?,
                histograms: bind.write(&mut self.slots.histograms)?,
                is_alive: bind.write(&mut self.slots.is_alive)?,
                splits: bind.overwrite(&mut splits)?,
            })
        };
        // SAFETY: the siblings have slots of their own, and there is a block for each pair and feature.
        unsafe { self.device.launch_or(blocks, arguments, |kernel| kernel.run_on_cpu(blocks)) }?;

        let gains = splits.iter().enumerate().map(|(place, split)| (place, split.gain));
        let best = gains.chunks(features).fold((0, -1.0), first_greatest).with(&splits);
        let best = best.map(|((place, _), splits)| splits[place]).collect()?;
        let of_categories = match self.categorical.is_empty() {
            true => vec![SetSplit::default(); best.len()],
            false => categorical::Settings::new(&self.config)
                .search(scale, shape, &siblings, &self.categorical, &mut self.slots)?
                .to_vec()?,
        };
        let better = |(split, other): (Split, SetSplit)| {
            let rank = |split: Split| (split.gain, Reverse(split.rule.feature));
            match other.split.gain > 0.0 && rank(other.split) > rank(split) {
                true => (Some(other.split), Some(other.left_bins)),
                false => ((split.gain > 0.0).then_some(split), None),
            }
        };
        Ok(best.to_vec()?.into_iter().zip(of_categories).map(better).collect())
    }

    fn assemble(&self, turns: &[Turn]) -> GrownTree {
        let (settings, leaves) = (categorical::Settings::new(&self.config), turns.len() + 1);
        let mut tree = GrownTree { leaf_values: vec![0.0; leaves], ..GrownTree::default() };
        tree.history.leaf_rows = vec![0; leaves];
        tree.history.leaf_weights = vec![0.0; leaves];
        // The fork and side that lead to each leaf.
        let mut parents: Vec<Option<(usize, usize)>> = vec![None; leaves];
        for (fork, &Turn { node, leaf, split }) in turns.iter().enumerate() {
            if let Some((parent, side)) = parents[leaf] {
                tree.forks[parent].1[side] = fork as i32;
            }
            let (node, sides) = (&self.nodes[node], [leaf, fork + 1]);
            tree.forks.push((split.rule, sides.map(|leaf| !(leaf as i32))));
            tree.missing_goes_left.push(split.missing_goes_left);
            tree.category_bins.push(node.category_bins);
            let criterion = settings.criterion_of(self.feature_bins[usize::from(split.rule.feature)]);
            tree.history.gains.push(split.gain);
            tree.history.fork_rows.push(node.rows);
            let [left, right] = split.sides;
            let sums = [left[0] + right[0], left[1] + right[1]];
            // Any fork but the root was a leaf until now.
            let root_value = Criterion::new(&self.config).value(sums) * self.config.learning_rate;
            tree.history.fork_values.push(if fork == 0 { root_value } else { tree.leaf_values[leaf] });
            tree.history.fork_weights.push(sums[1]);
            for (side, leaf) in sides.into_iter().enumerate() {
                parents[leaf] = Some((fork, side));
                tree.leaf_values[leaf] = criterion.value(split.sides[side]) * self.config.learning_rate;
                tree.history.leaf_weights[leaf] = split.sides[side][1];
                tree.history.leaf_rows[leaf] = node.left_child.map_or(0, |left| self.nodes[left + side].rows);
            }
        }
        tree
    }
}
