//! Rows that are gathered, scattered and paired, and their folds as outputs, agree with serial loops.

use crate::common::*;
use proptest::prelude::*;
use std::cmp::Reverse;
use warpline::iter::{Grouped, Grouping, Numbered};
use warpline::prelude::*;
use warpline::{Error, Result};

/// Widths that are whole vectors, or any.
fn widths() -> impl Strategy<Value = usize> {
    prop_oneof![(0..40usize).prop_map(|vectors| 4 * vectors), 0..70usize]
}

/// The cells that a slice skips: mostly none, so that it is aligned.
fn skews() -> impl Strategy<Value = usize> {
    prop_oneof![3 => Just(0), 1 => 1..4usize]
}

fn row_numbers(len: usize, rows: usize) -> Vec<usize> {
    random_below(len, 2, rows as u32).into_iter().map(|row| row as usize).collect()
}

#[test]
fn rows_are_gathered() {
    check(32, (1..50usize, 0..120usize, widths(), skews()), |device, &(rows, len, width, skew)| {
        let cells = random_below(skew + rows * width, 1, u32::MAX);
        let indices = row_numbers(len, rows);
        let want: Vec<_> = indices.iter().flat_map(|row| &cells[skew + row * width..][..width]).copied().collect();
        let (x, indices) = (device.upload(&cells)?, device.upload(&indices)?);
        let gathered = x.slice(skew..).iter().into_grid([rows, width]).gather_rows(&indices);
        assert_eq!((gathered.shape(), gathered.len()), ([len, width], want.len()));
        assert_items(gathered.clone(), want.clone());

        let column = |column| want.iter().skip(column).step_by(width).copied().reduce(u32::wrapping_add);
        assert_items(gathered.columns().reduce(u32::wrapping_add), (0..width).map(column));
        Ok(())
    });
}

#[test]
fn a_row_is_cycled() {
    check(16, (0..40usize, widths(), skews()), |device, &(times, width, skew)| {
        let cells = random_below(skew + width, 1, u32::MAX);
        let x = device.upload(&cells)?;
        assert_items(x.slice(skew..).iter().cycle(times), cells[skew..].repeat(times));
        assert!(width < 2 || matches!(x.slice(..).iter().cycle(usize::MAX).collect(), Err(Error::TooLong { .. })));
        Ok(())
    });
}

#[test]
fn rows_are_gathered_from_past_32_bits() {
    on_devices(|device| {
        let indices = device.upload(&[(1 << 33) - 1, 0])?;
        let gathered = device.range(0..4usize << 33).into_grid([1 << 33, 4]).gather_rows(&indices);
        assert_items(gathered, ((4 << 33) - 4..4 << 33).chain(0..4));
        Ok(())
    });
}

#[test]
fn the_last_row_for_each_place_is_scattered() {
    check(32, (1..50usize, 0..120usize, widths(), skews()), |device, &(rows, len, width, skew)| {
        let cells = random_below(len * width, 1, u32::MAX);
        let indices = row_numbers(len, rows);
        let mut want = random_below(skew + rows * width, 3, u32::MAX);
        let mut target = device.upload(&want)?;
        for (row, index) in indices.iter().enumerate() {
            want[skew + index * width..][..width].copy_from_slice(&cells[row * width..][..width]);
        }
        let (x, indices) = (device.upload(&cells)?, device.upload(&indices)?);
        x.iter().into_grid([len, width]).scatter_rows(&indices, target.slice_mut(skew..))?;
        assert_items(target.iter(), want);
        Ok(())
    });
}

#[test]
fn bad_row_numbers_and_shapes_are_errors() {
    on_devices(|device| {
        let (x, indices) = (device.upload(&[1u32; 8])?, device.upload(&[0, 2])?);
        let grid = |shape| x.iter().into_grid::<2>(shape);
        let gathered = items(grid([2, 4]).gather_rows(&indices));
        assert!(matches!(gathered, Err(Error::GatherOutOfRange { index: 2, len: 2, .. })));
        assert!(matches!(items(grid([3, 4]).gather_rows(&indices)), Err(Error::ShapeMismatch { .. })));

        let mut target = device.upload(&[0u32; 9])?;
        let scattered = grid([2, 4]).scatter_rows(&indices, target.slice_mut(..8));
        assert!(matches!(scattered, Err(Error::ScatterOutOfRange { index: 2, len: 2, .. })));
        let scattered = grid([4, 2]).scatter_rows(&indices, target.slice_mut(..8));
        assert!(matches!(scattered, Err(Error::LengthMismatch { .. })));
        let error = grid([2, 4]).scatter_rows(&indices, target.slice_mut(..)).unwrap_err();
        assert!(error.to_string().contains("9 items is not whole rows of 4"), "{error}");
        assert_items(target.iter(), [0; 9]);

        assert!(matches!(items(grid([2, 4]).pair_rows(grid([4, 2]), 0, pair_step)), Err(Error::LengthMismatch { .. })));
        let empty = || x.slice(..0).iter().into_grid([1 << 40, 0]);
        assert!(matches!(empty().pair_rows(empty(), 0, pair_step).collect(), Err(Error::TooLong { .. })));
        Ok(())
    });
}

/// It depends on the order of the columns, tells the sides apart, and refuses a zero on the right.
fn pair_step(fold: u32, left: u32, right: u32) -> u32 {
    assert!(right != 0);
    tangle(fold, left).wrapping_sub(right << 1)
}

/// Sides around the edge of a tile.
fn sides() -> impl Strategy<Value = usize> {
    prop_oneof![0..5usize, 30..70usize, 127..131usize]
}

