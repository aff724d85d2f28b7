//! Has the name of the package's program, and another kernel.

use warpline::prelude::*;

fn main() {
    println!("{}", Device::best().unwrap().range(0..9u8).map(|i| i / 3).get(8).unwrap());
}
