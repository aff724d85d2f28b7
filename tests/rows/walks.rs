//! Walks agree with serial loops, in both directions and along any lines.

use crate::common::*;
use proptest::prelude::*;
use std::array::from_fn;
use warpline::iter::{Grouped, Grouping, Numbered};
use warpline::prelude::*;
use warpline::{Error, Result};

/// Stands for a final state that was not written.
const UNTOUCHED: u32 = 7;
/// The item that [`step`] refuses.
const BAD: u32 = u32::MAX;

fn start(item: u32) -> u32 {
    !item
}

/// Its output and its state depend on every item so far, and on their order.
fn step(state: &mut u32, item: u32) -> u32 {
    assert!(item != BAD);
    *state = tangle(*state, item);
    state.rotate_left(9)
}

/// The output of each item, and the final state of each of the `lines`, which list indices in the order of the walk.
fn serial_walk(items: &[u32], lines: impl Iterator<Item = Vec<usize>>) -> (Vec<u32>, Vec<Option<u32>>) {
    let mut outputs = vec![0; items.len()];
    let walk = |line: Vec<usize>| {
        let mut state = start(items[*line.first()?]);
        line.into_iter().for_each(|index| outputs[index] = step(&mut state, items[index]));
        Some(state)
    };
    let states = lines.map(walk).collect();
    (outputs, states)
}

fn check_both_ways<I, G>(device: &Device, grouped: Grouped<I, G>, items: &[u32], lines: &[Vec<usize>]) -> Result<()>
where
    I: DeviceIterator<Item = u32>,
    G: Grouping<u32, Value = u32, Labels = Numbered>,
{
    let (outputs, states) = serial_walk(items, lines.iter().cloned());
    let mut kept = device.repeat(UNTOUCHED, lines.len()).collect()?;
    assert_items(grouped.clone().walk(start, step).keep_final_states(&mut kept), outputs);
    assert_items(kept.iter(), states.iter().map(|state| state.unwrap_or(UNTOUCHED)));
    assert_items(grouped.clone().walk(start, step).final_states(), states);

    let reversed = lines.iter().map(|line| line.iter().copied().rev().collect());
    assert_items(grouped.walk_back(start, step), serial_walk(items, reversed).0);
    Ok(())
}

/// Lengths around those of a vector and a batch.
fn line_lengths() -> impl Strategy<Value = usize> + Clone {
    prop_oneof![0..6usize, 14..19usize, 30..35usize, 0..100usize]
}

#[test]
fn lines_of_any_axis_are_walked_in_order() {
    check(24, ([0..4usize, 0..40usize], line_lengths()), |device, &([outer, inner], len)| {
        let items = random_below(outer * len * inner, 1, BAD);
        let line = |line: usize| (0..len).map(|row| (line / inner * len + row) * inner + line % inner).collect();
        let lines: Vec<_> = (0..outer * inner).map(line).collect();
        let x = device.upload(&items)?;
        check_both_ways(device, x.iter().into_grid([outer, len, inner]).along(1), &items, &lines)
    });
}

#[test]
fn segments_of_any_length_and_alignment_are_walked_in_order() {
    check(24, prop::collection::vec(line_lengths(), 0..150), |device, lengths| {
        let offsets = serial_scan([0].into_iter().chain(lengths.iter().copied()), |a, b| a + b);
        let items = random_below(offsets[lengths.len()], 2, BAD);
        let lines: Vec<_> = offsets.windows(2).map(|ends| (ends[0]..ends[1]).collect()).collect();
        let (x, offsets) = (device.upload(&items)?, device.upload(&offsets)?);
        check_both_ways(device, x.iter().segments(&offsets), &items, &lines)
    });
}

#[test]
fn chunks_are_walked_in_place() {
    on_devices(|device| {
        let items = random_below(5000, 3, BAD);
        let indices: Vec<_> = (0..items.len()).collect();
        let mut x = device.upload(&items)?;
        x.in_place().chunks(48).walk(start, step).write_back()?;
        assert_items(x.iter(), serial_walk(&items, indices.chunks(48).map(<[_]>::to_vec)).0);
        Ok(())
    });
}

