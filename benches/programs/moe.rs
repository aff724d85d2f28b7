//! A mixture of experts without the experts: pick two for each token, order the tokens' rows by expert, and mix them back.

use crate::harness::{size, unit};
use crate::{measure, verify};
use half::bf16;
use std::array::from_fn;
use warpline::{Result, prelude::*};

const EXPERTS: usize = 64;

/// Token `t` makes picks `2 * t` and `2 * t + 1`. A slot is a row of the experts' input.
struct Routes {
    gates: DeviceVec<f32>,
    pick_of_slot: DeviceVec<u32>,
    slot_of_pick: DeviceVec<u32>,
    counts: DeviceVec<usize>,
}

fn logit(i: usize) -> f32 {
    4.0 * unit(1, i) + (i % EXPERTS) as f32 / 128.0
}

fn activation(i: usize) -> bf16 {
    bf16::from_f32(unit(2, i) - 0.5)
}

fn route(logits: &DeviceVec<f32>) -> Result<Routes> {
    let device = logits.device();
    let best = logits.iter().chunks(EXPERTS).top_k(2).map(Option::unwrap);
    let (experts, scores) = best.map(|(expert, score)| (expert as u8, score)).unzip()?;
    let gates = scores.iter().enumerate().with(&scores).map(|((i, own), all)| (1.0 + (all[i ^ 1] - own).exp()).recip());
    let (gates, counts) = (gates.collect()?, experts.iter().map(usize::from).histogram(EXPERTS)?);
    let pick_of_slot = experts.iter().argsort_u32()?;
    let mut slot_of_pick = device.repeat(0, experts.len()).collect()?;
    device.range(0..experts.len() as u32).scatter(pick_of_slot.iter().widen(), &mut slot_of_pick)?;
    Ok(Routes { gates, pick_of_slot, slot_of_pick, counts })
}

fn permute<T: warpline::Item + 'static>(rows: &DeviceVec<T>, routes: &Routes, width: usize) -> Result<DeviceVec<T>> {
    let cells = rows.device().grid_indices([routes.gates.len(), width]).with((rows, &routes.pick_of_slot));
    cells.map(move |([slot, column], (rows, picks))| rows[picks[slot] as usize / 2 * width + column]).collect()
}

fn mix(gates: [f32; 2], a: bf16, b: bf16) -> bf16 {
    bf16::from_f32(gates[0].mul_add(a.to_f32(), gates[1] * b.to_f32()))
}

fn combine<T: warpline::Item + 'static>(
    rows: &DeviceVec<T>,
    routes: &Routes,
    width: usize,
    mix: impl Fn([f32; 2], T, T) -> T + warpline::Closure,
) -> Result<DeviceVec<T>> {
    let cells = rows.device().grid_indices([routes.gates.len() / 2, width]);
    let mixed =
        cells.with((rows, &routes.slot_of_pick, &routes.gates)).map(move |([token, column], (rows, slots, gates))| {
            let of = |pick: usize| rows[slots[pick] as usize * width + column];
            mix([gates[2 * token], gates[2 * token + 1]], of(2 * token), of(2 * token + 1))
        });
    mixed.collect()
}

/// The expert and the gate of each pick, and the pick of each slot.
fn routes_reference(tokens: usize) -> (Vec<(usize, f64)>, Vec<usize>) {
    let picks = (0..tokens).flat_map(|token| {
        let mut all: [_; EXPERTS] = from_fn(|expert| (expert, f64::from(logit(token * EXPERTS + expert)).exp()));
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        [all[0], all[1]].map(|(expert, power)| (expert, power / (all[0].1 + all[1].1)))
    });
    let (picks, mut order): (Vec<_>, Vec<_>) = (picks.collect(), (0..2 * tokens).collect());
    order.sort_by_key(|&pick| picks[pick].0);
    (picks, order)
}

pub fn run(device: &Device) -> Result<()> {
    let (tokens, width) = (size(1 << 14, 256), size(4096, 64));
    let logits = device.range(0..tokens * EXPERTS).map(logit).collect()?;
    let routes = measure(device, "moe_route", tokens, 4 * tokens * EXPERTS, || route(&logits))?;
    let mut answer: Vec<_> = routes.pick_of_slot.to_vec()?.into_iter().map(f64::from).collect();
    answer.extend(routes.counts.to_vec()?.iter().map(|&count| count as f64));
    verify("moe_route", &answer, 0.0, || {
        let (picks, order) = routes_reference(tokens);
        let counts = (0..EXPERTS).map(|expert| picks.iter().filter(|pick| pick.0 == expert).count());
        order.into_iter().chain(counts).map(|number| number as f64).collect()
    });

    let n = tokens * width;
    let permuted = || {
        let order = routes_reference(tokens).1;
        (0..2 * n).map(|i| activation(order[i / width] / 2 * width + i % width).to_f64()).collect()
    };
    let combined = || {
        let (picks, order) = routes_reference(tokens);
        let slot = |pick| order.iter().position(|&other| other == pick).unwrap();
        let part = |pick: usize, column| picks[pick].1 * activation(slot(pick) * width + column).to_f64();
        (0..n).map(|i| part(i / width * 2, i % width) + part(i / width * 2 + 1, i % width)).collect()
    };
    let (inputs, outputs) =
        (device.range(0..n).map(activation).collect()?, device.range(0..2 * n).map(activation).collect()?);
    let answer = measure(device, "moe_permute", n, 6 * n, || permute(&inputs, &routes, width))?;
    verify("moe_permute", &answer.to_vec()?, 0.0, permuted);
    let answer = measure(device, "moe_combine", n, 6 * n, || combine(&outputs, &routes, width, mix))?;
    verify("moe_combine", &answer.to_vec()?, 4e-3, combined);
    Ok(())
}
