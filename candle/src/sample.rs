//! Drawing a token from each row of logits.
//!
//! Each weight becomes a whole number of tickets, and a draw finds the owner of a random ticket. Sums of integers are
//! exact, so a token without tickets is never drawn.

use crate::rows::row_length;
use crate::{Error, Float, Order, Result, collect, read, sort, top_k};
use candle_core::{D, Tensor};
use warpline::{View, prelude::*};

/// The tickets of a row's most likely token. A row has under 2^32 tokens, so its tickets fit in `u64`.
const MOST_TICKETS: f32 = (1u64 << 32) as f32;

/// How [`sample`] turns logits into probabilities. The fields apply in this order. The default is a plain softmax.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampling {
    /// The logits are divided by this positive, finite number. To take the greatest logit, set `top_k` to 1 instead.
    pub temperature: f64,
    /// Keeps only this many of the most likely tokens: from 1 to the length of a row.
    pub top_k: Option<usize>,
    /// Keeps only the fewest most likely tokens whose probabilities add up to this share: over 0, and at most 1.
    pub top_p: Option<f64>,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { temperature: 1.0, top_k: None, top_p: None }
    }
}

/// Draws one `u32` index from each row of `logits`. The result has the logits' shape without the last axis.
///
/// The same logits and seed on the same device give the same tokens, so pass a new seed for each step. A token whose
/// logit is -inf is never drawn, nor is one that is under 2^-32 times as likely as its row's best. Among equal logits,
/// `top_k` and `top_p` keep the lower indices.
///
/// A row that has a NaN or +inf, or only -inf, gives [`Error::InvalidLogits`]. The call waits for the device to check that.
pub fn sample<T: Float>(logits: &Tensor, sampling: Sampling, seed: u64) -> Result<Tensor> {
    let Sampling { temperature, top_k: k, top_p } = sampling;
    let invalid = |reason| Err(Error::InvalidArgument(reason));
    if !(temperature.is_normal() && temperature > 0.0) {
        return invalid(format!("the temperature is {temperature:?}, but must be positive, finite and not subnormal"));
    }
    let share = top_p.unwrap_or(1.0);
    if !(share > 0.0 && share <= 1.0) {
        return invalid(format!("top_p is {share:?}, but must be over 0 and at most 1"));
    }
    if row_length(logits)? == 0 {
        return invalid("the rows of logits are empty".into());
    }

    // A NaN is the greatest value, so a row's candidates include anything that makes the row invalid.
    let logits = logits.detach();
    let (candidates, tokens) = match k {
        Some(k) => top_k::<T>(&logits, k)?,
        None if share < 1.0 => sort::<T>(&logits, Order::Descending)?,
        None => return draw::<T>(&logits, temperature, share, seed),
    };
    let drawn = draw::<T>(&candidates, temperature, share, seed)?;
    if drawn.elem_count() == 0 {
        return Ok(drawn);
    }
    Ok(tokens.gather(&drawn.unsqueeze(D::Minus1)?, D::Minus1)?.squeeze(D::Minus1)?)
}

/// Draws an index from each row, among the row's first tokens that together have `share` of its weight.
fn draw<T: Float>(logits: &Tensor, temperature: f64, share: f64, seed: u64) -> Result<Tensor> {
    let width = row_length(logits)?;
    let ends = read::<T, _>(logits, |logits| ticket_ends(logits, width, temperature))?;
    let randoms = ends.device().uniform(0..u64::MAX, ends.len() / width, seed);
    let drawn = randoms.enumerate().with(&ends).map(move |((row, random), ends)| {
        let ends = ends.slice(row * width..(row + 1) * width);
        let total = ends[width - 1];
        let wanted = if share < 1.0 { ((total as f64 * share).ceil() as u64).max(1).min(total) } else { total };
        let kept = ends[owner(ends, wanted - 1)];
        let ticket = (u128::from(random) * u128::from(kept)) >> 64;
        owner(ends, ticket as u64) as u32
    });
    collect(logits.device(), &logits.dims()[..logits.rank() - 1], drawn)
}

/// For each token, the number of tickets that it and the earlier tokens of its row own.
fn ticket_ends<T: Float>(logits: DeviceSlice<'_, T>, width: usize, temperature: f64) -> Result<DeviceVec<u64>> {
    let greatest = logits.iter().map(T::widen).chunks(width).max();
    let greatest = greatest.map(|logit| logit.map_or(f64::NAN, Into::into)).collect()?;
    if let Some(row) = greatest.iter().position(|logit| !logit.is_finite())? {
        return Err(Error::InvalidLogits { row });
    }
    let scale = temperature.recip();
    let positions = logits.device().grid_indices([greatest.len(), width]);
    let tickets = logits.iter().zip(positions).with(&greatest).map(move |((logit, [row, _]), greatest)| {
        let logit: f64 = logit.widen().into();
        let exponent = ((logit - greatest[row]) * scale) as f32;
        (exponent.exp() * MOST_TICKETS) as u64
    });
    Ok(tickets.chunks(width).inclusive_scan(u64::wrapping_add).collect()?)
}

/// The index of the token that owns `ticket`, which is the first whose end is greater.
#[inline]
fn owner(ends: View<'_, u64>, ticket: u64) -> usize {
    let mut low = 0;
    let mut high = ends.len() - 1;
    while low < high {
        let middle = low + (high - low) / 2;
        if ends[middle] > ticket { high = middle } else { low = middle + 1 }
    }
    low
}
