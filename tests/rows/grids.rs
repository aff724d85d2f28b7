//! Positions, views, stencils, transposes and columns agree with serial loops, whatever the sides are.

use crate::common::*;
use proptest::prelude::*;
use rand::RngExt;
use std::array;
use warpline::edge::{Clamp, Fill, Wrap};
use warpline::prelude::*;
use warpline::{Error, Result, Window};

/// Sides that are tiny, odd, whole vectors, or near the edge of a tile.
fn side(most: usize) -> impl Strategy<Value = usize> {
    let near_tile = (1..=most.div_ceil(64), 0..3usize).prop_map(move |(tiles, past)| most.min(64 * tiles + past - 1));
    prop_oneof![2 => 1..5usize, 2 => 1..most, 3 => (1..most / 4).prop_map(|vectors| 4 * vectors), 1 => near_tile]
}

fn matrices() -> impl Strategy<Value = [usize; 2]> {
    prop_oneof![4 => [side(200), side(200)], 1 => [side(9000), side(9)], 1 => [side(9), side(9000)]]
}

fn solids() -> impl Strategy<Value = [usize; 3]> {
    prop_oneof![4 => [side(20), side(20), side(140)], 1 => [side(8), side(1500), side(9)]]
}

/// The items that a grid's slice skips: mostly none, so that it is aligned.
fn skews() -> impl Strategy<Value = usize> {
    prop_oneof![3 => Just(0), 1 => 1..4usize]
}

fn positions<const N: usize>(shape: [usize; N]) -> impl Iterator<Item = [usize; N]> + Clone {
    (0..shape.iter().product())
        .map(move |cell: usize| array::from_fn(|axis| cell / shape[axis + 1..].iter().product::<usize>() % shape[axis]))
}

fn number<const N: usize>(position: [usize; N], shape: [usize; N]) -> usize {
    (0..N).fold(0, |number, axis| number * shape[axis] + position[axis])
}

/// The numbers of the cells within `radii` of `centre`, where `edge` gives what an index stands for on a side.
fn around<const N: usize>(
    (centre, shape): ([usize; N], [usize; N]),
    radii: [usize; N],
    edge: fn(isize, isize) -> isize,
) -> impl Iterator<Item = Option<usize>> {
    positions(radii.map(|radius| 2 * radius + 1)).map(move |step| {
        let at = |axis: usize| {
            edge((centre[axis] + step[axis]) as isize - radii[axis] as isize, shape[axis] as isize) as usize
        };
        (0..N).all(|axis| at(axis) < shape[axis]).then(|| number(array::from_fn(at), shape))
    })
}

fn clamped(index: isize, side: isize) -> isize {
    index.clamp(0, side - 1)
}

/// Depends on every item and on their order.
fn digest(items: impl Iterator<Item = u32>) -> u32 {
    items.fold(0, |digest, item| digest.wrapping_mul(31).wrapping_add(item))
}

fn words(len: usize) -> Vec<u32> {
    random(len, 1, |generator| generator.random())
}

#[test]
fn positions_count_in_row_major_order_and_index_views() {
    check(12, solids(), |device, &shape| {
        let host = words(shape.iter().product());
        let cells = device.upload(&host)?;
        let grid = cells.iter().into_grid(shape);
        let numbers = device.grid_indices(shape).map(move |position| number(position, shape) as u32);
        assert_items(numbers, 0..host.len() as u32);
        let read = device
            .grid_indices(shape)
            .with(&grid)
            .map(|([z, y, x], grid)| (grid[[grid.shape()[0] - 1 - z, y, x]], grid.get([z, y + 1, x.wrapping_sub(1)])));
        let at = |position| host[number(position, shape)];
        let want = |[z, y, x]: [usize; 3]| {
            (at([shape[0] - 1 - z, y, x]), (y + 1 < shape[1] && x > 0).then(|| at([z, y + 1, x - 1])))
        };
        assert_items(read, positions(shape).map(want));
        Ok(())
    });
}

