//! In a recording, `flat_map` takes its total from the device.

use crate::common::*;
use warpline::prelude::*;
use warpline::{DeviceKind, DeviceValue, Error, Result};

/// Each output names its item and its rank.
type Output = (u32, u32);
type Outputs = (DeviceVec<Output>, DeviceValue<usize>);

fn outputs(counts: &DeviceVec<usize>, len: &DeviceValue<usize>) -> impl DeviceIterator<Item = Output> {
    let items = counts.iter().enumerate().take_counted(len).filter(|(item, _)| item % 11 != 10);
    items.flat_map(|(_, count)| count.checked_sub(1).unwrap(), |(item, _), rank| (item as u32, rank as u32))
}

fn serial_outputs(counts: &[usize]) -> impl Iterator<Item = Output> {
    let items = counts.iter().enumerate().filter(|(item, _)| item % 11 != 10);
    items.flat_map(|(item, count)| (0..count - 1).map(move |rank| (item as u32, rank as u32)))
}

fn is_kept((item, rank): Output) -> bool {
    (item + rank) % 3 > 0
}

fn room(device: &Device, len: usize) -> Result<Outputs> {
    Ok((device.repeat((0, 0), len).collect()?, device.value(usize::MAX)?))
}

/// Records all of the outputs, and those that are kept, of the first items. It gives both for each of the `lens` in turn.
fn replayed(device: &Device, counts: &[usize], lens: &[usize], most: usize) -> Result<Vec<[Vec<Output>; 2]>> {
    let counts = device.upload(counts)?;
    let state = (device.value(0)?, [room(device, most)?, room(device, most)?]);
    let mut recording = device.record(state, |(len, [all, kept]), _| {
        outputs(&counts, len).write_counted(&mut all.0, &mut all.1)?;
        outputs(&counts, len).filter(is_kept).write_counted(&mut kept.0, &mut kept.1)
    })?;
    let replay = |&len| {
        recording.state_mut().0.set(len)?;
        recording.replay(2)?;
        device.synchronize()?;
        let [all, kept] = recording.state().1.each_ref().map(|(items, len)| items.slice(..len.get()?).to_vec());
        Ok([all?, kept?])
    };
    lens.iter().map(replay).collect()
}

#[test]
fn outputs_come_in_order_however_many_waves_they_take() {
    check(5, (0..7000usize, 1..5u32), |device, &(len, bound)| {
        let scale = if device.kind() == DeviceKind::Cuda && !is_small_run() { 300 } else { 1 };
        let len = len * scale;
        let mut counts = Vec::from_iter(random_below(len, 1, bound).into_iter().map(|count| count as usize + 1));
        counts.iter_mut().skip(len / 2).take(1).for_each(|count| *count = 5000 * scale);
        let lens = [usize::MAX, 0, len / 3];
        for (got, taken) in replayed(device, &counts, &lens, counts.iter().sum())?.iter().zip(lens) {
            let want = || serial_outputs(&counts[..taken.min(len)]);
            assert_same(&got[0], &Vec::from_iter(want()));
            assert_same(&got[1], &Vec::from_iter(want().filter(|&output| is_kept(output))));
        }
        Ok(())
    });
}

#[test]
fn short_targets_huge_totals_and_panics_are_errors() {
    on_devices(|device| {
        let replay = |counts: &[usize]| replayed(device, counts, &[usize::MAX], 4);
        assert!(matches!(replay(&[3, 4]), Err(Error::TargetTooShort { needed: 5, len: 4, .. })));
        assert!(matches!(replay(&[usize::MAX, 5]), Err(Error::TooLong { .. })));
        assert!(matches!(replay(&[&[1; 3000][..], &[0]].concat()), Err(Error::Panic { .. })));
        assert_eq!(replay(&[])?, [[vec![], vec![]]]);
        assert_eq!(replay(&[3, 3])?[0][1], [(0, 1), (1, 0), (1, 1)]);
        Ok(())
    });
}

#[test]
fn each_item_and_each_output_is_made_once() {
    on_devices(|device| {
        let mut recording = device.record(device.upload(&[0usize; 2])?, |calls, _| {
            let items = device.range(0..2000usize).with(calls.atomic());
            let counted = items.map(|(item, calls)| (item, calls, calls.fetch_add(0, 1)));
            let outputs = counted.flat_map(|(item, ..)| item % 4, |(_, calls, _), rank| (calls, rank));
            outputs.for_each(|(calls, rank)| _ = calls.fetch_add(1, 10 + rank))
        })?;
        recording.replay(3)?;
        assert_eq!(recording.state().to_vec()?, [3 * 2000, 3 * 500 * (10 + 21 + 33)]);
        Ok(())
    });
}

#[test]
fn expand_is_recorded_too_but_not_a_step_that_needs_the_total() {
    on_devices(|device| {
        let counts = device.upload(&[2usize, 0, 1])?;
        let mut recording = device.record(device.upload(&[(9, 9); 4])?, |places, _| {
            assert!(matches!(counts.iter().expand().collect(), Err(Error::WaitInRecording { .. })));
            counts.iter().expand().enumerate().scatter_pairs(places)
        })?;
        recording.replay(1)?;
        assert_eq!(recording.state().to_vec()?, [(0, 0), (0, 1), (2, 0), (9, 9)]);
        Ok(())
    });
}
