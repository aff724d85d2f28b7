//! The functions of NVIDIA's driver that Warpline calls, found at run time.
//!
//! They are declared here because a project has one cudarc, with one CUDA version and one way of linking, and those
//! are for the project to choose. Names and numbers are those of `cuda.h`.

use crate::backend::threads;
use crate::{Error, Result};
use libloading::Library;
use std::ffi::{CStr, c_char, c_void};
use std::sync::LazyLock;

/// A `CUresult`. It is no enum, since newer drivers add values.
pub(super) type Status = u32;

pub(super) const SUCCESS: Status = 0;
pub(super) const OUT_OF_MEMORY: Status = 2;
pub(super) const STUB_LIBRARY: Status = 34;
pub(super) const NO_DEVICE: Status = 100;
pub(super) const NOT_READY: Status = 600;
pub(super) const NOT_INITIALIZED: Status = 3;
/// An uncorrectable memory error, and each status after which `cuda.h` says that the context cannot be used again.
const FATAL: [Status; 14] = [214, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911];

/// Whether a call was turned down for lack of memory or because of a capture, so that the GPU runs on.
pub(super) fn is_refusal(status: Status) -> bool {
    matches!(status, OUT_OF_MEMORY | 900..=908)
}

/// A context, stream, event, pool, module or function of the driver's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Handle(pub *mut c_void);

impl Handle {
    pub const NULL: Self = Self(std::ptr::null_mut());
}

// SAFETY: the driver lets any thread use its objects.
unsafe impl Send for Handle {}
// SAFETY: as for `Send`.
unsafe impl Sync for Handle {}

/// A `CUmemPoolProps`.
#[repr(C)]
pub(crate) struct PoolProperties {
    allocation_type: u32,
    handle_types: u32,
    location_type: u32,
    device: i32,
    defaults: [u64; 9],
}

impl PoolProperties {
    /// Ordinary memory of `device`, which no other process shares.
    pub fn of(device: i32) -> Self {
        const PINNED: u32 = 1;
        const ON_DEVICE: u32 = 1;
        Self { allocation_type: PINNED, handle_types: 0, location_type: ON_DEVICE, device, defaults: [0; 9] }
    }
}

/// A `CUlaunchAttribute`.
#[repr(C)]
pub(crate) struct LaunchAttribute {
    pub kind: u32,
    pub value: AttributeValue,
}

/// A `CUlaunchAttributeValue`.
#[repr(C, align(8))]
pub(crate) struct AttributeValue([u32; 16]);

impl LaunchAttribute {
    /// A cooperative launch.
    pub const TOGETHER: Self = Self::flag(2);
    /// A programmatic dependent launch: its blocks may start before the stores of the kernel before it are visible.
    pub const EARLY: Self = Self::flag(6);

    const fn flag(kind: u32) -> Self {
        let mut value = [0; 16];
        value[0] = 1;
        Self { kind, value: AttributeValue(value) }
    }
}

/// A `CUlaunchConfig`.
#[repr(C)]
pub(crate) struct LaunchConfig {
    pub blocks: [u32; 3],
    pub threads: [u32; 3],
    pub shared: u32,
    pub stream: Handle,
    pub attribute: *const LaunchAttribute,
    pub attributes: u32,
}

/// A `CUDA_KERNEL_NODE_PARAMS_v2`.
#[repr(C)]
pub(crate) struct KernelNode {
    pub function: Handle,
    pub blocks: [u32; 3],
    pub threads: [u32; 3],
    pub shared: u32,
    pub arguments: *mut *mut c_void,
    /// Other ways to give the arguments, the kernel and its context.
    pub unused: [*mut c_void; 3],
}

/// A `CUDA_MEMSET_NODE_PARAMS`.
#[repr(C)]
pub(crate) struct MemsetNode {
    pub start: u64,
    pub pitch: usize,
    pub value: u32,
    pub item_bytes: u32,
    pub width: usize,
    pub height: usize,
}

/// A `CUgraphEdgeData`.
#[repr(C)]
pub(crate) struct EdgeData {
    from_port: u8,
    to_port: u8,
    kind: u8,
    reserved: [u8; 5],
}