#[test]
fn cells_past_32_bits_have_their_places() {
    on_devices(|device| {
        let (shape, at) = ([70_001, 3, 5_000_000_011], [69_999, 2, 4_999_999_999]);
        assert_eq!(device.grid_indices(shape).get(number(at, shape))?, at);
        let grid = device.range(0..shape.iter().product::<usize>()).into_grid(shape);
        let window = grid.clone().stencil::<1>(Wrap).get(number(at, shape))?;
        assert_eq!((window.position(), window[[1, 1, -1]]), (at, number([70_000, 0, 4_999_999_998], shape)));
        let turned = grid.transpose();
        assert_eq!(turned.get(number([at[0], at[2], at[1]], turned.shape()))?, number(at, shape));
        Ok(())
    });
}

#[test]
fn windows_of_a_matrix_are_the_same_written_or_folded() {
    check(24, (matrices(), skews()), |device, &(shape, skew)| {
        let host = words(shape[0] * shape[1] + skew);
        let (cells, host) = (device.upload(&host)?, &host[skew..]);
        let got = cells.slice(skew..).iter().into_grid(shape).stencil::<1>(Clamp).map(|u| {
            digest(u.iter().chain([u[[-1, 1]], u.position()[0] as u32, u.position()[1] as u32, u.is_border().into()]))
        });
        let want = positions(shape).map(|[y, x]| {
            let near: Vec<_> = around(([y, x], shape), [1; 2], clamped).map(|cell| host[cell.unwrap()]).collect();
            let is_border = y == 0 || x == 0 || y + 1 == shape[0] || x + 1 == shape[1];
            digest(near.iter().copied().chain([near[2], y as u32, x as u32, is_border.into()]))
        });
        assert_items(got.clone(), want.clone());
        let ordered = got.skip(skew).map(|digest| (3, digest)).reduce(compose)?;
        assert_eq!(ordered, want.skip(skew).map(|digest| (3, digest)).reduce(compose));
        Ok(())
    });
}

#[test]
fn wide_windows_of_lazy_bytes_wrap_round_short_sides() {
    check(16, matrices(), |device, &shape| {
        let host = random(shape[0] * shape[1], 2, |generator| generator.random::<u8>());
        let cells = device.upload(&host)?;
        let got = cells.iter().map(|byte| !byte).into_grid(shape).stencil::<2>(Wrap).zip(&cells);
        let near = |at| around((at, shape), [2; 2], isize::rem_euclid).map(|cell| u32::from(!host[cell.unwrap()]));
        let want = positions(shape).zip(&host).map(|(at, &own)| digest(near(at)) ^ u32::from(own));
        assert_items(got.map(|(u, own)| digest(u.iter().map(u32::from)) ^ u32::from(own)), want);
        Ok(())
    });
}

#[test]
fn solids_and_lines_are_filled_beyond_their_edges() {
    check(16, (solids(), skews()), |device, &(shape, skew)| {
        let host = words(shape.iter().product());
        let (cells, mut target) = (device.upload(&host)?, device.upload(&vec![0; host.len() + skew])?);
        let or_fill = |cell: Option<usize>| cell.map_or(7, |cell| host[cell]);
        cells
            .iter()
            .into_grid(shape)
            .stencil::<1>(Fill(7))
            .map(|u| digest(u.iter()))
            .write_to(target.slice_mut(skew..))?;
        let want = positions(shape).map(|at| digest(around((at, shape), [1; 3], |index, _| index).map(or_fill)));
        assert_same(&target.to_vec()?[skew..], &want.collect::<Vec<_>>());

        // This closure loops, so each window is made on its own.
        let line = cells.iter().into_grid([host.len()]).stencil::<3>(Fill(7));
        let got = line.map(|u| digest((0..u[[0]] % 300).map(|turn| u[[turn as isize % 7 - 3]].rotate_left(turn))));
        let want = (0..host.len()).map(|at| {
            let near: Vec<_> = around(([at], [host.len()]), [3], |index, _| index).map(or_fill).collect();
            digest((0..host[at] % 300).map(|turn| near[turn as usize % 7].rotate_left(turn)))
        });
        assert_items(got, want);
        Ok(())
    });
}

