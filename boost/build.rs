//! Compiles the kernels of this package's program, tests, examples and benchmark.

fn main() {
    warpline_link::build();
}
