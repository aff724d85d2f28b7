//! What a closure may do, against the same closure on the host. `link/tests/builds` has what it may not.

use crate::common::{assert_items, on_devices, random};
use rand::rngs::{SmallRng, StdRng};
use rand::{RngExt, SeedableRng};
use std::fmt::Debug;
use std::hash::{DefaultHasher, Hash, Hasher};
use warpline::prelude::*;
use warpline::{AtomicView, Closure, Error, Item, View};

#[track_caller]
fn agrees<T: Item + PartialEq + Debug + 'static>(closure: impl Fn(u32) -> T + Closure) {
    let inputs: Vec<u32> = (0..300)
        .chain(random(3_000, 3, |generator| generator.random::<u32>() >> generator.random_range(0..32)))
        .collect();
    on_devices(|device| {
        assert_items(device.upload(&inputs)?.iter().map(closure), inputs.iter().copied().map(closure));
        Ok(())
    });
}

#[test]
fn wide_integers() {
    agrees(|x| {
        let wide = i128::from(x).wrapping_mul(0x1234_5678_9abc_def1_2345_6789_abcd_ef01).rotate_left(x);
        let narrow = i128::from(x) - 100;
        (wide.checked_div(narrow), wide.checked_rem(narrow), wide.checked_mul(narrow), (wide as u128).isqrt())
    });
}

#[test]
fn random_generators() {
    agrees(|x| {
        let (mut small, mut standard) = (SmallRng::seed_from_u64(x.into()), StdRng::seed_from_u64(x.into()));
        (small.random_range(0..=x), small.random::<f64>(), standard.random::<u64>())
    });
}

#[test]
fn sorting_searching_and_hashing() {
    agrees(|x| {
        let mut numbers = [x, x ^ 5, x / 3, 7, x % 11];
        numbers.sort_unstable();
        let mut hasher = DefaultHasher::new();
        numbers.hash(&mut hasher);
        (numbers, numbers.partition_point(|&number| number < 7), hasher.finish())
    });
}

#[test]
fn sorting_twenty_items() {
    agrees(|x| {
        let mut numbers: [u8; 20] = std::array::from_fn(|index| (x.wrapping_mul(0x9e37_79b9) >> index) as u8);
        numbers.sort_unstable();
        numbers
    });
}

#[test]
fn items_may_carry_host_references() {
    let words = ["a", "bb", "", "dddd"].repeat(500);
    on_devices(|device| {
        let kept = device.upload(&words)?;
        let want = words.iter().copied().rev().filter(|word| !word.is_empty());
        assert_items(kept.iter().rev().filter(|word| !word.is_empty()), want);
        Ok(())
    });
}

#[test]
fn constants_statics_and_text() {
    static PRIMES: [u32; 5] = [2, 3, 5, 7, 11];
    const NAMES: [&str; 3] = ["one", "three", "fifty-five"];
    agrees(|x| {
        let word = match x % 7 {
            0 => "12",
            1 => "three",
            2 => "-7",
            3 => "4096",
            4 => "one",
            _ => "",
        };
        let name = NAMES[x as usize % 3];
        let is_letter = char::from_u32(x % 2_000).is_some_and(char::is_alphabetic);
        (PRIMES[x as usize % 5], word.parse::<i16>().ok(), word == name, word.cmp(name), is_letter)
    });
}

#[test]
fn calls_that_the_compiler_can_resolve() {
    fn gcd(a: u32, b: u32) -> u32 {
        if b == 0 { a } else { gcd(b, a % b) }
    }
    agrees(|x| {
        let by_pointer: fn(u32, u32) -> u32 = gcd;
        let by_table: &dyn Fn(u32) -> u32 = &|y| x ^ y;
        by_table(by_pointer(std::hint::black_box(x), 360))
    });
}

#[test]
fn large_captures() {
    let table: [u32; 900] = std::array::from_fn(|index| (index * index) as u32);
    agrees(move |x| table[x as usize % table.len()]);
}

#[test]
fn items_of_odd_sizes() {
    agrees(|x| [x as u8, (x >> 8) as u8, (x >> 3) as u8]);
    let pixels = random(5_000, 4, |generator| generator.random::<[u8; 3]>());
    on_devices(|device| {
        assert_items(device.upload(&pixels)?.iter(), pixels.iter().copied());
        Ok(())
    });
}