/// Sides around the sizes of patches, and some that are shorter than a radius.
fn small_side() -> impl Strategy<Value = usize> {
    prop_oneof![1..14usize, (1..10usize).prop_map(|vectors| 4 * vectors)]
}

/// The closure is long enough for patches of several columns, also where rows have no vectors.
#[test]
fn each_axis_has_a_radius_of_its_own() {
    check(20, ([small_side(), small_side()], skews()), |device, &(shape, skew)| {
        let host: Vec<_> = words(shape[0] * shape[1] + skew).into_iter().map(u32::to_le_bytes).collect();
        let (pixels, host) = (device.upload(&host)?, &host[skew..]);
        let mix = |pixel: [u8; 4]| digest(pixel.into_iter().map(u32::from));
        let want = |edge: fn(isize, isize) -> isize| {
            positions(shape).map(move |at| {
                let near = around((at, shape), [1, 7], edge).map(|cell| mix(cell.map_or([7; 4], |cell| host[cell])));
                (digest(near), at[0] < 1 || at[0] + 1 >= shape[0] || at[1] < 7 || at[1] + 7 >= shape[1])
            })
        };
        let got = move |u: Window<[u8; 4], 2, 1, 7>| (digest(u.iter().map(mix)), u.is_border());
        let grid = pixels.slice(skew..).iter().into_grid(shape);
        assert_items(grid.clone().stencil_by_axis(Clamp).map(got), want(clamped));
        assert_items(grid.clone().stencil_by_axis(Wrap).map(got), want(isize::rem_euclid));
        assert_items(grid.stencil_by_axis(Fill([7; 4])).map(got), want(|index, _| index));
        Ok(())
    });
    check(12, [small_side(), small_side(), small_side()], |device, &shape| {
        let host = words(shape.iter().product());
        let cells = device.upload(&host)?;
        let windows = cells.iter().into_grid(shape).stencil_by_axis::<2, 1, 0>(Wrap);
        let want = positions(shape).map(|at| {
            let near: Vec<_> =
                around((at, shape), [2, 1, 0], isize::rem_euclid).map(|cell| host[cell.unwrap()]).collect();
            digest(near.iter().copied().chain([near[2]]))
        });
        assert_items(windows.map(|u| digest(u.iter().chain([u[[-2, 1, 0]]]))), want);
        let beyond = cells.iter().into_grid(shape).stencil_by_axis::<2, 1, 0>(Wrap).map(|u| u[[0, 0, 1]]).collect();
        assert!(matches!(beyond.and_then(|cells| cells.to_vec()), Err(Error::Panic { .. })));
        Ok(())
    });
}

#[test]
fn a_wide_window_serves_a_cross_of_cells() {
    check(12, [small_side(), small_side()], |device, &shape @ [height, width]| {
        let host = words(height * width);
        let cells = device.upload(&host)?;
        let windows = cells.iter().into_grid(shape).stencil::<8>(Clamp);
        let got = windows.map(|u| digest((-8..9).map(|step| u[[step, 0]] ^ u[[0, step]].rotate_left(9))));
        let at = |y: isize, x: isize| {
            host[(clamped(y, height as isize) * width as isize + clamped(x, width as isize)) as usize]
        };
        let want = positions(shape).map(|position| {
            let [y, x] = position.map(|index| index as isize);
            digest((-8..9).map(|step| at(y + step, x) ^ at(y, x + step).rotate_left(9)))
        });
        assert_items(got, want);
        Ok(())
    });
}

fn check_transposes<T: warpline::Item + PartialEq + std::fmt::Debug + 'static>(item: fn(u32) -> T) {
    let whole_tiles = Just([1, 256, 384]);
    let shapes =
        prop_oneof![6 => matrices().prop_map(|[rows, columns]| [1, rows, columns]), 3 => solids(), 1 => whole_tiles];
    check(20, (shapes, skews()), |device, &(shape, skew)| {
        let host: Vec<_> = words(shape.iter().product::<usize>() + skew).into_iter().map(item).collect();
        let cells = device.upload(&host)?;
        let turned = cells.slice(skew..).iter().into_grid(shape).transpose();
        let want = positions(turned.shape()).map(|[matrix, x, y]| host[skew + number([matrix, y, x], shape)]);
        assert_items(turned, want);
        Ok(())
    });
}

