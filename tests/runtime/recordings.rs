//! Recordings, against the same calls made one by one.

use crate::common::*;

use std::sync::Mutex;
use std::{mem, thread};
use warpline::prelude::*;
use warpline::{DeviceKind, DeviceValue, Error, Recording, Result};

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
        let [mut x, y, mut spare] = [(); 3].map(|()| device.upload(&start).unwrap());
        (0..first + second).try_for_each(|_| stir(&mut x, &mut spare))?;

        let mut recording = device.record([y, spare], |[y, spare], _| stir(y, spare))?;
        assert_eq!([recording.replay(first)?, recording.replay(0)?, recording.replay(second)?], [first, 0, second]);
        assert_same(&recording.state()[0].to_vec()?, &x.to_vec()?);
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
            let [got, mut want] = [(); 2].map(|()| device.upload(&[0; 12_000]).unwrap());
            let x = device.upload(&random_below(6000, 1, 1000))?;
            let recording = device.record([x, got], |[x, got], _| call(x, got));
            let mut recording = recording.unwrap_or_else(|error| panic!("{number}: {error}"));
            for seed in [2, 3] {
                recording.state_mut()[0].copy_from_host(&random_below(6000, seed, 1000))?;
                recording.replay(2)?;
                (0..2).try_for_each(|_| call(&recording.state()[0], &mut want))?;
            }
            assert!(recording.state()[1].to_vec()? == want.to_vec()?, "{number}");
        }
        Ok(())
    });
}

#[test]
fn recording_runs_nothing_and_new_items_need_no_second_recording() {
    on_devices(|device| {
        let recordings = Mutex::new(0);
        let mut add = device.record(device.upload(&[1, 2])?, |x, _| {
            *recordings.lock().unwrap() += 1;
            x.update(|x| x + 10)
        })?;
        assert_eq!(add.state().to_vec()?, [1, 2]);
        add.replay(200)?;
        add.state_mut().update(|x| -x)?;
        add.replay(1)?;
        assert_eq!((add.state().to_vec()?, *recordings.lock().unwrap()), (vec![-1991, -1992], 1));
        Ok(())
    });
}

#[test]
fn a_stop_is_a_break() {
    on_devices(|device| {
        for (limit, most) in [(1, 5), (3, 3), (4, 3), (21, 500), (22, 500), (23, 22), (150, usize::MAX)] {
            let mut recording = device.record((device.value(0)?, device.upload(&[0])?), |(before, after), round| {
                device.repeat((), 1).zip_mut(&mut *before).for_each(|(), count| *count += 1)?;
                round.stop_if(&*before, |count| count == usize::MAX)?;
                round.stop_if(&*before, move |count| count == limit)?;
                after.update(|count| count + 1)
            })?;
            assert_eq!(recording.replay(most)?, limit.min(most));
            let (before, after) = recording.into_state();
            assert_eq!((before.get()?, after.get(0)?), (limit.min(most), (limit - 1).min(most)));
        }
        Ok(())
    });
}

#[test]
fn a_recording_that_has_stopped_runs_again() {
    on_devices(|device| {
        let mut recording = device.record(device.upload(&[0])?, |x, round| {
            x.update(|x| x + 1)?;
            round.stop_if(&*x, |x| x[0] % 40 == 0)
        })?;
        assert_eq!([100, 30, 100, 100].map(|most| recording.replay(most).unwrap()), [40, 30, 10, 40]);
        Ok(())
    });
}

#[test]
fn a_panic_in_any_round_is_an_error_and_poisons() {
    on_devices(|device| {
        for (start, can_stop) in [(1u32, false), (3, true), (70, false), (70, true)] {
            let kept = device.value(5)?;
            let mut recording =
                device.record((device.upload(&[start; 40])?, device.value(0)?), |(x, copy), round| {
                    x.iter().take(1).write_to(copy)?;
                    x.update(|x| x.checked_sub(1).unwrap())?;
                    if can_stop { round.stop_if(&kept, |kept| kept == 0) } else { Ok(()) }
                })?;
            let outcome = recording.replay(if can_stop { usize::MAX } else { 200 }).and_then(|_| device.synchronize());
            assert!(matches!(&outcome, Err(Error::Panic { file, .. }) if file == file!()), "{outcome:?}");
            assert!(matches!(recording.state().0.to_vec(), Err(Error::Poisoned { .. })));
            assert!(matches!(recording.replay(1), Err(Error::Poisoned { .. })));

            recording.state_mut().0.fill(9)?;
            recording.replay(2)?;
            let (x, copy) = recording.into_state();
            assert_eq!((x.get(39)?, copy.get()?, kept.get()?), (7, 8, 5));
        }
        Ok(())
    });
}

/// Copies the first vector to the start of the second.
fn copier<T: warpline::Item + 'static>(vectors: [DeviceVec<T>; 2]) -> Result<Recording<'static, [DeviceVec<T>; 2]>> {
    vectors[0].device().clone().record(vectors, |[from, to], _| from.iter().write_to(to).map(drop))
}