#[test]
fn long_copies() {
    let shifted = |x: u32| {
        let mut numbers: [u32; 75] = std::array::from_fn(|index| x ^ index as u32);
        numbers.copy_within(x as usize % 9..60, x as usize % 13);
        numbers
    };
    agrees(shifted);
    // A filter moves its items from shared to global memory.
    on_devices(|device| {
        let is_kept = |numbers: [u32; 75]| numbers[74] % 3 == 1;
        assert_items(device.range(0..500).map(shifted).filter(is_kept), (0..500).map(shifted).filter(|&x| is_kept(x)));
        Ok(())
    });
}

#[test]
fn a_panic_names_its_line() {
    #[track_caller]
    #[inline(never)]
    fn require(condition: bool) {
        assert!(condition, "it is {condition}");
    }
    #[cold]
    fn give_up(x: u32) -> ! {
        panic!("gave up at {x}")
    }
    let give_up_line = line!() - 2;
    let first_line = line!() + 2;
    let fallible = |x: u32| match x % 8 {
        0 => 100 / (x - 8),
        1 => [1, 2, 3][x as usize],
        2 => x.checked_sub(11).unwrap(),
        3 => u8::try_from(x * 100).expect("it is small").into(),
        4 => (require(x != 12), x).1,
        5 => (require(x != 13), x).1,
        6 => b"text"[..x as usize].len() as u32,
        _ => give_up(x),
    };
    on_devices(|device| {
        for (x, want) in (8..15).zip(first_line..).chain([(15, give_up_line)]) {
            match device.upload(&[0x10, x, 0x18])?.iter().map(fallible).sum() {
                Err(Error::Panic { file, line, .. }) => assert_eq!((file.as_str(), line), (file!(), want)),
                other => panic!("{x} gave {other:?}"),
            }
        }
        Ok(())
    });
}

#[test]
fn the_least_i16_wraps_and_saturates() {
    agrees(|x| {
        let sample = i16::MIN.wrapping_add(x as i16);
        (sample.saturating_abs(), sample.saturating_neg())
    });
    agrees(|x| i32::from(i16::MIN.wrapping_add(x as i16).wrapping_abs()));
    agrees(|x| i32::from(i16::MIN.wrapping_add(x as i16).wrapping_neg()));
}

/// The pointer check must let these pass: the references stay in the thread, next to the host's numbers.
#[test]
fn references_may_be_shuffled_within_a_thread() {
    const NAMES: [&str; 24] = [
        "a", "bb", "ccc", "d", "ee", "fff", "g", "hh", "iii", "j", "kk", "lll", "m", "nn", "ooo", "p", "qq", "rrr",
        "s", "tt", "uuu", "v", "ww", "xxx",
    ];
    agrees(|x| {
        let mut names = NAMES;
        names.rotate_left(x as usize % 24);
        (names[0].len(), names[1].as_bytes()[0])
    });
    let weight = std::hint::black_box(77u64);
    agrees(move |x| {
        let mut pairs = NAMES.map(|name| (name, weight));
        pairs[x as usize % 24].1 = x.into();
        pairs.swap(x as usize % 7, x as usize % 23);
        let (name, weight) = pairs[x as usize % 5];
        weight + u64::from(name.as_bytes()[0])
    });
}

