use warpline::prelude::*;

#[unsafe(no_mangle)]
pub extern "C" fn answer() -> u32 {
    Device::best().unwrap().range(0..7).map(|i| i * 7).get(6).unwrap()
}
