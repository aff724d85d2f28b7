//! Seeded random expressions, which `generator/` writes as a caller would.

use super::comparison::check;
use super::tables::Tabled;

/// Naming the variable makes cargo build again when it changes.
const _: Option<&str> = option_env!("WARPLINE_CLOSURES");

/// Its values widen with their sign.
#[derive(Clone, Copy)]
#[repr(i8)]
#[allow(dead_code, reason = "a few closures may not use it")]
enum Level {
    Least = i8::MIN,
    Below = -1,
    Zero = 0,
    Greatest = i8::MAX,
}

/// Its variants overlap, and have padding and a niche.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Shape<A, B> {
    Empty,
    Flag(bool),
    One(A),
    Two(B, A),
}

impl<A, B> Shape<A, B> {
    #[allow(dead_code, reason = "a few closures may not use it")]
    fn of(choice: u8, first: A, second: B) -> Self {
        match choice % 5 {
            0 => Self::Empty,
            1 => Self::Flag(choice > 9),
            2 => Self::One(first),
            _ => Self::Two(second, first),
        }
    }
}

closure_generator::tests!();
