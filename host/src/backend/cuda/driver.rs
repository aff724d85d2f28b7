//! The functions of NVIDIA's driver that Warpline calls, found at run time.
//!
//! They are declared here because a project has one cudarc, with one CUDA version and one way of linking, and those
//! are for the project to choose. Names and numbers are those of `cuda.h`.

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
#[repr(C, align(8))]
pub(crate) struct LaunchAttribute {
    kind: [u32; 2],
    value: [u32; 16],
}

impl LaunchAttribute {
    /// A cooperative launch.
    pub const TOGETHER: Self = Self::flag(2);
    /// A programmatic dependent launch: its blocks may start before the stores of the kernel before it are visible.
    pub const EARLY: Self = Self::flag(6);

    const fn flag(kind: u32) -> Self {
        let mut value = [0; 16];
        value[0] = 1;
        Self { kind: [kind, 0], value }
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

macro_rules! functions {
    ($($name:ident($($parameter:ident: $type:ty),* $(,)?);)*) => {
        #[allow(non_snake_case, dead_code, reason = "the names are the driver's, and some serve only `interop`")]
        pub(crate) struct Functions {
            $(pub $name: unsafe extern "C" fn($($parameter: $type),*) -> Status,)*
            _library: Library,
        }

        impl Functions {
            /// # Safety
            /// `library` is NVIDIA's driver.
            unsafe fn find(library: Library) -> Result<Self> {
                Ok(Self {
                    // SAFETY: the driver's function of this name has this type, and the library is kept.
                    $($name: *unsafe { library.get(stringify!($name)) }.map_err(|_| too_old(stringify!($name)))?,)*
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
    cuDeviceGetAttribute(value: *mut i32, attribute: u32, device: i32);
    cuDevicePrimaryCtxRetain(context: *mut Handle, device: i32);
    cuCtxGetCurrent(context: *mut Handle);
    cuCtxSetCurrent(context: Handle);
    cuCtxSynchronize();

    cuModuleLoadDataEx(module: *mut Handle, image: *const c_void, count: u32, options: *mut u32, values: *mut *mut c_void);
    cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char);
    cuFuncSetAttribute(function: Handle, attribute: u32, value: i32);
    cuLaunchKernel(
        function: Handle,
        blocks_x: u32, blocks_y: u32, blocks_z: u32,
        threads_x: u32, threads_y: u32, threads_z: u32,
        shared_bytes: u32, stream: Handle, arguments: *mut *mut c_void, extra: *mut *mut c_void,
    );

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

    cuStreamBeginCapture_v2(stream: Handle, mode: u32);
    cuStreamEndCapture(stream: Handle, graph: *mut Handle);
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
        if FATAL.contains(&status) {
            Error::DeviceLost { reason }
        } else if status == NOT_INITIALIZED {
            let reason = "the NVIDIA driver does not work after `fork` in a process that had used it: start workers \
                          afresh, as Python's `spawn` does";
            Error::Unsupported { reason: reason.into() }
        } else {
            Error::Driver { call: call.into(), reason }
        }
    }
}
