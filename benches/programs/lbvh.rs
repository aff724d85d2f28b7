//! A bounding volume hierarchy over spheres, by Morton codes and Karras's tree, and the boxes that each leaf's overlaps.

use crate::harness::{size, unit};
use crate::{measure, verify};
use std::array::from_fn;
use warpline::{Result, View, prelude::*};

/// The centre and the radius.
type Sphere = [f32; 4];
/// The low and high ends of a box on each axis.
type Bounds = [[f32; 2]; 3];

/// The `n - 1` inner nodes come first, then the leaves.
struct Tree {
    children: DeviceVec<[u32; 2]>,
    boxes: DeviceVec<Bounds>,
}

fn sphere(i: usize, radius: f32) -> Sphere {
    from_fn(|d| if d < 3 { unit(1, 3 * i + d) } else { radius * (0.5 + unit(2, i)) })
}

fn morton(sphere: Sphere, (low, high): ([f32; 3], [f32; 3])) -> u32 {
    (0..3).fold(0, |code, d| {
        let x = (((sphere[d] - low[d]) / (high[d] - low[d]) * 1024.0) as u32).min(1023);
        let steps = [(16, 0xFF00_00FF), (8, 0x0F00_F00F), (4, 0xC30C_30C3), (2, 0x4924_9249)];
        code << 1 | steps.iter().fold(x, |x, (shift, mask)| (x | x << shift) & mask)
    })
}

fn children(i: i32, codes: View<u32>) -> [u32; 2] {
    let (n, key) = (codes.len() as i32, |i: i32| u64::from(codes[i as usize]) << 32 | i as u64);
    let shared = |j: i32| if j < 0 || j >= n { -1 } else { (key(i) ^ key(j)).leading_zeros() as i32 };
    let way = (shared(i + 1) - shared(i - 1)).signum();
    let furthest = |least: i32, mut step: i32| {
        let mut length = 0;
        while step > 0 {
            length += if shared(i + (length + step) * way) > least { step } else { 0 };
            step /= 2;
        }
        length
    };
    let (least, mut reach) = (shared(i - way), 2);
    while shared(i + reach * way) > least {
        reach *= 2;
    }
    let j = i + way * furthest(least, reach / 2);
    let split = i + way * furthest(shared(j), reach / 2) + way.min(0);
    [(split, i.min(j)), (split + 1, i.max(j))].map(|(node, end)| (node + if node == end { n - 1 } else { 0 }) as u32)
}

/// Each leaf climbs until it finds a sibling whose box is not there yet.
fn build(spheres: &DeviceVec<Sphere>) -> Result<Tree> {
    let (device, n) = (spheres.device(), spheres.len());
    let mut bounds = device.value(([0.0; 3], [0.0; 3]))?;
    spheres.iter().map(|[x, y, z, _]| ([x, y, z], [x, y, z])).fold_into(
        ([f32::MAX; 3], [f32::MIN; 3]),
        |a, b| (from_fn(|d| a.0[d].min(b.0[d])), from_fn(|d| a.1[d].max(b.1[d]))),
        &mut bounds,
    )?;
    let codes = spheres.iter().with(&bounds).map(|(sphere, bounds)| morton(sphere, bounds));
    let (mut codes, mut order) = codes.zip(device.range(0..n as u32)).unzip()?;
    codes.sort_with(&mut order)?;

    let mut links = device.once_vec(2 * n - 1)?;
    let nodes = device.range(0..n as i32 - 1).with((&codes, links.writer())).map(|(i, (codes, links))| {
        let [left, right] = children(i, codes);
        links.set(left as usize, [i as u32, right]);
        links.set(right as usize, [i as u32, left]);
        [left, right]
    });
    let children = nodes.collect()?;

    let (links, mut boxes) = (links.into_vec_or([0; 2])?, device.once_vec(2 * n - 1)?);
    let leaves = device.range(n - 1..2 * n - 1).zip(&order).with((spheres, &links, boxes.atomic()));
    leaves.for_each(|((mut node, sphere), (spheres, links, boxes))| {
        let sphere = spheres[sphere as usize];
        let mut own: Bounds = from_fn(|d| [sphere[d] - sphere[3], sphere[d] + sphere[3]]);
        while boxes.set(node, own) && node != 0 {
            let [parent, sibling] = links[node];
            let Some(other) = boxes.get(sibling as usize) else { return };
            (node, own) = (parent as usize, from_fn(|d| [own[d][0].min(other[d][0]), own[d][1].max(other[d][1])]));
        }
    })?;
    Ok(Tree { children, boxes: boxes.into_vec()? })
}

