//! Compiles the kernels of this package's tests and example.

fn main() {
    warpline_link::build();
}
