use warpline::kernel::{DevicePtr, Kernel, SharedMemory, Thread};
use warpline::{Closure, Device, DeviceVec, Item, Result};

#[derive(Clone, Copy)]
struct EachThread<F, R> {
    body: F,
    numbers: DevicePtr<u32>,
    results: DevicePtr<R>,
}

// SAFETY: each thread writes its own result, and whoever launches it vouches for the body.
unsafe impl<R: Item, F: Fn(Thread<'_>, SharedMemory, DevicePtr<u32>) -> R + Closure> Kernel for EachThread<F, R> {
    const THREADS: usize = 64;

    fn shared_bytes(&self) -> usize {
        4096
    }

    unsafe fn run(&self, thread: Thread<'_>, shared: SharedMemory) {
        let result = (self.body)(thread, shared, self.numbers);
        unsafe { self.results.write(thread.block() * Self::THREADS + thread.index(), result) };
    }
}

/// Runs `body` in two blocks of 64 threads, with a pointer to `numbers`, and gives the 128 results. The body must
/// keep the promises of a [`Kernel`].
pub unsafe fn each_thread_on<R: Item + 'static>(
    numbers: &mut [u32],
    body: impl Fn(Thread<'_>, SharedMemory, DevicePtr<u32>) -> R + Closure,
) -> Result<Vec<R>> {
    let device = Device::emulator(0);
    let (mut copy, mut results) = (device.upload(numbers)?, unsafe { DeviceVec::uninit(&device, 128) }?);
    unsafe {
        device.launch(2, |bind| {
            Ok(EachThread { body, numbers: bind.write(&mut copy)?, results: bind.overwrite(&mut results)? })
        })?;
    }
    copy.copy_to_host(numbers)?;
    results.to_vec()
}

/// The same, with no numbers.
pub unsafe fn each_thread<R: Item + 'static>(body: impl Fn(Thread<'_>, SharedMemory) -> R + Closure) -> Result<Vec<R>> {
    unsafe { each_thread_on(&mut [], move |thread, shared, _| body(thread, shared)) }
}
