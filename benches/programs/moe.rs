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
    offsets: DeviceVec<usize>,
}

fn logit(i: usize) -> f32 {
    4.0 * unit(1, i) + (i % EXPERTS) as f32 / 128.0
}

fn activation(i: usize) -> bf16 {
    bf16::from_f32(unit(2, i) - 0.5)
}

fn route(logits: &DeviceVec<f32>) -> Result<Routes> {
    let best = logits.iter().chunks(EXPERTS).top_k(2).map(Option::unwrap);
    let (experts, scores) = best.map(|(expert, score)| (expert as u8, score)).unzip()?;
    let gates = scores.iter().enumerate().with(&scores).map(|((i, own), all)| (1.0 + (all[i ^ 1] - own).exp()).recip());
    let slots = experts.iter().argsort_groups(EXPERTS)?;
    Ok(Routes { gates: gates.collect()?, pick_of_slot: slots.order, slot_of_pick: slots.ranks, offsets: slots.offsets })
}

fn permute(rows: &DeviceVec<bf16>, routes: &Routes, width: usize) -> Result<DeviceVec<bf16>> {
    let tokens = routes.pick_of_slot.iter().map(|pick| pick as usize / 2);
    rows.iter().into_grid([rows.len() / width, width]).gather_rows(tokens).collect()
}

fn mix(gates: [f32; 2], a: bf16, b: bf16) -> bf16 {
    bf16::from_f32(gates[0].mul_add(a.to_f32(), gates[1] * b.to_f32()))
}

fn combine(rows: &DeviceVec<bf16>, routes: &Routes, width: usize) -> Result<DeviceVec<bf16>> {
    let slots = |rank| routes.slot_of_pick.iter().skip(rank).step_by(2).widen();
    let picked = |rank| rows.iter().into_grid([routes.gates.len(), width]).gather_rows(slots(rank));
    let cells =
        warpline::zip((picked(0), picked(1), rows.device().grid_indices(picked(0).shape()))).with(&routes.gates);
    cells.map(|((a, b, [token, _]), gates)| mix([gates[2 * token], gates[2 * token + 1]], a, b)).collect()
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
    answer.extend(routes.offsets.to_vec()?.windows(2).map(|ends| (ends[1] - ends[0]) as f64));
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
    let answer = measure(device, "moe_combine", n, 6 * n, || combine(&outputs, &routes, width))?;
    verify("moe_combine", &answer.to_vec()?, 4e-3, combined);
    Ok(())
}
