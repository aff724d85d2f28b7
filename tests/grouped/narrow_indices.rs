//! Indices and offsets may be stored as `u32`.

use crate::common::*;
use warpline::Error;
use warpline::prelude::*;

#[test]
fn argsort_is_stable_and_its_order_gathers_and_scatters() {
    check(12, lengths(), |device, &len| {
        let host = random_below(len, 1, 500);
        let (x, mut want) = (device.upload(&host)?, Vec::from_iter(0..len as u32));
        want.sort_by_key(|&index| host[index as usize]);
        let order = x.iter().argsort_u32()?;
        assert_same(&order.to_vec()?, &want);
        assert_same(&x.iter().map(|key| [u64::from(key); 3]).argsort_u32()?.to_vec()?, &want);

        let sorted = x.iter().gather(order.iter().widen()).collect()?;
        assert_items(sorted.iter(), want.iter().map(|&index| host[index as usize]));
        let mut restored = device.repeat(0, len).collect()?;
        sorted.iter().scatter(order.iter().widen(), &mut restored)?;
        assert_same(&restored.to_vec()?, &host);
        Ok(())
    });
}

#[test]
fn offsets_cut_segments_and_indices_are_counted() {
    check(8, (lengths(), 1..200usize), |device, &(len, count)| {
        let (mut host, mut ends) = (random_below(len, 2, 50), random_below(count, 3, len as u32 + 1));
        ends.sort();
        let (mut x, offsets) = (device.upload(&host)?, device.upload(&ends)?);
        let segments = ends.windows(2).map(|ends| ends[0] as usize..ends[1] as usize);
        assert_items(
            x.iter().segments(offsets.iter().widen()).sum(),
            segments.clone().map(|range| host[range].iter().sum()),
        );
        assert_items(
            x.iter().widen().histogram(40)?.iter(),
            (0..40).map(|bin| host.iter().filter(|&&x| x == bin).count()),
        );

        x.segments_mut(offsets.iter().widen()).sort()?;
        segments.for_each(|range| host[range].sort());
        assert_same(&x.to_vec()?, &host);
        Ok(())
    });
}

#[test]
fn what_does_not_fit_is_an_error() {
    on_devices(|device| {
        let (x, indices) = (device.upload(&[1, 2])?, device.upload(&[u32::MAX])?);
        let gathered = x.iter().gather(indices.iter().widen()).collect();
        assert!(matches!(gathered, Err(Error::GatherOutOfRange { index: 0xFFFF_FFFF, len: 2, .. })));
        let order = device.repeat(0u32, (1 << 32) + 1).argsort_u32();
        assert!(matches!(order, Err(Error::InvalidArgument { reason, .. }) if reason.contains("4294967297 items")));
        Ok(())
    });
}

#[test]
fn literal_indices_are_still_inferred_as_usize() {
    on_devices(|device| {
        let indices = device.upload(&[2, 0])?;
        assert_items(device.range(5..8).gather(&indices), [7, 5]);
        assert_eq!(std::any::type_name_of_val(&indices.get(0)?), "usize");
        Ok(())
    });
}
