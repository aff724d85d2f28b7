//! Calls the shared library at the given path, beside a kernel of its own.

use std::ffi::{CString, c_char, c_int, c_void};
use warpline::prelude::*;

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> Option<extern "C" fn() -> u32>;
}

fn main() {
    let path = CString::new(std::env::args().nth(1).unwrap()).unwrap();
    // SAFETY: the library is `plugin`, which has this function.
    let answer = unsafe { dlsym(dlopen(path.as_ptr(), 1), c"answer".as_ptr()) }.unwrap();
    println!("{} {}", answer(), Device::best().unwrap().range(0..9u8).map(|i| i / 2).get(8).unwrap());
}
