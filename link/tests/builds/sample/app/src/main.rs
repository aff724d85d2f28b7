use warpline::prelude::*;

fn main() -> warpline::Result<()> {
    let device = Device::best()?;
    let numbers = device.upload(&Vec::from_iter(0..100))?;
    let powers = numbers.iter().map(|i| (library::scramble(i) % 4) as f32).map(f32::exp2).collect()?;
    println!("{} {}", powers.iter().sum()?, library::scrambled_zero()?);
    Ok(())
}
