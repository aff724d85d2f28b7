//! Its link may start the second build, which then compiles the other program before the first build does.

use warpline::prelude::*;

fn main() {
    Device::best().unwrap().range(0..1).map(|x| x ^ generated::IN_FILE).get(0).unwrap();
}
