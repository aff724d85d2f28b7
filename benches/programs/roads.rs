//! Connected components and shortest paths on a square of streets, of which a quarter are closed.

use crate::harness::{below, size};
use crate::{measure, verify};
use std::{cmp::Reverse, collections::BinaryHeap};
use warpline::{AtomicView, Result, prelude::*};

const FAR: u32 = u32::MAX;

/// Compressed rows of `[neighbour, length]`.
struct Roads {
    offsets: DeviceVec<u32>,
    streets: DeviceVec<[u32; 2]>,
}

fn street(vertex: usize, way: usize, side: usize) -> Option<[u32; 2]> {
    let (at, step) = if way < 2 { (vertex % side, 1) } else { (vertex / side, side) };
    let other = if way % 2 == 0 { (at > 0).then(|| vertex - step) } else { (at + 1 < side).then(|| vertex + step) }?;
    let edge = 2 * vertex.min(other) + way / 2;
    (below(1, edge, 4) > 0).then(|| [other as u32, 1 + below(2, edge, 100) as u32])
}

fn row(vertex: usize, side: usize) -> impl Iterator<Item = [u32; 2]> {
    (0..4).filter_map(move |way| street(vertex, way, side))
}

/// Halves the path on its way.
fn root(parents: AtomicView<u32>, mut vertex: u32) -> u32 {
    let mut parent = parents.load_cached(vertex as usize);
    while parent != vertex {
        let next = parents.load_cached(parent as usize);
        if next != parent {
            parents.store(vertex as usize, next);
        }
        (vertex, parent) = (parent, next);
    }
    vertex
}

/// The lowest vertex of each vertex's component.
fn components(Roads { offsets, streets }: &Roads) -> Result<DeviceVec<u32>> {
    let vertices = offsets.device().range(0..offsets.len() as u32 - 1);
    let mut parents = vertices.clone().collect()?;
    vertices.clone().with((offsets, streets, parents.atomic())).for_each(|(vertex, (offsets, streets, parents))| {
        let row = streets.slice(offsets[vertex as usize] as usize..offsets[vertex as usize + 1] as usize);
        for [other, _] in row.iter().filter(|&[other, _]| other < vertex) {
            let (mut a, mut b) = (root(parents, vertex), root(parents, other));
            while a != b {
                let Err(parent) = parents.compare_exchange(a.max(b) as usize, a.max(b), a.min(b)) else { break };
                (a, b) = (parent, a.min(b));
            }
        }
    })?;
    vertices.with(parents.atomic()).map(|(vertex, parents)| root(parents, vertex)).collect()
}

/// Bellman and Ford's method on a frontier of `[vertex, round]`. A stamp keeps a vertex from entering one frontier twice.
fn distances(Roads { offsets, streets }: &Roads, source: usize) -> Result<DeviceVec<u32>> {
    let (device, n) = (offsets.device(), offsets.len() - 1);
    let (best, stamps) = device.range(0..n).map(move |v| (if v == source { 0 } else { FAR }, 0u32)).unzip()?;
    let frontier = || -> Result<_> { Ok((device.repeat([source as u32, 1], n).collect()?, device.value(1)?)) };
    let mut rounds = device.record((best, stamps, frontier()?, frontier()?), |(best, stamps, from, to), round| {
        for _ in 0..2 {
            let rows = from.0.iter().take_counted(&from.1).with(offsets);
            let rows = rows.map(|([v, round], offsets)| [v, round, offsets[v as usize], offsets[v as usize + 1]]);
            let edges = rows.flat_map(|[.., start, end]| (end - start) as usize, |row, i| (row, row[2] as usize + i));
            let tables = (streets, best.atomic(), stamps.atomic());
            let nearer = edges.with(tables).filter_map(|(([vertex, round, ..], edge), (streets, best, stamps))| {
                let [other, length] = streets[edge];
                let through = best.load(vertex as usize) + length;
                (through < best.fetch_min(other as usize, through) && stamps.swap(other as usize, round) != round)
                    .then_some([other, round + 1])
            });
            nearer.write_counted(&mut to.0, &mut to.1)?;
            std::mem::swap(from, to);
        }
        round.stop_if(&from.1, |len| len == 0)
    })?;
    rounds.replay(usize::MAX).map(|_| rounds.into_state().0)
}

/// Dijkstra's method. Distances count from 1, and 0 is out of reach.
fn distances_reference(source: usize, side: usize) -> Vec<f64> {
    let (mut best, mut heap) = (vec![0.0; side * side], BinaryHeap::from([Reverse((1, source))]));
    while let Some(Reverse((here, vertex))) = heap.pop() {
        if best[vertex] == 0.0 {
            best[vertex] = f64::from(here);
            heap.extend(row(vertex, side).map(|[other, length]| Reverse((here + length, other as usize))));
        }
    }
    best
}

pub fn run(device: &Device) -> Result<()> {
    let side = size(2048, 48);
    let (n, source) = (side * side, side * side / 2 + side / 2);
    let degrees = device.range(0..n).map(move |vertex| row(vertex, side).count() as u32);
    let roads = Roads {
        offsets: device.repeat(0, 1).chain(degrees).inclusive_scan(|a, b| a + b).collect()?,
        streets: device.range(0..4 * n).filter_map(move |i| street(i / 4, i % 4, side)).collect()?,
    };
    let edges = roads.streets.len();
    let labels = measure(device, "components", edges, 8 * (edges + n), || components(&roads))?;
    verify("components", &labels.to_vec()?, 0.0, || {
        let lowest = |vertex| distances_reference(vertex, side).iter().position(|&far| far > 0.0).unwrap();
        (0..n).map(|vertex| lowest(vertex) as f64).collect()
    });
    let best = measure(device, "sssp", edges, 8 * (edges + n), || distances(&roads, source))?;
    let best: Vec<_> = best.to_vec()?.iter().map(|far| far.wrapping_add(1)).collect();
    verify("sssp", &best, 0.0, || distances_reference(source, side));
    Ok(())
}