#[test]
fn transposes_move_items_of_any_size() {
    check_transposes(|word| word as u8);
    check_transposes(|word| word);
    check_transposes(|word| (word as u8, u64::from(word), [word; 3]));
    check_transposes(|word| [word; 16]);
}

#[test]
fn a_transpose_follows_a_scan_and_joins_the_steps_after_it() {
    check(8, matrices(), |device, &[rows, columns]| {
        let host = affine_maps(rows * columns, 3);
        let (cells, scanned) = (device.upload(&host)?, serial_scan(host.iter().copied(), compose));
        let turned = cells.iter().inclusive_scan(compose).into_grid([rows, columns]).transpose();
        let got = turned.zip(&cells).map(|(a, b)| compose(a, b));
        let want = positions([columns, rows]).zip(&host).map(|([x, y], &own)| compose(scanned[y * columns + x], own));
        assert_items(got.clone(), want.clone());
        assert_eq!(got.reduce(compose)?, want.reduce(compose));
        Ok(())
    });
}

fn grids_with_axes() -> impl Strategy<Value = ([usize; 3], usize)> {
    let tall = ([1..3usize, 5000..40_000usize, 1..5usize], Just(1));
    let flat = matrices().prop_map(|[rows, columns]| ([1, rows, columns], 1));
    prop_oneof![3 => (solids(), 0..3usize), 3 => flat, 2 => tall]
}

/// The numbers of the cells of each line along `axis`.
fn lines(shape: [usize; 3], axis: usize) -> impl Iterator<Item = Vec<usize>> {
    let stride: usize = shape[axis + 1..].iter().product();
    let firsts = positions(shape).filter(move |at| at[axis] == 0).map(move |at| number(at, shape));
    firsts.map(move |first| (0..shape[axis]).map(|row| first + row * stride).collect())
}

#[test]
fn columns_fold_and_scan_in_order_along_any_axis() {
    check(32, (grids_with_axes(), skews()), |device, &((shape, axis), skew)| {
        let host = affine_maps(shape.iter().product::<usize>() + skew, 4);
        let (cells, host) = (device.upload(&host)?, &host[skew..]);
        let columns = cells.slice(skew..).iter().into_grid(shape).along(axis);
        let folds = lines(shape, axis).map(|line| line.iter().map(|&cell| host[cell]).fold((5, 6), compose));
        assert_items(columns.clone().fold((5, 6), compose), folds);

        let mut before = host.to_vec();
        for line in lines(shape, axis) {
            line.iter().fold((5, 6), |fold, &cell| compose(fold, std::mem::replace(&mut before[cell], fold)));
        }
        assert_items(columns.exclusive_scan((5, 6), compose), before);
        Ok(())
    });
}

#[test]
fn cells_get_their_columns_folds_also_in_place() {
    check(40, grids_with_axes(), |device, &(shape, axis)| {
        let mut want = affine_maps(shape.iter().product(), 4);
        let mut cells = device.upload(&want)?;
        let second_term = |(cell, fold): ((u32, u32), (u32, u32))| cell.1 ^ fold.1;
        for line in lines(shape, axis) {
            let fold = line.iter().map(|&cell| want[cell]).reduce(compose).unwrap_or_default();
            let sum = line.iter().map(|&cell| second_term((want[cell], fold))).fold(0, u32::wrapping_add);
            line.into_iter().for_each(|cell| want[cell] = compose(want[cell], (fold.1, sum)));
        }
        let folded = cells.in_place().into_grid(shape).along(axis).zip_fold(|cell| cell, compose);
        let folded = folded.zip_fold(second_term, u32::wrapping_add);
        folded.map(|((cell, fold), sum)| compose(cell, (fold.1, sum))).write_back()?;
        assert_items(cells.iter(), want);
        Ok(())
    });
}

