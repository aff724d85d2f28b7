//! A type that is `Sortable` is ordered by its key everywhere, and a key that lies or panics does no harm.

use crate::common::*;
use rand::RngExt;
use std::cmp::Reverse;
use warpline::prelude::*;
use warpline::{AtomicView, Error, Sortable};

/// Its serial number is no part of its key, and so shows what became of equals.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Card {
    suit: u8,
    rank: i16,
    serial: u32,
}

impl Sortable for Card {
    type Key = (u8, Reverse<i16>);

    fn sort_key(self) -> Self::Key {
        (self.suit, Reverse(self.rank))
    }
}

fn key(card: &Card) -> (u8, Reverse<i16>) {
    card.sort_key()
}

fn cards(len: usize, seed: u64) -> Vec<Card> {
    random(len, seed, |generator| Card {
        suit: generator.random_range(0..4),
        rank: generator.random_range(-200..200),
        serial: generator.random(),
    })
}

fn sorted(mut cards: Vec<Card>) -> Vec<Card> {
    cards.sort_by_key(key);
    cards
}

#[test]
fn sorts_are_stable_by_the_key() {
    check(8, (lengths(), 1..3000usize), |device, &(len, size)| {
        let mut host = cards(len, 1);
        let (original, want) = (device.upload(&host)?, sorted(host.clone()));
        assert_eq!(original.iter().is_sorted()?, host == want);
        assert_items(original.iter().gather(&original.iter().argsort()?), want.clone());

        let mut x = original.try_clone()?;
        x.sort()?;
        assert_same(&x.to_vec()?, &want);

        let (mut x, mut serials) = original.iter().map(|card| (card, card.serial)).unzip()?;
        x.sort_with(&mut serials)?;
        assert_items(x.iter().zip(&serials), want.iter().map(|&card| (card, card.serial)));

        let mut x = original;
        x.segments_mut(device.sequence(0, size, len / size + 1)).sort()?;
        host.chunks_exact_mut(size).for_each(|segment| segment.sort_by_key(key));
        assert_same(&x.to_vec()?, &host);
        Ok(())
    });
}

#[test]
fn extremes_go_by_the_key() {
    check(8, (lengths(), 1..500usize), |device, &(len, k)| {
        let host = cards(len, 2);
        let (x, mut ranked) = (device.upload(&host)?, Vec::from_iter(host.iter().copied().enumerate()));
        assert_eq!(x.iter().min()?, host.iter().copied().min_by_key(key));
        assert_eq!(x.iter().max()?, host.iter().copied().max_by_key(key));
        assert_eq!(x.iter().argmin()?, ranked.iter().copied().min_by_key(|(_, card)| key(card)));
        ranked.sort_by_key(|(_, card)| Reverse(key(card)));
        assert_eq!(x.iter().argmax()?, ranked.first().copied());
        assert_same(&x.iter().top_k(k)?.to_vec()?, &ranked[..k.min(len)]);

        assert_items(x.iter().chunks(k).max(), host.chunks(k).map(|chunk| chunk.iter().copied().max_by_key(key)));
        let first_greatest = |run: &[Card]| run.iter().copied().enumerate().min_by_key(|(_, card)| Reverse(key(card)));
        let runs = x.iter().runs(device.range(0..len).map(move |i| i / k));
        assert_items(runs.argmax(), host.chunks(k).filter_map(first_greatest).enumerate());
        Ok(())
    });
}

#[test]
fn sorted_inputs_are_searched_and_combined_by_the_key() {
    check(8, (lengths(), 0..2000usize), |device, &(len, other_len)| {
        let (first, second) = (sorted(cards(len, 3)), sorted(cards(other_len, 4)));
        let (a, b) = (device.upload(&first)?, device.upload(&second)?);
        let answers = second.iter().map(|query| {
            let [low, high] = [false, true]
                .map(|ties| first.partition_point(|card| key(card) < key(query) || ties && key(card) == key(query)));
            (low, high, low < high)
        });
        assert_items(
            warpline::zip((a.iter().lower_bound(&b), a.iter().upper_bound(&b), a.iter().contains(&b))),
            answers,
        );
        assert_items(a.iter().merge(&b), sorted([&first[..], &second].concat()));

        let matches = |card: &Card| second.iter().filter(|other| key(other) == key(card)).count();
        let shared = first.chunk_by(|a, b| key(a) == key(b)).flat_map(|run| run.iter().copied().take(matches(&run[0])));
        assert_items(a.iter().intersection(&b), shared);
        Ok(())
    });
}

/// Its key differs at each call.
#[derive(Clone, Copy)]
struct Fickle(u32, AtomicView<'static, u32>);

impl Sortable for Fickle {
    type Key = u32;

    fn sort_key(self) -> u32 {
        self.1.fetch_add(0, 1).wrapping_mul(0x9E37_79B9)
    }
}

#[test]
fn a_key_that_lies_gives_real_items() {
    // A warp finds the splits of 31 tiles, which end before 24,000 items.
    check(6, proptest::prop_oneof![lengths(), 24_000..50_000usize], |device, &len| {
        let calls = Box::leak(Box::new(device.upload(&[0u32])?)).atomic();
        let mut x = device.range(0..len as u32).with(calls).map(|(number, calls)| Fickle(number, calls)).collect()?;
        let mut values = device.range(0..len as u32).collect()?;
        x.sort_with(&mut values)?;
        assert!(x.iter().zip(&values).all(|(item, value)| item.0 == value)?);
        x.sort()?;
        let mut numbers = items(x.iter().map(|item| item.0))?;

        let mut top = x.iter().top_k(10)?.to_vec()?;
        assert!(top.iter().all(|&(index, item)| numbers[index] == item.0));
        top.sort_by_key(|&(index, _)| index);
        top.dedup_by_key(|&mut (index, _)| index);
        assert_eq!(top.len(), len.min(10));

        x.segments_mut(&device.upload(&[0, len / 3, len])?).sort()?;
        let mut front = items(x.iter().take(len / 3).map(|item| item.0))?;
        front.sort();
        numbers[..len / 3].sort();
        assert_same(&front, &numbers[..len / 3]);
        x.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()))?;
        let mut numbers = items(x.iter().map(|item| item.0))?;

        numbers.sort();
        assert_same(&numbers, &Vec::from_iter(0..len as u32));
        Ok(())
    });
}

#[derive(Clone, Copy, Debug)]
struct Reciprocal(u32);

impl Sortable for Reciprocal {
    type Key = u32;

    fn sort_key(self) -> u32 {
        1000 / self.0
    }
}

#[test]
fn a_key_that_panics_is_an_error() {
    on_devices(|device| {
        for len in [5, 20_000] {
            let fresh = || device.range(0..len).rev().map(Reciprocal).collect();
            assert!(matches!(fresh()?.iter().min(), Err(Error::Panic { .. })));
            assert!(matches!(fresh()?.iter().top_k(2).and_then(|top| top.to_vec()), Err(Error::Panic { .. })));
            let mut x = fresh()?;
            assert!(matches!(x.sort().and_then(|()| device.synchronize()), Err(Error::Panic { .. })));
            assert!(matches!(x.to_vec(), Err(Error::Poisoned { .. })));
        }
        Ok(())
    });
}
