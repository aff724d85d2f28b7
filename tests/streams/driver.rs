//! Another library in the process, played by the driver's own calls.

use cudarc::driver::sys::{self, CUgraph, CUgraphExec, CUresult, CUstream, CUstreamCaptureMode};
use cudarc::driver::{CudaContext, result};
use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use warpline::Device;

pub const GLOBAL: CUstreamCaptureMode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL;
pub const MODES: [CUstreamCaptureMode; 3] = [
    GLOBAL,
    CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
    CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED,
];

/// The tests' own calls of the driver would invalidate each other's captures, so those that make any take turns.
pub fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes GPU 0's primary context this thread's.
pub fn bind() {
    std::mem::forget(CudaContext::new(0).unwrap());
}

/// A stream that is never destroyed.
#[derive(Clone, Copy)]
pub struct Stream(usize);

impl Stream {
    pub fn new() -> Self {
        bind();
        Self(result::stream::create(result::stream::StreamKind::NonBlocking).unwrap() as usize)
    }

    /// Warpline's stream, for as long as `device` lives.
    pub fn of(device: &Device) -> Self {
        bind();
        Self(device.cuda_stream().unwrap() as usize)
    }

    pub fn handle(self) -> CUstream {
        self.0 as CUstream
    }

    /// Runs `body` while the stream is being captured, and fails unless the capture is still valid afterwards.
    #[track_caller]
    pub fn capture<R>(self, mode: CUstreamCaptureMode, body: impl FnOnce() -> R) -> (R, Graph) {
        let mut graph = null_mut();
        // SAFETY: the stream is alive.
        unsafe { sys::cuStreamBeginCapture_v2(self.handle(), mode) }.result().unwrap();
        let result = body();
        // SAFETY: as above.
        let status = unsafe { sys::cuStreamEndCapture(self.handle(), &mut graph) };
        assert_eq!(status, CUresult::CUDA_SUCCESS, "the capture in {mode:?} was invalidated");
        (result, Graph(graph))
    }

    /// [`capture`](Self::capture), with `body` on another thread.
    #[track_caller]
    pub fn capture_beside<R: Send>(self, mode: CUstreamCaptureMode, body: impl FnOnce() -> R + Send) -> R {
        self.capture(mode, || thread::scope(|scope| scope.spawn(body).join().unwrap())).0
    }
}

pub struct Graph(CUgraph);

impl Graph {
    pub fn launch(&self, stream: Stream) {
        let mut executable: CUgraphExec = null_mut();
        // SAFETY: the graph and the stream are alive, and the driver lets the launch finish before it frees anything.
        unsafe {
            sys::cuGraphInstantiateWithFlags(&mut executable, self.0, 0).result().unwrap();
            sys::cuGraphLaunch(executable, stream.handle()).result().unwrap();
            sys::cuGraphExecDestroy(executable).result().unwrap();
        }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: this is the only handle.
        unsafe { sys::cuGraphDestroy(self.0) };
    }
}

/// Runs `body` while another thread repeats `call`.
pub fn while_repeating<R>(mut call: impl FnMut() + Send, body: impl FnOnce() -> R) -> R {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }

    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        let _stop = Stop(&is_over);
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                call();
            }
        });
        body()
    })
}

/// The address of the items of a tensor that Warpline has exported.
pub fn address_of(tensor: NonNull<c_void>) -> u64 {
    // SAFETY: the tensor is valid.
    unsafe { tensor.cast::<dlpk::sys::DLManagedTensorVersioned>().as_ref() }.dl_tensor.data as u64
}

/// Calls the deleter of a tensor that Warpline has exported, as its consumer would.
pub fn delete(tensor: NonNull<c_void>) {
    // SAFETY: the tensor is valid, and the caller's.
    drop(unsafe { dlpk::DLPackTensor::from_raw(tensor.cast()) });
}
