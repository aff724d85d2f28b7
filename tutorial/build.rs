//! Compiles the closures of the tutorial's programs for the GPU.

fn main() {
    warpline_link::build();
}