impl EdgeData {
    /// The programmatic port and kind, which are to a graph what [`LaunchAttribute::EARLY`] is to a stream.
    pub const EARLY: Self = Self { from_port: 1, to_port: 0, kind: 1, reserved: [0; 5] };
}

type AddEdges = unsafe extern "C" fn(Handle, *const Handle, *const Handle, *const EdgeData, usize) -> Status;

macro_rules! functions {
    ($($name:ident($($parameter:ident: $type:ty),* $(,)?);)*) => {
        #[allow(non_snake_case, dead_code, reason = "the names are the driver's, and some serve only `interop`")]
        pub(crate) struct Functions {
            $(pub $name: unsafe extern "C" fn($($parameter: $type),*) -> Status,)*
            /// Drivers have it from CUDA 12.3 on.
            pub cuGraphAddDependencies_v2: Option<AddEdges>,
            _library: Library,
        }

        impl Functions {
            /// # Safety
            /// `library` is NVIDIA's driver.
            unsafe fn find(library: Library) -> Result<Self> {
                Ok(Self {
                    // SAFETY: the driver's function of this name has this type, and the library is kept.
                    $($name: *unsafe { library.get(stringify!($name)) }.map_err(|_| too_old(stringify!($name)))?,)*
                    // SAFETY: as above.
                    cuGraphAddDependencies_v2: unsafe { library.get("cuGraphAddDependencies_v2") }.ok().map(|found| *found),
                    _library: library,
                })
            }
        }
    };
}

functions! {
    cuInit(flags: u32);
    cuDriverGetVersion(version: *mut i32);
    cuGetErrorName(status: Status, name: *mut *const c_char);
    cuGetErrorString(status: Status, text: *mut *const c_char);

    cuDeviceGetCount(count: *mut i32);
    cuDeviceGet(device: *mut i32, index: i32);
    cuDeviceGetName(name: *mut c_char, room: i32, device: i32);
    cuDeviceGetUuid(uuid: *mut [u8; 16], device: i32);
    cuDeviceGetAttribute(value: *mut i32, attribute: u32, device: i32);
    cuDevicePrimaryCtxRetain(context: *mut Handle, device: i32);
    cuCtxGetCurrent(context: *mut Handle);
    cuCtxSetCurrent(context: Handle);
    cuCtxSynchronize();
    cuThreadExchangeStreamCaptureMode(mode: *mut u32);

    cuModuleLoadDataEx(module: *mut Handle, image: *const c_void, count: u32, options: *mut u32, values: *mut *mut c_void);
    cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char);
    cuFuncSetAttribute(function: Handle, attribute: u32, value: i32);
    cuLaunchKernelEx(config: *const LaunchConfig, function: Handle, arguments: *mut *mut c_void, extra: *mut *mut c_void);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut i32, function: Handle, threads: i32, shared_bytes: usize);

    cuMemPoolCreate(pool: *mut Handle, properties: *const PoolProperties);
    cuMemPoolGetAttribute(pool: Handle, attribute: u32, value: *mut c_void);
    cuMemPoolSetAttribute(pool: Handle, attribute: u32, value: *mut c_void);
    cuMemPoolTrimTo(pool: Handle, kept_bytes: usize);
    cuMemAllocFromPoolAsync(address: *mut u64, bytes: usize, pool: Handle, stream: Handle);
    cuMemFreeAsync(address: u64, stream: Handle);
    cuMemAlloc_v2(address: *mut u64, bytes: usize);
    cuMemFree_v2(address: u64);
    cuMemHostAlloc(start: *mut *mut c_void, bytes: usize, flags: u32);
    cuMemFreeHost(start: *mut c_void);
    cuMemcpyAsync(to: u64, from: u64, bytes: usize, stream: Handle);
    cuMemcpyPeerAsync(to: u64, to_context: Handle, from: u64, from_context: Handle, bytes: usize, stream: Handle);
    cuMemsetD8Async(address: u64, value: u8, bytes: usize, stream: Handle);
    cuPointerGetAttributes(count: u32, attributes: *mut u32, values: *mut *mut c_void, address: u64);

    cuStreamCreate(stream: *mut Handle, flags: u32);
    cuStreamDestroy_v2(stream: Handle);
    cuStreamGetCtx(stream: Handle, context: *mut Handle);
    cuStreamIsCapturing(stream: Handle, status: *mut u32);
    cuStreamSynchronize(stream: Handle);
    cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32);

    cuEventCreate(event: *mut Handle, flags: u32);
    cuEventDestroy_v2(event: Handle);
    cuEventRecord(event: Handle, stream: Handle);
    cuEventSynchronize(event: Handle);
    cuEventQuery(event: Handle);

    cuGraphCreate(graph: *mut Handle, flags: u32);
    cuGraphAddKernelNode_v2(node: *mut Handle, graph: Handle, after: *const Handle, count: usize, kernel: *const KernelNode);
    cuGraphKernelNodeSetAttribute(node: Handle, attribute: u32, value: *const AttributeValue);
    cuGraphAddMemsetNode(
        node: *mut Handle, graph: Handle, after: *const Handle, count: usize, memset: *const MemsetNode, context: Handle,
    );
    cuGraphAddDependencies(graph: Handle, from: *const Handle, to: *const Handle, count: usize);
    cuGraphDestroy(graph: Handle);
    cuGraphInstantiateWithFlags(executable: *mut Handle, graph: Handle, flags: u64);
    cuGraphLaunch(executable: Handle, stream: Handle);
    cuGraphExecDestroy(executable: Handle);
}

