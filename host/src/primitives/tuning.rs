//! Launch shapes, as measured on an H100.
//!
//! With the feature `tuning`, every candidate is compiled, and `WARPLINE_TUNE=name=value,…` chooses among them at each
//! call. `benches/versus.rs --sweep` times them.

/// A number that can be tuned without compiling anything.
#[inline(always)]
pub(crate) fn knob(name: &str, tuned: usize) -> usize {
    if !cfg!(feature = "tuning") {
        return tuned;
    }
    let settings = std::env::var("WARPLINE_TUNE").unwrap_or_default();
    let value = settings.split(',').find_map(|setting| setting.strip_prefix(name)?.strip_prefix('=')?.parse().ok());
    value.unwrap_or(tuned)
}

/// Runs `body` with constants from the first tuple, or from the one that the knob `name` counts to.
macro_rules! shape {
    ($name:literal, $constants:tt in [$tuned:tt $(, $candidate:tt)* $(,)?], $body:expr) => {{
        #[cfg(not(feature = "tuning"))]
        let result = shape!(@with $constants = $tuned, $body);
        #[cfg(feature = "tuning")]
        let result = {
            let shapes: &[&dyn Fn() -> _] =
                &[&|| shape!(@with $constants = $tuned, $body) $(, &|| shape!(@with $constants = $candidate, $body))*];
            shapes[$crate::primitives::tuning::knob($name, 0)]()
        };
        result
    }};
    (@with ($($constant:ident),*) = ($($value:expr),*), $body:expr) => {{
        $(const $constant: usize = $value;)*
        $body
    }};
}
pub(crate) use shape;
