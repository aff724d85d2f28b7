//! One suite, whose cases run on teams of threads, and on teams of processes when `ci.sh` or `nccl.sh` starts them.
//! The expected answers are those of the whole sequence, computed on the host.

mod data;
mod failures;
mod folds;
mod grids;
mod keys;
mod moves;
mod processes;
mod sorts;

use warpline_team::Result;
use warpline_team::prelude::*;

type Case = fn(&Team) -> Result<()>;

/// Runs `case` on teams of threads: on the CPU and the emulator, or on the device that `WARPLINE_DEVICE` names.
fn on_thread_teams(case: Case) {
    for size in [1, 2, 3, 5, 8] {
        println!("on {size} ranks");
        on_threads(size, case).unwrap();
    }
    if std::env::var_os("WARPLINE_DEVICE").is_none() {
        println!("on two emulators and a CPU");
        Team::on_threads(&[Device::emulator(1), Device::cpu(), Device::emulator(2)], case).unwrap();
    }
}

fn on_threads<R: Send>(size: usize, work: impl Fn(&Team) -> Result<R> + Sync) -> Result<Vec<R>> {
    let device = || if std::env::var_os("WARPLINE_DEVICE").is_some() { Device::best() } else { Ok(Device::cpu()) };
    Team::on_threads(&(0..size).map(|_| device()).collect::<Result<Vec<_>, _>>()?, work)
}

macro_rules! cases {
    ($($module:ident::$name:ident,)*) => {
        const CASES: &[(&str, Case)] = &[$((stringify!($name), $module::$name)),*];

        $(
            #[test]
            fn $name() {
                on_thread_teams($module::$name);
            }
        )*
    };
}

cases! {
    folds::folds_keep_rank_order,
    folds::float_sums_repeat_on_every_rank,
    folds::scans_carry_over_ranks,
    folds::top_k_has_whole_indices,
    folds::groups_and_histograms_cover_all_ranks,
    sorts::a_sort_is_stable_and_balanced,
    sorts::a_sort_sends_only_what_must_move,
    keys::a_shuffle_keeps_order_and_sends_only_what_must_move,
    keys::each_key_ends_on_one_rank,
    keys::joins_match_across_ranks,
    keys::a_join_copies_a_small_side,
    moves::vectors_move_in_order,
    moves::a_vector_copies_between_devices,
    grids::a_stencil_sees_the_whole_grid,
    failures::a_panic_is_an_error_on_all,
    failures::no_memory_is_an_error_on_all,
    failures::a_failed_sort_loses_no_item,
    failures::bad_arguments_are_errors,
    failures::different_calls_are_errors,
}
