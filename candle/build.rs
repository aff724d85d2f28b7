//! Compiles the kernels of this package's tests and benchmark.

fn main() {
    warpline_link::build();
}
