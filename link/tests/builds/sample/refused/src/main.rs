//! Closures that must fail the build, one to a function.

use std::cell::Cell;
use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use warpline::{Item, prelude::*};

static COUNTER: AtomicU32 = AtomicU32::new(0);
thread_local!(static LAST: Cell<u32> = const { Cell::new(1) });

fn run<T: Item + 'static>(closure: impl Fn(u32) -> T + warpline::Closure) {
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

#[derive(Clone, Copy)]
#[repr(C)]
struct Name(&'static u8);

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Packed(&'static u8);

/// Its reference straddles two words.
#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Straddling(u8, &'static u8, [u8; 3]);

struct Beside {
    numbers: [u64; 70],
    names: [Packed; 70],
}

static SEVEN: u8 = 7;
const NAMES: [Name; 4] = [Name(&97), Name(&98), Name(&99), Name(&100)];

/// Runs `closure` on an `item` that comes from the host, and its index.
fn run_on<T: Item + 'static, U: Item + 'static>(item: T, closure: impl Fn((usize, T)) -> U + warpline::Closure) {
    let items = Device::best().unwrap().upload(&[item]).unwrap();
    items.iter().enumerate().map(closure).collect().unwrap();
}

/// Puts `item` among copies of `filler`, and takes it out again after a loop has moved it.
fn reversed<T: Copy>(index: usize, item: T, filler: T) -> T {
    let mut all = [filler; 100];
    all[index % 100] = item;
    all[..=index % 100].reverse();
    all[0]
}

/// The same, by a loop that swaps words.
fn swapped<T: Copy>(index: usize, item: T, filler: T) -> T {
    let (mut one, mut other) = ([filler; 100], [filler; 100]);
    one[index % 100] = item;
    one[..=index % 100].swap_with_slice(&mut other[..=index % 100]);
    other[index % 99]
}

/// A multiple of 3 that has wrapped may be any index.
fn wrapped<T: Copy>(index: usize, item: T, filler: T) -> T {
    let mut all = [filler; 256];
    all[usize::from((index as u8).wrapping_mul(3))] = item;
    all[1]
}

fn beside(index: usize, item: Packed, filler: Packed) -> Packed {
    let mut both = Beside { numbers: [0; 70], names: [filler; 70] };
    (both.numbers[index], both.names[index / 2]) = (1, item);
    both.names[69 - both.numbers[index / 3] as usize]
}

/// An optimised build turns this into a table of distances.
#[inline(never)]
fn matched(x: u32) -> &'static str {
    match x {
        0 => "a",
        1 => "bb",
        2 => "c",
        3 => "ddd",
        4 => "ee",
        _ => "f",
    }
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
    follows_reversed: run_on(Packed(&1), |(i, item)| *{ reversed(i, item, Packed(&97)).0 });
    follows_swapped: run_on(Packed(&1), |(i, item)| *{ swapped(i, item, Packed(&97)).0 });
    follows_straddling: run_on(Straddling(0, &1, [0; 3]), |(i, item)| *{ swapped(i, item, Straddling(1, &97, [2; 3])).1 });
    follows_in_array: run_on([&1u8], |(i, item)| *reversed(i, item, [&97])[0]);
    follows_wrapped: run_on(&1u8, |(i, item)| *wrapped(i, item, &97));
    follows_beside: run_on(Packed(&1), |(i, item)| *{ beside(i, item, Packed(&97)).0 });
    follows_captured_packed: { let given = black_box(Packed(&1)); run(move |x| *{ swapped(x as usize, given, Packed(&97)).0 }) };
    follows_beside_view: { let table = Device::best().unwrap().upload(&[1u8]).unwrap(); strings().iter().with(&table).map(|(s, view)| (s, view.slice(1..))).inclusive_scan(|a, _| a).map(|(s, view)| s.as_bytes()[0] + view[0]).collect().unwrap(); };
    compares_with_static: run_on(&SEVEN, |(_, item)| std::ptr::eq(item, &SEVEN));
    stores_from_c_table: run(|x| NAMES[x as usize]);
    stores_from_array_table: run(|x| [[&97u8], [&98], [&99], [&100]][x as usize]);
    stores_reversed: run_on(Packed(&1), |(i, item)| reversed(i, Packed(&97), item));
    stores_swapped: run_on(Packed(&1), |(i, item)| swapped(i, Packed(&97), item));
    stores_straddling: run_on(Straddling(0, &1, [0; 3]), |(i, item)| swapped(i, Straddling(1, &97, [2; 3]), item));
    stores_wrapped: run_on(&1u8, |(i, item)| wrapped(i, &97, item));
    stores_beside: run_on(Packed(&1), |(i, item)| beside(i, Packed(&97), item));
    stores_whole_table: run(|x| { let mut all = [NAMES; 9]; all[x as usize].reverse(); all });
    stores_trimmed: run(|x| [" a", "  b", "c"][x as usize].trim_start());
    stores_matched: run(|x| matched(x));
    stores_function: run(|x| [u32::count_ones as fn(u32) -> u32, u32::count_zeros][x as usize]);
    stores_location: run(|_| std::panic::Location::caller());
    stores_rotated: run(|x| turned(x, "z"));
    stores_one_rotated: run(|x| turned(x, "z")[x as usize % 7]);
    stores_rotated_option: run(|x| { let mut all = [None; 40]; all[3] = Some(&7u8); all.rotate_right(x as usize % 40); (x, all[9]) });
    stores_tail: run(|x| &b"abcdefghij"[x as usize..]);
    stores_literal: run(|_| "a");
    stores_table_entry: run(|x| (x, ["a", "bb", "ccc"][x as usize % 3]));
    returns_literal: { Device::best().unwrap().range(0..9).map(|x| if x < 3 { "a" } else { "bb" }).reduce(|_, b| b).unwrap(); };
}
