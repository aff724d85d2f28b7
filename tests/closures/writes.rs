//! Closures write by index, and hand each other results.

use crate::common::*;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use warpline::prelude::*;
use warpline::{DeviceKind, Error, OnceVec, Result};

/// No one store covers it, it has padding, and a torn one would show.
type Wide = (u8, [u64; 4]);

fn wide(number: usize) -> Wide {
    (number as u8, [number as u64; 4])
}

/// Sets the place that each index names, in both vectors, to an item that tells its writer.
fn set_each(indices: &[usize], small: &mut OnceVec<u32>, large: &mut OnceVec<Wide>, device: &Device) -> Result<()> {
    let indices = device.upload(indices)?;
    indices.iter().enumerate().with((small.writer(), large.writer())).for_each(|((writer, index), (small, large))| {
        small.set(index, writer as u32);
        large.set(index, wide(writer));
    })
}

#[test]
fn one_whole_item_stays_in_each_place() {
    check(10, (lengths(), 1..4usize), |device, &(len, repeats)| {
        let indices = Vec::from_iter((0..len * repeats).map(|i| i * 1_000_003 % len));
        let (mut small, mut large) = (device.once_vec(len)?, device.once_vec(len)?);
        set_each(&indices, &mut small, &mut large, device)?;
        let (small, large) = (small.into_vec()?.to_vec()?, large.into_vec()?.to_vec()?);
        assert!(small.iter().map(|&writer| indices[writer as usize]).eq(0..len));
        assert!(large.iter().map(|item| indices[item.1[0] as usize]).eq(0..len));
        assert!(large.iter().all(|&item| item == wide(item.1[0] as usize)));
        Ok(())
    });
}

#[test]
fn the_first_gap_is_named_or_all_are_filled() {
    check(12, (lengths(), 0..50_000usize, 0..50_000usize), |device, &(len, a, b)| {
        let len = len + 1;
        let gaps = [a % len, b % len, len - 1];
        let indices = Vec::from_iter((0..len).filter(|index| !gaps.contains(index)));
        let (mut small, mut large) = (device.once_vec(len)?, device.once_vec(len)?);
        // Several calls may share the work.
        indices.chunks(len.div_ceil(2)).try_for_each(|half| set_each(half, &mut small, &mut large, device))?;

        let error = large.into_vec().expect_err("there are gaps");
        assert!(
            matches!(error, Error::Unset { index, len: of, .. } if (index, of) == (gaps[0].min(gaps[1]), len)),
            "{error}"
        );
        let mut want = vec![u32::MAX; len];
        indices.iter().enumerate().for_each(|(place, &index)| want[index] = (place % len.div_ceil(2)) as u32);
        assert_same(&small.into_vec_or(u32::MAX)?.to_vec()?, &want);
        Ok(())
    });
}

#[test]
fn an_index_out_of_bounds_panics_and_poisons() {
    on_devices(|device| {
        for stray in [2, 1 << 32, usize::MAX] {
            let (mut small, mut large) = (device.once_vec(2)?, device.once_vec(2)?);
            set_each(&[0, 1, stray], &mut small, &mut large, device)?;
            assert!(matches!(small.into_vec(), Err(Error::Panic { .. })));
            assert!(matches!(large.into_vec(), Err(Error::Poisoned { .. })));
        }
        assert!(matches!(device.once_vec::<Wide>(usize::MAX), Err(Error::OutOfMemory { .. } | Error::TooLong { .. })));
        Ok(())
    });
}

