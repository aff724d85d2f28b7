//! What a team costs. `docs/ranks.md` has the method and the figures.
//!
//! Alone, it times a team of one beside no team. Under a launcher, it reports the bytes, the work and the memory of a
//! sort, and the bytes of a shuffle. `ITEMS` sets each rank's share. `own_work.sh` runs it with `SORT_ONCE` set.

use std::time::Instant;
use warpline::DeviceKind;
use warpline::edge::Clamp;
use warpline_team::Result;
use warpline_team::prelude::*;

const REPEATS: usize = 25;

fn main() -> Result<()> {
    if let Ok(how) = std::env::var("SORT_ONCE") {
        return sort_once_on_eight_threads(&how);
    }
    let team = Team::join()?;
    let keys = random_keys(&team)?;
    if team.rank() == 0 {
        println!("{} ranks on {}, with {} u32 each", team.size(), keys.device(), keys.len());
    }
    if team.size() == 1 { compare_with_no_team(&team, &keys) } else { measure_ranks(&team, &keys) }
}

fn random_keys(team: &Team) -> Result<DeviceVec<u32>> {
    let len = std::env::var("ITEMS").map_or(1 << 24, |text| text.parse().expect("ITEMS is a number"));
    Ok(team.device()?.uniform(0..u32::MAX, len, team.rank() as u64).collect()?)
}

/// Gives a profiler the kernels of one sort. The ranks share a GPU, so a clock would also count the others' work.
fn sort_once_on_eight_threads(how: &str) -> Result<()> {
    let devices: Vec<Device> = (0..8).map(|_| Device::best()).collect::<warpline::Result<_>>()?;
    let sort = |team: &Team| {
        let mut keys = random_keys(team)?;
        match how {
            "not" => {}
            "alone" => keys.sort()?,
            "together" => team.sort(&mut keys)?,
            _ => panic!("SORT_ONCE is `not`, `alone` or `together`"),
        }
        Ok(keys.device().synchronize()?)
    };
    Team::on_threads(&devices, sort).map(drop)
}

/// The least time of `first` over that of `second`. They take turns, so that both meet the same noise.
fn ratio_of_best(first: &mut dyn FnMut() -> Result<f64>, second: &mut dyn FnMut() -> Result<f64>) -> Result<f64> {
    let mut best = [f64::INFINITY; 2];
    for _ in 0..REPEATS {
        best = [best[0].min(first()?), best[1].min(second()?)];
    }
    Ok(best[0] / best[1])
}

fn compare_with_no_team(team: &Team, keys: &DeviceVec<u32>) -> Result<()> {
    let compare = |name: &str, plain: &dyn Fn() -> Result<()>, in_team: &dyn Fn() -> Result<()>| -> Result<()> {
        let seconds = |work: &dyn Fn() -> Result<()>| -> Result<f64> {
            let start = Instant::now();
            work()?;
            keys.device().synchronize()?;
            Ok(start.elapsed().as_secs_f64())
        };
        let ratio = ratio_of_best(&mut || seconds(in_team), &mut || seconds(plain))?;
        println!("{name}: a team of one takes {ratio:.3} times as long");
        Ok(())
    };
    let (add, bin) = (u32::wrapping_add, |key: u32| key as usize % 1024);
    let shape = [keys.len() / 1024, 1024];
    let cells = keys.slice(..shape[0] * shape[1]);
    let blur = |u: warpline::Window<u32, 2, 1>| u[[-1, 0]] ^ u[[1, 0]] ^ u[[0, -1]] ^ u[[0, 1]];
    let done = |outcome: warpline::Result<()>| Ok(outcome?);

    compare("fold", &|| done(keys.iter().fold(0, add).map(drop)), &|| keys.iter().across(team).fold(0, add).map(drop))?;
    compare("scan", &|| done(keys.iter().inclusive_scan(add).collect().map(drop)), &|| {
        keys.iter().across(team).inclusive_scan(add).map(drop)
    })?;
    compare("histogram", &|| done(keys.iter().map(bin).histogram(1024).map(drop)), &|| {
        keys.iter().map(bin).across(team).histogram(1024).map(drop)
    })?;
    compare("sort", &|| done(keys.try_clone()?.sort()), &|| team.sort(&mut keys.try_clone()?))?;
    compare(
        "stencil",
        &|| done(cells.iter().into_grid(shape).stencil::<1>(Clamp).map(blur).collect().map(drop)),
        &|| team.grid(cells, shape).stencil::<1>(Clamp).map(blur).map(drop),
    )
}

/// The seconds for which this process has run on any core.
fn cpu_seconds() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a local of the right type.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

fn measure_ranks(team: &Team, keys: &DeviceVec<u32>) -> Result<()> {
    let device = keys.device();
    // Each figure is that of the rank where it is greatest.
    let report = |name: &str, own: f64| -> Result<()> {
        let worst = team.all_gather_host(&[own])?.concat().into_iter().fold(0.0, f64::max);
        if team.rank() == 0 {
            println!("{name}: {worst:.4}");
        }
        Ok(())
    };
    let bytes_of = |count: usize| (count * size_of::<u32>()) as f64;

    let mut sorted = keys.try_clone()?;
    let (before, in_use) = (team.traffic(), device.memory()?.in_use);
    device.reset_peak_memory();
    team.sort(&mut sorted)?;
    let (after, peak) = (team.traffic(), device.memory()?.peak);
    let (least, greatest) = (sorted.get(0)?, sorted.get(sorted.len() - 1)?);
    let leaving = keys.iter().filter(move |key| !(least..=greatest).contains(&key)).count()?;
    report("sort, bytes sent over those that must move", (after.bytes - before.bytes) as f64 / bytes_of(leaving))?;
    report("sort, exchanges", (after.exchanges - before.exchanges) as f64)?;
    report("sort, peak memory in shares", 1.0 + (peak - in_use) as f64 / bytes_of(keys.len()))?;

    // The values say which rank a pair came from.
    let rank = team.rank() as u32;
    let before = team.traffic();
    let arrived = keys.iter().map(move |key| (key, rank)).across(team).shuffle_by_key(|(key, _)| key)?;
    let after = team.traffic();
    let leaving = keys.len() - arrived.iter().filter(move |(_, origin)| origin == rank).count()?;
    report(
        "shuffle, bytes sent over those that must move",
        (after.bytes - before.bytes) as f64 / bytes_of(2 * leaving),
    )?;
    report("shuffle, exchanges", (after.exchanges - before.exchanges) as f64)?;
    drop((sorted, arrived));

    if device.kind() != DeviceKind::Cpu {
        return Ok(());
    }
    let cpu_time_of = |sort: &dyn Fn(&mut DeviceVec<u32>) -> Result<()>| -> Result<f64> {
        let mut copy = team.agree(keys.try_clone())?;
        let start = cpu_seconds();
        sort(&mut copy)?;
        Ok(cpu_seconds() - start)
    };
    let ratio =
        ratio_of_best(&mut || cpu_time_of(&|keys| team.sort(keys)), &mut || cpu_time_of(&|keys| Ok(keys.sort()?)))?;
    report("sort, CPU time over that of a plain sort of one share", ratio)
}
