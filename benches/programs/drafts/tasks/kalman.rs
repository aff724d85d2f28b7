//! Runs a Kalman filter along each of n = 500,000 tracks of 5 to 204 readings, about 27 million in all.
//!
//! The state is x, y and their two velocities, in `f32`. It starts at 0, with a diagonal covariance P. Before each
//! reading the state becomes F times itself, and P becomes F P F' + Q. The 4 by 4 matrices F and Q are the same for all
//! tracks, and are given at run time. A reading has x, y and the variances of their independent errors, and updates
//! the state and P in the standard way. A track's misfit is the sum over its readings of v' S^-1 v, where v is the
//! innovation and S is its covariance.
//!
//! The readings are on the device when the clock starts, and the model is on the host. When it stops, nine numbers for
//! each track are on the device: its last state, the diagonal of its last P, and its misfit. The usual method filters
//! many tracks side by side, perhaps after grouping them by length, which is inside the clock.
//!
//! The answer is those nine numbers of each track in turn.
use crate::harness::{below, size, unit};
use std::array::from_fn;

pub const TOLERANCE: f64 = 1e-4;

/// Track `t` is `readings[starts[t]..starts[t + 1]]`. Matrices are by rows: `transition` is F, and `noise` is Q.
pub struct Input {
    pub starts: Vec<u32>,
    pub readings: Vec<[f32; 4]>,
    pub transition: [[f32; 4]; 4],
    pub noise: [[f32; 4]; 4],
    pub initial_variances: [f32; 4],
}

pub fn input() -> Input {
    let tracks = size(500_000, 1_003);
    let mut starts = vec![0];
    for track in 0..tracks {
        starts.push(starts[track] + 5 + below(1, track, 1 + below(2, track, 200)) as u32);
    }
    let mut readings = Vec::with_capacity(starts[tracks] as usize);
    let signed = |seed, index| unit(seed, index) - 0.5;
    for track in 0..tracks {
        let (mut x, mut y) = (20.0 * signed(3, track), 20.0 * signed(4, track));
        let (mut x_speed, mut y_speed) = (signed(5, track), signed(6, track));
        for at in starts[track] as usize..starts[track + 1] as usize {
            (x, y) = (x + x_speed, y + y_speed);
            (x_speed, y_speed) = (x_speed - 0.02 * y_speed, y_speed + 0.02 * x_speed);
            let (x_spread, y_spread) = (0.5 + unit(7, at), 0.5 + unit(8, at));
            let (x_error, y_error) = (3.5 * x_spread * signed(9, at), 3.5 * y_spread * signed(10, at));
            readings.push([x + x_error, y + y_error, x_spread * x_spread, y_spread * y_spread]);
        }
    }
    Input {
        starts,
        readings,
        transition: [[1.0, 0.0, 0.99, -0.01], [0.0, 1.0, 0.01, 0.99], [0.0, 0.0, 0.98, -0.02], [0.0, 0.0, 0.02, 0.98]],
        noise: [[0.02, 0.0, 0.03, 0.0], [0.0, 0.02, 0.0, 0.03], [0.03, 0.0, 0.06, 0.0], [0.0, 0.03, 0.0, 0.06]],
        initial_variances: [30.0, 30.0, 1.0, 1.0],
    }
}

fn matrix<const COLUMNS: usize>(item: impl Fn(usize, usize) -> f64) -> [[f64; COLUMNS]; 4] {
    from_fn(|row| from_fn(|column| item(row, column)))
}

fn sum_of_four(term: impl Fn(usize) -> f64) -> f64 {
    term(0) + term(1) + term(2) + term(3)
}

pub fn serial(input: &Input) -> Vec<f64> {
    let [transition, noise] = [input.transition, input.noise].map(|rows| rows.map(|row| row.map(f64::from)));
    let mut answer = Vec::new();
    for bounds in input.starts.windows(2) {
        let (mut state, mut misfit) = ([0.0; 4], 0.0);
        let mut covariance = matrix::<4>(|i, j| if i == j { input.initial_variances[i] as f64 } else { 0.0 });
        for reading in &input.readings[bounds[0] as usize..bounds[1] as usize] {
            let [x, y, x_variance, y_variance] = reading.map(f64::from);
            state = from_fn(|i| sum_of_four(|k| transition[i][k] * state[k]));
            let half = matrix::<4>(|i, j| sum_of_four(|k| transition[i][k] * covariance[k][j]));
            let prior = matrix::<4>(|i, j| noise[i][j] + sum_of_four(|k| half[i][k] * transition[j][k]));
            let (xx, xy, yy) = (prior[0][0] + x_variance, prior[0][1], prior[1][1] + y_variance);
            let inverse = [[yy, -xy], [-xy, xx]].map(|row| row.map(|item| item / (xx * yy - xy * xy)));
            let gain = matrix::<2>(|i, j| prior[i][0] * inverse[0][j] + prior[i][1] * inverse[1][j]);
            let innovation = [x - state[0], y - state[1]];
            misfit += sum_of_four(|k| innovation[k / 2] * inverse[k / 2][k % 2] * innovation[k % 2]);
            state = from_fn(|i| state[i] + gain[i][0] * innovation[0] + gain[i][1] * innovation[1]);
            let updated = matrix::<4>(|i, j| prior[i][j] - gain[i][0] * prior[0][j] - gain[i][1] * prior[1][j]);
            covariance = matrix(|i, j| updated[i.min(j)][i.max(j)]);
        }
        answer.extend(state.into_iter().chain((0..4).map(|i| covariance[i][i])).chain([misfit]));
    }
    answer
}
