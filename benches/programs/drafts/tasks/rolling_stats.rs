//! Finds rolling statistics and the greatest drawdown of 8,000 series of 5,000 prices: n = 40 million in all.
//!
//! Each window of 50 consecutive prices of a series has a mean, a standard deviation (with a divisor of 49), a minimum
//! and a maximum. A series has 4,951 windows. Its greatest drawdown is the greatest 1 - price / peak, where the peak
//! is its highest price so far. All are `f32`. Deviations are small beside prices, so plain sums of squares are too
//! coarse.
//!
//! The prices are on the device when the clock starts. When it stops, the drawdowns and four arrays of statistics are
//! on the device, each with the windows of one series after another. The usual method lets neighbouring windows share
//! their sums and extremes, and finds the peaks as a running maximum.
//!
//! `flatten` makes the answer after the clock stops. For every 13th window in those arrays it has the mean less the
//! window's first price, the deviation, that price less the minimum, and the maximum less that price. Then comes each
//! drawdown times 100.
use crate::harness::{size, unit};

pub const TOLERANCE: f64 = 1e-3;
pub const WINDOW: usize = 50;

/// The series lie one after another, each with `length` prices.
pub struct Input {
    pub length: usize,
    pub prices: Vec<f32>,
}

pub fn input() -> Input {
    let (series, length) = (size(8000, 11), size(5000, 1823));
    let mut prices = Vec::with_capacity(series * length);
    for one in 0..series {
        let (mut price, volatility) = (20.0 + 180.0 * unit(1, one), 0.01 + 0.03 * unit(2, one));
        for _ in 0..length {
            price *= 1.0 + volatility * (unit(3, prices.len()) - 0.5);
            prices.push(price);
        }
    }
    Input { length, prices }
}

/// `statistics` is the means, deviations, minima and maxima.
pub fn flatten(input: &Input, statistics: [&[f32]; 4], drawdowns: &[f32]) -> Vec<f64> {
    let (windows, mut answer) = (input.length - WINDOW + 1, Vec::new());
    for at in (0..statistics[0].len()).step_by(13) {
        let price = input.prices[at / windows * input.length + at % windows] as f64;
        let [mean, deviation, minimum, maximum] = statistics.map(|items| items[at] as f64);
        answer.extend([mean - price, deviation, price - minimum, maximum - price]);
    }
    answer.extend(drawdowns.iter().map(|&drawdown| 100.0 * drawdown as f64));
    answer
}

pub fn serial(input: &Input) -> Vec<f64> {
    let [mut means, mut deviations, mut minima, mut maxima, mut drawdowns] = [const { Vec::new() }; 5];
    for prices in input.prices.chunks(input.length) {
        for window in prices.windows(WINDOW) {
            let (mut sum, mut squares, mut minimum, mut maximum) = (0.0, 0.0, window[0], window[0]);
            for &price in window {
                sum += price as f64;
                squares += price as f64 * price as f64;
                minimum = if price < minimum { price } else { minimum };
                maximum = if price > maximum { price } else { maximum };
            }
            means.push((sum / WINDOW as f64) as f32);
            deviations.push(((squares - sum * sum / WINDOW as f64) / (WINDOW - 1) as f64).sqrt() as f32);
            minima.push(minimum);
            maxima.push(maximum);
        }
        let (mut peak, mut drawdown) = (0f32, 0f32);
        for &price in prices {
            peak = peak.max(price);
            drawdown = drawdown.max(1.0 - price / peak);
        }
        drawdowns.push(drawdown);
    }
    flatten(input, [&means, &deviations, &minima, &maxima], &drawdowns)
}
