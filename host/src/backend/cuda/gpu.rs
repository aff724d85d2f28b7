//! What all streams of one GPU share: its context, memory pool and loaded kernels.

use super::context::Current;
use super::driver::{NO_DEVICE, STUB_LIBRARY};
use super::module::{self, Function};
use super::pinned::PinnedPool;
use super::pool::Pool;
use super::roster::Roster;
use super::{Handle, driver, functions, image};
use crate::backend::{Ledger, Limits, lock};
use crate::{Error, Result};
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::{Mutex, PoisonError, RwLock};

const OLDEST_CAPABILITY: u32 = 75;
const OLDEST_DRIVER: i32 = 12_000;
/// The capability and the driver from which launches can start early, also in graphs.
const EARLY_STARTS: (u32, i32) = (90, 12_030);

// A device's attributes.
const MULTIPROCESSOR_COUNT: u32 = 16;
const COMPUTE_CAPABILITY_MAJOR: u32 = 75;
const COMPUTE_CAPABILITY_MINOR: u32 = 76;
const MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: u32 = 97;
const MEMORY_POOLS_SUPPORTED: u32 = 115;

/// Opened once and never closed, since opening takes a third of a second.
pub(crate) struct Gpu {
    pub index: usize,
    pub name: String,
    pub uuid: [u8; 16],
    pub limits: Limits,
    pub ledger: Ledger,
    /// Whether each kernel waits for the one before by itself, which saves up to a microsecond and a half.
    pub(super) starts_early: bool,
    pub(super) pool: Pool,
    pub(super) pinned: PinnedPool,
    pub(super) roster: Roster,
    pub(super) context: Handle,
    functions: RwLock<BTreeMap<[u64; 2], Function>>,
}

impl Gpu {
    pub fn open(index: usize) -> Result<&'static Self> {
        static OPENED: Mutex<Vec<&'static Gpu>> = Mutex::new(Vec::new());
        let mut opened = lock(&OPENED);
        if let Some(gpu) = opened.iter().find(|gpu| gpu.index == index) {
            return Ok(gpu);
        }
        let count = count_gpus()?;
        if index >= count {
            return Err(Error::NoSuchGpu { index, count });
        }
        let gpu = Box::leak(Box::new(Self::new(index)?));
        opened.push(gpu);
        Ok(gpu)
    }

    fn new(index: usize) -> Result<Self> {
        // SAFETY: the driver is initialised, and each pointer is to a local of the type that it expects.
        unsafe {
            let (mut device, mut model, mut version, mut context) = (0, [0; 256], 0, Handle::NULL);
            driver!(cuDeviceGet(&mut device, index as i32))?;
            driver!(cuDeviceGetName(model.as_mut_ptr(), model.len() as i32, device))?;
            driver!(cuDriverGetVersion(&mut version))?;
            let name = format!("{} (cuda:{index})", CStr::from_ptr(model.as_ptr()).to_string_lossy());
            let mut uuid = [0; 16];
            driver!(cuDeviceGetUuid(&mut uuid, device))?;
            let attribute = |which| {
                let mut value = 0;
                driver!(cuDeviceGetAttribute(&mut value, which, device)).map(|()| value as usize)
            };
            let major = attribute(COMPUTE_CAPABILITY_MAJOR)?;
            let minor = attribute(COMPUTE_CAPABILITY_MINOR)?;
            let capability = (major * 10 + minor) as u32;
            if capability < OLDEST_CAPABILITY || version < OLDEST_DRIVER {
                let reason = format!(
                    "{name} has compute capability {major}.{minor} and a driver for CUDA {}, and Warpline needs 7.5 \
                     and CUDA 12: set WARPLINE_DEVICE=cpu to run without it",
                    version / 1000
                );
                return Err(Error::Unsupported { reason });
            }
            let limits = Limits {
                capability,
                multiprocessors: attribute(MULTIPROCESSOR_COUNT)?,
                shared_bytes: attribute(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
            };
            // The primary context is the one that other CUDA libraries in the process use too.
            driver!(cuDevicePrimaryCtxRetain(&mut context, device))?;
            let _current = Current::enter(context, index)?;
            let pool = Pool::new(device, attribute(MEMORY_POOLS_SUPPORTED)? != 0)?;
            let gpu = Self {
                index,
                name,
                uuid,
                limits,
                ledger: Ledger::new(),
                starts_early: capability >= EARLY_STARTS.0 && version >= EARLY_STARTS.1,
                pool,
                pinned: PinnedPool::default(),
                roster: Roster::default(),
                context,
                functions: RwLock::default(),
            };
            gpu.reserve_for_waits().map(|()| gpu)
        }
    }

    /// Makes this GPU the calling thread's for a while.
    #[inline]
    pub fn enter(&self) -> Result<Current> {
        // SAFETY: the context is the primary one, and is never released.
        unsafe { Current::enter(self.context, self.index) }
    }

    /// The bytes that the pool has taken from the driver, if there is a pool.
    pub fn reserved(&self) -> Result<Option<usize>> {
        self.enter().and_then(|_current| self.pool.reserved())
    }

    pub fn keep_at_most(&self, bytes: usize) -> Result<()> {
        self.enter().and_then(|_current| self.pool.keep_at_most(bytes))
    }

    /// The kernel of `call`, loaded on first use.
    pub fn function(&self, key: [u64; 2]) -> Result<Function> {
        if let Some(&function) = self.functions.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return Ok(function);
        }
        let function = self.load(key)?;
        Ok(*self.functions.write().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert(function))
    }

    #[cold]
    fn load(&self, key: [u64; 2]) -> Result<Function> {
        let image = image::find(key, self.limits.capability)?;
        self.enter().and_then(|_current| module::load(&image, self.limits.shared_bytes, self.starts_early))
    }
}

pub(crate) fn count_gpus() -> Result<usize> {
    let functions = functions()?;
    // SAFETY: the driver is initialised before anything else is asked of it.
    unsafe {
        match (functions.cuInit)(0) {
            NO_DEVICE => return Ok(0),
            STUB_LIBRARY => return Err(Error::NoDriver),
            status => functions.check("cuInit", status)?,
        }
        let mut count = 0;
        driver!(cuDeviceGetCount(&mut count))?;
        Ok(count as usize)
    }
}
