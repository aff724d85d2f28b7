//! Turns loose triangles into a mesh in which each vertex is stored once and triangles refer to it by index.
//!
//! `cargo run --release --example weld_vertices [SQUARES]`, for a hilly sheet with that many squares along each side.

use warpline::prelude::*;

type Vertex = [f32; 3];

/// Corner `index` of a sheet whose squares are each cut into two triangles.
fn corner(index: usize, side: usize) -> Vertex {
    let (square, (right, up)) = (index / 6, [(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)][index % 6]);
    let (x, y) = ((square % side + right) as f32, (square / side + up) as f32);
    [x, y, (0.1 * x).sin() * (0.1 * y).cos()]
}

/// The distinct vertices, and each corner's index among them.
fn weld(corners: &DeviceVec<Vertex>) -> warpline::Result<(DeviceVec<Vertex>, DeviceVec<usize>)> {
    // The sort tells -0 from 0, and adding 0 makes them one.
    let corners = corners.iter().map(|corner| corner.map(|coordinate| coordinate + 0.0));
    let mut sorted = corners.clone().collect()?;
    sorted.sort()?;
    let vertices = sorted.iter().dedup().collect()?;
    let indices = vertices.iter().lower_bound(corners).collect()?;
    Ok((vertices, indices))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let side = match std::env::args().nth(1) {
        Some(text) => {
            text.parse::<u16>().ok().filter(|&side| side > 0).ok_or("SQUARES must be from 1 to 65535")?.into()
        }
        None => 100usize,
    };
    let corners = Device::best()?.range(0..6 * side * side).map(move |index| corner(index, side)).collect()?;
    let (vertices, indices) = weld(&corners)?;

    assert!(vertices.iter().gather(&indices).zip(&corners).all(|(welded, corner)| welded == corner)?);
    println!("{} triangles have {} corners and {} vertices", corners.len() / 3, corners.len(), vertices.len());
    println!("the first triangle joins the vertices {:?}", indices.slice(..3).to_vec()?);
    Ok(())
}
