//! Every launch shape, as data. `tables.rs` has the shapes, and `grids.rs` how many blocks take them.
//!
//! With the feature `tuning`, each table's candidates are compiled too, and `WARPLINE_TUNE=name=value,…` chooses among
//! them and sets the knobs, at each call. `benches/sweep.rs` times them.

mod bins;
mod choice;
mod columns;
mod grids;
pub(crate) mod tables;

pub(crate) use bins::{BinWork, LOOK_UP_BYTES, Rival, are_atomics_better, lent_digits};
#[cfg(feature = "tuning")]
pub use choice::candidates;
pub(crate) use choice::{Slot, Table, choose, compiled_slot, has_slot};
pub(crate) use columns::*;
pub(crate) use grids::*;

/// A number that `WARPLINE_TUNE` can set.
#[inline(always)]
fn knob(name: &str, tuned: usize) -> usize {
    if !cfg!(feature = "tuning") {
        return tuned;
    }
    let settings = std::env::var("WARPLINE_TUNE").unwrap_or_default();
    let value = settings.split(',').find_map(|setting| setting.strip_prefix(name)?.strip_prefix('=')?.parse().ok());
    value.unwrap_or(tuned)
}

/// Runs `body` with the shape that a table gives `len` items of a type, on the job's device.
///
/// A shape is a type, so `body` is compiled once for each shape that the table has for such items, and for no other.
macro_rules! with_shape {
    ($table:ident<$item:ty>, $job:expr, $len:expr, |$shape:ident| $body:expr) => {{
        use $crate::tuning::{Slot, Table, choose, compiled_slot, has_slot, tables::$table as Chosen};
        let slot = choose::<Chosen, $item>($job.limits(), $len);
        #[cfg(not(feature = "tuning"))]
        let result = with_shape!(@among [1 2 3] slot, $item, $shape, $body);
        #[cfg(feature = "tuning")]
        let result = with_shape!(@among [1 2 3 4 5 6 7 8 9 10 11] slot, $item, $shape, $body);
        result
    }};
    (@among [$($number:literal)*] $slot:ident, $item:ty, $shape:ident, $body:expr) => {
        $(if const { has_slot(&Chosen::DATA, size_of::<$item>(), $number) } && $slot == $number {
            let $shape = Slot::<Chosen, $item, { compiled_slot(&Chosen::DATA, $number) }>::SHAPE;
            $body
        } else)* {
            let $shape = Slot::<Chosen, $item, 0>::SHAPE;
            $body
        }
    };
}
pub(crate) use with_shape;
