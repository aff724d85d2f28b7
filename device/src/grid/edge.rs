//! What a stencil finds beyond the edges of its grid.

use crate::Item;

mod sealed {
    #[diagnostic::on_unimplemented(
        message = "`Edge` is sealed, so `{Self}` cannot implement it",
        note = "pass `Clamp`, `Wrap` or `Fill(value)`, and handle any other rule with the window's `position`"
    )]
    pub trait Sealed {}

    impl Sealed for super::Clamp {}
    impl Sealed for super::Wrap {}
    impl<T> Sealed for super::Fill<T> {}
}

/// [`Clamp`], [`Wrap`] or [`Fill`], for a grid of `T`.
pub trait Edge<T>: Item + sealed::Sealed + 'static {
    #[doc(hidden)]
    const WRAPS: bool = false;

    /// What stands for `item`, which is the nearest one unless the place `is_inside`.
    #[doc(hidden)]
    #[inline(always)]
    fn choose(self, _is_inside: bool, item: T) -> T {
        item
    }
}

/// The nearest cell of the grid.
#[derive(Clone, Copy, Debug)]
pub struct Clamp;

impl<T> Edge<T> for Clamp {}

/// The cells at the opposite edge, as on a torus.
#[derive(Clone, Copy, Debug)]
pub struct Wrap;

impl<T> Edge<T> for Wrap {
    const WRAPS: bool = true;
}

/// This value.
#[derive(Clone, Copy, Debug)]
pub struct Fill<T>(pub T);

impl<T: Item + 'static> Edge<T> for Fill<T> {
    #[inline(always)]
    fn choose(self, is_inside: bool, item: T) -> T {
        if is_inside { item } else { self.0 }
    }
}
