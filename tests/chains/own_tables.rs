//! What a library on top needs: tables of its own, any number of columns, and chains that own their vectors.

use crate::common::*;
use warpline::prelude::*;
use warpline::{Atomic, AtomicView, Closure, CompositeTable, Error, Number};

#[derive(Clone, Copy)]
struct Counter<'a>(Atomic<'a, u32>, u32);

impl<'a> CompositeTable for Counter<'a> {
    type Parts = Atomic<'a, u32>;
    type View = (AtomicView<'a, u32>, u32);

    fn parts(self) -> Self::Parts {
        self.0
    }

    fn assemble(self) -> impl Fn(AtomicView<'a, u32>) -> Self::View + Closure {
        let step = self.1;
        move |count| (count, step)
    }
}

#[test]
fn a_composite_table_has_the_effects_of_its_parts() {
    on_devices(|device| {
        let mut calls = device.upload(&[0])?;
        let counted = device.range(0..1000u32).with(Counter(calls.atomic(), 3)).map(|(item, (calls, step))| {
            calls.fetch_add(0, step);
            item / 2
        });
        assert_items(counted.dedup(), 0..500);
        assert_eq!(calls.get(0)?, 3000);
        Ok(())
    });
}

#[test]
fn any_number_of_columns_is_one_table() {
    on_devices(|device| {
        for count in [0, 1, 700] {
            let host = Vec::from_iter((0..count).map(|column| random_below(column % 9, column as u64, 1000)));
            let vectors = host.iter().map(|column| device.upload(column)).collect::<Result<Vec<_>, _>>()?;
            let columns = device.columns(&vectors)?;
            let sums =
                device.range(0..10).with(&columns).map(|(row, all)| all.iter().filter_map(|x| x.get(row)).sum::<u32>());
            assert_items(sums, (0..10).map(|row| host.iter().filter_map(|column| column.get(row)).sum()));
        }
        Ok(())
    });
}

#[test]
fn a_poisoned_column_poisons_its_table() {
    on_devices(|device| {
        let mut vectors = [device.upload(&[1u32])?, device.upload(&[0])?];
        vectors[1].update(|x| 1 / x)?;
        assert!(device.synchronize().is_err());
        let columns = device.columns(&vectors)?;
        assert!(matches!(
            device.repeat((), 1).with(&columns).map(|((), all)| all[1][0]).get(0),
            Err(Error::Poisoned { .. })
        ));
        Ok(())
    });
}

#[test]
fn a_chain_owns_its_vector_and_any_number_can_be_summed() {
    fn owned<T: Number>(
        device: &Device,
        items: &[T],
    ) -> warpline::Result<impl IndexedDeviceIterator<Item = T> + use<T>> {
        Ok(device.upload(items)?.into_iter().rev())
    }
    fn total<T: Number>(items: impl DeviceIterator<Item = T>) -> warpline::Result<T> {
        items.sum()
    }
    on_devices(|device| {
        let chain = owned(device, &[1, 2, 4])?;
        assert_eq!(total(chain.clone())?, 7);
        assert_items(chain.map_into::<i64>(), [4, 2, 1]);
        Ok(())
    });
}
