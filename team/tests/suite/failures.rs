use crate::data::*;
use crate::on_threads;
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use warpline::edge::Clamp;
use warpline_team::prelude::*;
use warpline_team::{Error, Result};

/// Checks that this rank got an error which names `culprit` and holds `words`, and that the team still works.
#[track_caller]
fn assert_blames(team: &Team, outcome: Result<impl Sized>, culprit: usize, words: &str) {
    // A team of one does not wait for its device, so a closure's panic may come with the next wait.
    let wait = || team.agree(team.device()?.synchronize());
    match outcome.and_then(|_| if team.size() == 1 { wait() } else { Ok(()) }) {
        Err(Error::Rank { rank, cause, .. }) if rank == culprit && cause.contains(words) => {}
        other => panic!("rank {} got {other:?}", team.rank()),
    }
    assert_eq!(team.all_gather_host(&[team.rank()]).unwrap().concat(), Vec::from_iter(0..team.size()));
}

pub fn a_panic_is_an_error_on_all(team: &Team) -> Result<()> {
    let (device, last) = (team.device()?, team.size() - 1);
    let divisors = device.upload(&[1, (last - team.rank()) as u32])?;
    assert_blames(team, divisors.iter().map(|divisor| 9 / divisor).across(team).sum(), last, "failures.rs");

    // The panic of earlier work, which nothing has waited for.
    let mut quotients = divisors.try_clone()?;
    quotients.update(|divisor| 9 / divisor)?;
    assert_blames(team, team.all_gather(&quotients), last, "failures.rs");

    // A panic in the work that overlaps an exchange, and one after the last exchange.
    let line = |zero_at: usize| Vec::from_iter(team.share(8 * team.size()).map(|index| u32::from(index != zero_at)));
    let invert = |zero_at: usize| {
        team.grid(&device.upload(&line(zero_at))?, [8 * team.size()]).stencil::<1>(Clamp).map(|window| 9 / window[[0]])
    };
    invert(usize::MAX)?;
    assert_blames(team, invert(8 * last + 4), last, "failures.rs");
    assert_blames(team, invert(8 * last), last, "failures.rs");

    // The host combines the ranks' results, so an operator can panic there too.
    if team.size() > 1 {
        let overflow = device.upload(&[u32::MAX])?.iter().across(team).reduce(|a, b| a.checked_add(b).unwrap());
        assert_blames(team, overflow, 0, "it panicked");
    }
    assert_blames(
        team,
        team.agree(if team.rank() == last { Err("no such file") } else { Ok(()) }),
        last,
        "no such file",
    );
    Ok(())
}

pub fn no_memory_is_an_error_on_all(team: &Team) -> Result<()> {
    let culprit = team.size() / 2;
    let items = team.device()?.repeat((1u32, 2u32), if team.rank() == culprit { 1 << 56 } else { 5 });
    assert_blames(team, items.across(team).shuffle_by_key(key), culprit, "memory");
    Ok(())
}

pub fn a_failed_sort_loses_no_item(team: &Team) -> Result<()> {
    let (whole, last) = (pairs(500, 40), team.size() - 1);
    let mut own = Layout::Even.upload(team, &whole)?;
    let outcome = if team.rank() == last { team.agree(Err("it gave up")) } else { team.sort_by_key(&mut own, key) };
    assert_blames(team, outcome, last, "it gave up");
    assert_eq!(sorted(own.to_vec()?), sorted(whole[Layout::Even.own(team, 500)].iter().copied()));
    Ok(())
}

pub fn bad_arguments_are_errors(team: &Team) -> Result<()> {
    let (own, size) = (team.device()?.upload(&[1u32, 2])?, team.size());
    assert_blames(team, team.broadcast(size, &own), 0, "there is no rank");
    assert_blames(team, team.gather_to(size, &own), 0, "there is no rank");
    assert_blames(team, own.iter().across(team).send_to(move |_| size), 0, "panicked");
    let stencil = team.grid(&own, [2 * size + 1]).stencil::<1>(Clamp).map(|window| window[[0]]);
    assert_blames(team, stencil, 0, "it has 2 cells, but its share 0..3");
    Ok(())
}

