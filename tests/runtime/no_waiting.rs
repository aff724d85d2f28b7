//! What keeps a loop from waiting: values and counts on the device, checked offsets and indices, and `zip_mut`.

use crate::common::*;
use proptest::prelude::*;
use warpline::prelude::*;
use warpline::{Error, Item, Result};

fn reads_back<T: Item + PartialEq + std::fmt::Debug + 'static>(device: &Device, item: T) -> Result<()> {
    let value = device.value(item)?;
    assert_eq!(items(device.range(0..70).with(&value).map(|(_, item)| item))?, [item; 70]);
    Ok(())
}

#[test]
fn a_closure_gets_a_value_of_any_type() {
    on_devices(|device| {
        reads_back(device, ())?;
        reads_back(device, [1u8, 2, 3])?;
        reads_back(device, (7u8, Some(1u128 << 100)))?;
        reads_back(device, std::array::from_fn::<_, 40, _>(|i| i as u16))
    });
}

#[test]
fn a_counted_chain_makes_only_its_first_items() {
    check(24, (lengths(), 0..130usize), |device, &(len, percent)| {
        let (count, mut calls) = (device.value(len * percent / 100)?, device.value(0usize)?);
        let kept = len.min(len * percent / 100);
        let spans = device.range(0..len).map(move |index| {
            assert!(index < kept);
            Span::at(index)
        });
        assert_eq!(spans.take_counted(&count).reduce(Span::join)?, (kept > 0).then(|| Span::of(0..kept)));

        let counted = device.range(0..len).take_counted(&count);
        assert_same(&items(counted.clone().filter(|i| i % 3 == 0))?, &Vec::from_iter((0..kept).step_by(3)));
        let (mut out, mut written) = (device.upload(&vec![0; len])?, device.value(0)?);
        counted.clone().filter(|i| i % 3 == 0).write_counted(&mut out, &mut written)?;
        assert_same(&out.slice(..written.get()?).to_vec()?, &Vec::from_iter((0..kept).step_by(3)));
        assert_eq!(counted.clone().map(|i| i % 2).histogram(2)?.to_vec()?, [kept.div_ceil(2), kept / 2]);
        counted.with(calls.atomic()).for_each(|(index, calls)| _ = calls.fetch_add(0, index + 1))?;
        assert_eq!(calls.get()?, kept * (kept + 1) / 2);
        Ok(())
    });
}

#[test]
fn one_pass_changes_several_vectors_and_folds_in_order() {
    check(24, (lengths(), 0..4usize, 0..4usize), |device, &(len, left, right)| {
        let (bytes, words) = (random(len + 4, 1, rand::RngExt::random::<u8>), random_below(len + 4, 2, 1000));
        let (mut a, mut b) = (device.upload(&bytes)?, device.upload(&words)?);
        let change = |index: usize, (a, b): &mut (u8, u32)| {
            (*a, *b) = (a.wrapping_add(index as u8), *b + u32::from(*a));
            Span::at(index + 1)
        };
        let places = (a.slice_mut(left..left + len), b.slice_mut(right..right + len));
        assert_eq!(
            device.range(0..len).zip_mut(places).map(change).fold(Span::at(0), Span::join)?,
            Span::of(0..len + 1)
        );
        let places = (a.slice_mut(left..left + len), b.slice_mut(right..right + len));
        device.range(0..len).zip_mut(places).for_each(move |index, places| _ = change(index, places))?;

        let (mut bytes, mut words) = (bytes, words);
        for index in (0..len).chain(0..len) {
            let mut pair = (bytes[left + index], words[right + index]);
            change(index, &mut pair);
            (bytes[left + index], words[right + index]) = pair;
        }
        assert_same(&a.to_vec()?, &bytes);
        assert_same(&b.to_vec()?, &words);
        Ok(())
    });
}

#[test]
fn a_float_sum_of_changes_does_not_depend_on_alignment() {
    on_devices(|device| {
        let terms = random(10_000, 3, rand::RngExt::random::<f32>);
        let sum_at = |offset: usize| {
            let (mut x, mut total) = (device.upload(&[&vec![0.0; offset], &terms[..]].concat())?, device.value(0.0)?);
            let scaled = device.repeat(3.0, terms.len()).zip_mut(x.slice_mut(offset..)).map(|scale, x| {
                *x *= scale;
                *x
            });
            scaled.sum_into(&mut total).and_then(|()| total.get())
        };
        assert!((sum_at(0)? - 3.0 * terms.iter().sum::<f32>()).abs() < 1.0);
        assert_eq!([sum_at(1)?, sum_at(2)?], [sum_at(0)?; 2]);
        Ok(())
    });
}

