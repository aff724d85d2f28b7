//! The types that may cross between processes.

use std::cmp::{Ordering, Reverse};
use std::num::{Saturating, Wrapping};
use warpline::{Item, NanLast};

/// An item whose bytes mean the same in another process of the same program, because it holds no address.
///
/// Numbers are plain, and so are arrays, tuples and options of plain items. [`plain!`](crate::plain!) declares a struct
/// plain, and checks its fields. A reference is not plain, even a `'static` one:
///
/// ```compile_fail,E0277
/// warpline_team::Team::alone().all_gather_host(&["an address"]);
/// ```
///
/// # Safety
/// The type holds no reference, pointer or function pointer, and nothing else that is valid in only one process.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not known to be plain data, so it cannot go to another rank",
    note = "for a struct, write `warpline_team::plain!(Name {{ each, field }});`",
    note = "for an enum or a generic type that holds no address, write `unsafe impl Plain`"
)]
pub unsafe trait Plain: Item + 'static {}

/// Declares a struct [`Plain`]. It lists every field, and compiles only if they are all plain.
///
/// ```
/// #[derive(Clone, Copy)]
/// struct Particle {
///     position: [f32; 3],
///     mass: f32,
/// }
/// warpline_team::plain!(Particle { position, mass });
///
/// #[derive(Clone, Copy)]
/// struct Cell(i32, i32);
/// warpline_team::plain!(Cell(x, y));
/// ```
///
/// ```compile_fail,E0277
/// #[derive(Clone, Copy)]
/// struct Named(u32, &'static str);
/// warpline_team::plain!(Named(number, name));
/// ```
#[macro_export]
macro_rules! plain {
    ($name:ident { $($field:ident),* $(,)? }) => {
        const _: fn($name) -> $name = |$name { $($field),* }| $name { $($field: $crate::plain!(@checked $field)),* };
        // SAFETY: the line above names every field, and compiles only if each is plain.
        unsafe impl $crate::Plain for $name {}
    };
    ($name:ident($($field:ident),* $(,)?)) => {
        const _: fn($name) -> $name = |$name($($field),*)| $name($($crate::plain!(@checked $field)),*);
        // SAFETY: the line above names every field, and compiles only if each is plain.
        unsafe impl $crate::Plain for $name {}
    };
    (@checked $field:ident) => {{
        fn must_be_plain<T: $crate::Plain>(field: T) -> T {
            field
        }
        must_be_plain($field)
    }};
}

macro_rules! hold_no_address {
    ($([$($parameter:ident)*] $type:ty),* $(,)?) => {$(
        // SAFETY: it holds only numbers, and items of its parameters, which are plain.
        unsafe impl<$($parameter: Plain),*> Plain for $type {}
    )*};
}

hold_no_address! {
    [] u8, [] u16, [] u32, [] u64, [] u128, [] usize, [] i8, [] i16, [] i32, [] i64, [] i128, [] isize,
    [] f32, [] f64, [] bool, [] char, [] (), [] Ordering,
    [T] Option<T>, [T E] Result<T, E>, [T] Reverse<T>, [T] Wrapping<T>, [T] Saturating<T>, [T] NanLast<T>,
    [A] (A,), [A B] (A, B), [A B C] (A, B, C), [A B C D] (A, B, C, D), [A B C D E] (A, B, C, D, E),
    [A B C D E F] (A, B, C, D, E, F), [A B C D E F G] (A, B, C, D, E, F, G), [A B C D E F G H] (A, B, C, D, E, F, G, H),
}

#[cfg(feature = "half")]
hold_no_address!([] half::f16, [] half::bf16);

// SAFETY: it holds only plain items.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}
