//! Turns the scores of three classes at each of four pixels into shares, and takes a loss's gradient back through that.

use warpline::prelude::*;
use warpline_boost::softmax::Softmax;

const CLASSES: usize = 3;
const PIXELS: usize = 4;

fn main() -> warpline_boost::Result<()> {
    let device = Device::best()?;
    let log_softmax = Softmax::new(1, CLASSES, PIXELS).log();
    let mut logs = device.range(0..CLASSES * PIXELS).map(|place| (place as f32).cos()).collect()?;
    log_softmax.forward_in_place(&mut logs)?;
    println!("shares:   {:.2?}", logs.iter().map(f32::exp).collect()?.to_vec()?);

    // The loss is minus the log of class 0's share at every pixel.
    let mut gradient =
        device.range(0..CLASSES * PIXELS).map(|place| if place < PIXELS { -1.0 } else { 0.0 }).collect()?;
    log_softmax.backward_in_place(&logs, &mut gradient)?;
    println!("gradient: {:.2?}", gradient.to_vec()?);
    Ok(())
}
