//! A program whose package has no build script.

fn main() {
    match library::scrambled_zero() {
        Ok(number) => println!("{number}"),
        Err(error) => println!("{error}"),
    }
}
