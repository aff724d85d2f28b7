//! Writes seeded random closures as Rust source, for `../expressions.rs`.

mod choices;
mod rules;
mod types;
mod writer;

use proc_macro::TokenStream;

/// The closures that share a kernel, which is much quicker to build than a kernel for each.
const BATCH: u64 = 16;
const DEFAULT_COUNT: u64 = 128;

/// Expands to one test for each batch, which calls `check` with the closures' sources and a function that runs any of them.
/// That is never inlined on the host, which would compile it once for each use.
///
/// `WARPLINE_CLOSURES` is how many there are. A closure depends only on its number and on `WARPLINE_SEED`.
#[proc_macro]
pub fn tests(_: TokenStream) -> TokenStream {
    let (seed, count) = (setting("WARPLINE_SEED", 0), setting("WARPLINE_CLOSURES", DEFAULT_COUNT));
    let tests: String =
        (0..count).step_by(BATCH as usize).map(|first| test(seed, first, count.min(first + BATCH))).collect();
    tests.parse().expect("the rules are made of whole tokens")
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

fn test(seed: u64, first: u64, end: u64) -> String {
    let bodies: Vec<_> = (first..end).map(|number| writer::body(seed, number)).collect();
    let arms: String = bodies.iter().enumerate().map(|(place, body)| format!("{place} => {{ {body} }}")).collect();
    format!(
        "#[test]
        #[allow(warnings, arithmetic_overflow, unconditional_panic, clippy::all)]
        fn closures_from_{first}_agree_with_the_host() {{
            #[inline(never)]
            fn batch(place: usize, [a, b, c]: [u64; 3]) -> [u64; 3] {{
                match place {{ {arms} _ => [0; 3] }}
            }}
            check(&{bodies:?}, batch);
        }}"
    )
}
