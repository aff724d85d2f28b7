//! Lines that must not compile, each under words that its error must hold.

use warpline::prelude::*;

#[derive(Clone, Copy)]
struct Point(f32, f32);

#[derive(Clone, Copy)]
struct Rank(u8);

// implement `warpline::Sortable`
impl warpline::SortKey for Rank {}

// implement `warpline::CompositeTable`
impl warpline::Table for Point {
    type View = f32;
}

fn nine(x: &DeviceVec<f32>) {
    // a tuple has two to eight inputs
    warpline::zip((x, x, x, x, x, x, x, x, x));
    // a tuple has two to eight tables
    x.iter().with((x, x, x, x, x, x, x, x, x));
    // `unzip` takes tuples of two to eight fields
    x.iter().map(|x| (x, x, x, x, x, x, x, x, x)).unzip();
}

fn captures(x: &DeviceVec<f32>, table: Vec<f32>) -> warpline::Result<f32> {
    // upload a `Vec` or a slice, and read it through `.with(&table)`
    x.iter().map(move |x| x * table[0]).sum()
}

fn main() -> warpline::Result<()> {
    let device = Device::cpu();
    let (x, narrow) = (device.upload(&[1.0f32])?, device.upload(&[0u32])?);
    let (mut points, mut out) = (device.upload(&[Point(1.0, 2.0)])?, device.upload(&[0.0f32])?);
    // use an array for a `Vec`
    x.iter().map(|x| vec![x]).count()?;
    // zip before the filter, or `.collect()?` first
    x.iter().filter(|x| x > 0.0).zip(&x).count()?;
    // zip before the filter, or `.collect()?` first
    x.iter().zip(x.iter().filter(|x| x > 0.0)).count()?;
    // `.iter().widen()`
    x.iter().gather(&narrow).sum()?;
    // `.iter().widen()`
    x.iter().scatter(&narrow, &mut out)?;
    // `.iter().widen()`
    x.iter().segments(&narrow);
    // `.iter().widen()`
    narrow.iter().histogram(4)?;
    // `sort_by_key(|item| item.field)`
    points.sort()?;
    // a tuple or an array of keys
    points.sort_by_key(|point| point)?;
    // `device.upload(&items)?`
    x.iter().with(&[1, 2]);
    // `&mut vector`
    x.iter().write_to(&out)?;
    Ok(())
}
