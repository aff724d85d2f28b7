//! Recordings, against the same calls made one by one.

mod common;

use common::*;

use std::cell::RefCell;
use std::sync::Mutex;
use warpline::prelude::*;
use warpline::{DeviceKind, Error, Result};

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, words: &str) {
    let message = outcome.err().expect("it is refused").to_string();
    assert!(message.contains(words), "{message}");
}

/// A round with every kind of step: look-back, partials, zeroing, temporaries, a device's count and deferred checks.
fn stir(x: &mut DeviceVec<u32>, spare: &mut DeviceVec<u32>) -> Result<()> {
    let (device, len) = (x.device().clone(), x.len());
    let (mut total, mut count) = (device.value(0)?, device.value(0)?);
    x.scan_in_place(u32::wrapping_add)?;
    x.iter().filter(|x| x % 3 > 0).write_counted(&mut *spare, &mut count)?;
    spare.iter().take_counted(&count).fold_into(1, |a, b| a ^ b, &mut total)?;
    let tally = x.iter().map(|x| x as usize % 7).histogram(7)?;
    let mirrored = x.iter().gather(device.range(0..len).rev()).with((&total, &tally));
    let mixed =
        mirrored.map(|(x, (total, tally))| x.wrapping_mul(total | 1) ^ tally[x as usize % 7] as u32).collect()?;
    mixed.iter().write_to(&mut *x)?;
    x.slice_mut(..len / 2).sort()
}

#[test]
fn a_replay_does_what_the_calls_do() {
    check(10, (lengths(), 1..9usize, 1..4usize), |device, &(len, first, second)| {
        let start = random_below(len, 1, u32::MAX);
        let [mut x, mut y, mut spare] = [(); 3].map(|()| device.upload(&start).unwrap());
        (0..first + second).try_for_each(|_| stir(&mut x, &mut spare))?;

        let mut recording = device.record(|_| stir(&mut y, &mut spare))?;
        assert_eq!([recording.replay(first)?, recording.replay(0)?, recording.replay(second)?], [first, 0, second]);
        drop(recording);
        assert_same(&y.to_vec()?, &x.to_vec()?);
        Ok(())
    });
}

type Call = fn(&DeviceVec<u32>, &mut DeviceVec<u32>) -> Result<()>;

/// Each writes the start of a target that is twice as long as its input, which is 60 rows of 100.
const PRIMITIVES: [Call; 16] = [
    |x, out| x.iter().write_to(&mut *out).and_then(|_| out.sort_by(|a, b| b.cmp(&a))),
    |x, out| x.iter().merge(x).write_to(out).map(drop),
    |x, out| x.iter().top_k(40)?.iter().map(|(_, x)| x).write_to(out).map(drop),
    |x, out| x.iter().chunks(100).top_k(3).map(|best| best.map_or(0, |(_, x)| x)).write_to(out).map(drop),
    |x, out| x.iter().chunks(100).zip_fold(|x| x, u32::max).map(|(x, most)| most - x).write_to(out).map(drop),
    // Several blocks share this row.
    |x, out| {
        let wide = x.iter().chain(x).map(|x| [u64::from(x); 2]).chunks(12_000);
        wide.zip_fold(|x| x[0], u64::max).map(|(x, most)| (most - x[1]) as u32).write_to(out).map(drop)
    },
    |x, out| x.iter().chunks(6000).top_k(300).map(|best| best.map_or(0, |(_, x)| x)).write_to(out).map(drop),
    |x, out| x.iter().segments(x.device().sequence(0, 3, 2000)).sum().write_to(out).map(drop),
    |x, out| x.iter().map(|x| (x as usize % 70, x)).groups(70).sum().write_to(out).map(drop),
    |x, out| {
        x.iter().runs(x.iter().map(|x| x / 500)).sum().map(|(_, sum)| sum).write_counted(out, &mut x.device().value(0)?)
    },
    |x, out| {
        x.device().range(0..900).intersection(x.device().range(500..999)).write_counted(out, &mut x.device().value(0)?)
    },
    |x, out| x.device().range(0..999).lower_bound(x).map(|place| place as u32).write_to(out).map(drop),
    |x, out| x.iter().into_grid([60, 100]).transpose().write_to(out).map(drop),
    |x, out| x.iter().into_grid([60, 100]).columns().sum().write_to(out).map(drop),
    |x, out| x.iter().into_grid([60, 100]).columns().inclusive_scan(u32::max).write_to(out).map(drop),
    |x, out| x.iter().scatter(x.device().range(0..x.len()).rev(), out),
];

