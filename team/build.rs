//! Compiles the kernels of this package's tests, example and benchmark.

fn main() {
    warpline_link::build();
}
