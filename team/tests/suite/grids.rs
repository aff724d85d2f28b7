use crate::data::*;
use warpline::Window;
use warpline::edge::{Clamp, Edge, Fill, Wrap};
use warpline_team::Result;
use warpline_team::prelude::*;

const RADIUS: usize = 2;
const COLUMNS: usize = 12;

/// What a stencil can tell of a cell: a digest of its window's middle column and corners, its position and its border.
type Seen = (u32, [usize; 2], bool);

const OFFSETS: [[isize; 2]; 7] = [[-2, 0], [-1, 0], [0, 0], [1, 0], [2, 0], [-2, -2], [2, 2]];

fn digest(cell_at: impl Fn([isize; 2]) -> u32) -> u32 {
    OFFSETS.into_iter().fold(0, |digest: u32, offset| digest.wrapping_mul(31).wrapping_add(cell_at(offset)))
}

fn look(window: Window<u32, 2, RADIUS>) -> Seen {
    (digest(|offset| window[offset]), window.position(), window.is_border())
}

/// `inside` gives the index that stands for one beyond a side of this length, or `None` for the filling.
fn check(team: &Team, edge: impl Edge<u32>, inside: fn(isize, isize) -> Option<isize>) -> Result<()> {
    // With few rows, some ranks have none, and a halo comes from several ranks or wraps more than once.
    for rows in [0, 1, 3, 11, 70] {
        let (whole, shape) =
            (Vec::from_iter(pairs((rows * COLUMNS) as u32, 1000).into_iter().map(key)), [rows, COLUMNS]);
        let expect = |position: [usize; 2]| {
            let cell_at = |offset: [isize; 2]| {
                let [row, column] =
                    [0, 1].map(|axis| inside(position[axis] as isize + offset[axis], shape[axis] as isize));
                row.zip(column).map_or(9, |(row, column)| whole[row as usize * COLUMNS + column as usize])
            };
            (
                digest(cell_at),
                position,
                (0..2).any(|axis| position[axis] < RADIUS || position[axis] + RADIUS >= shape[axis]),
            )
        };
        let own_rows = team.share(rows);
        let own = team.device()?.upload(&whole[own_rows.start * COLUMNS..own_rows.end * COLUMNS])?;
        let expected =
            Vec::from_iter(own_rows.flat_map(|row| (0..COLUMNS).map(move |column| [row, column])).map(expect));
        // A call overlaps its work with the exchange once it has run before.
        for _ in 0..3 {
            assert_eq!(team.grid(&own, shape).stencil::<RADIUS>(edge).map(look)?.to_vec()?, expected, "{rows} rows");
        }
    }
    Ok(())
}

pub fn a_stencil_sees_the_whole_grid(team: &Team) -> Result<()> {
    check(team, Clamp, |index, len| Some(index.clamp(0, len - 1)))?;
    check(team, Wrap, |index, len| Some(index.rem_euclid(len)))?;
    check(team, Fill(9), |index, len| (0..len).contains(&index).then_some(index))
}