#[test]
fn each_primitive_that_needs_no_wait_replays_on_new_items() {
    on_devices(|device| {
        for (number, call) in PRIMITIVES.into_iter().enumerate() {
            let [mut got, mut want] = [(); 2].map(|()| device.upload(&[0; 12_000]).unwrap());
            let x = RefCell::new(device.upload(&random_below(6000, 1, 1000))?);
            let mut recording =
                device.record(|_| call(&x.borrow(), &mut got)).unwrap_or_else(|error| panic!("{number}: {error}"));
            for seed in [2, 3] {
                x.borrow_mut().copy_from_host(&random_below(6000, seed, 1000))?;
                recording.replay(2)?;
                (0..2).try_for_each(|_| call(&x.borrow(), &mut want))?;
            }
            drop(recording);
            assert!(got.to_vec()? == want.to_vec()?, "{number}");
        }
        Ok(())
    });
}

#[test]
fn recording_runs_nothing_and_fixes_what_is_captured() {
    on_devices(|device| {
        let (mut x, mut step) = (device.upload(&[1, 2])?, 0);
        drop(device.record(|_| x.fill(9))?);
        assert_eq!(x.to_vec()?, [1, 2]);
        let add = |_: &_| {
            step += 10;
            x.update(move |x| x + step)
        };
        device.record(add)?.replay(200)?;
        assert_eq!((x.to_vec()?, step), (vec![2001, 2002], 10));
        Ok(())
    });
}

#[test]
fn a_stop_is_a_break() {
    on_devices(|device| {
        for (limit, most) in [(1, 5), (3, 3), (4, 3), (21, 500), (22, 500), (23, 22), (150, usize::MAX)] {
            let (mut before, mut after) = (device.value(0)?, device.upload(&[0])?);
            let recording = device.record(|round| {
                device.repeat((), 1).zip_mut(&mut before).for_each(|(), count| *count += 1)?;
                round.stop_if(&before, |count| count == usize::MAX)?;
                round.stop_if(&before, move |count| count == limit)?;
                after.update(|count| count + 1)
            });
            assert_eq!(recording?.replay(most)?, limit.min(most));
            assert_eq!((before.get()?, after.get(0)?), (limit.min(most), (limit - 1).min(most)));
        }
        Ok(())
    });
}

#[test]
fn a_recording_that_has_stopped_runs_again() {
    on_devices(|device| {
        let mut x = device.upload(&[0])?;
        let mut recording = device.record(|round| {
            x.update(|x| x + 1)?;
            round.stop_if(&x, |x| x[0] % 40 == 0)
        })?;
        assert_eq!([100, 30, 100, 100].map(|most| recording.replay(most).unwrap()), [40, 30, 10, 40]);
        Ok(())
    });
}

#[test]
fn a_panic_in_any_round_is_an_error_and_poisons() {
    on_devices(|device| {
        for (start, can_stop) in [(1u32, false), (3, true), (70, false), (70, true)] {
            let (x, mut copy, kept) = (RefCell::new(device.upload(&[start; 40])?), device.value(0)?, device.value(5)?);
            let mut recording = device.record(|round| {
                x.borrow().iter().take(1).write_to(&mut copy)?;
                x.borrow_mut().update(|x| x.checked_sub(1).unwrap())?;
                if can_stop { round.stop_if(&kept, |kept| kept == 0) } else { Ok(()) }
            })?;
            let outcome = recording.replay(if can_stop { usize::MAX } else { 200 }).and_then(|_| device.synchronize());
            assert!(matches!(&outcome, Err(Error::Panic { file, .. }) if file.ends_with("replay.rs")), "{outcome:?}");
            assert!(matches!(x.borrow().to_vec(), Err(Error::Poisoned { .. })));
            assert!(matches!(recording.replay(1), Err(Error::Poisoned { .. })));

            x.borrow_mut().fill(9)?;
            recording.replay(2)?;
            drop(recording);
            assert_eq!((x.borrow().get(39)?, copy.get()?, kept.get()?), (7, 8, 5));
        }
        Ok(())
    });
}

#[test]
fn an_earlier_panic_cancels_a_replay() {
    on_devices(|device| {
        let (x, mut y) = (RefCell::new(device.upload(&[0u32])?), device.upload(&[1])?);
        let mut recording = device.record(|_| x.borrow().iter().write_to(&mut y).map(drop))?;
        x.borrow_mut().update(|x| 1 / x)?;
        recording.replay(100)?;
        drop(recording);
        assert!(matches!(device.synchronize(), Err(Error::Panic { .. })));
        assert!(matches!(y.to_vec(), Err(Error::Poisoned { .. })));
        Ok(())
    });
}

