//! CUDA graphs, built node by node. No stream is captured for that, so other threads can go on as they like.

use super::driver::{EdgeData, KernelNode, LaunchAttribute, MemsetNode};
use super::{Gpu, Handle, Stream, driver, functions};
use crate::Result;
use crate::backend::{Commands, KernelCall};
use std::ptr::{null, null_mut};
use warpline_device::launch::Launch;

/// Launches that the driver queues all at once.
pub(crate) struct Graph {
    gpu: &'static Gpu,
    executable: Handle,
}

/// A graph under construction, in which each node follows the one before.
pub(crate) struct Chain {
    gpu: &'static Gpu,
    graph: Handle,
    last_node: Option<Handle>,
    ends_in_kernel: bool,
}

impl Graph {
    /// The commands that `add_commands` gives, in their order.
    pub fn build(gpu: &'static Gpu, add_commands: impl FnOnce(&mut Chain) -> Result<()>) -> Result<Self> {
        let mut graph = Handle::NULL;
        let mut executable = Handle::NULL;
        let _current = gpu.enter()?;
        // SAFETY: the context is bound.
        unsafe { driver!(cuGraphCreate(&mut graph, 0)) }?;
        let mut chain = Chain { gpu, graph, last_node: None, ends_in_kernel: false };
        add_commands(&mut chain)?;
        // SAFETY: the chain keeps the graph alive.
        unsafe { driver!(cuGraphInstantiateWithFlags(&mut executable, graph, 0)) }?;
        Ok(Self { gpu, executable })
    }

    /// # Safety
    /// All memory that its launches name is theirs to use.
    pub unsafe fn launch(&self, stream: &Stream) -> Result<()> {
        let _current = self.gpu.enter()?;
        // SAFETY: by this method's contract.
        unsafe { driver!(cuGraphLaunch(self.executable, stream.handle)) }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the driver lets queued launches finish first.
        self.gpu.enter().and_then(|_current| unsafe { driver!(cuGraphExecDestroy(self.executable)) }).ok();
    }
}

impl Chain {
    /// Puts `node` after the last one. A kernel that `starts_early` waits by itself for a kernel before it.
    fn append(&mut self, node: Handle, starts_early: bool) -> Result<()> {
        let Some(earlier) = self.last_node.replace(node) else { return Ok(()) };
        let driver = functions()?;
        // SAFETY: both nodes are of this graph, and there is one edge.
        let status = unsafe {
            match driver.cuGraphAddDependencies_v2.filter(|_| starts_early && self.ends_in_kernel) {
                Some(add_edges) => add_edges(self.graph, &earlier, &node, &EdgeData::EARLY, 1),
                None => (driver.cuGraphAddDependencies)(self.graph, &earlier, &node, 1),
            }
        };
        driver.check("cuGraphAddDependencies", status)
    }
}

impl Commands for Chain {
    unsafe fn launch(&mut self, call: &KernelCall, launch: *mut Launch<()>) -> Result<()> {
        let mut node = Handle::NULL;
        let mut arguments = [launch.cast()];
        let parameters = KernelNode {
            function: self.gpu.function(call.key)?.handle,
            blocks: [call.blocks as u32, 1, 1],
            threads: [call.threads as u32, 1, 1],
            shared: call.shared_bytes as u32,
            arguments: arguments.as_mut_ptr(),
            unused: [null_mut(); 3],
        };
        // SAFETY: by this method's contract; the driver copies the parameters before it returns.
        unsafe {
            driver!(cuGraphAddKernelNode_v2(&mut node, self.graph, null(), 0, &parameters))?;
            if call.is_together {
                let together = LaunchAttribute::TOGETHER;
                driver!(cuGraphKernelNodeSetAttribute(node, together.kind, &together.value))?;
            }
        }
        self.append(node, self.gpu.starts_early && !call.is_together)?;
        self.ends_in_kernel = true;
        Ok(())
    }

    unsafe fn zero(&mut self, start: *mut u8, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        let mut node = Handle::NULL;
        let parameters = MemsetNode { start: start as u64, pitch: 0, value: 0, item_bytes: 1, width: bytes, height: 1 };
        // SAFETY: by this method's contract.
        unsafe { driver!(cuGraphAddMemsetNode(&mut node, self.graph, null(), 0, &parameters, self.gpu.context)) }?;
        self.append(node, false)?;
        self.ends_in_kernel = false;
        Ok(())
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        // SAFETY: `build` has bound the context, and an executable graph does not need the one that it was made from.
        unsafe { driver!(cuGraphDestroy(self.graph)) }.ok();
    }
}
