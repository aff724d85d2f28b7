//! Closures on a device against the same closures on the host, to find what LLVM or NVIDIA's assembler gets wrong.
//!
//! Only a GPU runs the compiled kernels. Elsewhere this shows that they build.
//!
//! Two variables are read when building. `WARPLINE_SEED=<number>` gives other closures, and `WARPLINE_CLOSURES=<number>`
//! gives that many in `expressions`.

mod chains;
mod comparison;
mod expressions;
mod known_faults;
mod tables;

const SEED: u64 = match option_env!("WARPLINE_SEED") {
    Some(text) => match u64::from_str_radix(text, 10) {
        Ok(seed) => seed,
        Err(_) => panic!("WARPLINE_SEED is not a number"),
    },
    None => 0,
};
