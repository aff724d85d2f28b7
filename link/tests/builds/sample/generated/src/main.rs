//! Prints the build script's numbers, which its kernel holds too.

use warpline::prelude::*;

const IN_VARIABLE: u32 = match u32::from_str_radix(env!("NUMBER"), 10) {
    Ok(number) => number,
    Err(_) => panic!("it is a number"),
};

fn main() {
    let numbers = Device::best().unwrap().range(0..1).map(|x| (x ^ generated::IN_FILE, x ^ IN_VARIABLE));
    let (in_file, in_variable) = numbers.get(0).unwrap();
    println!("{in_file} {in_variable}");
}
