//! Programs that arithmetic limits, not memory: option prices, random paths, gravity and orbits.

use crate::harness::{size, unit};
use crate::{measure, verify};
use rand::RngExt;
use std::array::from_fn;
use std::f32::consts::TAU;
use warpline::{Philox, Result, math, prelude::*};

const INTEREST: f32 = 0.02;
const VOLATILITY: f32 = 0.3;
const PATH_STEPS: usize = 64;
const SOFTENING: f32 = 1e-4;
const ORBIT_STEPS: usize = 10_000;

/// The normal distribution function, by formula 26.2.17 of Abramowitz and Stegun.
fn normal_cdf(x: f32) -> f32 {
    let t = 1.0 / x.abs().mul_add(0.231_641_9, 1.0);
    let terms = [-1.821_256, 1.781_477_9, -0.356_563_78, 0.319_381_53];
    let series = t * terms.into_iter().fold(1.330_274_5, |sum: f32, term| sum.mul_add(t, term));
    let tail = 0.398_942_3 * (-0.5 * x * x).exp() * series;
    if x > 0.0 { 1.0 - tail } else { tail }
}

fn call_and_put(spot: f32, strike: f32, years: f32) -> (f32, f32) {
    let spread = VOLATILITY * years.sqrt();
    let d = ((spot / strike).ln() + (INTEREST + 0.5 * VOLATILITY * VOLATILITY) * years) / spread;
    let discounted = strike * (-INTEREST * years).exp();
    let call = spot * normal_cdf(d) - discounted * normal_cdf(d - spread);
    (call, call - spot + discounted)
}

fn black_scholes(device: &Device) -> Result<()> {
    let n = size(1 << 26, 10_240);
    let (spot, strike, years) =
        (|i| 16.0 + 16.0 * unit(1, i), |i| 8.0 + 32.0 * unit(2, i), |i| 0.25 + 2.0 * unit(3, i));
    let (spots, strikes) = device.range(0..n).map(move |i| (spot(i), strike(i))).unzip()?;
    let terms = device.range(0..n).map(years).collect()?;
    let (calls, puts) = measure(device, "black_scholes", n, 20 * n, || {
        spots.iter().zip(&strikes).zip(&terms).map(|((spot, strike), years)| call_and_put(spot, strike, years)).unzip()
    })?;
    verify("black_scholes", &[calls.to_vec()?, puts.to_vec()?].concat(), 1e-5, || {
        let prices = (0..n).map(|i| call_and_put(spot(i), strike(i), years(i)));
        prices.clone().map(|(call, _)| call).chain(prices.map(|(_, put)| put)).map(f64::from).collect()
    });
    Ok(())
}

/// Two normal draws, by the method of Box and Muller.
fn normals(generator: &mut Philox) -> [f32; 2] {
    let radius = (-2.0 * (1.0 - generator.random::<f32>()).ln()).sqrt();
    let (sin, cos) = (TAU * generator.random::<f32>()).sin_cos();
    [radius * sin, radius * cos]
}

/// What a call on the mean price of one year pays, if spot and strike are 1.
fn asian_payoff(mut generator: Philox) -> f64 {
    let step = 1.0 / PATH_STEPS as f32;
    let (drift, spread) = ((INTEREST - 0.5 * VOLATILITY * VOLATILITY) * step, VOLATILITY * step.sqrt());
    let (mut price, mut total) = (1.0, 0.0);
    for _ in 0..PATH_STEPS / 2 {
        for draw in normals(&mut generator) {
            price *= spread.mul_add(draw, drift).exp();
            total += price;
        }
    }
    f64::from((total * step - 1.0).max(0.0))
}

fn monte_carlo(device: &Device) -> Result<()> {
    let (n, seed) = (size(1 << 22, 2560), 7);
    let total = measure(device, "monte_carlo", n, 0, || device.generators(n, seed).map(asian_payoff).sum())?;
    verify("monte_carlo", &[total], 1e-5, || vec![(0..n as u64).map(|i| asian_payoff(Philox::new(seed, i))).sum()]);
    Ok(())
}

/// A place, and then a mass.
type Body = [f32; 4];

fn acceleration(body: Body, others: impl Iterator<Item = Body>) -> [f32; 3] {
    others.fold([0.0; 3], |sum, other| {
        let gap: [f32; 3] = from_fn(|d| other[d] - body[d]);
        let inverse = math::rsqrt(gap.iter().fold(SOFTENING, |sum, x| x.mul_add(*x, sum)));
        let pull = other[3] * inverse * inverse * inverse;
        from_fn(|d| gap[d].mul_add(pull, sum[d]))
    })
}

fn n_body(device: &Device) -> Result<()> {
    let (n, body) = (size(1 << 16, 768), |i: usize| -> Body { from_fn(|d| unit(4, 4 * i + d)) });
    let bodies = device.range(0..n).map(body).collect()?;
    let pulls = measure(device, "n_body", n, 28 * n, || {
        bodies.iter().with(&bodies).map(|(body, all)| acceleration(body, all.iter())).collect()
    })?;
    verify("n_body", pulls.to_vec()?.as_flattened(), 1e-5, || {
        (0..n).flat_map(|i| acceleration(body(i), (0..n).map(body))).map(f64::from).collect()
    });
    Ok(())
}

/// The mean square of a Duffing oscillator's swing, from rest at a random place.
fn mean_square(i: usize) -> f64 {
    let (mut x, mut speed, mut total) = (unit(5, i), 0.0, 0.0);
    for _ in 0..ORBIT_STEPS {
        speed = (x * x.mul_add(x, 1.0)).mul_add(-0.01, speed);
        x = speed.mul_add(0.01, x);
        total = x.mul_add(x, total);
    }
    f64::from(total) / ORBIT_STEPS as f64
}

fn costly_sum(device: &Device) -> Result<()> {
    let n = size(1 << 14, 384);
    let total = measure(device, "costly_sum", n, 0, || device.range(0..n).map(mean_square).sum())?;
    verify("costly_sum", &[total], 1e-12, || vec![(0..n).map(mean_square).sum()]);
    Ok(())
}

pub fn run(device: &Device) -> Result<()> {
    [black_scholes, monte_carlo, n_body, costly_sum].iter().try_for_each(|program| program(device))
}
