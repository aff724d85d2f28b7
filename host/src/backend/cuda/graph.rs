//! CUDA graphs.

use super::{Gpu, Handle, Stream, driver};
use crate::Result;

/// Launches that the driver queues all at once.
pub(crate) struct Graph {
    gpu: &'static Gpu,
    executable: Handle,
}

impl Graph {
    /// What `queue` puts on `stream`, which nothing else uses.
    pub fn capture(stream: &Stream, queue: impl FnOnce() -> Result<()>) -> Result<Self> {
        /// Forbids no call on any thread.
        const RELAXED: u32 = 2;
        let (mut graph, mut executable, _current) = (Handle::NULL, Handle::NULL, stream.gpu.enter()?);
        // SAFETY: the context is bound, and each pointer is to a local of the type that the driver expects.
        unsafe {
            driver!(cuStreamBeginCapture_v2(stream.handle(), RELAXED))?;
            let (queued, ended) = (queue(), driver!(cuStreamEndCapture(stream.handle(), &mut graph)));
            let made = queued.and(ended).and_then(|()| driver!(cuGraphInstantiateWithFlags(&mut executable, graph, 0)));
            if graph != Handle::NULL {
                driver!(cuGraphDestroy(graph))?;
            }
            made.map(|()| Self { gpu: stream.gpu, executable })
        }
    }

    /// # Safety
    /// All memory that its launches name is theirs to use.
    pub unsafe fn launch(&self, stream: &Stream) -> Result<()> {
        let _current = self.gpu.enter()?;
        // SAFETY: by this method's contract.
        unsafe { driver!(cuGraphLaunch(self.executable, stream.handle())) }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the driver lets queued launches finish first.
        self.gpu.enter().and_then(|_current| unsafe { driver!(cuGraphExecDestroy(self.executable)) }).ok();
    }
}

/// Whether the work on `stream`, which is alive and of `gpu`, goes into a graph instead of being run.
pub(crate) fn is_capturing(gpu: &Gpu, stream: Handle) -> Result<bool> {
    const NOT_CAPTURING: u32 = 0;
    let (mut status, _current) = (NOT_CAPTURING, gpu.enter()?);
    // SAFETY: the stream's context is bound.
    unsafe { driver!(cuStreamIsCapturing(stream, &mut status)) }.map(|()| status != NOT_CAPTURING)
}