/// The pointer check must keep the fields of items apart, however `core` moves them.
#[test]
fn numbers_may_be_moved_with_references() {
    const NAMES: [&str; 5] = ["a", "bb", "", " dd ", "é1"];
    fn pairs(x: u32) -> [(&'static str, u64); 70] {
        std::array::from_fn(|index| (NAMES[index % 5], u64::from(x) + index as u64))
    }
    let digest = |(name, number): (&str, u64)| (name.len(), name.bytes().next(), number);
    agrees(move |x| {
        let (mut one, mut other, len) = (pairs(x), pairs(!x), x as usize % 69);
        one[1..=len].swap_with_slice(&mut other[..len]);
        one[..len].reverse();
        one.copy_within(..len, 1);
        digest(one[x as usize % 7])
    });
    agrees(move |x| {
        let mut all = pairs(x);
        all.rotate_right(x as usize % 70);
        digest(all[3])
    });
    agrees(|x| {
        let name = NAMES[x as usize % 5];
        (name.trim().len(), name.char_indices().last(), name.find('1'), name.is_ascii(), name.chars().count())
    });
}

/// The pointer check must keep an array from the reference beside it, and follow a table into another.
#[test]
fn a_struct_may_hold_a_reference_and_an_array_of_numbers() {
    struct Stack {
        names: &'static [(&'static str, u32)],
        numbers: [u32; 100],
    }
    const TABLES: [&[(&str, u32)]; 2] = [&[("a", 1), ("bb", 2)], &[("ccc", 3), ("d", 4), ("ee", 5)]];
    agrees(|x| {
        let mut stack = Stack { names: TABLES[x as usize % 2], numbers: [0; 100] };
        stack.numbers[..x as usize % 100].iter_mut().for_each(|number| *number = x);
        stack.numbers[x as usize % 97] = x / 3;
        let (name, number) = stack.names[stack.numbers[x as usize % 89] as usize % stack.names.len()];
        (name.as_bytes()[0], number, stack.numbers[x as usize % 83])
    });
}

/// An optimised build turns such a `match` into a table of distances between constants.
#[test]
fn a_match_may_choose_among_tables() {
    #[inline(never)]
    fn table(x: u32) -> &'static [(&'static str, u32)] {
        match x % 8 {
            0 => &[("a", 1)],
            1 => &[("bb", 2), ("c", 3)],
            2 => &[("ddd", 4)],
            3 => &[("e", 5), ("f", 6), ("g", 7)],
            4 => &[("hh", 8)],
            _ => &[("i", 9), ("jj", 10)],
        }
    }
    agrees(|x| table(x).last().map(|&(name, number)| (name.bytes().last(), number)));
}

#[test]
fn a_closure_may_read_its_location() {
    #[track_caller]
    fn place(x: u32) -> (u32, u8) {
        let caller = std::panic::Location::caller();
        (caller.line(), caller.file().as_bytes()[x as usize % 9])
    }
    agrees(|x| if x % 2 == 0 { place(x) } else { place(x / 2) });
}

#[test]
fn a_closure_may_give_a_wide_option_of_what_it_looks_up() {
    on_devices(|device| {
        let (table, ends) = (device.upload(&[(-1i32, 2u16); 9])?, device.upload(&[[1, 4], [0, usize::MAX]])?);
        let found =
            ends.iter().with(&table).map(|([start, at], table)| (at != usize::MAX).then(|| (at - start, table[at])));
        assert_items(found, [Some((3, (-1, 2))), None]);
        Ok(())
    });
}

#[test]
fn atomic_additions_keep_subnormals() {
    let least = f32::from_bits(1);
    // A first value, and what each of 1,024 threads adds to it. No sum is rounded, unless to the first value.
    let cases = [
        (0.0, least),
        (5.0 * least, 0.0),
        (-0.0, 0.0),
        (-0.0, -0.0),
        (f32::MIN_POSITIVE, -least),
        (1e9, least),
        (0.0, 0.5),
    ];
    on_devices(|device| {
        let (mut sums, addends) = (device.upload(&cases.map(|case| case.0))?, cases.map(|case| case.1));
        let turns = device.range(0..1024 * cases.len()).map(move |turn| turn % addends.len());
        turns.with(sums.atomic()).for_each(move |(case, sums)| _ = sums.fetch_add(case, addends[case]))?;
        let want = cases.map(|(first, addend)| (first + 1024.0 * addend).to_bits());
        assert_items(sums.iter().map(f32::to_bits), want);
        Ok(())
    });
}

