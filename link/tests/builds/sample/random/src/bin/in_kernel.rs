//! Prints the macro's number, which its kernel holds too.

use warpline::prelude::*;

fn main() {
    println!("{}", Device::best().unwrap().range(0..1).map(|x| x ^ random::NUMBER).get(0).unwrap());
}
