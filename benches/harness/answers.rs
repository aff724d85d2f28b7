//! How results are compared: with serial code's item by item, and with the peer's by a checksum.

use super::is_small;
use std::fmt::Debug;
use warpline::Item;

pub trait Answer: Item + Debug + 'static {
    const ZERO: Self;

    fn is_near(self, want: Self) -> bool;

    /// The sum of the absolute values of its numbers.
    fn magnitude(self) -> f64;
}

macro_rules! numbers {
    ($($type:ty),* => |$got:ident, $want:ident| $is_near:expr) => {$(
        impl Answer for $type {
            const ZERO: Self = 0 as Self;

            fn is_near($got, $want: Self) -> bool {
                $is_near
            }

            fn magnitude(self) -> f64 {
                (self as f64).abs()
            }
        }
    )*};
}

numbers!(u8, u16, u32, u64, usize, i32, i64 => |self, want| self == want);
// A sum whose terms cancel keeps their error.
numbers!(f32, f64 => |self, want| (self - want).abs() <= 1e-4 * want.abs().max(0.1));

impl<T: Answer, const N: usize> Answer for [T; N] {
    const ZERO: Self = [T::ZERO; N];

    fn is_near(self, want: Self) -> bool {
        self.into_iter().zip(want).all(|(got, want)| got.is_near(want))
    }

    fn magnitude(self) -> f64 {
        self.into_iter().map(T::magnitude).sum()
    }
}

/// Prints a sum that depends on the order of the items. `compare.py` holds it against the peers' for the last row of
/// this name.
pub fn report_answer(name: &str, magnitudes: impl Iterator<Item = f64>) {
    let checksum: f64 = magnitudes.enumerate().map(|(index, magnitude)| magnitude * (1 + index % 251) as f64).sum();
    println!("# answer\t{name}\t{checksum:e}");
}

/// Prints the checksum of all of `answer`.
///
/// With `SMALL=1` it also asserts that each item is that of `reference`, within `tolerance` times the sum of that
/// item's magnitude and the mean magnitude.
pub fn verify<T: Copy + Into<f64>>(name: &str, answer: &[T], tolerance: f64, reference: impl FnOnce() -> Vec<f64>) {
    report_answer(name, answer.iter().map(|&item| item.into().abs()));
    if is_small() {
        let reference = reference();
        assert_eq!(answer.len(), reference.len(), "{name}: the length is wrong");
        let mean = reference.iter().map(|item| item.abs()).sum::<f64>() / reference.len() as f64;
        for (i, (got, want)) in answer.iter().map(|&item| item.into()).zip(reference).enumerate() {
            assert!((got - want).abs() <= tolerance * (want.abs() + mean), "{name}: item {i} is {got}, not {want}");
        }
    }
}
