//! Random calls, replays and pending copies on three streams, against a model of each vector. There are panics, bad
//! indices and failed allocations. Several threads play at once, and on a GPU another library captures graphs meanwhile.
//!
//! Every call writes numbers that no other does, so a read of memory that was never written, or of a half-written
//! vector, cannot pass.

use crate::common::*;
use crate::driver::{self, MODES, Stream, take_turn, while_repeating};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Barrier, RwLock};
use std::time::Duration;
use std::{mem, thread};
use warpline::interop::dlpack;
use warpline::prelude::*;
use warpline::{DeviceKind, Error, Recording, Result, Round};

thread_local! {
    /// Which of this thread's next allocations for a host device fails, counted from 1.
    static FAILING: Cell<u32> = const { Cell::new(0) };
    /// Which of this thread's next allocations sleep, from the lowest bit on. That lets other threads overtake a call.
    static SLEEPING: Cell<u64> = const { Cell::new(0) };
}

struct Failing;

// SAFETY: it is the system's allocator, or returns null.
unsafe impl GlobalAlloc for Failing {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if SLEEPING.replace(SLEEPING.get() >> 1) & 1 == 1 {
            thread::sleep(Duration::from_micros(50));
        }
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
    #[track_caller]
    fn check(&self, got: &[u64]) {
        match self {
            Self::Exactly(want) => assert_same(got, want),
            Self::AnyOf(written) => assert!(got.iter().all(|item| written.contains(item)), "an item was never written"),
            Self::Poison => panic!("a poisoned vector was read"),
        }
    }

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

/// A recording that is kept, and copies the first vector of its state into the second.
type Copier = Recording<'static, [DeviceVec<u64>; 2]>;

fn copier(stream: &Device, len: usize) -> Result<Copier> {
    let state = [stream.upload(&vec![0; len])?, stream.upload(&vec![0; len])?];
    stream.record(state, |[from, to], _| from.iter().write_to(to).map(drop))
}

/// One thread's part in a play.
struct Player<'a> {
    streams: &'a [Device; 3],
    vectors: &'a [RwLock<(DeviceVec<u64>, Model)>],
    copier: Copier,
    copiers_stream: &'a Device,
    random: SmallRng,
    len: usize,
    next_number: u64,
    /// The reads that gave items, and the calls that met a panic, poison, a bad index and a lack of memory.
    seen: [usize; 5],
}

/// `item`, after long enough that a GPU's host is well ahead.
fn slowly(item: u64) -> u64 {
    item + u64::from((0..20_000).fold(item | 1, |z, _| z.wrapping_mul(0x9E37_79B9).rotate_left(13)) == 0)
}

/// Takes long enough that the host is well ahead of it.
pub fn panic_if(fails: bool, item: u64) -> u64 {
    assert!(!fails || (0..20_000).fold(item | 1, |z, _| z.wrapping_mul(0x9E37_79B9).rotate_left(13)) == 0);
    item
}

/// Has several threads copy `vector` on `stream` at the same moment. On a GPU the copies are still under way on return.
fn copy_on_many_threads(stream: &Device, vector: &DeviceVec<u64>, random: &mut SmallRng) -> Vec<DeviceVec<u64>> {
    const THREADS: usize = 4;
    let (start, is_gpu) = (Barrier::new(THREADS), stream.kind() == DeviceKind::Cuda && !is_small_run());
    let copy = |sleeps: u64| {
        let places = stream.range(0..vector.len() as u64).map(move |place| if is_gpu { slowly(place) } else { place });
        start.wait();
        SLEEPING.set(sleeps);
        let copy = places.with(vector).map(|(place, items)| items.get(place as usize).unwrap_or(0)).collect();
        SLEEPING.set(0);
        copy.ok()
    };
    let sleeps = [(); THREADS].map(|()| random.random::<u64>() & random.random::<u64>());
    thread::scope(|scope| {
        let copying = sleeps.map(|sleeps| scope.spawn(move || copy(sleeps)));
        copying.into_iter().filter_map(|thread| thread.join().unwrap()).collect()
    })
}

/// Replays `copier` on `numbers` while another thread keeps panicking on its `stream`. No read may give an earlier result.
fn replay_beside_panics(copier: &mut Copier, stream: &Device, numbers: Range<u64>) {
    let check = |limit: u32| stream.range(0..1u32).for_each(move |i| assert!(i < limit));
    let mut pause = 0;
    let panic = || {
        _ = check(0).and(stream.synchronize());
        pause = (pause + 1) % 16;
        (0..pause * 256).for_each(|_| std::hint::spin_loop());
    };
    while_repeating(panic, || {
        for number in numbers {
            // This check passes, but leaves the stream in doubt.
            let replayed = copier.state_mut()[0].fill(number).and(check(1)).and_then(|()| copier.replay(1));
            _ = stream.synchronize();
            if let Ok(seen) = replayed.and_then(|_| copier.state()[1].get(0)) {
                assert_eq!(seen, number, "a replay that was cancelled left its target readable");
            }
        }
    });
}

