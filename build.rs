//! Compiles the kernels of this package's tests, examples and benchmarks.

fn main() {
    warpline_link::build();
}