#[test]
fn a_long_step_with_effects_takes_each_item_once() {
    const LINES: usize = 70;
    fn stirred(state: [u32; 100], item: u32) -> [u32; 100] {
        from_fn(|i| tangle(state[(i + 1) % 100], item ^ i as u32))
    }
    on_devices(|device| {
        let mut visits = device.repeat(0u32, 21 * LINES).collect()?;
        let cells = device.range(0..visits.len()).with(visits.atomic()).into_grid([21, LINES]);
        let walked = cells.columns().walk(
            |_| [0; 100],
            |state, (cell, visits)| *state = stirred(*state, visits.fetch_add(cell, 1) + cell as u32),
        );
        let want = |line| (0..21).map(|row| (row * LINES + line) as u32).fold([0; 100], stirred);
        assert_items(walked.final_states(), (0..LINES).map(want).map(Some));
        assert_items(visits.iter(), [1; 21 * LINES]);
        Ok(())
    });
}

/// So many costly steps are shared out in order of their lines' lengths, which must change no result.
#[test]
fn many_uneven_lines_keep_their_outputs_and_states() {
    fn long_step(state: &mut u32, item: u32) -> u32 {
        (0..32).fold(item, |item, _| step(state, item).rotate_left(5) ^ item)
    }
    on_devices(|device| {
        let lens = (0..1500 * device.multiprocessors().max(2)).map(|line| line * 7919 % 101 * (line % 5));
        let offsets: Vec<usize> = [0].into_iter().chain(serial_scan(lens, |a, b| a + b)).collect();
        let host = random_below(offsets[offsets.len() - 1], 1, 1000);
        let (mut want, mut want_states) = (Vec::new(), Vec::new());
        for line in offsets.windows(2).map(|ends| &host[ends[0]..ends[1]]) {
            let mut state = line.first().map_or(0, |&item| start(item));
            want.extend(line.iter().map(|&item| long_step(&mut state, item)));
            want_states.push(state);
        }

        let (items, offsets) = (device.upload(&host)?, device.upload(&offsets)?);
        let mut states = device.repeat(0, want_states.len()).collect()?;
        assert_items(items.iter().segments(&offsets).walk(start, long_step).keep_final_states(&mut states), want);
        assert_same(&states.to_vec()?, &want_states);
        Ok(())
    });
}

#[test]
fn a_walk_reaches_past_32_bits() {
    on_devices(|device| {
        const FAR: usize = 1 << 40;
        let offsets = device.upload(&[FAR - 20, FAR + 20])?;
        let sums = device.range(0..2 * FAR).segments(&offsets).walk_back(|_| 0, |sum, i| *sum += i).final_states();
        assert_items(sums, [Some(40 * FAR - 20)]);
        Ok(())
    });
}

#[test]
fn bad_input_fails_a_walk() {
    on_devices(|device| {
        let mut x = device.upload(&[1; 40])?;
        let (gaps, falling) = (device.upload(&[0, 30])?, device.upload(&[0, 30, 20])?);
        let error = items(x.iter().segments(&gaps).walk_back(start, step)).unwrap_err();
        assert!(error.to_string().contains("cover 30 of 40"), "{error}");
        let states = x.iter().segments(&falling).walk(start, step).final_states();
        assert!(matches!(items(states), Err(Error::OffsetsDecrease { .. })));

        let mut short = device.upload(&[UNTOUCHED])?;
        let kept = x.iter().into_grid([1, 20, 2]).along(1).walk(start, step).keep_final_states(&mut short);
        assert!(matches!(items(kept), Err(Error::TargetTooShort { needed: 2, len: 1, .. })));
        assert_items(short.iter(), [UNTOUCHED]);

        // One lies in a batch, and one after it.
        for bad in [39, 0] {
            x.fill(1)?;
            x.slice_mut(bad..=bad).fill(BAD)?;
            let walked = x.iter().into_grid([1, 20, 2]).along(1).walk_back(start, step);
            assert!(matches!(items(walked), Err(Error::Panic { .. })));
        }
        Ok(())
    });
}
