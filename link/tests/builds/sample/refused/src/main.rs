//! Closures that must fail the build, one to a function.

use std::cell::Cell;
use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use warpline::prelude::*;

static COUNTER: AtomicU32 = AtomicU32::new(0);
thread_local!(static LAST: Cell<u32> = const { Cell::new(1) });

fn run<T: warpline::Item + 'static>(closure: impl Fn(u32) -> T + warpline::Closure) {
    Device::best().unwrap().range(0..9).map(closure).collect().unwrap();
}

fn digits(x: u32) -> Vec<u32> {
    vec![x % 10; x as usize]
}

fn ways(x: u32) -> u32 {
    if x < 3 { x } else { ways(x - 1) ^ (ways(x - 2) * ways(x / 3)) }
}

fn strings() -> DeviceVec<&'static str> {
    Device::best().unwrap().upload(&["a", "bb"]).unwrap()
}

fn turned(x: u32, first: &'static str) -> [&'static str; 24] {
    let mut names = ["a"; 24];
    (names[0], names[x as usize % 23 + 1]) = (first, "bb");
    names.rotate_left(x as usize % 24);
    names
}

macro_rules! cases {
    ($($name:ident: $body:expr;)*) => {
        $(fn $name() { $body })*
        fn main() { $($name();)* }
    };
}

cases! {
    allocates: run(|x| digits(x).iter().sum::<u32>());
    prints: run(|x| println!("{x}"));
    reads_thread_local: run(|x| LAST.replace(x));
    reads_static: { COUNTER.store(3, Relaxed); run(|x| x + COUNTER.load(Relaxed)) };
    has_assembly: run(|_| unsafe { std::arch::asm!("nop") });
    recurses: run(|x| ways(x));
    calls_pointer: { let function: fn(u32) -> u32 = black_box(ways); run(move |x| function(x)) };
    captures_reference: { let number: &'static u32 = Box::leak(Box::new(3)); run(move |x| x + number) };
    captures_slice: { let table: &'static [u32] = vec![1, 2].leak(); run(move |x| table[x as usize]) };
    captures_strings: { let names = black_box(["a", "b", "c"]); run(move |x| names[x as usize].as_bytes()[0]) };
    follows_item: { let items = Device::best().unwrap().upload(&[&7u32]).unwrap(); items.iter().map(|x| *x).sum().unwrap(); };
    follows_scanned_item: { strings().iter().inclusive_scan(|a, _| a).map(|s| s.as_bytes()[0]).collect().unwrap(); };
    follows_filtered_item: { strings().iter().filter(|s| s.len() > 1).enumerate().map(|(_, s)| s.as_bytes()[0]).collect().unwrap(); };
    follows_among_literals: { let given = black_box("z"); run(move |x| turned(x, given)[5].as_bytes()[0]) };
    stores_rotated: run(|x| turned(x, "z"));
    stores_one_rotated: run(|x| turned(x, "z")[x as usize % 7]);
    stores_rotated_option: run(|x| { let mut all = [None; 40]; all[3] = Some(&7u8); all.rotate_right(x as usize % 40); (x, all[9]) });
    stores_tail: run(|x| &b"abcdefghij"[x as usize..]);
    stores_literal: run(|_| "a");
    stores_table_entry: run(|x| (x, ["a", "bb", "ccc"][x as usize % 3]));
    returns_literal: { Device::best().unwrap().range(0..9).map(|x| if x < 3 { "a" } else { "bb" }).reduce(|_, b| b).unwrap(); };
}
