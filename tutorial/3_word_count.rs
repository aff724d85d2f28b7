//! The lines, words and bytes of a file, as `wc` counts them, and the length of its longest word.
//!
//! `cargo run --release -p warpline-tutorial --bin word_count [FILE]`

use warpline::prelude::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let bytes = match std::env::args_os().nth(1) {
        Some(path) => std::fs::read(&path).map_err(|error| format!("{}: {error}", path.display()))?,
        None => include_bytes!("../LICENSE-MIT").to_vec(),
    };
    let device = Device::best()?;
    eprintln!("running on {device}");

    let text = device.upload(&bytes)?;
    let lines = text.iter().filter(|byte| byte == b'\n').count()?;

    let is_in_word = text.iter().map(|byte| !matches!(byte, b' ' | b'\t'..=b'\r'));
    let words = is_in_word.clone().dedup().filter(|is_word| is_word).count()?;

    let runs = device.repeat(1u32, text.len()).runs(is_in_word).sum();
    let longest = runs.map(|(is_word, len)| if is_word { len } else { 0 }).fold(0, u32::max)?;

    println!("{lines} lines, {words} words, {} bytes; the longest word has {longest} bytes", text.len());
    Ok(())
}