/// CI runs this within the shared memory of the smallest GPU.
#[test]
fn folds_of_columns_may_be_far_wider_than_their_results() {
    on_devices(|device| {
        let columns = device.range(0..40 * 32u32).into_grid([40, 32]).columns();
        let tops = columns.zip_fold(|cell| [cell; 70], |top, _| top).map_fold(|top| top[69]);
        assert_items(tops, (0..40 * 32).map(|cell| (cell, cell % 32)));
        Ok(())
    });
}

#[test]
fn a_panic_in_any_fold_of_columns_is_an_error() {
    on_devices(|device| {
        let x = device.range(0..40_000u32).collect()?;
        for shape in [[2000, 5, 4], [1, 5, 8000], [4, 200, 50], [1, 20_000, 2]] {
            for stage in 0..4 {
                let pass = move |at: u32, x: u32| if at == stage && x == 33_333 { panic!() } else { x };
                let columns = x.iter().map(move |x| pass(0, x)).into_grid(shape).along(1);
                let folded = columns.zip_fold(move |x| pass(1, x), move |a, b| pass(2, a).max(pass(2, b)));
                assert!(matches!(items(folded.zip_fold(move |(x, _)| pass(3, x), u32::min)), Err(Error::Panic { .. })));
            }
        }
        Ok(())
    });
}

#[test]
fn operators_see_real_cells_only() {
    check(12, grids_with_axes(), |device, &(shape, axis)| {
        let columns = device.grid_indices(shape).map(move |at| Span::at(at[axis])).into_grid(shape).along(axis);
        assert_items(columns.clone().reduce(Span::join), lines(shape, axis).map(|line| Some(Span::of(0..line.len()))));
        let zipped = columns.clone().zip_fold(|span| span, Span::join);
        assert_items(zipped, positions(shape).map(|at| (Span::at(at[axis]), Span::of(0..shape[axis]))));
        assert_items(columns.inclusive_scan(Span::join), positions(shape).map(|at| Span::of(0..at[axis] + 1)));
        Ok(())
    });
}

#[test]
fn the_first_greatest_cell_wins_and_large_items_fold() {
    check(10, grids_with_axes(), |device, &(shape, axis)| {
        let host = random(shape.iter().product(), 5, |generator| generator.random_range(0..50u8));
        let cells = device.upload(&host)?;
        let column = |line: Vec<usize>| line.into_iter().map(|cell| host[cell]);
        let want = lines(shape, axis).map(|line| column(line).enumerate().min_by_key(|&(_, cell)| !cell));
        assert_items(cells.iter().into_grid(shape).along(axis).argmax(), want);

        let one_hot = |cell: u8| array::from_fn::<u64, 17, _>(|bin| (bin == usize::from(cell) % 17).into());
        let add = |a: [u64; 17], b: [u64; 17]| array::from_fn(|bin| a[bin] + b[bin]);
        let want = lines(shape, axis).map(|line| column(line).map(one_hot).reduce(add));
        assert_items(cells.iter().map(one_hot).into_grid(shape).along(axis).reduce(add), want);
        Ok(())
    });
}

/// Runs each kind of step on `shape` cells that `pack` makes of their numbers, and that `unpack` reads.
fn check_item<T: warpline::Item + 'static>(
    device: &Device,
    shape: [usize; 2],
    pack: impl Fn(u32) -> T + warpline::Closure,
    unpack: impl Fn(T) -> u32 + warpline::Closure,
) -> Result<()> {
    let cells = device.range(0..(shape[0] * shape[1]) as u32).map(pack).collect()?;
    let (grid, want) = (cells.iter().into_grid(shape), |at| unpack(pack(number(at, shape) as u32)));
    let below = grid.clone().stencil::<1>(Wrap).map(move |u| unpack(u[[1, 0]]));
    assert_items(below, positions(shape).map(|[y, x]| want([(y + 1) % shape[0], x])));
    assert_items(grid.clone().transpose().map(unpack), positions([shape[1], shape[0]]).map(|[x, y]| want([y, x])));
    let tops = grid.columns().inclusive_scan(|top, _| top).map(unpack);
    assert_items(tops, positions(shape).map(|[_, x]| want([0, x])));
    Ok(())
}

