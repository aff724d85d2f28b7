fn main() {
    println!("bench {}", library::scrambled_zero().unwrap());
}
