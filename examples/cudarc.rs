//! A kernel that cudarc launches, between two Warpline steps. It needs a GPU.
//!
//! An argument names other PTX with the same `collatz_step`, such as nvcc's.

use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use warpline::{interop, prelude::*};

const LEN: u32 = 1 << 24;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let ptx = std::env::args().nth(1).map_or(Ok(include_str!("collatz.ptx").into()), std::fs::read_to_string)?;
    let device = Device::cuda(0)?;
    let context = CudaContext::new(0)?;
    let (stream, kernel) = (context.new_stream()?, context.load_module(ptx.into())?.load_function("collatz_step")?);

    // Our vector, their kernel.
    let mut ours = device.range(0..LEN).collect()?;
    interop::cudarc::lend_mut(&mut ours, &stream, |mut items| {
        // SAFETY: the kernel takes these arguments, and keeps to `LEN` items.
        unsafe { stream.launch_builder(&kernel).arg(&mut items).arg(&LEN).launch(LaunchConfig::for_num_elems(LEN)) }
    })??;
    let sum = ours.iter().map(u64::from).sum()?;
    assert_eq!(sum, (0..u64::from(LEN)).map(|n| if n % 2 == 1 { 3 * n + 1 } else { n / 2 }).sum());
    println!("one Collatz step of each number below {LEN} sums to {sum}");

    // Their buffer and their stream, our closure.
    let mut theirs = stream.clone_htod(&[1u32, 2, 3, 4])?;
    let on_their_stream = interop::cudarc::device(&stream)?;
    interop::cudarc::borrow_mut(&on_their_stream, theirs.slice_mut(1..), |mut items| items.update(|x| x * 10))?;
    let scaled = stream.clone_dtoh(&theirs)?;
    assert_eq!(scaled, [1, 20, 30, 40]);
    println!("cudarc's buffer now holds {scaled:?}");
    Ok(())
}
