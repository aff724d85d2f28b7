//! Conway's game of life on a torus. A glider moves one cell down and right in four steps.
//!
//! `cargo run --release -p warpline-tutorial --bin game_of_life`

use warpline::{Window, edge::Wrap, prelude::*};

const SHAPE: [usize; 2] = [30, 40];
const GLIDER: [[usize; 2]; 5] = [[0, 1], [1, 2], [2, 0], [2, 1], [2, 2]];
const MOVES: usize = 45;

/// The next state of the cell in the middle of a window. The count of live cells includes that cell.
fn next(cells: Window<u8, 2, 1>) -> u8 {
    let alive: u8 = cells.iter().sum();
    u8::from(alive == 3 || (alive == 4 && cells[[0, 0]] == 1))
}

fn main() -> warpline::Result<()> {
    let device = Device::best()?;
    eprintln!("running on {device}");

    let mut world = device.grid_indices(SHAPE).map(|cell| u8::from(GLIDER.contains(&cell))).collect()?;
    for _ in 0..4 * MOVES {
        world = world.iter().into_grid(SHAPE).stencil(Wrap).map(next).collect()?;
    }

    let alive = device.grid_indices(SHAPE).zip(&world).filter_map(|(cell, is_alive)| (is_alive == 1).then_some(cell));
    let alive = alive.collect()?.to_vec()?;
    let by_column = world.iter().into_grid(SHAPE).columns().sum().collect()?.to_vec()?;
    println!("after {} steps the glider is at {alive:?}", 4 * MOVES);
    assert_eq!(alive, GLIDER.map(|[y, x]| [(y + MOVES) % SHAPE[0], (x + MOVES) % SHAPE[1]]));
    assert_eq!(by_column[MOVES % SHAPE[1]..][..3], [1, 2, 2]);
    Ok(())
}
