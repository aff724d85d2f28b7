//! Random calls, replays and pending copies on three streams, with panics, bad indices and failed allocations, against a model of each vector.
//!
//! Every call writes numbers that no other does, so a read of memory that was never written, or of a half-written
//! vector, cannot pass.

mod common;

use common::*;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::collections::HashSet;
use warpline::prelude::*;
use warpline::{DeviceKind, Error, Result, Round};

thread_local! {
    /// Which of this thread's next allocations for a host device fails, counted from 1.
    static FAILING: Cell<u32> = const { Cell::new(0) };
}

struct Failing;

// SAFETY: it is the system's allocator, or returns null.
unsafe impl GlobalAlloc for Failing {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // Of what a call allocates, only the devices' memory has this alignment.
        let fails = layout.align() == 16 && FAILING.replace(FAILING.get().saturating_sub(1)) == 1;
        // SAFETY: by this method's contract.
        if fails { std::ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: by this method's contract.
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Failing = Failing;

/// What a read may return.
#[derive(Clone)]
enum Model {
    Exactly(Vec<u64>),
    /// After a call that failed: some of the old and the new items.
    AnyOf(HashSet<u64>),
    /// Nothing, since a closure failed on its way.
    Poison,
}

impl Model {
    fn then(&self, step: impl FnOnce(&[u64]) -> Vec<u64>) -> Self {
        if let Self::Exactly(items) = self { Self::Exactly(step(items)) } else { Self::Poison }
    }

    /// After a call that was to give `new`.
    fn after(&self, new: Self, has_run: bool) -> Self {
        let items = |model: &Self| match model {
            Self::Exactly(items) => items.iter().copied().collect(),
            Self::AnyOf(items) => items.clone(),
            Self::Poison => HashSet::new(),
        };
        match self {
            _ if has_run => new,
            Self::Poison => Self::Poison,
            _ => Self::AnyOf(&items(self) | &items(&new)),
        }
    }
}

struct Play {
    streams: [Device; 3],
    vectors: Vec<(DeviceVec<u64>, Model)>,
    random: SmallRng,
    len: usize,
    next_number: u64,
    /// The reads that gave items, and the calls that met a panic, poison, a bad index and a lack of memory.
    seen: [usize; 5],
}

/// Takes long enough that the host is well ahead of it.
fn panic_if(fails: bool, item: u64) -> u64 {
    assert!(!fails || (0..20_000).fold(item | 1, |z, _| z.wrapping_mul(0x9E37_79B9).rotate_left(13)) == 0);
    item
}

impl Play {
    /// Runs a call, perhaps with a failing allocation.
    fn attempt<R>(random: &mut SmallRng, seen: &mut [usize; 5], call: impl FnOnce() -> Result<R>) -> Option<R> {
        FAILING.set(if random.random_ratio(1, 8) { random.random_range(1..5) } else { 0 });
        let outcome = call();
        FAILING.set(0);
        let count = |error| match error {
            Error::Panic { .. } => seen[1] += 1,
            Error::Poisoned { .. } => seen[2] += 1,
            Error::GatherOutOfRange { .. } | Error::ScatterOutOfRange { .. } => seen[3] += 1,
            Error::OutOfMemory { .. } => seen[4] += 1,
            other => panic!("{other}"),
        };
        outcome.map_err(count).ok()
    }

    fn read(&mut self, which: usize) {
        let ((vector, model), stream) = (&self.vectors[which], &self.streams[self.random.random_range(0..3)]);
        let way = self.random.random_range(0..3);
        let read = || match way {
            0 => vector.to_vec(),
            1 => items(vector.iter_on(stream)),
            _ => vector.copy_to_pinned(stream.pinned(vec![0; vector.len()])?)?.wait().map(|items| items.to_vec()),
        };
        let Some(got) = Self::attempt(&mut self.random, &mut self.seen, read) else { return };
        match model {
            Model::Exactly(want) => assert_same(&got, want),
            Model::AnyOf(written) => {
                assert!(got.iter().all(|item| written.contains(item)), "an item was never written")
            }
            Model::Poison => panic!("a poisoned vector was read"),
        }
        self.vectors[which].1 = Model::Exactly(got);
        self.seen[0] += 1;
    }

    fn step(&mut self) {
        let (to, ahead) =
            (self.random.random_range(0..self.vectors.len()), self.random.random_range(1..self.vectors.len()));
        let from = (to + ahead) % self.vectors.len();
        let is_unknown = [from, to].map(|which| matches!(self.vectors[which].1, Model::AnyOf(_)));
        let call =
            if is_unknown.contains(&true) { self.random.random_range(0..6) } else { self.random.random_range(0..22) };
        if call < 3 {
            return self.read(if is_unknown[0] { from } else { to });
        }

        let Self { streams, vectors, random, len, next_number, seen } = self;
        let (len, first, fails) =
            (*len, std::mem::replace(next_number, *next_number + *len as u64), random.random_ratio(1, 12));
        let [stream, other] = [(); 2].map(|()| &streams[random.random_range(0..3)]);
        let [(source, of_source), (target, of_target)] = vectors.get_disjoint_mut([from, to]).unwrap();
        let (bad, source) = (if fails { random.random_range(0..len) } else { len }, source.iter_on(stream));
        let fresh = |stream: &Device, start: usize| {
            stream.range(start..len).map(move |index| panic_if(index == bad, first + index as u64))
        };
        let new = Model::Exactly((first..first + len as u64).collect());
        let unless_failing = |model: Model| if fails { Model::Poison } else { model };
        let mirror = stream.range(0..len).map(move |index| if index == bad { len } else { len - 1 - index });
        let mirrored = of_source.then(|items| items.iter().rev().copied().collect());

        let (model, call): (Model, Box<dyn FnOnce() -> Result<()>>) = match call {
            3 | 4 => (unless_failing(new), Box::new(|| fresh(stream, 0).write_to(&mut *target).map(drop))),
            5 => (unless_failing(new), Box::new(|| fresh(stream, 0).collect().map(|made| *target = made))),
            6 => {
                let sums = of_source.then(|items| serial_scan(items.to_vec(), u64::wrapping_add));
                (sums, Box::new(|| source.inclusive_scan(u64::wrapping_add).write_to(&mut *target).map(drop)))
            }
            7 => {
                let shifted = of_target.then(|items| items.iter().map(|item| item.wrapping_mul(3) ^ first).collect());
                (
                    unless_failing(shifted),
                    Box::new(|| target.update(move |item| panic_if(fails, item.wrapping_mul(3) ^ first))),
                )
            }
            8 => (mirrored, Box::new(|| source.gather(mirror).write_to(&mut *target).map(drop))),
            9 => {
                let model = if matches!(of_target, Model::Poison) { Model::Poison } else { mirrored };
                (model, Box::new(|| source.scatter(mirror, &mut *target)))
            }
            10 => {
                // The bad index is reported by a later call.
                let mut count = stream.upload(&[0]).unwrap();
                (unless_failing(mirrored), Box::new(move || source.gather(mirror).write_counted(target, &mut count)))
            }
            11 | 12 => {
                let sorted = of_target.then(|items| {
                    let mut items = items.to_vec();
                    items.sort();
                    items
                });
                (sorted, Box::new(move || if call == 11 { target.sort() } else { target.sort_by(|a, b| a.cmp(&b)) }))
            }
            13 => (of_source.clone(), Box::new(|| source.filter(|_| true).collect().map(|made| *target = made))),
            14 => (of_target.clone(), Box::new(|| stream.repeat(0u8, 1 << 50).collect().map(drop))),
            15 => (of_target.clone(), Box::new(|| stream.synchronize())),
            16 => {
                (new, Box::new(|| target.copy_from_pinned(&other.pinned((0..len).map(|index| first + index as u64))?)))
            }
            17 => (of_target.clone(), Box::new(|| target.copy_to_pinned(stream.pinned(vec![0; len])?).map(drop))),
            18 | 19 => {
                let sums = of_source.then(|items| serial_scan(items.to_vec(), u64::wrapping_add));
                let checked = source.map(move |item| panic_if(fails, item));
                let round = move |round: &Round| {
                    checked.inclusive_scan(u64::wrapping_add).write_to(&mut *target)?;
                    if call == 18 { round.stop_if(&*target, |_| true) } else { Ok(()) }
                };
                (unless_failing(sums), Box::new(|| other.record(round)?.replay(2).map(drop)))
            }
            _ => {
                let model =
                    if matches!(of_target, Model::Poison) { Model::Poison } else { unless_failing(new.clone()) };
                let (left, right) = target.split_at_mut(len / 2);
                let halves = std::thread::scope(|scope| {
                    let second = scope.spawn(|| fresh(other, len / 2).write_to(right));
                    [fresh(stream, 0).take(len / 2).write_to(left), second.join().unwrap()]
                });
                let has_run = halves.iter().all(Result::is_ok);
                *of_target = of_target.after(if has_run { model } else { new }, has_run);
                return;
            }
        };
        let has_run = Self::attempt(random, seen, call).is_some();
        *of_target = of_target.after(model, has_run);
    }
}

#[test]
fn no_read_returns_what_was_never_written() {
    let mut seen = [0; 5];
    for (seed, len) in (0..).zip([2, 64, 300, 3000, 13_000]) {
        for device in devices_seeded(seed) {
            let is_slow = device.kind() == DeviceKind::Emulator || is_small_run();
            let streams = [(); 3].map(|()| device.new_stream().unwrap());
            let vectors =
                (0..5).map(|home| (streams[home % 3].upload(&vec![0; len]).unwrap(), Model::Exactly(vec![0; len])));
            let (vectors, random) = (vectors.collect(), SmallRng::seed_from_u64(seed));
            let mut play = Play { streams, vectors, random, len, next_number: 1, seen };
            (0..if is_slow { 150 } else { 3000 }).for_each(|_| play.step());
            seen = play.seen;

            for (mut vector, _) in play.vectors {
                _ = vector.device().synchronize();
                vector.fill(7).unwrap();
                assert_eq!(vector.iter().sum(), Ok(7 * len as u64));
            }
        }
    }
    assert!(seen.iter().all(|&count| count > 0), "the play lacks a kind of outcome: {seen:?}");
}

#[test]
fn poison_survives_a_writer_on_another_thread() {
    let slow = |stream: &Device, fails: bool| stream.repeat(7, 32).map(move |item| panic_if(fails, item));
    on_devices(|device| {
        let (first, second) = (device.new_stream()?, device.new_stream()?);
        for _ in 0..if device.kind() == DeviceKind::Cuda && !is_small_run() { 1000 } else { 30 } {
            let mut shared = device.upload(&[0; 64])?;
            let ((left, mut right), start) = (shared.split_at_mut(32), std::sync::Barrier::new(2));
            let unwritten = std::thread::scope(|scope| {
                scope.spawn(|| {
                    start.wait();
                    (0..4).for_each(|_| _ = slow(&second, false).write_to(&mut right));
                });
                start.wait();
                let unwritten = slow(&first, true).collect();
                _ = slow(&first, false).write_to(left);
                unwritten
            });
            _ = (first.synchronize(), second.synchronize());
            assert!(unwritten?.to_vec().is_err() && shared.to_vec().is_err());
        }
        Ok(())
    });
}
