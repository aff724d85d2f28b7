//! Searches, hash probes and joins.

use crate::Program;
use crate::bench::answers;
use crate::harness::{below, bits, size};
use crate::table::Table;
use std::cmp::Ordering;
use warpline::prelude::*;

const SLOTS: usize = 1 << 20;
/// The hash tables hold the odd numbers below this, so they are five eighths full and half of the probes miss.
const KEYS: usize = SLOTS / 4 * 5;
const LISTS: usize = 1 << 14;
const LIST_ROOM: usize = 32;
const CUSTOMERS: usize = 1 << 20;
const PRODUCTS: usize = 1 << 16;
const DAYS: usize = 2500;

pub const PROGRAMS: &[(&str, Program)] = &[
    ("binary_search", |bench| {
        let (sorted, end) = bench.starts(1 << 20, 100)?;
        let queries = bench.random(size(1 << 23, 5000), 1, end)?;
        bench.map(answers!(binary_search, queries.iter(), [sorted], []))
    }),
    ("probe_slots", |bench| {
        let keys = bench.random(size(1 << 24, 5000), 1, KEYS)?;
        let slots = bench.device.upload(&filled_slots())?;
        bench.filter(answers!(probe_slots, keys.iter(), [slots], []))
    }),
    ("probe_buckets", |bench| {
        let keys = bench.random(size(1 << 24, 5000), 1, KEYS)?;
        let buckets = bench.device.upload(&filled_buckets())?;
        bench.scan(answers!(probe_buckets, keys.iter(), [buckets], []))
    }),
    ("test_bloom", |bench| {
        let keys = bench.random(size(1 << 24, 5000), 1, 1 << 31)?;
        let words = bench.tabulate(100_003, |i| bits(2, i) | bits(3, i))?;
        let hashes = 6;
        bench.filter(answers!(test_bloom, keys.iter(), [words], [hashes]))
    }),
    ("intersect_lists", |bench| {
        let pairs = bench.tabulate(size(1 << 22, 5000), |i| [below(1, i, LISTS) as u32, below(2, i, LISTS) as u32])?;
        let lengths = bench.random(LISTS, 3, LIST_ROOM + 1)?;
        let members = bench.tabulate(LISTS * LIST_ROOM, |i| (i % LIST_ROOM * 3 + below(4, i, 3)) as u32)?;
        bench.fold(answers!(intersect_lists, pairs.iter(), [lengths, members], []))
    }),
    ("star_join", |bench| {
        let sales = bench.tabulate(size(1 << 24, 5000), sale)?;
        let customers = bench.tabulate(CUSTOMERS, customer)?;
        let products = bench.tabulate(PRODUCTS, product)?;
        let years = bench.tabulate(DAYS, |day| (day / 365) as u8)?;
        bench.groups(answers!(star_join, sales.iter(), [customers, products, years], []))
    }),
];

