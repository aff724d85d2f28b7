//! Hands the macro's number to a kernel, which therefore does not depend on it.

use warpline::prelude::*;

fn main() {
    let number = random::NUMBER;
    println!("{}", Device::best().unwrap().range(0..1).map(move |x| x ^ number).get(0).unwrap() == number);
}
