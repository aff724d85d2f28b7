//! What stands behind the [instructions](crate::instruction) when they run on the host.

pub(crate) mod host_atomic;

use crate::fault::Failure;
use crate::instruction::Shuffle;
use core::sync::atomic::{AtomicPtr, Ordering};

/// Where an emulated thread is.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Place {
    pub thread: u32,
    pub block: u32,
    pub blocks: u32,
    pub shared: *mut u8,
    /// The kernel's, as the table has them.
    pub costs: u64,
    pub generation: u32,
}

/// The host's side of the instructions of the same names.
#[allow(missing_docs)]
pub struct Machine {
    pub catch: fn(&mut dyn FnMut()) -> Result<(), Failure>,
    pub fail: fn(Failure) -> !,
    /// Lets the emulator switch threads.
    pub pause: fn(),
    pub sleep: fn(),
    pub place: fn() -> Place,
    pub check_shared: fn(*const u8, usize, usize),
    pub barrier: fn(bool) -> bool,
    pub ballot: fn(bool) -> u32,
    pub shuffle: unsafe fn(*mut u32, usize, Shuffle, u32),
}

static MACHINE: AtomicPtr<Machine> = AtomicPtr::new(core::ptr::null_mut());

/// Must come before any instruction runs on the host.
pub fn install(machine: &'static Machine) {
    MACHINE.store(core::ptr::from_ref(machine).cast_mut(), Ordering::Release);
}

#[inline]
pub(crate) fn get() -> &'static Machine {
    // SAFETY: the pointer is null or came from a `&'static`.
    unsafe { MACHINE.load(Ordering::Acquire).as_ref() }.expect("a GPU instruction ran outside a device")
}
