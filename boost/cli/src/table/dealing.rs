//! Dealing rows to the part to train on or the held-out part, and to the workers: one by one, or in whole groups.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use warpline_boost::Workers;

pub const MAIN: usize = 0;
pub const HELD_OUT: usize = 1;

#[derive(Default)]
pub struct Part {
    /// Over all workers: the rows, and the groups or lone rows that they were dealt in.
    pub rows: usize,
    pub turns: usize,
    /// This worker's rows, by their index in the table, and how many it got in each of its turns.
    pub own_rows: Vec<usize>,
    pub own_group_sizes: Vec<usize>,
}

#[derive(Default)]
pub struct Dealer {
    pub parts: [Part; 2],
    rank: usize,
    workers: usize,
    held_out_share: f64,
    seed: u64,
    /// The part of the last row.
    part: usize,
}

impl Dealer {
    pub fn new(workers: &dyn Workers, held_out_share: Option<f64>, seed: u64) -> Self {
        let held_out_share = held_out_share.unwrap_or(0.0);
        Self { rank: workers.rank(), workers: workers.count(), held_out_share, seed, ..Self::default() }
    }

    /// One turn is drawn from each stretch of the file, so that the share is exact but follows no pattern in the rows.
    fn is_held_out(&self, turn: u64) -> bool {
        let stretch = self.parts[HELD_OUT].turns as u64;
        let start = |stretch: u64| (stretch as f64 / self.held_out_share).round() as u64;
        let mut random = Xoshiro256PlusPlus::seed_from_u64(self.seed << 32 | stretch);
        self.held_out_share > 0.0 && turn == random.random_range(start(stretch)..start(stretch + 1))
    }

    /// Deals the next row, and returns its part if it is this worker's. `starts_group` is none if there are no groups.
    pub fn deal(&mut self, starts_group: Option<bool>) -> Option<usize> {
        if starts_group != Some(false) {
            let turn = self.parts[MAIN].turns + self.parts[HELD_OUT].turns;
            self.part = if self.is_held_out(turn as u64) { HELD_OUT } else { MAIN };
            self.parts[self.part].turns += 1;
        }
        let row = self.parts[MAIN].rows + self.parts[HELD_OUT].rows;
        let part = &mut self.parts[self.part];
        part.rows += 1;
        if (part.turns - 1) % self.workers != self.rank {
            return None;
        }
        part.own_rows.push(row);
        part.own_group_sizes.extend((starts_group == Some(true)).then_some(0));
        part.own_group_sizes.last_mut().into_iter().for_each(|size| *size += 1);
        Some(self.part)
    }
}
