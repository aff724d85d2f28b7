//! Items that take several stores, whose pieces a warp trades so that each store writes whole sectors.

use crate::common::*;
use std::array::from_fn;
use warpline::DeviceKind::{Cuda, Emulator};
use warpline::kernel::{DevicePtr, Kernel, SharedMemory, Thread};
use warpline::prelude::*;

fn item<const N: usize>(index: usize) -> [u32; N] {
    from_fn(|word| (index * N + word) as u32)
}

/// Only a GPU can tell that a whole warp has come to a store. This kernel knows, so the emulator trades pieces too.
#[derive(Clone, Copy)]
struct StoreTogether<const N: usize>(DevicePtr<[u32; N]>);

// SAFETY: the lanes of each warp all store, to adjacent places of their own.
unsafe impl<const N: usize> Kernel for StoreTogether<N> {
    const THREADS: usize = 64;

    unsafe fn run(&self, thread: Thread<'_>, _: SharedMemory) {
        // SAFETY: the vector has a place for each thread.
        unsafe { thread.store_adjacent(item(thread.index()), self.0.offset(thread.index()).as_ptr()) }
    }
}

fn check_words<const N: usize>() {
    on_kinds(&[Cuda, Emulator], |device| {
        let mut stored = device.upload(&[[u32::MAX; N]; 66])?;
        // SAFETY: the slice has a place for each thread.
        unsafe { device.launch(1, |bind| Ok(StoreTogether(bind.write(stored.slice_mut(1..65))?))) }?;
        let want: Vec<_> = [[u32::MAX; N]].into_iter().chain((0..64).map(item)).chain([[u32::MAX; N]]).collect();
        assert_same(&stored.to_vec()?, &want);
        Ok(())
    });
}

#[test]
fn a_warp_stores_every_piece_in_its_place() {
    [check_words::<3>, check_words::<5>, check_words::<9>, check_words::<31>].iter().for_each(|check| check());
    [check_words::<6>, check_words::<14>, check_words::<12>, check_words::<28>].iter().for_each(|check| check());
    [check_words::<8>, check_words::<24>, check_words::<32>].iter().for_each(|check| check());
}

#[test]
fn maps_of_every_cost_write_wide_items() {
    on_devices(|device| {
        const LEN: usize = 3001;
        let steps = device.range(0..LEN).map(|index| index % 7).collect()?;
        assert_items(
            device.range(0..LEN).map(|index| from_fn(|i| (3 * index + i) as u8)),
            (0..LEN).map(|index| from_fn::<_, 3, _>(|i| (3 * index + i) as u8)),
        );
        assert_items(
            device.range(0..LEN).with(&steps).map(|(index, steps)| item::<6>(index + steps[index / 2])),
            (0..LEN).map(|index| item(index + index / 2 % 7)),
        );
        let stepped = |(index, steps): (usize, usize)| item::<8>((0..steps).fold(index, |index, _| index ^ index >> 3));
        assert_items(steps.iter().enumerate().map(stepped), (0..LEN).map(|index| stepped((index, index % 7))));
        Ok(())
    });
}

/// A lane that has failed a check has no item to trade, so the others store their own.
#[test]
fn a_bad_index_tears_no_neighbouring_item() {
    on_devices(|device| {
        let table = device.range(0..64usize).map(item::<3>).collect()?;
        let indices = device.range(0..64usize).map(|index| if index == 37 { 64 } else { index }).collect()?;
        let mut target = device.upload(&[[u32::MAX; 3]; 64])?;
        assert!(table.iter().gather(&indices).write_to(&mut target).is_err());
        for (index, got) in target.to_vec()?.into_iter().enumerate() {
            assert!(got == [u32::MAX; 3] || (got == item(index) && index != 37), "item {index} is {got:?}");
        }
        Ok(())
    });
}
