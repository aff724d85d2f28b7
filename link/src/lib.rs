//! The build step that compiles a Warpline program's closures for the GPU.
//!
//! Every package that links a program which uses Warpline has this `build.rs`:
//!
//! ```no_run
//! fn main() {
//!     warpline_link::build();
//! }
//! ```
#![allow(clippy::needless_doctest_main)]

#[cfg(target_os = "linux")]
mod step;

/// The whole of a `build.rs`, or its first line.
///
/// It asks cargo to run the build script again in front of the linker. That second run compiles the program's kernels
/// and does not return from this call. Where the step is not supported, cargo shows a warning, and the program is
/// built for the CPU device alone.
///
/// ```no_run
/// // build.rs
/// fn main() {
///     warpline_link::build();
///     println!("cargo::rerun-if-changed=schema.txt");
/// }
/// ```
pub fn build() {
    #[cfg(target_os = "linux")]
    let outcome = step::start();
    #[cfg(not(target_os = "linux"))]
    let outcome = Err::<(), _>("the GPU is supported on Linux only");

    println!("cargo::rerun-if-changed=build.rs");
    if let Err(reason) = outcome {
        println!("cargo::warning=Warpline will run on the CPU only: {reason}");
    }
}