/// The number of items below `query`.
fn binary_search(query: u32, sorted: impl Table<u32>) -> u32 {
    let mut low = 0;
    let mut high = sorted.len();
    while low < high {
        let middle = (low + high) / 2;
        if sorted[middle] < query {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low as u32
}

fn hash(key: u32, seed: u32) -> usize {
    let mixed = (key ^ seed).wrapping_mul(0x9E37_79B1);
    ((mixed ^ (mixed >> 15)).wrapping_mul(0x85EB_CA6B) >> 8) as usize
}

/// A slot whose key is 0 is empty.
#[derive(Clone, Copy, Default)]
struct Slot {
    key: u32,
    value: u32,
}

fn filled_slots() -> Vec<Slot> {
    let mut slots = vec![Slot::default(); SLOTS];
    for key in (1..KEYS as u32).step_by(2) {
        let mut at = hash(key, 0) % SLOTS;
        while slots[at].key != 0 {
            at = (at + 1) % SLOTS;
        }
        slots[at] = Slot { key, value: key / 3 };
    }
    slots
}

fn probe_slots(key: u32, slots: impl Table<Slot>) -> Option<u32> {
    let mask = slots.len() - 1;
    let mut at = hash(key, 0) & mask;
    loop {
        let slot = slots[at];
        if slot.key == 0 {
            return None;
        }
        if slot.key == key {
            return Some(slot.value);
        }
        at = (at + 1) & mask;
    }
}

const BUCKET_SEEDS: [u32; 2] = [0, 0x5BD1_E995];

/// A key goes to the first of its two buckets that has room, if either has.
fn filled_buckets() -> Vec<[u32; 4]> {
    let mut buckets = vec![[0; 4]; SLOTS / 4];
    for key in (1..KEYS as u32).step_by(2) {
        for seed in BUCKET_SEEDS {
            if let Some(free) = buckets[hash(key, seed) % (SLOTS / 4)].iter_mut().find(|held| **held == 0) {
                *free = key;
                break;
            }
        }
    }
    buckets
}

/// The key's place, counted from 1, or 0.
fn probe_buckets(key: u32, buckets: impl Table<[u32; 4]>) -> u32 {
    let search = |seed| {
        let bucket = hash(key, seed) % buckets.len();
        let place = buckets[bucket].iter().position(|&held| held == key)?;
        Some((4 * bucket + place + 1) as u32)
    };
    search(BUCKET_SEEDS[0]).or_else(|| search(BUCKET_SEEDS[1])).unwrap_or(0)
}

fn test_bloom(key: u32, words: impl Table<u64>, hashes: u32) -> Option<u32> {
    let is_set = |bit: usize| (words[bit / 64] >> (bit % 64)) & 1 == 1;
    (0..hashes).map(|seed| hash(key, seed) % (64 * words.len())).all(is_set).then_some(key)
}

/// The number of members that two sorted lists share.
fn intersect_lists(pair: [u32; 2], lengths: impl Table<u32>, members: impl Table<u32>) -> u32 {
    let list = |number: usize| members.slice(number * LIST_ROOM..number * LIST_ROOM + lengths[number] as usize);
    let left = list(pair[0] as usize);
    let right = list(pair[1] as usize);
    let (mut i, mut j) = (0, 0);
    let mut shared = 0;
    while i < left.len() && j < right.len() {
        match left[i].cmp(&right[j]) {
            Ordering::Less => i += 1,
            Ordering::Greater => j += 1,
            Ordering::Equal => {
                shared += 1;
                i += 1;
                j += 1;
            }
        }
    }
    shared
}

#[derive(Clone, Copy)]
struct Sale {
    customer: u32,
    product: u32,
    day: u32,
    quantity: u32,
}

#[derive(Clone, Copy)]
struct Customer {
    nation: u16,
    segment: u16,
}

#[derive(Clone, Copy)]
struct Product {
    price: u32,
    category: u32,
}

/// One sale in nine names no known customer.
fn sale(i: usize) -> Sale {
    Sale {
        customer: below(1, i, CUSTOMERS / 8 * 9) as u32,
        product: below(2, i, PRODUCTS) as u32,
        day: below(3, i, DAYS) as u32,
        quantity: below(4, i, 50) as u32,
    }
}

fn customer(i: usize) -> Customer {
    Customer { nation: below(5, i, 25) as u16, segment: below(6, i, 5) as u16 }
}

fn product(i: usize) -> Product {
    Product { price: below(7, i, 1000) as u32, category: below(8, i, 10) as u32 }
}

/// The revenue, nation and year of a wanted sale, as the digits of one number.
fn star_join(
    sale: Sale,
    customers: impl Table<Customer>,
    products: impl Table<Product>,
    years: impl Table<u8>,
) -> Option<u32> {
    let customer = customers.get(sale.customer as usize).filter(|customer| customer.segment != 0)?;
    let product = products[sale.product as usize];
    if product.category >= 6 {
        return None;
    }
    let year = years[sale.day as usize];
    Some((product.price * sale.quantity * 25 + u32::from(customer.nation)) * 16 + u32::from(year))
}
