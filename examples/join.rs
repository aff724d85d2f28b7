//! Flights joined with the flights that leave where they land: which trips take one change, and how short they can be.

use std::collections::HashMap;
use warpline::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Airport([u8; 3]);

#[derive(Clone, Copy)]
struct Flight {
    from: Airport,
    to: Airport,
    minutes: u32,
}

fn flight(number: u32) -> Flight {
    let airport = |n: u32| Airport([n / 100 % 10, n / 10 % 10, n % 10].map(|letter| b'A' + letter as u8));
    let mixed = number.wrapping_mul(2_654_435_761);
    Flight { from: airport(mixed >> 8), to: airport(mixed >> 19), minutes: 40 + mixed % 600 }
}

fn main() -> warpline::Result<()> {
    let device = Device::best()?;
    let flights = device.range(0..5000).map(flight).collect()?;

    let departures = flights.iter().map(|flight| (flight.from, flight)).collect_multimap()?;
    let changes = flights.iter().map(|flight| (flight.to, flight)).inner_join(&departures);
    let trips = changes.map(|(_, first, second)| ((first.from, second.to), first.minutes + second.minutes));
    let shortest = trips.by_key().min().collect()?.to_vec()?;
    println!("{} airports and {} trips with one change, on {device}", departures.len(), shortest.len());

    let (flights, mut serial) = (flights.to_vec()?, HashMap::new());
    for first in &flights {
        for second in flights.iter().filter(|second| second.from == first.to) {
            let least = serial.entry((first.from, second.to)).or_insert(u32::MAX);
            *least = (first.minutes + second.minutes).min(*least);
        }
    }
    assert_eq!(HashMap::from_iter(shortest), serial);
    Ok(())
}
