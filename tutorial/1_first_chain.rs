//! A first chain: the total of some orders, and which of them are large.
//!
//! `cargo run --release -p warpline-tutorial --bin first_chain`

use warpline::prelude::*;

#[derive(Clone, Copy)]
struct Order {
    cents_each: u32,
    quantity: u32,
}

fn main() -> warpline::Result<()> {
    let device = Device::best()?;
    eprintln!("running on {device}");
    let orders = device.upload(&[
        Order { cents_each: 250, quantity: 4 },
        Order { cents_each: 1999, quantity: 1 },
        Order { cents_each: 75, quantity: 2 },
    ])?;

    let costs = orders.iter().map(|order| order.cents_each * order.quantity);
    let total = costs.clone().sum()?;
    println!("the orders cost {total} cents");

    let threshold = total / 4;
    let large = costs.filter(move |cost| cost > threshold).collect()?;
    println!("those over {threshold} cents cost {:?}", large.to_vec()?);
    Ok(())
}
