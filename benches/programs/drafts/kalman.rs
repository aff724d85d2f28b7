//! Walks each track's segment of the readings, with the filter as the walk's state.

use super::tasks::kalman as task;
use crate::{measure, verify};
use std::array::from_fn;
use warpline::{Result, prelude::*};

type Matrix = [[f32; 4]; 4];

#[derive(Clone, Copy)]
struct Filter {
    state: [f32; 4],
    covariance: Matrix,
    misfit: f32,
}

/// `first` plus the dot product of `a` and `b`.
fn dot<const N: usize>(first: f32, a: [f32; N], b: [f32; N]) -> f32 {
    (0..N).fold(first, |sum, k| a[k].mul_add(b[k], sum))
}

/// Only the upper triangle is computed.
fn symmetric(item: impl Fn(usize, usize) -> f32) -> Matrix {
    from_fn(|i| from_fn(|j| item(i.min(j), i.max(j))))
}

impl Filter {
    fn new(variances: [f32; 4]) -> Self {
        Filter { state: [0.0; 4], covariance: symmetric(|i, j| if i == j { variances[i] } else { 0.0 }), misfit: 0.0 }
    }

    fn step(&mut self, transition: Matrix, noise: Matrix, [x, y, x_variance, y_variance]: [f32; 4]) {
        let state = transition.map(|row| dot(0.0, row, self.state));
        let half = transition.map(|row| self.covariance.map(|column| dot(0.0, row, column)));
        let prior = symmetric(|i, j| dot(noise[i][j], half[i], transition[j]));

        let (xx, xy, yy) = (prior[0][0] + x_variance, prior[0][1], prior[1][1] + y_variance);
        let scale = xx.mul_add(yy, -xy * xy).recip();
        let inverse = [[yy * scale, -xy * scale], [-xy * scale, xx * scale]];
        let gain = prior.map(|row| inverse.map(|column| dot(0.0, [row[0], row[1]], column)));
        let innovation = [x - state[0], y - state[1]];

        self.misfit = dot(self.misfit, innovation, inverse.map(|row| dot(0.0, row, innovation)));
        self.state = from_fn(|i| dot(state[i], gain[i], innovation));
        self.covariance = symmetric(|i, j| dot(prior[i][j], gain[i], [-prior[0][j], -prior[1][j]]));
    }

    fn summary(self) -> [f32; 9] {
        let Filter { state: [x, y, x_speed, y_speed], covariance: p, misfit } = self;
        [x, y, x_speed, y_speed, p[0][0], p[1][1], p[2][2], p[3][3], misfit]
    }
}

pub fn run(device: &Device) -> Result<()> {
    let input = task::input();
    let (starts, readings) = (device.upload(&input.starts)?, device.upload(&input.readings)?);
    let (transition, noise, variances) = (input.transition, input.noise, input.initial_variances);
    let summaries = measure(device, "draft_kalman", starts.len() - 1, 0, || {
        let tracks = readings.iter().segments(starts.iter().widen());
        let filters = tracks
            .walk(move |_| Filter::new(variances), move |filter, reading| filter.step(transition, noise, reading));
        filters.final_states().map(move |filter| filter.unwrap_or(Filter::new(variances)).summary()).collect()
    })?;
    verify("draft_kalman", summaries.to_vec()?.as_flattened(), task::TOLERANCE, || task::serial(&input));
    Ok(())
}