#[test]
fn rows_are_paired_column_by_column() {
    check(12, ([sides(), sides()], 0..40usize), |device, &([down, across], width)| {
        let left = random_below(down * width, 1, u32::MAX);
        let right: Vec<_> = random_below(across * width, 2, u32::MAX).into_iter().map(|cell| cell + 1).collect();
        let fold = |pair: usize| {
            let cells = left[pair / across * width..][..width].iter().zip(&right[pair % across * width..]);
            cells.fold(5, |fold, (&left, &right)| pair_step(fold, left, right))
        };
        let (x, y) = (device.upload(&left)?, device.upload(&right)?);
        let (x, y) = (x.iter().into_grid([down, width]), y.iter().into_grid([across, width]));
        assert_items(x.clone().pair_rows(y.clone(), 5, pair_step), (0..down * across).map(fold));

        // A wide fold has smaller tiles.
        let wide = x.pair_rows(y, [5, 0, 0], |[fold, _, count], a, b| [pair_step(fold, a, b), fold, count + 1]);
        assert_items(wide.map(|[fold, _, count]| (fold, count)), (0..down * across).map(|i| (fold(i), width as u32)));
        Ok(())
    });
}

#[test]
fn a_panic_in_a_pair_is_an_error() {
    on_devices(|device| {
        let x = device.range(0..2000u32).map(|cell| cell ^ 1999).collect()?;
        let grid = x.iter().into_grid([100, 20]);
        assert!(matches!(items(grid.clone().pair_rows(grid, 0, pair_step)), Err(Error::Panic { .. })));
        Ok(())
    });
}

#[test]
fn the_best_cells_of_rows_that_share_look_ups_are_found() {
    // The last has an index past its table. Others lack rows of a band or columns of a batch, or are cut into pieces.
    for (shape @ [planes, rows, width], k, is_bad) in [
        ([1, 4, 1000], 3, false),
        ([2, 3, 513], 40, false),
        ([1, 9, 5], 70, false),
        ([1, 5, 9001], 2, false),
        ([1, 4, 1000], 3, true),
    ] {
        let (left, right) = (random_below(planes * rows, 1, 500), random_below(width, 2, 500));
        on_devices(|device| {
            let (x, y) = (device.upload(&left)?, device.upload(&right[is_bad.into()..])?);
            let pairs = device.grid_indices(shape).with((&x, &y));
            let nearness = pairs.map(move |([plane, i, j], (x, y))| Reverse(x[plane * rows + i].abs_diff(y[j])));
            let nearest = items(nearness.chunks(width).top_k(k));
            if is_bad {
                assert!(matches!(nearest, Err(Error::Panic { .. })));
                return Ok(());
            }
            let want = left.iter().flat_map(|own| {
                let mut all: Vec<_> = right.iter().map(|other| Reverse(own.abs_diff(*other))).enumerate().collect();
                all.sort_by_key(|&(_, Reverse(distance))| distance);
                (0..k).map(move |rank| all.get(rank).copied())
            });
            assert_same(&nearest?, &want.collect::<Vec<_>>());
            Ok(())
        });
    }
}

/// Checks that the sums of the `lines` of `cells` are kept, and that one place fewer is refused.
fn check_kept<I, G>(device: &Device, grouped: Grouped<I, G>, cells: &[u32], lines: &[Vec<usize>]) -> Result<()>
where
    I: DeviceIterator<Item = u32>,
    G: Grouping<u32, Value = u32, Labels = Numbered>,
{
    fn halved(sum: u32) -> u32 {
        sum / 2
    }
    let sums: Vec<_> = lines.iter().map(|line| line.iter().map(|&cell| cells[cell]).reduce(|a, b| a + b)).collect();
    let mut want = vec![(0, 0); cells.len()];
    for (line, sum) in lines.iter().zip(&sums) {
        line.iter().for_each(|&cell| want[cell] = (cells[cell], sum.unwrap()));
    }
    let summed = grouped.zip_fold(std::convert::identity, u32::wrapping_add);
    let mut kept = device.repeat(u32::MAX, lines.len() + 1).collect()?;
    assert_items(summed.clone().keep_folds(halved, kept.slice_mut(..)), want);
    assert_items(kept.iter(), sums.into_iter().chain([None]).map(|sum| sum.map_or(u32::MAX, halved)));
    let refused = items(summed.keep_folds(halved, kept.slice_mut(2..)));
    assert!(matches!(refused, Err(Error::TargetTooShort { .. })));
    Ok(())
}

#[test]
fn folds_are_kept_beside_their_items() {
    // A row has a thread, some lanes, some warps or some blocks.
    for (len, width) in [(3000, 7), (3000, 100), (5120, 1024), (40_000, 20_000), (0, 0)] {
        let cells = random_below(len, 1, 1000);
        let indices: Vec<_> = (0..len).collect();
        on_devices(|device| {
            let x = device.upload(&cells)?;
            let columns = |outer, rows, inner| -> Vec<Vec<usize>> {
                let line = |line| (0..rows).map(|row| (line / inner * rows + row) * inner + line % inner).collect();
                (0..outer * inner).map(line).collect()
            };
            for shape @ [outer, rows, inner] in [[len / 20, 10, 2], [2, len / 40, 20]] {
                if outer * inner > 0 {
                    check_kept(device, x.iter().into_grid(shape).along(1), &cells, &columns(outer, rows, inner))?;
                }
            }
            if len == 0 {
                return Ok(());
            }
            let rows: Vec<_> = indices.chunks(width).map(<[_]>::to_vec).collect();
            check_kept(device, x.iter().chunks(width), &cells, &rows)
        });
    }
}
