//! A model's trees on a device, and the kernel that walks them.
//!
//! A thread takes a row. The rows of a warp lie in 32 different lines of memory, so each thread first copies the
//! features that are asked for most to a column of shared memory, where it has a bank to itself. It then walks several
//! trees at once, so that their loads overlap.

use super::{Fork, Model};
use crate::rows::Value;
use crate::train::ZERO;
use crate::{Error, Result};
use rayon::prelude::*;
use std::cmp::Reverse;
use warpline::kernel::{Bind, DevicePtr, Kernel, SharedMemory, Thread};
use warpline::prelude::*;

const THREADS: usize = 256;
const TREES_AT_ONCE: usize = 4;
/// A block's shared memory. It fits every GPU, and leaves room for several blocks on most.
const STAGED_BYTES: usize = 56 << 10;
const NOT_STAGED: u8 = u8::MAX;

/// A fork, in one load if its threshold is an `f32`.
#[repr(C, align(16))]
#[derive(Clone, Copy)]
struct Node<V> {
    threshold: V,
    feature: u16,
    /// The feature's place among the staged ones.
    slot: u8,
    /// As a fork's, but [`Fork::MISSING_GOES_LEFT`] always says where NaN goes.
    decision: u8,
    /// Left and right, among the nodes or leaves of all trees. Leaf `l` is `!l`.
    children: [i32; 2],
}

pub(super) struct Forest<V> {
    width: usize,
    classes: usize,
    /// `[class][round]`, filled up with leaf 0, whose value is 0.
    roots: DeviceVec<[i32; TREES_AT_ONCE]>,
    nodes: DeviceVec<Node<V>>,
    leaves: DeviceVec<f64>,
    staged_features: DeviceVec<u16>,
    /// Unless all forks compare plain numbers: each node's words in `set_words`.
    set_places: Option<DeviceVec<[usize; 2]>>,
    set_words: DeviceVec<u32>,
}

impl<V: Value> Forest<V> {
    pub fn new(device: &Device, model: &Model) -> Result<Self> {
        let (width, classes) = (model.feature_names.len(), model.output.classes());
        let leaf_count: usize = model.trees.iter().map(|tree| tree.leaf_values.len()).sum();
        if leaf_count >= i32::MAX as usize {
            return Err(Error::input(format!("the model's {leaf_count} leaves pass the limit of 2^31 - 2")));
        }
        let staged_features = busiest_features(model, STAGED_BYTES / THREADS / size_of::<V>());
        let mut slots = vec![NOT_STAGED; width];
        staged_features.iter().zip(0..).for_each(|(&feature, slot)| slots[usize::from(feature)] = slot);

        let class_roots = model.rounds().next_multiple_of(TREES_AT_ONCE);
        let mut roots = vec![!0; classes * class_roots];
        let (mut nodes, mut leaves) = (Vec::with_capacity(leaf_count + 1), Vec::with_capacity(leaf_count + 1));
        // A walk that has ended idles on node 0.
        nodes.push(Node { threshold: V::zero(), feature: 0, slot: slots[0], decision: 0, children: [!0; 2] });
        leaves.push(0.0);
        for (index, tree) in model.trees.iter().enumerate() {
            let (first_node, first_leaf) = (nodes.len() as i32, leaves.len() as i32);
            let placed = |child: i32| if child < 0 { child - first_leaf } else { child + first_node };
            roots[index % classes * class_roots + index / classes] =
                if tree.forks.is_empty() { !first_leaf } else { first_node };
            nodes.extend(tree.forks.iter().map(|fork| Node {
                threshold: V::at_most(fork.threshold),
                feature: fork.feature as u16,
                slot: slots[fork.feature as usize],
                decision: settled_decision(fork),
                children: fork.children.map(placed),
            }));
            leaves.extend_from_slice(&tree.leaf_values);
        }

        let is_plain = nodes.iter().all(|node| node.decision & (Fork::CATEGORICAL | Fork::ZERO_IS_MISSING) == 0);
        let (set_places, set_words) = if is_plain { Default::default() } else { sets(model) };
        Ok(Self {
            width,
            classes,
            roots: device.upload(roots.as_chunks().0)?,
            nodes: device.upload(&nodes)?,
            leaves: device.upload(&leaves)?,
            staged_features: device.upload(&staged_features)?,
            set_places: (!is_plain).then(|| device.upload(&set_places)).transpose()?,
            set_words: device.upload(&set_words)?,
        })
    }

