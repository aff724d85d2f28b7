//! Breadth-first search of a road map: a square of crossings, with a quarter of its streets closed.

use crate::harness::{size, unit};
use crate::{measure, verify};
use std::collections::VecDeque;
use warpline::{DeviceValue, Fields, Result, State, prelude::*};

const UNSEEN: u32 = u32::MAX;

struct Graph {
    offsets: DeviceVec<u32>,
    neighbours: DeviceVec<u32>,
}

struct Frontier {
    nodes: DeviceVec<u32>,
    len: DeviceValue<usize>,
}

impl State for Frontier {
    fn list<'a>(&'a mut self, fields: &mut Fields<'a>) {
        fields.add(&mut self.nodes).add(&mut self.len);
    }
}

/// The streets along the top and the left are all open.
fn neighbours(side: usize, node: usize) -> impl Iterator<Item = usize> {
    let leads_right = move |node: usize| node % side + 1 < side && (node < side || unit(1, 2 * node) < 0.75);
    let leads_down =
        move |node: usize| node / side + 1 < side && (node.is_multiple_of(side) || unit(1, 2 * node + 1) < 0.75);
    let before =
        [node.checked_sub(side).filter(|&up| leads_down(up)), node.checked_sub(1).filter(|&left| leads_right(left))];
    before.into_iter().chain([leads_right(node).then_some(node + 1), leads_down(node).then_some(node + side)]).flatten()
}

fn road_map(device: &Device, side: usize) -> Result<Graph> {
    let (mut offsets, mut all) = (vec![0], Vec::new());
    for node in 0..side * side {
        all.extend(neighbours(side, node).map(|neighbour| neighbour as u32));
        offsets.push(all.len() as u32);
    }
    Ok(Graph { offsets: device.upload(&offsets)?, neighbours: device.upload(&all)? })
}

fn advance(graph: &Graph, depths: &mut DeviceVec<u32>, from: &Frontier, to: &mut Frontier) -> Result<()> {
    to.len.set(0)?;
    let tables = (&graph.offsets, &graph.neighbours, depths.atomic(), to.nodes.atomic(), to.len.atomic());
    let nodes = from.nodes.iter().take_counted(&from.len).widen();
    nodes.with(tables).for_each(|(node, (offsets, neighbours, depths, next, len))| {
        let depth = depths.load(node) + 1;
        for neighbour in neighbours.slice(offsets[node] as usize..offsets[node + 1] as usize) {
            if depths.compare_exchange(neighbour as usize, UNSEEN, depth).is_ok() {
                next.store(len.fetch_add(0, 1), neighbour);
            }
        }
    })
}

/// How many streets from node 0 each node is.
fn search(graph: &Graph) -> Result<DeviceVec<u32>> {
    let (device, nodes) = (graph.offsets.device(), graph.offsets.len() - 1);
    let depths = device.range(0..nodes).map(|node| if node == 0 { 0 } else { UNSEEN }).collect()?;
    let start = || -> Result<_> { Ok(Frontier { nodes: device.repeat(0, nodes).collect()?, len: device.value(1)? }) };
    let mut eight_levels = device.record((depths, start()?, start()?), |(depths, even, odd), round| {
        for _ in 0..4 {
            advance(graph, depths, even, odd)?;
            advance(graph, depths, odd, even)?;
        }
        round.stop_if(&even.len, |len| len == 0)
    })?;
    eight_levels.replay(usize::MAX)?;
    Ok(eight_levels.into_state().0)
}

fn reference(side: usize) -> Vec<u32> {
    let (mut depths, mut queue) = (vec![UNSEEN; side * side], VecDeque::from([0]));
    depths[0] = 0;
    while let Some(node) = queue.pop_front() {
        for neighbour in neighbours(side, node) {
            if depths[neighbour] == UNSEEN {
                depths[neighbour] = depths[node] + 1;
                queue.push_back(neighbour);
            }
        }
    }
    depths
}

pub fn run(device: &Device) -> Result<()> {
    let side = size(2048, 48);
    let (graph, n) = (road_map(device, side)?, side * side);
    let depths = measure(device, "bfs", n, 16 * n + 8 * graph.neighbours.len(), || search(&graph))?;
    // Adding 1 makes the unseen 0, so that they do not drown the checksum.
    let shifted = |depths: Vec<u32>| Vec::from_iter(depths.into_iter().map(|depth| f64::from(depth.wrapping_add(1))));
    verify("bfs", &shifted(depths.to_vec()?), 0.0, || shifted(reference(side)));
    Ok(())
}
