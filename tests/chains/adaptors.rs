//! Sources, lazy steps and the ways to write their items, against serial Rust.

use crate::common::*;
use warpline::prelude::*;

#[test]
fn indexed_steps_match_std() {
    check(20, (lengths(), 0..40usize, 0..30_000usize, 1..9usize), |device, &(len, skipped, taken, step)| {
        let host = random_below(len, 1, u32::MAX);
        let (x, serial) = (device.upload(&host)?, || host.iter().copied());
        assert_items(x.iter().skip(skipped).take(taken).rev(), serial().skip(skipped).take(taken).rev());
        assert_items(x.iter().step_by(step).chain(&x).enumerate(), serial().step_by(step).chain(serial()).enumerate());
        let narrow = device.upload(&serial().map(|x| x as u8).collect::<Vec<_>>())?;
        assert_items(x.iter().rev().zip(&narrow), serial().rev().zip(serial().map(|x| x as u8)));
        Ok(())
    });
}

#[test]
fn ranges_reach_the_ends_of_their_types() {
    on_devices(|device| {
        assert_items(device.range(i8::MIN..i8::MAX), i8::MIN..i8::MAX);
        assert_items(device.range(u128::MAX - 3..u128::MAX), u128::MAX - 3..u128::MAX);
        let (low, high) = (3i8, 7);
        assert_items(device.range(high..low), []);
        assert_eq!(device.range(0..u64::MAX).rev().skip(1).get(1 << 50)?, u64::MAX - 2 - (1 << 50));
        Ok(())
    });
}

#[test]
fn items_of_any_size_and_padding_move_whole() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Shape {
        Dot,
        Line(u8, f64),
    }
    fn round_trip<T: warpline::Item + PartialEq + std::fmt::Debug + 'static>(
        device: &Device,
        item: impl Fn(usize) -> T,
    ) {
        let host: Vec<T> = (0..3001).map(item).collect();
        let x = device.upload(&host).unwrap();
        for skipped in [0, 1] {
            assert_items(x.slice(skipped..).iter(), host[skipped..].iter().copied());
        }
    }
    on_devices(|device| {
        round_trip(device, |_| ());
        round_trip(device, |i| [i as u8, 1, (i / 7) as u8]);
        round_trip(device, |i| (i as u8, i as u16));
        round_trip(device, |i| if i % 3 == 0 { Shape::Dot } else { Shape::Line(i as u8, i as f64) });
        round_trip(device, |i| [i as f32; 96]);
        Ok(())
    });
}

#[test]
fn gather_undoes_scatter() {
    check(10, lengths(), |device, &len| {
        let mut order: Vec<usize> = (0..len).collect();
        let keys = random_below(len, 2, u32::MAX);
        order.sort_by_key(|&i| keys[i]);
        let (indices, mut shuffled) = (device.upload(&order)?, device.repeat(0, len).collect()?);
        device.range(0..len).scatter(&indices, &mut shuffled)?;
        let places = shuffled.to_vec()?;
        assert!(order.iter().enumerate().all(|(i, &place)| places[place] == i));
        assert_items(shuffled.iter().gather(&indices), 0..len);
        Ok(())
    });
}

#[test]
fn a_repeated_scatter_index_keeps_one_whole_item() {
    on_devices(|device| {
        let (mut wide, mut tags) = (device.repeat([0u32; 9], 8).collect()?, device.repeat(0u32, 8).collect()?);
        device.range(1..20_000u32).map(|i| (i as usize % 7, ([i; 9], i))).scatter_pairs((&mut wide, &mut tags))?;
        for (place, (item, tag)) in wide.to_vec()?.into_iter().zip(tags.to_vec()?).enumerate() {
            assert_eq!(item, [tag; 9]);
            assert!(if place < 7 { tag > 0 && tag as usize % 7 == place } else { tag == 0 });
        }
        Ok(())
    });
}