#[test]
fn a_gap_in_a_recording_fails_its_replay() {
    on_devices(|device| {
        let state = (device.upload(&[1usize, 2, 0])?, device.upload(&[0; 3])?);
        let mut inverting = device.record(state, |(order, inverse), _| {
            let mut places = device.once_vec(3)?;
            order.iter().enumerate().with(places.writer()).for_each(|((place, i), places)| places.set(i, place))?;
            places.into_vec()?.iter().write_to(inverse).map(drop)
        })?;
        inverting.replay(2)?;
        assert_eq!(inverting.state().1.to_vec()?, [2, 0, 1]);
        inverting.state_mut().0.copy_from_host(&[0, 2, 2])?;
        let outcome = inverting.replay(1).and_then(|_| device.synchronize());
        assert!(matches!(outcome, Err(Error::Unset { index: 1, .. })), "{outcome:?}");
        Ok(())
    });
}

/// The low and high end of a box on two axes.
type Bounds = [[f32; 2]; 2];

fn union(a: Bounds, b: Bounds) -> Bounds {
    [0, 1].map(|axis| [a[axis][0].min(b[axis][0]), a[axis][1].max(b[axis][1])])
}

/// A random binary tree, with its leaves first and its root last. It gives each node's parent and sibling, and its box.
fn random_tree(leaves: usize, seed: u64) -> (Vec<[usize; 2]>, Vec<Bounds>) {
    let mut boxes = random(leaves, seed, |generator| generator.random::<[f32; 2]>().map(|low| [low, low + 0.01]));
    let (mut links, mut roots) = (vec![[0; 2]; 2 * leaves - 1], Vec::from_iter(0..leaves));
    let mut generator = SmallRng::seed_from_u64(seed);
    while roots.len() > 1 {
        let [left, right] = [(); 2].map(|()| roots.swap_remove(generator.random_range(0..roots.len())));
        (links[left], links[right]) = ([boxes.len(), right], [boxes.len(), left]);
        roots.push(boxes.len());
        boxes.push(union(boxes[left], boxes[right]));
    }
    (links, boxes)
}

/// Runs `refit` on the links and the leaves' boxes of some trees. Only a GPU can get the order wrong, and not each time.
fn check_refit(refit: impl Fn(&DeviceVec<[usize; 2]>, &DeviceVec<Bounds>) -> Result<Vec<Bounds>>) {
    on_devices(|device| {
        let is_long = device.kind() == DeviceKind::Cuda && !is_small_run();
        for (leaves, runs) in [(1, 1), (2, 1), if is_long { (200_000, 50) } else { (3000, 2) }] {
            let (links, want) = random_tree(leaves, 3);
            let (links, leaves) = (device.upload(&links)?, device.upload(&want[..leaves])?);
            for _ in 0..runs {
                assert_same(&refit(&links, &leaves)?, &want);
            }
        }
        Ok(())
    });
}

#[test]
fn the_second_child_to_arrive_refits_a_box_by_a_counter() {
    check_refit(|links, leaves| {
        let (device, root) = (links.device(), links.len() - 1);
        let mut ends = device.repeat(f32::NAN, 4 * links.len()).collect()?;
        let mut arrivals = device.repeat(0u32, links.len()).collect()?;
        let climbs = leaves.iter().enumerate().with((links, ends.atomic(), arrivals.atomic()));
        climbs.for_each(move |((mut node, mut own), (links, ends, arrivals))| {
            loop {
                (0..4).for_each(|i| ends.store(4 * node + i, own[i / 2][i % 2]));
                let [parent, sibling] = links[node];
                if node == root || arrivals.acq_rel().fetch_add(parent, 1) == 0 {
                    return;
                }
                let other = [0, 2].map(|axis| [0, 1].map(|end| ends.load(4 * sibling + axis + end)));
                (node, own) = (parent, union(own, other));
            }
        })?;
        Ok(ends.to_vec()?.as_chunks().0.as_chunks().0.to_vec())
    });
}

#[test]
fn a_child_that_finds_its_sibling_refits_a_box() {
    check_refit(|links, leaves| {
        let (mut boxes, root) = (links.device().once_vec(links.len())?, links.len() - 1);
        leaves.iter().enumerate().with((links, boxes.atomic())).for_each(
            move |((mut node, mut own), (links, boxes))| {
                while boxes.set(node, own) && node != root {
                    let [parent, sibling] = links[node];
                    let Some(other) = boxes.get(sibling) else { return };
                    (node, own) = (parent, union(own, other));
                }
            },
        )?;
        boxes.into_vec()?.to_vec()
    });
}