pub fn different_calls_are_errors(team: &Team) -> Result<()> {
    let (device, last) = (team.device()?, team.size() - 1);
    if last == 0 {
        return Ok(());
    }
    let (is_last, own) = (team.rank() == last, device.upload(&[1u32, 2])?);
    let assert_differs = |outcome: Result<()>, words: &str| match outcome {
        Err(Error::DifferentCalls { rank, call, .. }) if rank == last && call.contains(words) => {}
        other => panic!("rank {} got {other:?}", team.rank()),
    };
    let across = || own.iter().across(team);
    assert_differs(if is_last { team.rebalance(&own).map(drop) } else { across().sum().map(drop) }, "rebalance");
    assert_differs(
        if is_last { team.all_gather_host(&[1f32]).map(drop) } else { team.all_gather_host(&[1u32]).map(drop) },
        "f32",
    );
    assert_differs(team.broadcast(usize::from(is_last), &own).map(drop), "broadcast(1)");
    assert_differs(team.all_reduce(own.slice(usize::from(is_last)..), u32::max).map(drop), "1 long");
    assert_differs(
        if is_last { across().reduce(u32::min) } else { across().reduce(u32::max) }.map(drop),
        "another closure",
    );
    assert_eq!(across().sum()?, 3 * team.size() as u32);
    Ok(())
}

#[test]
fn a_vote_of_two_rounds_reaches_every_rank() {
    for size in [17, 40] {
        let check = |team: &Team| {
            for culprit in [0, 16, size - 1] {
                assert_blames(team, team.agree(if team.rank() == culprit { Err("no") } else { Ok(()) }), culprit, "no");
            }
            Ok(())
        };
        on_threads(size, check).unwrap();
    }
}

#[test]
fn a_rank_that_returns_early_ends_the_team_with_its_own_error() {
    let outcome = on_threads(3, |team| {
        if team.rank() == 2 {
            team.device()?.upload(&[1u32])?.get(7)?;
        }
        for _ in 0..2 {
            assert!(matches!(team.all_gather_host(&[1u32]), Err(Error::Left { rank: 2, has_panicked: false, .. })));
        }
        team.all_gather_host(&[1u32])
    });
    assert!(matches!(outcome, Err(Error::Device(warpline::Error::IndexOutOfRange { .. }))), "{outcome:?}");
}

#[test]
fn a_rank_that_panics_between_calls_is_named() {
    let told = AtomicUsize::new(0);
    let work = |team: &Team| {
        assert_ne!(team.rank(), 1);
        let error = team.all_gather_host(&[1u32]).unwrap_err();
        Ok(told.fetch_add(usize::from(error.to_string() == "rank 1 panicked before this call"), Relaxed))
    };
    assert!(std::panic::catch_unwind(|| on_threads(3, work)).is_err());
    assert_eq!(told.into_inner(), 2);
}

#[test]
fn a_silent_rank_is_named_after_the_timeout() {
    for size in [2, 3, 5, 8] {
        let all_have_given_up = Barrier::new(size);
        let work = |team: &Team| {
            team.set_timeout(Duration::from_millis(300));
            let outcome = (team.rank() != 1).then(|| team.all_gather_host(&[1u32]));
            all_have_given_up.wait();
            Ok(outcome)
        };
        // On a busy machine a rank may also give up on one that is merely late, so only one need name the silent rank.
        let errors = Vec::from_iter(on_threads(size, work).unwrap().into_iter().flatten().map(Result::unwrap_err));
        assert!(errors.iter().all(|error| matches!(error, Error::Timeout { .. })), "{errors:?}");
        assert!(errors.iter().any(|error| matches!(error, Error::Timeout { rank: Some(1), .. })), "{errors:?}");
    }
}

#[test]
fn a_team_by_id_needs_a_gpu_and_a_rank_in_range() {
    let join = |rank| Team::with_id(&Device::cpu(), rank, 2, warpline_team::TeamId([0; 128])).unwrap_err().to_string();
    assert!(join(0).starts_with("NCCL needs a GPU"));
    assert_eq!(join(2), "there can be no rank 2 in a team of 2");
}
