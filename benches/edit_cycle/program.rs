//! What `time.sh` edits and rebuilds: a sort, a fold of runs, a scan, a filter, a histogram and a top k.

use warpline::prelude::*;

#[derive(Clone, Copy)]
struct Sale {
    shop: u32,
    price: f32,
}

fn main() -> warpline::Result<()> {
    let device = Device::best()?;
    let mut sales = device
        .range(0..10_000u32)
        .map(|index| {
            let hash = index.wrapping_mul(0x9E37_79B9);
            Sale { shop: hash % 97, price: (hash >> 22) as f32 }
        })
        .collect()?;
    sales.sort_by_key(|sale| sale.shop)?;

    let shops = sales.iter().map(|sale| sale.shop);
    let takings = sales.iter().map(|sale| sale.price).runs(shops).sum().map(|(_, sum)| sum).collect()?;
    println!("{} shops", takings.len());

    let running = takings.iter().inclusive_scan(|a, b| a + b).collect()?;
    println!("{} in all", running.get(running.len() - 1)?);

    let dear = sales.iter().filter(|sale| sale.price > 500.0).collect()?;
    println!("{} dear sales", dear.len());

    let counts = dear.iter().map(|sale| sale.price).histogram_even(0.0..1024.0, 8)?;
    println!("by price: {:?}", counts.to_vec()?);

    let best = takings.iter().top_k(3)?;
    println!("best shops: {:?}", best.to_vec()?);
    Ok(())
}