    pub fn device(&self) -> &Device {
        self.nodes.device()
    }

    /// Writes the raw scores of the rows in `values` into `scores`, which is `[class][row]`, from `first_row` on.
    pub fn score(&self, values: DeviceSlice<V>, first_row: usize, scores: &mut DeviceVec<f64>) -> Result<()> {
        let (rows, all_rows) = (values.len() / self.width, scores.len() / self.classes);
        assert!(rows > 0 && first_row + rows <= all_rows);
        let arguments = |bind: &Bind| {
            Ok(Walk {
                values: bind.read(values)?,
                rows,
                width: self.width,
                classes: self.classes,
                class_steps: self.roots.len() / self.classes,
                roots: bind.read(&self.roots)?,
                nodes: bind.read(&self.nodes)?,
                leaves: bind.read(&self.leaves)?,
                staged_features: bind.read(&self.staged_features)?,
                staged: self.staged_features.len(),
                set_places: self.set_places.as_ref().map(|places| bind.read(places)).transpose()?,
                set_words: bind.read(&self.set_words)?,
                scores: bind.write(scores)?.offset(first_row),
                all_rows,
            })
        };
        // SAFETY: the rows have room in `scores`, and a model's trees are whole and name only its features.
        Ok(unsafe { self.device().launch_or(rows.div_ceil(THREADS), arguments, |kernel| kernel.run_on_cpu()) }?)
    }
}

/// The `most` features that rows are asked for most often.
fn busiest_features(model: &Model, most: usize) -> Vec<u16> {
    let mut features: Vec<u16> = (0..model.feature_names.len() as u16).collect();
    if features.len() > most {
        let mut visits = vec![0usize; features.len()];
        for tree in &model.trees {
            for (index, fork) in tree.forks.iter().enumerate() {
                let rows = tree.history.as_ref().map_or(1, |history| history.fork_rows[index]);
                visits[fork.feature as usize] = visits[fork.feature as usize].saturating_add(rows);
            }
        }
        features.sort_by_key(|&feature| Reverse(visits[usize::from(feature)]));
        features.truncate(most);
        features.sort_unstable();
    }
    features
}

/// Where no value is missing, NaN counts as 0.
fn settled_decision(fork: &Fork) -> u8 {
    match fork.decision & (Fork::CATEGORICAL | Fork::ZERO_IS_MISSING | Fork::NAN_IS_MISSING) {
        0 => u8::from(0.0 <= fork.threshold) * Fork::MISSING_GOES_LEFT,
        _ => fork.decision,
    }
}

/// The start and length of each node's set of categories, and the words of all sets.
fn sets(model: &Model) -> (Vec<[usize; 2]>, Vec<u32>) {
    let (mut places, mut words) = (vec![[0; 2]], Vec::new());
    for tree in &model.trees {
        let starts = crate::places::offsets(tree.category_sets.iter().map(Vec::len));
        places.extend(tree.forks.iter().map(|fork| match (fork.is_categorical(), fork.threshold as usize) {
            (true, set) => [words.len() + starts[set], tree.category_sets[set].len()],
            (false, _) => [0; 2],
        }));
        words.extend(tree.category_sets.iter().flatten());
    }
    (places, words)
}

#[derive(Clone, Copy)]
struct Walk<V> {
    /// `[row][feature]`.
    values: DevicePtr<V>,
    rows: usize,
    width: usize,
    classes: usize,
    /// The items of `roots` for each class.
    class_steps: usize,
    roots: DevicePtr<[i32; TREES_AT_ONCE]>,
    nodes: DevicePtr<Node<V>>,
    leaves: DevicePtr<f64>,
    staged_features: DevicePtr<u16>,
    staged: usize,
    set_places: Option<DevicePtr<[usize; 2]>>,
    set_words: DevicePtr<u32>,
    /// Its classes are `all_rows` apart.
    scores: DevicePtr<f64>,
    all_rows: usize,
}

