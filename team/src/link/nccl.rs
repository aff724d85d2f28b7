//! Messages between the memories of GPUs.

use super::nccl_api::{Communicator, Config, Functions, IN_PROGRESS, Id, SUCCESS, Status, UINT8, UniqueId, load};
use super::{Mail, poll};
use crate::{Error, Result};
use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::ptr::null_mut;
use std::time::Duration;
use warpline::Device;

/// One rank's NCCL communicator.
pub(crate) struct Nccl {
    functions: &'static Functions,
    /// Null once it has been aborted.
    communicator: Cell<Communicator>,
    /// A stream of its own, so that messages overlap with the rank's kernels.
    pub stream: Device,
}

impl Nccl {
    /// NCCL's functions, if they can be used with `device`.
    pub fn require(device: &Device) -> Result<&'static Functions> {
        device.uuid().ok_or_else(|| Error::setup(format!("NCCL needs a GPU, but the device is {device}")))?;
        load()
    }

    pub fn new_id(device: &Device) -> Result<Id> {
        let (functions, mut id) = (Self::require(device)?, UniqueId([0; 128]));
        // SAFETY: the pointer is to a local of the right type.
        check(functions, on_gpu(device, || unsafe { (functions.ncclGetUniqueId)(&mut id) })?).map(|()| id.0)
    }

    pub fn connect(device: &Device, id: Id, rank: usize, size: usize, timeout: Duration) -> Result<Self> {
        let functions = Self::require(device)?;
        let nccl = Self { functions, communicator: Cell::new(null_mut()), stream: device.new_stream()? };
        let (made, mut config) = (nccl.communicator.as_ptr(), Config::NON_BLOCKING);
        // SAFETY: both pointers are valid, and NCCL reads the configuration before it returns.
        let status = on_gpu(device, || unsafe {
            (functions.ncclCommInitRankConfig)(made, size as c_int, UniqueId(id), rank as c_int, &mut config)
        });
        let connected = status.and_then(|status| check(functions, status)).and_then(|()| nccl.wait(timeout, || true));
        connected.inspect_err(|_| nccl.abort())?;
        Ok(nccl)
    }

    /// As [`Link::exchange`](super::Link::exchange), for messages in the GPU's memory. After an error, NCCL no longer
    /// uses that memory.
    ///
    /// # Safety
    /// As there. Other streams have finished their work on the messages.
    pub unsafe fn exchange(&self, mail: &Mail, meanwhile: &mut dyn FnMut()) -> Result<()> {
        let mut exchange = || {
            // SAFETY: by this method's contract.
            on_gpu(&self.stream, || unsafe { self.start(mail) })??;
            // The messages are on the stream only once the communicator is ready again.
            self.wait(mail.timeout, || true)?;
            let end = self.stream.synchronize_later().map_err(Error::transport)?;
            meanwhile();
            self.wait(mail.timeout, || end.is_ready())?;
            end.wait().map_err(Error::transport)
        };
        exchange().inspect_err(|_| self.abort())
    }

    /// Starts all messages as one group, so that their order cannot cause a deadlock.
    ///
    /// # Safety
    /// As for [`exchange`](Self::exchange).
    unsafe fn start(&self, mail: &Mail) -> Result<()> {
        let (nccl, on) = (self.functions, self.communicator.get());
        let stream = self.stream.cuda_stream().expect("the device is a GPU");
        // SAFETY: by this method's contract. The group is ended whatever happens in it.
        unsafe {
            check(nccl, (nccl.ncclGroupStart)())?;
            let sends =
                mail.sends.iter().map(|m| (nccl.ncclSend)(m.start, m.bytes, UINT8, m.peer as c_int, on, stream));
            let receives =
                mail.receives.iter().map(|m| (nccl.ncclRecv)(m.start, m.bytes, UINT8, m.peer as c_int, on, stream));
            let queued = sends.chain(receives).try_for_each(|status| check(nccl, status));
            queued.and(check(nccl, (nccl.ncclGroupEnd)()))
        }
    }

    /// Waits until the communicator has no call in progress and `is_done` says yes, unless NCCL reports an error first.
    fn wait(&self, timeout: Duration, is_done: impl Fn() -> bool) -> Result<()> {
        let is_in_time = poll(timeout, true, || {
            let mut status = SUCCESS;
            // SAFETY: the communicator has not been aborted, as it is not used after an error.
            let asked = unsafe { (self.functions.ncclCommGetAsyncError)(self.communicator.get(), &mut status) };
            check(self.functions, asked).and(check(self.functions, status)).map(|()| status == SUCCESS && is_done())
        })?;
        if is_in_time { Ok(()) } else { Err(Error::Timeout { rank: None, waited: timeout }) }
    }

    /// Stops the communicator's kernels and frees it, without waiting for any other rank.
    pub fn abort(&self) {
        self.close(self.functions.ncclCommAbort);
    }

    fn close(&self, close: unsafe extern "C" fn(Communicator) -> Status) {
        let communicator = self.communicator.replace(null_mut());
        // SAFETY: this is the communicator's last use, and both ways to close one accept null.
        on_gpu(&self.stream, || unsafe { close(communicator) }).ok();
        self.stream.synchronize().ok();
    }
}

impl Drop for Nccl {
    fn drop(&mut self) {
        self.close(self.functions.ncclCommDestroy);
    }
}

/// Runs `call` with the context of `device` current, which is how NCCL learns its GPU.
fn on_gpu<R>(device: &Device, call: impl FnOnce() -> R) -> Result<R> {
    // SAFETY: it binds no vector.
    unsafe { device.enqueue(|_| Ok(call())) }.map_err(Error::transport)
}

fn check(nccl: &Functions, status: Status) -> Result<()> {
    if status == SUCCESS || status == IN_PROGRESS {
        return Ok(());
    }
    // SAFETY: both functions return a static string, and the second ignores its argument.
    let [kind, detail] = unsafe {
        [(nccl.ncclGetErrorString)(status), (nccl.ncclGetLastError)(null_mut())].map(|text| CStr::from_ptr(text))
    };
    Err(Error::transport(format!("NCCL: {}. {}", kind.to_string_lossy(), detail.to_string_lossy()).trim_end()))
}