#[test]
fn zip_mut_refuses_other_lengths_and_poisons_on_a_panic() {
    on_devices(|device| {
        let (mut a, mut b) = (device.upload(&[1u32, 0])?, device.upload(&[1u32; 3])?);
        let unequal = device.range(0..2).zip_mut((&mut a, &mut b)).for_each(|_, (a, b)| *a = *b);
        assert!(matches!(unequal, Err(Error::LengthMismatch { left: 2, right: 3, .. })));
        assert!(matches!(device.range(0..2).zip_mut(&mut a).map(|i, a| i / *a).sum(), Err(Error::Panic { .. })));
        assert!(matches!(a.to_vec(), Err(Error::Poisoned { .. })));
        Ok(())
    });
}

#[test]
fn checked_offsets_give_what_plain_ones_do() {
    check(
        30,
        (0..2000usize, prop::sample::select(vec![1, 2, 6, 65, 66, 700]), 0..2u32),
        |device, &(count, bound, least)| {
            let lens = random_below(count.min(30_000 / bound as usize), 4, bound)
                .into_iter()
                .map(|len| (len + least) as usize);
            let offsets = serial_scan([3].into_iter().chain(lens), |a, b| a + b);
            let checked = device.upload(&offsets)?.iter().collect_offsets()?;
            let spans = device.range(0..offsets[offsets.len() - 1] + 2).map(Span::at);
            let want =
                Vec::from_iter(offsets.windows(2).map(|ends| (ends[0] < ends[1]).then(|| Span::of(ends[0]..ends[1]))));
            let folds = spans.clone().segments(&checked).reduce(Span::join);
            assert_same(&items(folds.clone())?, &want);

            let mut stored = device.repeat(None, want.len()).collect()?;
            let filled = folds.zip_mut(&mut stored).map(|fold, place| {
                *place = fold;
                usize::from(fold.is_some())
            });
            assert_eq!(filled.sum()?, want.iter().flatten().count());
            assert_same(&stored.to_vec()?, &want);

            let plain = spans.clone().segments(checked.as_slice()).inclusive_scan(Span::join);
            assert_same(&items(spans.segments(&checked).inclusive_scan(Span::join))?, &items(plain)?);
            Ok(())
        },
    );
}

#[test]
fn checked_offsets_and_indices_are_refused_where_they_do_not_fit() {
    on_devices(|device| {
        let offsets = |offsets: &[usize]| device.upload(offsets)?.iter().collect_offsets();
        assert!(matches!(offsets(&[0, 5, 4]), Err(Error::OffsetsDecrease { position: 2, offset: 4, .. })));
        assert!(matches!(offsets(&[]), Err(Error::InvalidArgument { .. })));
        let past_end = items(device.range(0..4).segments(&offsets(&[0, 5])?).sum());
        assert!(matches!(past_end, Err(Error::OffsetPastEnd { offset: 5, len: 4, .. })));
        // An adaptor makes them plain again.
        let turned = items(device.range(0..5).segments(offsets(&[0, 5])?.rev()).sum());
        assert!(matches!(turned, Err(Error::OffsetsDecrease { .. })));

        let indices = |indices: &[i16]| device.upload(indices)?.iter().collect_indices();
        assert_eq!(items(device.range(10..14).gather(&indices(&[3, 0, 3])?))?, [13, 10, 13]);
        assert_eq!(items(device.range(10..10).gather(&indices(&[])?))?, []);
        let past_end = items(device.range(10..13).gather(&indices(&[3, 0])?));
        assert!(matches!(past_end, Err(Error::GatherOutOfRange { index: 3, len: 3, .. })));
        assert!(matches!(items(device.range(10..13).gather(&indices(&[-1])?)), Err(Error::GatherOutOfRange { .. })));
        Ok(())
    });
}

#[test]
fn checked_offsets_and_indices_do_not_wait() {
    on_devices(|device| {
        let (rows, picks) = (device.sequence(0, 100, 4).collect_offsets()?, device.range(0..3u8).collect_indices()?);
        let mut out = device.upload(&[0; 3])?;
        // A call that waited would return this.
        out.update(|x| 1 / x)?;
        device.range(0..300).segments(&rows).sum().write_to(&mut out)?;
        device.range(0..3).gather(&picks).write_to(&mut out)?;
        assert!(matches!(device.synchronize(), Err(Error::Panic { .. })));
        Ok(())
    });
}