#[test]
fn all_threads_get_the_item_of_the_one_that_set_it() {
    check(4, 1..3000usize, |device, &len| {
        let mut places = device.once_vec(7)?;
        let tries = device.range(0..len).with(places.atomic());
        let outcomes = items(tries.map(|(i, places)| (places.set(i % 7, wide(i)), places.get(i % 7))))?;
        let winners = places.into_vec_or(wide(0))?.to_vec()?;
        let want = (0..len).map(|i| (winners[i % 7] == wide(i), Some(winners[i % 7])));
        assert_same(&outcomes, &Vec::from_iter(want));
        assert_eq!(outcomes.iter().filter(|(has_won, _)| *has_won).count(), len.min(7));
        Ok(())
    });
}

#[test]
fn float_extremes_ignore_nans_and_order_zeros() {
    macro_rules! check_pairs {
        ($device:ident, $float:ident) => {
            let sizes = [0.0, $float::from_bits(1), 1.5, 2.0, $float::INFINITY, $float::NAN];
            let all = Vec::from_iter(sizes.iter().flat_map(|&size| [size, -size]));
            let (olds, operands): (Vec<_>, Vec<_>) = all.iter().flat_map(|&a| all.iter().map(move |&b| (a, b))).unzip();
            let (mut least, mut most) = ($device.upload(&olds)?, $device.upload(&olds)?);
            let uploaded = $device.upload(&operands)?;
            let updates = uploaded.iter().enumerate().with((least.atomic(), most.atomic()));
            let seen = items(updates.map(|((i, x), (least, most))| [least.fetch_min(i, x), most.fetch_max(i, x)]))?;
            let (least, most) = (least.to_vec()?, most.to_vec()?);
            for (i, (&old, &x)) in olds.iter().zip(&operands).enumerate() {
                let want = match old.total_cmp(&x) {
                    _ if x.is_nan() => [old, old],
                    _ if old.is_nan() => [x, x],
                    std::cmp::Ordering::Less => [old, x],
                    _ => [x, old],
                };
                let bits = |pair: [$float; 2]| pair.map($float::to_bits);
                assert_eq!([[least[i], most[i]], seen[i]].map(bits), [want, [old; 2]].map(bits), "{old} and {x}");
            }
        };
    }
    on_devices(|device| {
        check_pairs!(device, f32);
        check_pairs!(device, f64);
        Ok(())
    });
}

#[test]
fn many_threads_find_a_float_minimum_from_a_nan() {
    check(4, 1..5000usize, |device, &len| {
        let host = random(len, 4, |generator| generator.random_range(-1.0..9.0f32));
        let mut least = device.upload(&[-f32::NAN, f32::NAN])?;
        let x = device.upload(&host)?;
        x.iter().with(least.atomic()).for_each(|(x, least)| _ = [0, 1].map(|i| least.fetch_min(i, x)))?;
        assert_eq!(least.to_vec()?, [host.iter().copied().fold(f32::NAN, f32::min); 2]);
        Ok(())
    });
}

#[test]
fn a_cached_load_sees_the_threads_own_writes() {
    on_devices(|device| {
        let (mut short, mut long) = (device.range(0..5000u32).collect()?, device.range(0..5000u64).collect()?);
        let seen = device.range(0..5000).with((short.atomic(), long.atomic())).map(|(i, (short, long))| {
            let before = (short.load_cached(i), long.load_cached(i));
            short.store(i, 7);
            long.fetch_add(i, 1 << 40);
            [before, (short.load_cached(i), long.load_cached(i))]
        });
        assert_items(seen, (0..5000).map(|i| [(i as u32, i), (7, i + (1 << 40))]));
        Ok(())
    });
}