#[test]
fn cells_may_be_empty_or_huge() {
    on_devices(|device| {
        check_item(device, [70, 32], |_| (), |()| 0)?;
        check_item(device, [70, 32], |cell| [cell; 40], |cell| cell[0] ^ (cell[39] << 16))
    });
}

#[test]
fn float_sums_have_the_same_bits_at_any_alignment() {
    check(8, [side(3000), side(40)], |device, &shape| {
        let host = random(shape[0] * shape[1], 6, |generator| generator.random::<f32>());
        let sums = |skew: usize| {
            let cells = device.upload(&[&vec![0.0; skew], &host[..]].concat())?;
            items(cells.slice(skew..).iter().into_grid(shape).columns().sum())
        };
        let aligned = sums(0)?;
        assert_same(&sums(1)?, &aligned);
        for (column, sum) in aligned.into_iter().enumerate() {
            let exact: f64 = host[column..].iter().step_by(shape[1]).map(|&cell| f64::from(cell)).sum();
            assert!((f64::from(sum) - exact).abs() <= 1e-5 * exact, "{sum} is not {exact}");
        }
        Ok(())
    });
}

#[test]
fn equal_lines_are_grouped_alike_wherever_they_lie_and_however_many_they_are() {
    on_devices(|device| {
        for len in [3, 21, 50, 130, 1000, 9001] {
            let line = words(len);
            // The fold, each cell's fold of its line, and the scans before and through each cell.
            let results = |outer: usize, inner: usize| {
                let cells = device.upload(&Vec::from_iter(positions([outer, len, inner]).map(|[_, y, _]| line[y])))?;
                let lines = cells.iter().into_grid([outer, len, inner]).along(1);
                Ok::<_, Error>([
                    items(lines.clone().fold(0, tangle))?,
                    items(lines.clone().zip_fold(|cell| cell, tangle).map(|(_, fold)| fold))?,
                    items(lines.clone().exclusive_scan(0, tangle))?,
                    items(lines.inclusive_scan(tangle))?,
                ])
            };
            let alone = results(1, 1)?;
            // Zero is the operator's left identity.
            assert_eq!(alone[0][0], alone[1][0]);
            for [outer, inner] in [[3, 1], [1, 3], [2, 4], [1, 17], [2, 40], [1, 300]] {
                if outer * len * inner < 160_000 {
                    for (got, alone) in results(outer, inner)?.iter().zip(&alone) {
                        let want = positions([outer, alone.len(), inner]).map(|[_, y, _]| alone[y]);
                        assert_same(got, &Vec::from_iter(want));
                    }
                }
            }
        }
        Ok(())
    });
}

#[test]
fn a_scan_along_the_last_axis_is_grouped_as_a_scan_of_chunks() {
    on_devices(|device| {
        for width in [1, 50, 1000, 9001] {
            let cells = device.upload(&words(3 * width))?;
            let lines = cells.iter().into_grid([3, 1, width]).along(2);
            let chunks = cells.iter().chunks(width);
            assert_items(lines.clone().inclusive_scan(tangle), items(chunks.clone().inclusive_scan(tangle))?);
            assert_items(lines.exclusive_scan(0, tangle), items(chunks.exclusive_scan(0, tangle))?);
        }
        Ok(())
    });
}

#[test]
fn a_scan_makes_cells_with_effects_once() {
    on_devices(|device| {
        let mut calls = device.upload(&[0u32])?;
        let ones = device.range(0..60_000).with(calls.atomic()).map(|(_, calls)| calls.fetch_add(0, 1).min(1) | 1);
        assert_items(
            ones.into_grid([30_000, 2]).columns().inclusive_scan(|a, b| a + b),
            (0..60_000).map(|cell| cell / 2 + 1),
        );
        assert_eq!(calls.get(0)?, 60_000);
        Ok(())
    });
}

