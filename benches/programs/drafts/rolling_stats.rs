//! Gives each window a thread, and finds the drawdowns by an associative fold of each series.

use super::tasks::rolling_stats as task;
use crate::{measure, verify};
use task::WINDOW;
use warpline::{Result, prelude::*};

/// The means, deviations, minima and maxima.
fn statistics(device: &Device, prices: &DeviceVec<f32>, length: usize) -> Result<[DeviceVec<f32>; 4]> {
    let windows = device.grid_indices([prices.len() / length, length - WINDOW + 1]).with(prices);
    let rows = windows.map(move |([series, at], prices)| {
        let start = series * length + at;
        let window = prices.slice(start..start + WINDOW);
        // Sums of differences from the first price keep their precision.
        let origin = window[0];
        let (mut sum, mut squares, mut minimum, mut maximum) = (0f32, 0f32, origin, origin);
        for price in window.iter() {
            let change = price - origin;
            (sum, squares) = (sum + change, change.mul_add(change, squares));
            (minimum, maximum) = (minimum.min(price), maximum.max(price));
        }
        let shift = sum * (1.0 / WINDOW as f32);
        let variance = shift.mul_add(-sum, squares).max(0.0) * (1.0 / (WINDOW - 1) as f32);
        (origin + shift, variance.sqrt(), minimum, maximum)
    });
    Ok(rows.unzip()?.into())
}

/// A stretch of prices is summed up as its peak, its lowest price and its greatest drawdown.
fn drawdowns(prices: &DeviceVec<f32>, length: usize) -> Result<DeviceVec<f32>> {
    let stretches = prices.iter().map(|price| (price, price, 0f32)).chunks(length);
    let whole = stretches.reduce(|a, b| (a.0.max(b.0), a.1.min(b.1), a.2.max(b.2).max(1.0 - b.1 / a.0)));
    whole.map(|series| series.map_or(0.0, |(_, _, drawdown)| drawdown)).collect()
}

pub fn run(device: &Device) -> Result<()> {
    let input = task::input();
    let prices = device.upload(&input.prices)?;
    let ([means, deviations, minima, maxima], drawdowns) =
        measure(device, "draft_rolling_stats", prices.len(), 0, || {
            Ok((statistics(device, &prices, input.length)?, drawdowns(&prices, input.length)?))
        })?;
    let statistics: [&[f32]; 4] = [&means.to_vec()?, &deviations.to_vec()?, &minima.to_vec()?, &maxima.to_vec()?];
    let answer = task::flatten(&input, statistics, &drawdowns.to_vec()?);
    verify("draft_rolling_stats", &answer, task::TOLERANCE, || task::serial(&input));
    Ok(())
}