fn too_old(function: &str) -> Error {
    let reason = format!(
        "the NVIDIA driver has no {function}, and Warpline needs one for CUDA 12: set WARPLINE_DEVICE=cpu to run \
         without it"
    );
    Error::Unsupported { reason }
}

/// The driver, which is loaded on the first call.
#[inline]
pub(crate) fn functions() -> Result<&'static Functions> {
    // SAFETY: this is the name of NVIDIA's driver, and loading that has no precondition.
    static FUNCTIONS: LazyLock<Result<Functions>> =
        LazyLock::new(|| unsafe { Functions::find(Library::new("libcuda.so.1").map_err(|_| Error::NoDriver)?) });
    FUNCTIONS.as_ref().map_err(Error::clone)
}

/// Calls a driver function, and names it in any error.
macro_rules! driver {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::backend::cuda::functions()
            .and_then(|driver| driver.check(stringify!($function), (driver.$function)($($argument),*)))
    };
}
pub(crate) use driver;

impl Functions {
    #[inline]
    pub fn check(&self, call: &str, status: Status) -> Result<()> {
        if status == SUCCESS { Ok(()) } else { Err(self.error_of(call, status)) }
    }

    #[cold]
    fn error_of(&self, call: &str, status: Status) -> Error {
        let [text, name] = [self.cuGetErrorString, self.cuGetErrorName].map(|describe| {
            let mut text = std::ptr::null();
            // SAFETY: on success the driver points to a static text that ends in a zero.
            unsafe { (describe(status, &mut text) == SUCCESS).then(|| CStr::from_ptr(text).to_string_lossy()) }
        });
        let reason = text.zip(name).map_or(format!("error {status}"), |(text, name)| format!("{text} ({name})"));
        classify(call, status, reason, threads::has_forked())
    }
}

/// The error for a `call` that gave `status`, which the driver describes as `reason`.
fn classify(call: &str, status: Status, reason: String, has_forked: bool) -> Error {
    match status {
        _ if FATAL.contains(&status) => Error::DeviceLost { reason },
        NOT_INITIALIZED if has_forked => {
            let reason = "the NVIDIA driver does not work after `fork` in a process that had used it: start workers \
                          afresh, as Python's `spawn` does";
            Error::Unsupported { reason: reason.into() }
        }
        NOT_INITIALIZED => {
            let advice = "check with `nvidia-smi` that its kernel module is loaded and matches the library";
            Error::Driver { call: call.into(), reason: format!("{reason}: {advice}") }
        }
        _ => Error::Driver { call: call.into(), reason },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fork_is_blamed_only_in_a_forked_process() {
        let message = |has_forked| classify("cuInit", NOT_INITIALIZED, "error 3".into(), has_forked).to_string();
        assert!(message(true).contains("`fork`"));
        assert!(!message(false).contains("fork") && message(false).contains("kernel module"));
    }
}