impl Player<'_> {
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
        let (vector, model) = &mut *self.vectors[which].write().unwrap();
        let stream = &self.streams[self.random.random_range(0..3)];
        let way = self.random.random_range(0..3);
        let read = || match way {
            0 => vector.to_vec(),
            1 => items(vector.iter_on(stream)),
            _ => vector.copy_to_pinned(stream.pinned(vec![0; vector.len()])?)?.wait().map(|items| items.to_vec()),
        };
        let Some(got) = Self::attempt(&mut self.random, &mut self.seen, read) else { return };
        model.check(&got);
        *model = Model::Exactly(got);
        self.seen[0] += 1;
    }

    fn step(&mut self) {
        let (to, ahead) =
            (self.random.random_range(0..self.vectors.len()), self.random.random_range(1..self.vectors.len()));
        let from = (to + ahead) % self.vectors.len();
        // Locks are taken in the order of the vectors, so that players never deadlock.
        let earlier_source = (from < to).then(|| self.vectors[from].read().unwrap());
        let mut target = self.vectors[to].write().unwrap();
        let source = earlier_source.unwrap_or_else(|| self.vectors[from].read().unwrap());
        let is_unknown = [&source.1, &target.1].map(|model| matches!(model, Model::AnyOf(_)));
        let call = self.random.random_range(if is_unknown.contains(&true) { 0..6 } else { 0..34 });
        if call < 3 {
            drop((source, target));
            return self.read(if is_unknown[0] { from } else { to });
        }
        self.write(call, &source, &mut target);
    }

    fn write(
        &mut self,
        call: u32,
        (source, of_source): &(DeviceVec<u64>, Model),
        (target, of_target): &mut (DeviceVec<u64>, Model),
    ) {
        let Self { streams, copier, copiers_stream, random, len, next_number, seen, .. } = self;
        let (len, first, fails) =
            (*len, mem::replace(next_number, *next_number + *len as u64), random.random_ratio(1, 12));
        let [stream, other] = [(); 2].map(|()| &streams[random.random_range(0..3)]);
        let bad = if fails { random.random_range(0..len) } else { len };
        let source = source.iter_on(stream);
        let fresh = |stream: &Device, start: usize| {
            stream.range(start..len).map(move |index| panic_if(index == bad, first + index as u64))
        };
        let new = Model::Exactly((first..first + len as u64).collect());
        let unless_failing = |model: Model| if fails { Model::Poison } else { model };
        let mirror = stream.range(0..len).map(move |index| if index == bad { len } else { len - 1 - index });
        let mirrored = of_source.then(|items| items.iter().rev().copied().collect());

        let sums = || of_source.then(|items| serial_scan(items.to_vec(), u64::wrapping_add));

        let (model, call): (Model, Box<dyn FnOnce() -> Result<()>>) = match call {
            3 | 4 => (unless_failing(new), Box::new(|| fresh(stream, 0).write_to(&mut *target).map(drop))),
            5 => (unless_failing(new), Box::new(|| fresh(stream, 0).collect().map(|made| *target = made))),
            6 => (sums(), Box::new(|| source.inclusive_scan(u64::wrapping_add).write_to(&mut *target).map(drop))),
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
                let copy = || {
                    let mut pinned = other.pinned((0..len).map(|index| first + index as u64))?;
                    target.copy_from_pinned(&pinned).map(|()| pinned.fill(u64::MAX))
                };
                (new, Box::new(copy))
            }
            17 => (of_target.clone(), Box::new(|| target.copy_to_pinned(stream.pinned(vec![0; len])?).map(drop))),
            18 | 19 => {
                let checked = source.map(move |item| panic_if(fails, item));
                let round = move |target: &mut &mut DeviceVec<u64>, round: &Round| {
                    checked.clone().inclusive_scan(u64::wrapping_add).write_to(&mut **target)?;
                    if call == 18 { round.stop_if(&**target, |_| true) } else { Ok(()) }
                };
                (unless_failing(sums()), Box::new(|| other.record(target, round)?.replay(2).map(drop)))
            }
            20..26 => {
                let replay = move || {
                    let [from, to] = copier.state_mut();
                    match call {
                        20 => mem::swap(from, to),
                        21 => *to = copiers_stream.upload(&vec![0; len])?,
                        22 => *from = from.slice(..1).iter().chain(other.repeat(0, len - 1)).collect()?,
                        _ => {}
                    }
                    source.write_to(from)?;
                    copier.replay(1)?;
                    copier.state()[1].iter().write_to(target).map(drop)
                };
                (of_source.clone(), Box::new(replay))
            }
            26..29 => {
                let copies = copy_on_many_threads(stream, target, random);
                let has_run = target.fill(first).is_ok();
                copies.iter().filter_map(|copy| copy.to_vec().ok()).for_each(|copy| of_target.check(&copy));
                *of_target = of_target.after(Model::Exactly(vec![first; len]), has_run);
                return;
            }
            29 => {
                let rounds = if stream.kind() == DeviceKind::Cuda && !is_small_run() { 40 } else { 1 };
                return replay_beside_panics(copier, copiers_stream, first << 8..(first << 8) + rounds);
            }
            30 => (of_target.clone(), Box::new(|| stream.trim_pool())),
            31 => (of_target.clone(), Box::new(|| dlpack::export(source.collect()?, &[len]).map(driver::delete))),
            _ => {
                let model =
                    if matches!(of_target, Model::Poison) { Model::Poison } else { unless_failing(new.clone()) };
                let (left, right) = target.split_at_mut(len / 2);
                let halves = thread::scope(|scope| {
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

/// Has so many `threads` play on vectors of `len` items, and tells how often they saw each kind of outcome.
fn play(device: &Device, seed: u64, len: usize, threads: u64) -> [usize; 5] {
    let steps = match device.kind() {
        _ if is_small_run() => 150 / threads,
        DeviceKind::Emulator => 150 / threads,
        _ => 3000 / threads,
    };
    let streams = [(); 3].map(|()| device.new_stream().unwrap());
    let vector = |home: usize| (streams[home % 3].upload(&vec![0; len]).unwrap(), Model::Exactly(vec![0; len]));
    let vectors = Vec::from_iter((0..4 + threads as usize).map(|home| RwLock::new(vector(home))));
    let player = |thread: u64| Player {
        streams: &streams,
        vectors: &vectors,
        copier: copier(&streams[thread as usize % 3], len).unwrap(),
        copiers_stream: &streams[thread as usize % 3],
        random: SmallRng::seed_from_u64(seed << 8 | thread),
        len,
        next_number: (thread + 1) << 40,
        seen: [0; 5],
    };
    let players = Vec::from_iter((0..threads).map(player));
    let seen = thread::scope(|scope| {
        let run = |mut player: Player| {
            (0..steps).for_each(|_| player.step());
            player.seen
        };
        let running = Vec::from_iter(players.into_iter().map(|player| scope.spawn(move || run(player))));
        running.into_iter().map(|thread| thread.join().unwrap()).fold([0; 5], add)
    });

    for vector in vectors {
        let (mut vector, _) = vector.into_inner().unwrap();
        _ = vector.device().synchronize();
        vector.fill(7).unwrap();
        assert_eq!(vector.iter().sum(), Ok(7 * len as u64));
    }
    seen
}

fn add(left: [usize; 5], right: [usize; 5]) -> [usize; 5] {
    std::array::from_fn(|kind| left[kind] + right[kind])
}

/// Plays for each of `lengths` on each device, and again with other seeds until each kind of outcome has been seen.
fn play_all(lengths: &[usize], threads: u64) {
    const MOST_PLAYS: u64 = 100;
    let mut seen = [0; 5];
    for (seed, &len) in (0..MOST_PLAYS).zip(lengths.iter().cycle()) {
        for device in devices_seeded(seed) {
            seen = add(seen, play(&device, seed, len, threads));
        }
        if seed + 1 >= lengths.len() as u64 && !seen.contains(&0) {
            return;
        }
    }
    panic!("the play lacks a kind of outcome: {seen:?}");
}

#[test]
fn no_read_returns_what_was_never_written() {
    let _turn = take_turn();
    play_all(&[2, 64, 300, 3000, 13_000], 1);
}

#[test]
fn the_model_holds_when_many_threads_share_the_streams() {
    let _turn = take_turn();
    play_all(&[2, 64, 3000], 8);
}

#[test]
#[ignore = "needs a GPU"]
fn the_model_holds_beside_another_librarys_captures() {
    let _turn = take_turn();
    let (theirs, mut modes) = (Stream::new(), MODES.into_iter().cycle());
    let capture = || drop(theirs.capture(modes.next().unwrap(), || thread::sleep(Duration::from_micros(200))));
    while_repeating(capture, || play_all(&[2, 3000], 4));
}