#[test]
fn an_earlier_panic_cancels_a_replay() {
    on_devices(|device| {
        let mut copy = copier([device.upload(&[0u32])?, device.upload(&[1])?])?;
        copy.state_mut()[0].update(|x| 1 / x)?;
        copy.replay(100)?;
        assert!(matches!(device.synchronize(), Err(Error::Panic { .. })));
        assert!(matches!(copy.state()[1].to_vec(), Err(Error::Poisoned { .. })));
        Ok(())
    });
}

#[test]
fn bad_indices_and_offsets_come_back_by_name() {
    on_devices(|device| {
        let (x, mut out, offsets) =
            (device.upload(&[1, 2, 3])?, device.upload(&[0; 3])?, device.upload(&[0, 2, 1, 3])?);
        device
            .record(&mut out, |out, _| x.iter().gather(device.range(1..4)).write_to(&mut **out).map(drop))?
            .replay(2)?;
        assert!(matches!(device.synchronize(), Err(Error::GatherOutOfRange { index: 3, len: 3, .. })));
        device.record(out, |out, _| x.iter().segments(&offsets).sum().write_to(out).map(drop))?.replay(2)?;
        assert!(matches!(device.synchronize(), Err(Error::OffsetsDecrease { position: 2, .. })));
        Ok(())
    });
}

#[test]
fn a_call_that_waits_is_refused_and_leaves_no_trace() {
    on_devices(|device| {
        let pinned = device.pinned([0; 3])?;
        let mut recording = device.record([device.upload(&[1, 2, 3])?, device.upload(&[4, 5, 6])?], |[x, y], _| {
            let outcomes = [
                x.iter().sum().map(drop),
                x.to_vec().map(drop),
                x.copy_to_host(&mut [0; 3]),
                x.iter().filter(|x| x > 1).write_to(&mut *y).map(drop),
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
            assert_refused(device.record((), |(), _| Ok(())), "another recording cannot be recorded");
            x.update(|x| -x)
        })?;
        recording.replay(1)?;
        let [x, y] = recording.into_state();
        assert_eq!((x.to_vec()?, y.to_vec()?), (vec![-1, -2, -3], vec![4, 5, 6]));
        Ok(())
    });
}

#[test]
fn a_vector_that_was_made_inside_cannot_be_read() {
    on_devices(|device| {
        let mut x = device.upload(&[1, 2])?;
        let replace = device.record(&mut x, |x, _| x.iter().map(|x| x + 1).collect().map(|new| **x = new));
        assert_refused(replace, "must not outlive it");
        assert_refused(x.to_vec(), "made inside a recording");

        let escaped = Mutex::new(None);
        let unwound = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            let escape = |(): &mut (), _: &_| {
                *escaped.lock().unwrap() = Some(device.value(1)?);
                std::panic::resume_unwind(Box::new(()))
            };
            device.record((), escape).map(drop)
        }));
        assert!(unwound.is_err());
        assert_refused(escaped.into_inner().unwrap().unwrap().get(), "made inside a recording");
        assert_eq!(device.value(3)?.get()?, 3);
        Ok(())
    });
}

/// Changes a state of two vectors and a number.
type Change = fn(&mut (DeviceVec<u32>, DeviceVec<u32>, u32));

#[test]
fn a_replay_follows_vectors_that_grow_shrink_or_trade_places() {
    on_devices(|device| {
        let state = (device.upload(&[1u32, 2])?, device.upload(&[5])?, 2u32);
        let mut scaling = device.record(state, |&mut (ref mut x, _, factor), _| x.update(move |x| factor * x))?;
        let mut replay_after = |change: Change| {
            change(scaling.state_mut());
            scaling.replay(1).and_then(|_| scaling.state().0.to_vec())
        };
        assert_eq!(replay_after(|_| ())?, [2, 4]);
        assert_eq!(replay_after(|(x, ..)| x.resize(3, 1).unwrap())?, [4, 8, 2]);
        assert_eq!(replay_after(|(x, ..)| x.truncate(1))?, [8]);
        assert_eq!(replay_after(|(x, ..)| x.resize(2, 3).unwrap())?, [16, 6]);
        assert_eq!(replay_after(|(x, y, _)| mem::swap(x, y))?, [10]);
        assert_eq!(replay_after(|(.., factor)| *factor = 7)?, [70]);
        assert_eq!(scaling.state().1.to_vec()?, [16, 6]);
        Ok(())
    });
}

#[test]
fn a_replay_reads_nothing_that_was_never_written() {
    on_devices(|device| {
        let unwritten = device.range(0..1000u32).map(|i| 1 / (i / 1000)).collect()?;
        assert!(matches!(device.synchronize(), Err(Error::Panic { .. })));
        let mut copy = copier([unwritten, device.upload(&[5; 1000])?])?;
        assert!(matches!(copy.replay(1), Err(Error::Poisoned { .. })));
        copy.state_mut()[0].truncate(1);
        copy.state_mut()[0].fill(7)?;
        copy.replay(1)?;
        assert_eq!(copy.state()[1].iter().sum()?, 7 + 5 * 999);
        Ok(())
    });
}

