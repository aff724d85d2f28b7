//! The functions of NCCL that a team calls, found at run time. Names and numbers are those of `nccl.h`.

use crate::{Error, Result};
use libloading::Library;
use std::ffi::{c_char, c_int, c_void};
use std::sync::LazyLock;

pub(super) type Status = c_int;
pub(super) const SUCCESS: Status = 0;
pub(super) const IN_PROGRESS: Status = 7;
pub(super) const UINT8: c_int = 1;

pub(super) type Communicator = *mut c_void;
pub(crate) type Id = [u8; 128];

/// `ncclUniqueId`, which is passed by value.
#[repr(C)]
pub(super) struct UniqueId(pub Id);

/// `ncclConfig_t` as it was in NCCL 2.14. Later versions read `size` bytes of it, and take defaults for the rest.
#[repr(C)]
pub(super) struct Config {
    size: usize,
    magic: u32,
    version: u32,
    is_blocking: c_int,
}

impl Config {
    /// No call on such a communicator waits for another rank, so the caller can give up and abort it.
    pub const NON_BLOCKING: Self =
        Self { size: size_of::<Self>(), magic: 0xcafe_beef, version: 21_400, is_blocking: 0 };
}

macro_rules! functions {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $result:ty;)*) => {
        #[allow(non_snake_case, reason = "the names are NCCL's")]
        pub(crate) struct Functions {
            $(pub(super) $name: unsafe extern "C" fn($($parameter: $type),*) -> $result,)*
            _library: Library,
        }

        impl Functions {
            fn find() -> Result<Self, libloading::Error> {
                // SAFETY: loading NCCL has no precondition, its functions have these types, and the library is kept.
                unsafe {
                    let library = Library::new("libnccl.so.2")?;
                    Ok(Self { $($name: *library.get(stringify!($name))?,)* _library: library })
                }
            }
        }
    };
}

functions! {
    ncclGetVersion(version: *mut c_int) -> Status;
    ncclGetUniqueId(id: *mut UniqueId) -> Status;
    ncclCommInitRankConfig(made: *mut Communicator, size: c_int, id: UniqueId, rank: c_int, config: *mut Config) -> Status;
    ncclCommGetAsyncError(communicator: Communicator, status: *mut Status) -> Status;
    ncclCommDestroy(communicator: Communicator) -> Status;
    ncclCommAbort(communicator: Communicator) -> Status;
    ncclGetErrorString(status: Status) -> *const c_char;
    ncclGetLastError(communicator: Communicator) -> *const c_char;
    ncclGroupStart() -> Status;
    ncclGroupEnd() -> Status;
    ncclSend(start: *const u8, len: usize, item: c_int, peer: c_int, on: Communicator, stream: *mut c_void) -> Status;
    ncclRecv(start: *mut u8, len: usize, item: c_int, peer: c_int, on: Communicator, stream: *mut c_void) -> Status;
}

/// Older versions write straight into the vectors of another GPU in the same process. Those come from that GPU's memory
/// pool, which no other GPU may access.
const OLDEST_VERSION: c_int = 22_400;

pub(crate) fn load() -> Result<&'static Functions> {
    static FUNCTIONS: LazyLock<Result<Functions>> = LazyLock::new(|| {
        let functions = Functions::find().map_err(|error| {
            let cause = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
            Error::setup(format!("cannot load NCCL, whose folder may belong in LD_LIBRARY_PATH: {cause}"))
        })?;
        let mut version = 0;
        // SAFETY: the pointer is to a local of the right type.
        unsafe { (functions.ncclGetVersion)(&mut version) };
        if version < OLDEST_VERSION {
            let (major, minor) = (version / 10_000, version / 100 % 100);
            return Err(Error::setup(format!("a team needs NCCL 2.24 or later, and this is {major}.{minor}")));
        }
        Ok(functions)
    });
    FUNCTIONS.as_ref().map_err(Error::clone)
}