#[test]
fn nothing_is_touched_after_a_failed_check() {
    let check_line = line!() + 4;
    let walk = |(start, (next, visits)): (usize, (View<u32>, AtomicView<u32>))| {
        let mut at = start;
        while visits.fetch_add(at % 64, 1) < u32::MAX {
            at = next[at] as usize;
            if at.is_multiple_of(2) {
                at = 1000 / at;
            }
        }
    };
    on_devices(|device| {
        // The loop has no other end. Followed past the check, this index would also leave the GPU's memory.
        let next = device.upload(&[0, 3, 0, u32::MAX])?;
        let mut visits = device.upload(&[0; 64])?;
        for (start, want) in [(1, check_line), (2, check_line + 2)] {
            match device.repeat(start, 100).with((&next, visits.atomic())).for_each(walk).and(device.synchronize()) {
                Err(Error::Panic { line, .. }) => assert_eq!(line, want),
                other => panic!("{start} gave {other:?}"),
            }
            visits = device.upload(&[0; 64])?;
        }
        Ok(())
    });
}

#[test]
fn a_loop_past_the_end_of_a_table_fails_only_if_it_gets_there() {
    let check_line = line!() + 4;
    let sum_to_zero = |([start, end], (text, weights)): ([u32; 2], (View<u8>, View<u32>))| {
        let mut sum = 0;
        for at in start as usize..end as usize {
            let byte = text[at];
            if byte == 0 {
                break;
            }
            sum += u32::from(byte) * weights[at];
        }
        sum
    };
    on_devices(|device| {
        let text = device.upload(&[1, 2, 0, 4, 5, 6])?;
        let weights = device.upload(&[10; 7])?;
        let spans = device.upload(&[[0, 2], [0, 9], [1, u32::MAX], [3, 6], [9, 9], [9, 2], [u32::MAX; 2]])?;
        assert_items(spans.iter().with((&text, &weights)).map(sum_to_zero), [30, 30, 20, 150, 0, 0, 0]);

        let failures =
            [([3, 7], 7, check_line), ([u32::MAX - 1, u32::MAX], 7, check_line), ([3, 7], 5, check_line + 4)];
        for (span, len, want) in failures {
            match device.repeat(span, 100).with((&text, weights.slice(..len))).map(sum_to_zero).get(99) {
                Err(Error::Panic { line, .. }) => assert_eq!(line, want),
                other => panic!("{span:?} gave {other:?}"),
            }
        }
        Ok(())
    });
}

#[test]
fn a_closure_with_a_loop_goes_through_every_consumer() {
    let steps = |start: u32, next: &dyn Fn(usize) -> u32| {
        std::iter::successors(Some(start), |&at| Some(next(at as usize)).filter(|&to| to > 0)).count() as u32
    };
    let parents: Vec<u32> = (0..20_000).map(|i| i / 3 - i / 7).collect();
    let want: Vec<u32> = (0..20_000).map(|start| steps(start, &|at| parents[at])).collect();
    on_devices(|device| {
        let parents = device.upload(&parents)?;
        let depths =
            device.range(0..20_000).with(&parents).map(move |(start, parents)| steps(start, &|at| parents[at]));
        assert_items(
            depths.clone().filter(|depth| depth % 2 == 1),
            want.iter().copied().filter(|depth| depth % 2 == 1),
        );
        assert_items(
            depths.clone().inclusive_scan(|a, b| a + b),
            crate::common::serial_scan(want.clone(), |a, b| a + b),
        );
        assert_eq!(depths.clone().sum()?, want.iter().sum());
        let counts = (0..100).map(|depth| want.iter().filter(|&&other| other == depth).count() as u32);
        assert_items(depths.map(|depth| (depth as usize, 1u32)).groups(100).sum(), counts);
        Ok(())
    });
}

#[test]
fn arrays_and_structs_are_read_from_a_table_at_any_place() {
    #[derive(Clone, Copy)]
    struct Node {
        bytes: [u8; 4],
        halves: [u16; 6],
    }
    let nodes = random(300, 5, |generator| Node { bytes: generator.random(), halves: generator.random() });
    let read =
        |node: Node| if node.bytes[0] < 128 { node.halves[5] } else { node.halves[0] ^ u16::from(node.bytes[3]) };
    on_devices(|device| {
        let table = device.upload(&nodes)?;
        let pixels = table.iter().map(|node| node.bytes).collect()?;
        let both = device.range(0..290).with((table.slice(3..), pixels.slice(1..)));
        let got = both.map(move |(i, (table, pixels))| (read(table[i]), pixels.slice(i..).iter().nth(2)));
        assert_items(got, nodes[3..293].iter().map(|&node| (read(node), Some(node.bytes))));
        Ok(())
    });
}