impl<V: Value> Walk<V> {
    /// Whether `value` goes left at node `index`, which is `node`.
    #[inline(always)]
    unsafe fn goes_left<const IS_PLAIN: bool>(&self, index: usize, node: Node<V>, value: V) -> bool {
        let missing_goes_left = node.decision & Fork::MISSING_GOES_LEFT != 0;
        if !IS_PLAIN && let Some(places) = self.set_places {
            let value: f64 = value.into();
            if node.decision & Fork::CATEGORICAL != 0 {
                // SAFETY: every node has a place, and the word is within it.
                return unsafe {
                    let ([start, len], code) = (places.read(index), value as usize);
                    value > -1.0 && code / 32 < len && self.set_words.read(start + code / 32) >> (code % 32) & 1 == 1
                };
            }
            if node.decision & Fork::ZERO_IS_MISSING != 0 && value.abs() <= ZERO {
                return missing_goes_left;
            }
        }
        (value <= node.threshold) | (value.is_nan() & missing_goes_left)
    }

    /// Scores `row`, whose value at a node `value_at` gives. Leaves are added in the order of their trees.
    #[inline(always)]
    unsafe fn score<const IS_PLAIN: bool>(&self, row: usize, value_at: impl Fn(Node<V>) -> V) {
        // SAFETY: roots and children are nodes or leaves that exist, and the caller's row has a score for each class.
        unsafe {
            for class in 0..self.classes {
                let mut score = 0.0;
                for step in 0..self.class_steps {
                    let mut places = self.roots.read(class * self.class_steps + step);
                    while places.into_iter().fold(!0, |all, place| all & place) >= 0 {
                        let indices = places.map(|place| place.max(0) as usize);
                        let nodes = indices.map(|index| self.nodes.read(index));
                        let values = nodes.map(&value_at);
                        for tree in 0..TREES_AT_ONCE {
                            let goes_left = self.goes_left::<IS_PLAIN>(indices[tree], nodes[tree], values[tree]);
                            let [left, right] = nodes[tree].children;
                            let child = std::hint::select_unpredictable(goes_left, left, right);
                            places[tree] = std::hint::select_unpredictable(places[tree] < 0, places[tree], child);
                        }
                    }
                    score = places.into_iter().fold(score, |score, place| score + self.leaves.read(!place as usize));
                }
                self.scores.write(class * self.all_rows + row, score);
            }
        }
    }

    /// The CPU device's version.
    ///
    /// # Safety
    /// As for a launch.
    unsafe fn run_on_cpu(&self) {
        // SAFETY: as in the kernel.
        (0..self.rows).into_par_iter().with_min_len(64).for_each(|row| unsafe {
            let value_at = |node: Node<V>| self.values.read(row * self.width + usize::from(node.feature));
            if self.set_places.is_none() {
                self.score::<true>(row, value_at)
            } else {
                self.score::<false>(row, value_at)
            }
        });
    }
}

// SAFETY: a thread reads its own row, and writes its own scores and its own column of shared memory. It makes no
// collective.
unsafe impl<V: Value> Kernel for Walk<V> {
    const THREADS: usize = THREADS;
    const RESIDENT_BLOCKS: usize = 4;

    fn shared_bytes(&self) -> usize {
        SharedMemory::size_of::<V>(self.staged * THREADS)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, mut shared: SharedMemory) {
        let (staged, row) = (shared.take::<V>(self.staged * THREADS), thread.block() * THREADS + thread.index());
        if row >= self.rows {
            return;
        }
        // SAFETY: as above.
        unsafe {
            let own = self.values.offset(row * self.width);
            for slot in 0..self.staged {
                staged.write(slot * THREADS + thread.index(), own.read(self.staged_features.read(slot).into()));
            }
            let staged_value = |node: Node<V>| staged.read(usize::from(node.slot) * THREADS + thread.index());
            let any_value = |node: Node<V>| {
                if node.slot == NOT_STAGED { own.read(node.feature.into()) } else { staged_value(node) }
            };
            match self.set_places {
                None if self.staged == self.width => self.score::<true>(row, staged_value),
                None => self.score::<true>(row, any_value),
                Some(_) => self.score::<false>(row, any_value),
            }
        }
    }
}