/// For each leaf, how many leaves its box overlaps, itself included.
fn overlaps(Tree { children, boxes }: &Tree) -> Result<DeviceVec<u32>> {
    let inner = children.len();
    let counts =
        boxes.device().range(inner..2 * inner + 1).with((children, boxes)).map(move |(leaf, (children, boxes))| {
            let (own, mut stack, mut depth, mut count) = (boxes[leaf], [0u32; 64], 1, 0);
            while depth > 0 {
                depth -= 1;
                for child in children[stack[depth] as usize] {
                    let other = boxes[child as usize];
                    if (0..3).all(|d| own[d][0] <= other[d][1] && other[d][0] <= own[d][1]) {
                        if child as usize >= inner {
                            count += 1;
                        } else {
                            stack[depth] = child;
                            depth += 1;
                        }
                    }
                }
            }
            count
        });
    counts.collect()
}

/// Each node's box, by splitting the sorted keys from the top down.
fn boxes_reference(mut spheres: Vec<Sphere>) -> Vec<[f64; 6]> {
    let end = |pick: fn(f32, f32) -> f32| from_fn(|d| spheres.iter().map(|s| s[d]).reduce(pick).unwrap());
    let (bounds, n) = ((end(f32::min), end(f32::max)), spheres.len());
    spheres.sort_by_key(|&sphere| morton(sphere, bounds));
    let keys: Vec<_> = (0..n).map(|i| u64::from(morton(spheres[i], bounds)) << 32 | i as u64).collect();
    let (mut boxes, mut pending) = (vec![[0.0; 6]; 2 * n - 1], vec![(0, 0, n - 1)]);
    while let Some((node, first, last)) = pending.pop() {
        let lows = |d: usize| spheres[first..=last].iter().map(|s| s[d] - s[3]).fold(f32::MAX, f32::min);
        let highs = |d: usize| spheres[first..=last].iter().map(|s| s[d] + s[3]).fold(f32::MIN, f32::max);
        let place = if first == last { n - 1 + node } else { node };
        boxes[place] = from_fn(|at| f64::from(if at % 2 == 0 { lows(at / 2) } else { highs(at / 2) }));
        if first < last {
            let bit = (keys[first] ^ keys[last]).ilog2();
            let split = first + keys[first..=last].partition_point(|key| key >> bit & 1 == 0) - 1;
            pending.extend([(split, first, split), (split + 1, split + 1, last)]);
        }
    }
    boxes
}

pub fn run(device: &Device) -> Result<()> {
    let (n, radius) = (size(1 << 22, 2560), 1.0 / size(320, 32) as f32);
    let spheres = device.range(0..n).map(move |i| sphere(i, radius)).collect()?;
    let reference = || boxes_reference((0..n).map(|i| sphere(i, radius)).collect());
    let tree = measure(device, "lbvh_build", n, 72 * n, || build(&spheres))?;
    let ends = tree.boxes.to_vec()?;
    verify("lbvh_build", ends.as_flattened().as_flattened(), 0.0, || reference().into_flattened());

    let counts = measure(device, "lbvh_query", n, 60 * n, || overlaps(&tree))?;
    verify("lbvh_query", &counts.to_vec()?, 0.0, || {
        let leaves = reference().split_off(n - 1);
        let meet = |a: &[f64; 6], b: &[f64; 6]| [0, 2, 4].iter().all(|&d| a[d] <= b[d + 1] && b[d] <= a[d + 1]);
        leaves.iter().map(|a| leaves.iter().filter(|b| meet(a, b)).count() as f64).collect()
    });
    Ok(())
}