#[test]
fn in_place_methods_keep_to_their_slice() {
    check(12, (lengths(), 0..6usize), |device, &(len, margin)| {
        let mut host = random_below(len + 2 * margin, 3, 1000);
        let (mut x, inner) = (device.upload(&host)?, margin..margin + len);
        let mut slice = x.slice_mut(inner.clone());
        slice.update(|x| x * 3)?;
        slice.update_with(device.range(0..len), |x, i| x + i as u32)?;
        slice.reverse()?;
        slice.slice_mut(..len / 3).fill(7)?;
        let want = &mut host[inner];
        want.iter_mut().zip(0..).for_each(|(x, i)| *x = *x * 3 + i);
        want.reverse();
        want[..len / 3].fill(7);
        assert_same(&x.to_vec()?, &host);
        Ok(())
    });
}

#[test]
fn tuples_unzip() {
    check(8, lengths(), |device, &len| {
        let (bytes, floats) = device.range(0..len).map(|i| (i as u8, i as f64)).unzip()?;
        assert_same(&bytes.to_vec()?, &(0..len).map(|i| i as u8).collect::<Vec<_>>());
        let (mut a, mut b) = (device.repeat(-1.0, len + 1).collect()?, device.repeat(9, len).collect()?);
        assert_eq!(floats.iter().zip(&bytes).write_to((&mut a, &mut b.slice_mut(..)))?, len);
        assert_same(&a.to_vec()?, &(0..len).map(|i| i as f64).chain([-1.0]).collect::<Vec<_>>());
        assert_same(&b.to_vec()?, &bytes.to_vec()?);
        Ok(())
    });
}

#[test]
fn closures_read_tables() {
    on_devices(|device| {
        let (squares, signs) = (device.range(0..100usize).map(|i| i * i).collect()?, device.upload(&[1, -1])?);
        let steps = device.range(0..100usize).with(&squares).with(signs.slice(..)).map(|((i, squares), signs)| {
            (squares.get(i + 1).unwrap_or(squares.len()) as i64 - squares[i] as i64) * signs[i % 2]
        });
        assert_items(steps, (0..99).map(|i| (2 * i + 1) * [1, -1][i as usize % 2]).chain([99 * 99 - 100]));
        Ok(())
    });
}

#[test]
fn atomic_views_lose_no_update() {
    on_devices(|device| {
        let (mut ints, mut floats) = (device.upload(&[0i64, 0, 0, 0, -1, 0, 0, 0])?, device.upload(&[0f32, 0.0])?);
        device.range(-2000..3000i64).with(ints.atomic()).with(floats.atomic()).for_each(|((i, ints), floats)| {
            ints.fetch_add(0, i);
            ints.fetch_min(1, i);
            ints.fetch_max(2, i);
            ints.fetch_or(3, 1 << (i & 7));
            ints.fetch_and(4, !(1 << (i & 3)));
            ints.fetch_xor(5, i);
            if ints.compare_exchange(6, 0, 1).is_ok() {
                ints.store(7, ints.load(7) + 1);
                floats.swap(1, -2.5);
            }
            floats.fetch_add(0, 0.5);
        })?;
        let xor = (-2000..3000).fold(0, |a, b| a ^ b);
        assert_eq!(ints.to_vec()?, [(-2000..3000).sum(), -2000, 2999, 255, !15, xor, 1, 1]);
        assert_eq!(floats.to_vec()?, [2500.0, -2.5]);
        Ok(())
    });
}

#[test]
fn large_transfers_arrive_whole() {
    on_devices(|device| {
        let host: Vec<u32> = (0..9_000_001).collect();
        assert_same(&device.upload(&host)?.slice(3..).to_vec()?, &host[3..]);
        Ok(())
    });
}

#[test]
#[should_panic = "out of range for slice of length 3"]
fn slicing_past_the_end_panics_as_in_std() {
    _ = Device::cpu().upload(&[1, 2, 3]).unwrap().slice(1..5);
}