#[test]
fn bad_indices_and_offsets_come_back_by_name() {
    on_devices(|device| {
        let (x, mut out, offsets) =
            (device.upload(&[1, 2, 3])?, device.upload(&[0; 3])?, device.upload(&[0, 2, 1, 3])?);
        device.record(|_| x.iter().gather(device.range(1..4)).write_to(&mut out).map(drop))?.replay(2)?;
        assert!(matches!(device.synchronize(), Err(Error::GatherOutOfRange { index: 3, len: 3, .. })));
        device.record(|_| x.iter().segments(&offsets).sum().write_to(&mut out).map(drop))?.replay(2)?;
        assert!(matches!(device.synchronize(), Err(Error::OffsetsDecrease { position: 2, .. })));
        Ok(())
    });
}

#[test]
fn a_call_that_waits_is_refused_and_leaves_no_trace() {
    on_devices(|device| {
        let (mut x, mut y, pinned) = (device.upload(&[1, 2, 3])?, device.upload(&[4, 5, 6])?, device.pinned([0; 3])?);
        let recording = device.record(|_| {
            let outcomes = [
                x.iter().sum().map(drop),
                x.to_vec().map(drop),
                x.copy_to_host(&mut [0; 3]),
                x.iter().filter(|x| x > 1).write_to(&mut y).map(drop),
                y.copy_from_host(&[0; 3]),
                y.copy_from_pinned(&pinned),
                y.resize(9, 0),
                y.retain(|y| y > 4),
                device.upload(&[1]).map(drop),
                device.synchronize(),
                device.synchronize_later().map(drop),
            ];
            assert!(
                outcomes.iter().all(|outcome| matches!(outcome, Err(Error::WaitInRecording { .. }))),
                "{outcomes:?}"
            );
            assert_refused(device.record(|_| Ok(())), "another recording cannot be recorded");
            x.update(|x| -x)
        });
        recording?.replay(1)?;
        assert_eq!((x.to_vec()?, y.to_vec()?), (vec![-1, -2, -3], vec![4, 5, 6]));
        Ok(())
    });
}

#[test]
fn a_vector_that_was_made_inside_cannot_be_read() {
    on_devices(|device| {
        let mut x = device.upload(&[1, 2])?;
        assert_refused(device.record(|_| x.iter().map(|x| x + 1).collect().map(|new| x = new)), "must not outlive it");
        assert_refused(x.to_vec(), "made inside a recording");

        let mut escaped = None;
        let unwound = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            device
                .record(|_| {
                    escaped = Some(device.value(1)?);
                    std::panic::resume_unwind(Box::new(()))
                })
                .map(drop)
        }));
        assert!(unwound.is_err());
        assert_refused(escaped.unwrap().get(), "made inside a recording");
        assert_eq!(device.value(3)?.get()?, 3);
        Ok(())
    });
}

#[test]
fn other_threads_are_kept_from_what_a_recording_uses() {
    on_devices(|device| {
        let (read, written) = (Mutex::new(device.upload(&[1, 2])?), Mutex::new(device.upload(&[0, 0])?));
        let copy = |_: &_| read.lock().unwrap().iter().write_to(&mut *written.lock().unwrap()).map(drop);
        let elsewhere =
            |call: &(dyn Fn() -> Result<()> + Sync)| std::thread::scope(|scope| scope.spawn(call).join().unwrap());
        let mut recording = device.record(copy)?;
        elsewhere(&|| read.lock().unwrap().to_vec().map(drop))?;
        assert_refused(elsewhere(&|| read.lock().unwrap().fill(0)), "another thread");
        assert_refused(elsewhere(&|| written.lock().unwrap().to_vec().map(drop)), "another thread");

        // The recording keeps the memory of a vector that is gone.
        *read.lock().unwrap() = device.upload(&[7, 7])?;
        recording.replay(1)?;
        drop(recording);
        elsewhere(&|| written.lock().unwrap().to_vec().map(|items| assert_eq!(items, [1, 2])))
    });
}

#[test]
fn other_streams_join_and_other_devices_are_refused() {
    on_devices(|device| {
        let stranger = if device.kind() == DeviceKind::Cpu { Device::emulator(0) } else { Device::cpu() };
        let (mut x, mut far) = (device.new_stream()?.upload(&[1; 5000])?, stranger.upload(&[1])?);
        assert!(matches!(device.record(|_| far.fill(2)), Err(Error::DeviceMismatch { .. })));
        device.record(|_| x.scan_in_place(|a, b| a + b))?.replay(2)?;
        assert_eq!(x.get(4999)?, 5000 * 5001 / 2);
        Ok(())
    });
}

#[test]
fn a_recording_gives_its_memory_back() {
    let device = Device::emulator(0);
    // Other tests use the emulator meanwhile, and all of them together much less than this.
    let (len, mut total) = (8 << 20, device.value(0u8).unwrap());
    let recording =
        device.record(|_| device.repeat(0u8, 8 * len).collect()?.iter().take(1).write_to(&mut total).map(drop));
    assert!(device.memory().unwrap().in_use >= 8 * len);
    drop(recording.unwrap());
    assert!(device.memory().unwrap().in_use < 4 * len);
}
