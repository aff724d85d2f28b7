//! A kernel that rust-cuda's cust launches, between two Warpline steps. It needs a GPU.

use cust::prelude::{DeviceBuffer, Module, Stream, StreamFlags, launch};
use std::sync::Arc;
use warpline::{interop, prelude::*};

const LEN: u32 = 1 << 24;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let _context = cust::quick_init()?;
    let device = Device::cuda(0)?;
    let module = Module::from_ptx(include_str!("collatz.ptx"), &[])?;
    let stream = Arc::new(Stream::new(StreamFlags::NON_BLOCKING, None)?);

    // Our vector, their kernel.
    let mut ours = device.range(0..LEN).collect()?;
    interop::cust::lend_mut(&mut ours, &stream, |items| {
        // SAFETY: the kernel takes these arguments, and keeps to `LEN` items.
        unsafe { launch!(module.collatz_step<<<LEN.div_ceil(256), 256, 0, stream>>>(items, LEN)) }
    })??;
    let sum = ours.iter().map(u64::from).sum()?;
    assert_eq!(sum, (0..u64::from(LEN)).map(|n| if n % 2 == 1 { 3 * n + 1 } else { n / 2 }).sum());
    println!("one Collatz step of each number below {LEN} sums to {sum}");

    // Their buffer and their stream, our closures.
    let mut theirs = DeviceBuffer::from_slice(&[1u32, 2, 3, 4])?;
    let on_their_stream = interop::cust::device(0, &stream)?;
    interop::cust::borrow_mut(&on_their_stream, &mut theirs, &stream, |mut items| items.update(|x| x * 10))?;
    assert_eq!(interop::cust::borrow(&device, &theirs, &stream, |items| items.iter().map(u64::from).sum())?, 100);
    let scaled = theirs.as_host_vec()?;
    assert_eq!(scaled, [10, 20, 30, 40]);
    println!("cust's buffer now holds {scaled:?}");
    Ok(())
}
