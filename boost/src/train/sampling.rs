//! The rows of a round and the features of a tree. The generator is LightGBM's, so a seed gives the same samples as there.

use super::numbering::Numbering;
use crate::{Config, Result, Workers};
use warpline::prelude::*;

/// This many adjacent rows share a generator.
const BLOCK_ROWS: usize = 1024;

/// Some steps of the linear congruential generator: a factor and a term.
#[derive(Clone, Copy)]
struct Leap(u32, u32);

impl Leap {
    const STEP: Self = Self(214_013, 2_531_011);

    #[inline(always)]
    fn from(self, state: u32) -> u32 {
        state.wrapping_mul(self.0).wrapping_add(self.1)
    }

    #[inline(always)]
    fn then(self, next: Self) -> Self {
        Self(self.0.wrapping_mul(next.0), next.from(self.1))
    }

    #[inline(always)]
    fn of(mut steps: usize) -> Self {
        let (mut leap, mut power) = (Self(1, 0), Self::STEP);
        while steps > 0 {
            leap = if steps % 2 == 1 { leap.then(power) } else { leap };
            (power, steps) = (power.then(power), steps / 2);
        }
        leap
    }
}

/// The 15 good bits of a state.
#[inline(always)]
fn short(state: u32) -> u32 {
    state >> 16 & 0x7FFF
}

#[inline(always)]
fn unit(state: u32) -> f64 {
    f64::from(short(state)) / 32768.0
}

/// A seed of its own, or the `place`th that `seed` gives, or the `default`.
fn seed_of(own: Option<i32>, config: &Config, place: usize, default: u32) -> u32 {
    let derived = config.seed.map(|seed| short(Leap::of(place).from(seed as u32)) % 0x7FFF);
    own.map(|seed| seed as u32).or(derived).unwrap_or(default)
}

/// The rows that a round trains on.
pub(super) struct Bag {
    /// This worker's.
    pub rows: DeviceVec<u32>,
    /// Of all workers.
    pub total_rows: usize,
    index: usize,
}

pub(super) struct RowSampler {
    numbering: Numbering,
    listed: DeviceVec<u32>,
    rows: usize,
    fraction: f64,
    period: usize,
    seed: u32,
    /// The rounds so far, and the tries that added no trees.
    draws: usize,
    pub bag: Option<Bag>,
}

impl RowSampler {
    /// None if all rows train. `rounds` have been trained before.
    pub fn new(
        device: &Device,
        config: &Config,
        numbering: Numbering,
        rows: usize,
        rounds: usize,
    ) -> Result<Option<Self>> {
        if config.bagging_freq == 0 || config.bagging_fraction == 1.0 {
            return Ok(None);
        }
        Ok(Some(Self {
            listed: device.upload(&numbering.listed)?,
            numbering,
            rows,
            fraction: config.bagging_fraction,
            period: config.bagging_freq,
            seed: seed_of(config.bagging_seed, config, 2, 3),
            draws: rounds,
            bag: None,
        }))
    }

    /// Makes `bag` that of the next round.
    pub fn advance(&mut self, workers: &dyn Workers) -> Result<()> {
        let index = self.draws / self.period;
        self.draws += 1;
        self.bag.take_if(|bag| bag.index != index);
        if self.bag.is_some() {
            return Ok(());
        }
        let (Numbering { total_rows, dealing, .. }, Self { fraction, seed, .. }) = (&self.numbering, &*self);
        let (dealing, fraction, seed, full_blocks) = (*dealing, *fraction, *seed, total_rows / BLOCK_ROWS);
        // Each earlier bag took a step for each row of the block.
        let [of_full, of_last] = [BLOCK_ROWS, total_rows % BLOCK_ROWS].map(|rows| Leap::of(index * rows));
        let rows = self.listed.device().range(0..self.rows).with(&self.listed).filter_map(move |(row, listed)| {
            let number = dealing.number(row, listed.get(row));
            let block = number / BLOCK_ROWS;
            let leap = if block < full_blocks { of_full } else { of_last }.then(Leap::of(number % BLOCK_ROWS + 1));
            (unit(leap.from(seed.wrapping_add(block as u32))) < fraction).then_some(row as u32)
        });
        let rows = rows.collect()?;
        self.bag = Some(Bag { total_rows: workers.total(rows.len())?, rows, index });
        Ok(())
    }

    /// Gives up the rounds that the bag has left.
    pub fn discard(&mut self) {
        self.draws = self.draws.next_multiple_of(self.period);
    }
}

pub(super) struct FeatureSampler {
    features: usize,
    /// Those that can be split at all.
    usable: Vec<usize>,
    chosen: usize,
    state: u32,
}

impl FeatureSampler {
    /// None if every tree has all features. `trees` have been grown before.
    pub fn new(config: &Config, is_usable: &[bool], trees: usize) -> Option<Self> {
        let usable: Vec<usize> = (0..is_usable.len()).filter(|&feature| is_usable[feature]).collect();
        let chosen = ((usable.len() as f64 * config.feature_fraction).round() as usize).max(1);
        let state = seed_of(config.feature_fraction_seed, config, 4, 2);
        let mut sampler =
            (chosen < usable.len()).then_some(Self { features: is_usable.len(), usable, chosen, state })?;
        // LightGBM drops its first sample.
        let steps = if sampler.tries_each() { sampler.usable.len() } else { chosen };
        sampler.state = Leap::of(steps * (trees + 1)).from(state);
        Some(sampler)
    }

    /// Whether so many are chosen that a draw for each is quickest.
    fn tries_each(&self) -> bool {
        self.chosen > 1 && self.chosen as f64 > self.usable.len() as f64 / (self.chosen as f64).log2()
    }

    /// For each feature, whether the next tree may split on it.
    pub fn next(&mut self) -> Vec<bool> {
        let (count, tries_each, mut is_chosen) = (self.usable.len(), self.tries_each(), vec![false; self.features]);
        let mut draw = || {
            self.state = Leap::STEP.from(self.state);
            self.state
        };
        if tries_each {
            let mut wanted = self.chosen;
            for (place, &feature) in self.usable.iter().enumerate() {
                is_chosen[feature] = unit(draw()) < wanted as f64 / (count - place) as f64;
                wanted -= usize::from(is_chosen[feature]);
            }
        } else {
            // Floyd's way.
            for last in count - self.chosen..count {
                let feature = self.usable[(draw() & 0x7FFF_FFFF) as usize % (last + 1)];
                let feature = if is_chosen[feature] { self.usable[last] } else { feature };
                is_chosen[feature] = true;
            }
        }
        is_chosen
    }
}
