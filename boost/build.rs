//! Compiles the kernels of this package's tests, examples and benchmark.

fn main() {
    warpline_link::build();
}
