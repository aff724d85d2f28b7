//! Atomic updates after a branch. They have no answer, so `for_each` runs them. Clearing their table is timed.

use crate::Program;
use crate::bench::Bench;
use crate::harness::{below, is_small, size, unit};
use crate::table::{Host, Table, span};
use warpline::{Result, prelude::*};

const UNREACHED: u32 = u32::MAX;

pub const PROGRAMS: &[(&str, Program)] = &[("deposit_charge", run_deposit_charge), ("relax_edges", run_relax_edges)];

/// Shares a particle's charge between two cells, unless it is outside the grid or in a wall.
fn deposit_charge([x, y]: [f32; 2], walls: impl Table<u8>, width: usize, mut add: impl FnMut(usize, u32)) {
    if x < 0.0 || y < 0.0 || x >= (width - 1) as f32 || y >= width as f32 {
        return;
    }
    let cell = y as usize * width + x as usize;
    if walls[cell] == 0 {
        let share = ((x - x.floor()) * 256.0) as u32;
        add(cell, 256 - share);
        add(cell + 1, share);
    }
}

fn run_deposit_charge(bench: &Bench) -> Result<()> {
    let n = size(1 << 24, 5000);
    let width = 500;
    let particles = bench.tabulate(n, |i| [1, 2].map(|seed| unit(seed, i).mul_add(600.0, -50.0)))?;
    let walls = bench.tabulate(width * width, |i| u8::from(below(3, i, 4) == 0))?;

    let mut expected = vec![0; width * width];
    if is_small() {
        let walls = walls.to_vec()?;
        for particle in particles.to_vec()? {
            deposit_charge(particle, Host(&walls), width, |cell, charge| expected[cell] += charge);
        }
    }
    let run = || {
        let mut grid = bench.device.repeat(0u32, width * width).collect()?;
        particles.iter().with((&walls, grid.atomic())).for_each(move |(particle, (walls, grid))| {
            deposit_charge(particle, walls, width, |cell, charge| _ = grid.fetch_add(cell, charge));
        })?;
        Ok(grid)
    };
    bench.row("for_each", n, run, |grid| grid.to_vec(), expected)
}

/// One round of Bellman and Ford's shortest paths. An edge is its target and its length.
fn relax_edges(
    vertex: usize,
    starts: impl Table<u32>,
    edges: impl Table<[u32; 2]>,
    distances: impl Table<u32>,
    mut lower: impl FnMut(usize, u32),
) {
    let distance = distances[vertex];
    if distance == UNREACHED {
        return;
    }
    for edge in span(starts, vertex) {
        let [target, length] = edges[edge];
        if distance + length < distances[target as usize] {
            lower(target as usize, distance + length);
        }
    }
}

fn run_relax_edges(bench: &Bench) -> Result<()> {
    let n = size(1 << 21, 5000);
    let (starts, len) = bench.starts(n, 16)?;
    let edges = bench.tabulate(len, move |i| [below(1, i, n) as u32, below(2, i, 100) as u32])?;
    let distances = bench.tabulate(n, |i| if below(3, i, 4) == 0 { UNREACHED } else { below(4, i, 1000) as u32 })?;

    let mut expected = vec![UNREACHED; n];
    if is_small() {
        let (starts, edges, distances) = (starts.to_vec()?, edges.to_vec()?, distances.to_vec()?);
        for vertex in 0..n {
            relax_edges(vertex, Host(&starts), Host(&edges), Host(&distances), |target, distance| {
                expected[target] = distance.min(expected[target]);
            });
        }
    }
    let run = || {
        let mut next = bench.device.repeat(UNREACHED, n).collect()?;
        let vertices = bench.device.range(0..n).with((&starts, &edges, &distances, next.atomic()));
        vertices.for_each(|(vertex, (starts, edges, distances, next))| {
            relax_edges(vertex, starts, edges, distances, |target, distance| _ = next.fetch_min(target, distance));
        })?;
        Ok(next)
    };
    bench.row("for_each", n, run, |next| next.to_vec(), expected)
}
