//! What a language model does with rows of logits: softmax, the likeliest tokens, and the fewest that reach a share.

use std::cmp::Reverse;
use warpline::prelude::*;

const ROWS: usize = 4;
const TOKENS: usize = 5000;
const TOP_P: f32 = 0.9;

fn main() -> warpline::Result<()> {
    let device = Device::best()?;
    let logits = device.normal(0.0f32, 3.0, ROWS * TOKENS, 1).collect()?;

    let peaked = logits.iter().chunks(TOKENS).zip_fold(|x| x, f32::max);
    let summed = peaked.zip_fold(|(x, peak)| (x - peak).exp(), |a, b| a + b);
    let shares = summed.map(|((x, peak), total)| (x - peak).exp() / total).collect()?;

    let likeliest = shares.iter().chunks(TOKENS).top_k(3).map(Option::unwrap).collect()?.to_vec()?;

    let mut falling = shares.iter().map(Reverse).collect()?;
    falling.chunks_mut(TOKENS).sort()?;
    let before = falling.iter().map(|Reverse(share)| share).chunks(TOKENS).exclusive_scan(0.0, |a, b| a + b);
    let needed = before.map(|before| u32::from(before < TOP_P)).chunks(TOKENS).sum().collect()?.to_vec()?;

    for (row, (best, needed)) in likeliest.chunks(3).zip(needed).enumerate() {
        println!("row {row}: {needed} tokens reach {TOP_P}, and the likeliest are {best:.3?}");
        assert_eq!(best[0].1, falling.get(row * TOKENS)?.0);
    }
    Ok(())
}
