//! Sorts, joins and steps a heat grid over all ranks, and prints the same lines for any number of them.
//!
//! ```sh
//! cargo build --release -p warpline-team --features mpi --example ranks
//! mpirun -n 4 target/release/examples/ranks
//! ```

use warpline::edge::Clamp;
use warpline_team::Result;
use warpline_team::prelude::*;

const ORDERS: usize = 1_000_000;
const CUSTOMERS: usize = 1000;
const SIDE: usize = 256;

fn main() -> Result<()> {
    let team = Team::join()?;
    let lines = [sort(&team)?, join(&team)?, heat(&team)?];
    if team.rank() == 0 {
        println!("{}", lines.join("\n"));
    }
    Ok(())
}

/// This rank's share of the orders, as pairs of a customer and a price in cents.
fn orders(team: &Team) -> Result<DeviceVec<(u32, u32)>> {
    let (device, own) = (team.device()?, team.share(ORDERS));
    let all = device.uniform(0..CUSTOMERS as u32, ORDERS, 1).zip(device.uniform(100..50_000, ORDERS, 2));
    Ok(all.skip(own.start).take(own.len()).collect()?)
}

fn sort(team: &Team) -> Result<String> {
    let mut orders = orders(team)?;
    team.sort_by_key(&mut orders, |(_, cents)| cents)?;

    let own = team.share(ORDERS);
    let median = own.contains(&(ORDERS / 2)).then(|| orders.get(ORDERS / 2 - own.start)).transpose()?;
    let (customer, cents) = team.all_gather_host(median.as_slice())?.concat()[0];
    Ok(format!("the median order is customer {customer}'s, for {cents} cents"))
}

fn join(team: &Team) -> Result<String> {
    let regions = team.device()?.range(team.share(CUSTOMERS)).map(|customer| (customer as u32, customer as u32 % 4));
    let joined = orders(team)?.iter().across(team).inner_join(regions)?;
    let sales =
        joined.iter().map(|(_, cents, region)| (region as usize, u64::from(cents))).across(team).groups(4).sum()?;
    Ok(format!("the four regions spent {:?} cents", sales.to_vec()?))
}

fn heat(team: &Team) -> Result<String> {
    let rows = team.share(SIDE);
    let hot_top = team.device()?.grid_indices([SIDE, SIDE]).map(|[row, _]| if row == 0 { 100.0f32 } else { 0.0 });
    let mut cells = hot_top.skip(rows.start * SIDE).take(rows.len() * SIDE).collect()?;
    for _ in 0..500 {
        cells = team.grid(&cells, [SIDE, SIDE]).stencil::<1>(Clamp).map(|u| {
            if u.is_border() { u[[0, 0]] } else { 0.25 * (u[[-1, 0]] + u[[1, 0]] + u[[0, -1]] + u[[0, 1]]) }
        })?;
    }
    // A sum of floats depends on the number of ranks in its last bits, and one of integers does not.
    let millidegrees = cells.iter().map(|degrees| (1000.0 * degrees) as u64).across(team).sum()?;
    Ok(format!("after 500 steps the cells add up to {millidegrees} millidegrees"))
}