/// Runs each kind of step on a grid whose cell `bad` panics.
fn run_each(device: &Device, len: usize, shape: [usize; 2], bad: usize) -> [Result<Vec<usize>>; 4] {
    let grid = device.range(0..len).map(move |cell| cell + usize::from(1 / u8::from(cell != bad))).into_grid(shape);
    [
        items(grid.clone().stencil::<1>(Clamp).map(|u| u[[0, 0]])),
        items(grid.clone().transpose()),
        items(grid.clone().columns().sum()),
        items(grid.columns().inclusive_scan(|a, b| a + b)),
    ]
}

#[test]
fn empty_grids_are_fine_and_wrong_shapes_are_named() {
    on_devices(|device| {
        assert_eq!(run_each(device, 0, [0, 3], 0), [Ok(vec![]), Ok(vec![]), Ok(vec![0; 3]), Ok(vec![])]);
        assert_eq!(run_each(device, 0, [usize::MAX, 0], 0), [const { Ok(vec![]) }; 4]);
        for (len, shape) in [(7, [2, 3]), (5, [2, 3]), (0, [1 << 32, 1 << 32])] {
            for outcome in run_each(device, len, shape, len) {
                assert_eq!(
                    outcome.unwrap_err().to_string(),
                    format!("{len} items do not make a grid of shape {shape:?}")
                );
            }
        }
        let no_axis = device.upload(&[1.0f32; 6])?.iter().into_grid([2, 3]).along(2).sum().collect().unwrap_err();
        assert_eq!(no_axis.to_string(), "a grid of shape [2, 3] has no axis 2");
        assert!(matches!(device.grid_indices([1 << 32, 1, 1 << 32]).get(0), Err(Error::TooLong { .. })));
        Ok(())
    });
}

#[test]
fn indices_out_of_range_are_named() {
    on_devices(|device| {
        let cells = device.upload(&[1, 2, 3, 4, 5, 6])?;
        let read = |shape, at: [usize; 2]| {
            device.repeat(at, 1).with(&cells.iter().into_grid(shape)).map(|(at, grid)| grid[at]).get(0)
        };
        assert!(matches!(read([2, 3], [0, 3]), Err(Error::GridOutOfRange { axis: 1, index: 3, len: 3, .. })));
        assert!(matches!(read([2, 3], [5, 0]), Err(Error::GridOutOfRange { axis: 0, index: 5, len: 2, .. })));
        assert!(matches!(read([3, 3], [2, 2]), Err(Error::ShapeMismatch { len: 6, .. })));
        assert_eq!(read([2, 3], [1, 2])?, 6);
        let reach = |far: isize| cells.iter().into_grid([2, 3]).stencil::<1>(Clamp).map(move |u| u[[0, far]]).get(1);
        assert!(matches!(reach(-2), Err(Error::Panic { file, .. }) if file.ends_with("grids.rs")));
        assert_eq!(reach(1)?, 3);
        Ok(())
    });
}

#[test]
fn panics_in_cells_and_operators_are_errors() {
    check(6, (matrices(), any::<usize>()), |device, &(shape, bad)| {
        let len = shape[0] * shape[1];
        for outcome in run_each(device, len, shape, bad % len) {
            assert!(matches!(outcome, Err(Error::Panic { .. })), "{:?}", outcome.err());
        }
        assert!(run_each(device, len, shape, len).iter().all(Result::is_ok));

        // One cell of the second column is out of place.
        let (shape, gap) = ([1, shape[0] + 1, shape[1] + 1], [0, bad % (shape[0] + 1), 1]);
        let spans = device.grid_indices(shape).map(move |at| Span::at(at[1] + usize::from(at == gap)));
        let columns = spans.into_grid(shape).along(1);
        assert!(matches!(items(columns.clone().reduce(Span::join)), Err(Error::Panic { .. })));
        assert!(matches!(items(columns.inclusive_scan(Span::join)), Err(Error::Panic { .. })));
        Ok(())
    });
}