#[test]
fn a_replay_leaves_a_vector_alone_that_has_left_its_state() {
    let device = Device::cpu();
    let mut fill = device.record(device.upload(&[7u8]).unwrap(), |x, _| x.fill(8)).unwrap();
    let leaked: &'static DeviceVec<u8> =
        Box::leak(Box::new(mem::replace(fill.state_mut(), device.upload(&[0]).unwrap())));
    let view = device.repeat((), 1).with(leaked).map(|((), view)| view).get(0).unwrap();
    fill.replay(1).unwrap();
    assert_eq!((view[0], fill.state().get(0)), (7, Ok(8)));
}

#[test]
fn a_round_that_changes_the_shape_of_its_state_is_refused() {
    on_devices(|device| {
        let mut state = (device.upload(&[1u32, 1])?, device.upload(&[0, 0])?, 0u32);
        let changes: [Change; 3] =
            [|(now, next, _)| mem::swap(now, next), |(now, ..)| now.truncate(1), |(.., count)| *count += 1];
        for change in changes {
            let recording = device.record(&mut state, |state, _| {
                state.0.iter().take(1).map(|x| 2 * x).write_to(&mut state.1)?;
                change(state);
                Ok(())
            });
            assert_refused(recording, "same vectors, lengths and numbers");
        }
        Ok(())
    });
}

#[test]
fn a_call_on_another_thread_is_refused_and_does_not_run() {
    on_devices(|device| {
        let mut x = device.upload(&[1u32])?;
        let double = |x: &mut &mut DeviceVec<u32>, _: &_| {
            thread::scope(|scope| scope.spawn(|| x.update(|x| 2 * x)).join().unwrap())
        };
        assert_refused(device.record(&mut x, double), "calls on other threads");
        assert_eq!(x.get(0)?, 1);
        Ok(())
    });
}

#[test]
fn a_captured_vector_stays_constant_even_behind_a_lock() {
    on_devices(|device| {
        let x = Mutex::new(device.upload(&[1u32, 2, 3])?);
        assert_refused(device.record((), |(), _| x.lock().unwrap().fill(0)), "only the vectors of its state");

        let mut sum = device.record(device.value(0)?, |total, _| x.lock().unwrap().iter().sum_into(total))?;
        let mut total = || sum.replay(1).and_then(|_| sum.state().get());
        assert_refused(x.lock().unwrap().fill(100), "has captured the vector");
        assert_refused(device.record(&mut *x.lock().unwrap(), |x, _| x.fill(100)), "has captured the vector");
        assert_eq!((total()?, x.lock().unwrap().get(0)?), (6, 1));

        x.lock().unwrap().truncate(1);
        assert_refused(x.lock().unwrap().resize(3, 100), "has captured the vector");
        assert_eq!(total()?, 1);
        *x.lock().unwrap() = device.upload(&[7, 7])?;
        assert_eq!(total()?, 14);
        drop(sum);
        x.lock().unwrap().fill(0)
    });
}

#[test]
fn a_part_of_a_vector_can_be_the_state_while_the_rest_is_captured() {
    on_devices(|device| {
        let mut x = device.upload(&[1, 2, 0, 0])?;
        let (front, back) = x.split_at_mut(2);
        let mut add = device.record(back, |back, _| front.iter().zip_mut(back).for_each(|step, sum| *sum += step))?;
        add.state_mut().fill(10)?;
        add.replay(3)?;
        drop(add);
        assert_eq!(x.to_vec()?, [1, 2, 13, 16]);
        Ok(())
    });
}

#[test]
fn a_recording_lives_in_a_struct_and_moves_to_another_thread() {
    struct Scorer {
        dot: Recording<'static, (DeviceVec<i32>, DeviceValue<i32>)>,
    }

    impl Scorer {
        fn new(device: &Device) -> Result<Self> {
            let (weights, state) = (device.upload(&[1, 10])?, (device.upload(&[0, 0])?, device.value(0)?));
            let dot = device
                .record(state, move |(x, score), _| x.iter().zip(&weights).map(|(x, w)| x * w).sum_into(score))?;
            Ok(Self { dot })
        }

        fn score(&mut self, x: [i32; 2]) -> Result<i32> {
            self.dot.state_mut().0.copy_from_host(&x)?;
            self.dot.replay(1)?;
            self.dot.state().1.get()
        }
    }

    on_devices(|device| {
        let mut scorer = Scorer::new(device)?;
        assert_eq!(scorer.score([1, 2])?, 21);
        assert_eq!(thread::spawn(move || scorer.score([3, 4])).join().unwrap()?, 43);
        Ok(())
    });
}

#[test]
fn other_streams_join_and_other_devices_are_refused() {
    on_devices(|device| {
        let stranger = if device.kind() == DeviceKind::Cpu { Device::emulator(0) } else { Device::cpu() };
        let (mut x, far) = (device.new_stream()?.upload(&[1; 5000])?, stranger.upload(&[1])?);
        assert!(matches!(device.record(far, |far, _| far.fill(2)), Err(Error::DeviceMismatch { .. })));
        device.record(&mut x, |x, _| x.scan_in_place(|a, b| a + b))?.replay(2)?;
        assert_eq!(x.get(4999)?, 5000 * 5001 / 2);
        Ok(())
    });
}
