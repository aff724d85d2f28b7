use warpline::prelude::*;

fn main() -> warpline::Result<()> {
    let device = Device::best()?;
    let powers = device.range(0..100).map(|i| (library::scramble(i) % 4) as f32).map(f32::exp2).collect()?;
    println!("{} {}", powers.iter().sum()?, library::scrambled_zero()?);
    Ok(())
}
