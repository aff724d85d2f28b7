//! The host's threads: rayon's, or after a `fork`, which copies none of them, a pool of the child's own.

use rayon::{ThreadPool, ThreadPoolBuilder};
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicPtr};

/// Null, or in a forked process a leaked place for its pool.
static OF_CHILD: AtomicPtr<OnceLock<ThreadPool>> = AtomicPtr::new(null_mut());
/// Set by a `fork`. Its handler must not allocate, since another thread may have held the allocator's lock.
static HAS_FORKED: AtomicBool = AtomicBool::new(false);

/// It runs as the program or library is loaded, since rayon may be used and the process forked before any device opens.
#[cfg(all(target_os = "linux", not(miri)))]
#[used]
// SAFETY: the section holds functions that the loader calls, and this one needs nothing of `main`.
#[unsafe(link_section = ".init_array")]
static WATCH_FORKS: extern "C" fn() = {
    extern "C" fn in_child() {
        OF_CHILD.store(null_mut(), Relaxed);
        HAS_FORKED.store(true, Relaxed);
    }
    extern "C" fn register() {
        // SAFETY: the handler only stores to atomics.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
    register
};

/// Whether this process is a child that `fork` made.
pub(crate) fn has_forked() -> bool {
    HAS_FORKED.load(Relaxed)
}

/// Runs `work`, whose calls of rayon then have live threads.
pub(crate) fn with_pool<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    if has_forked() && rayon::current_thread_index().is_none() { pool_of_child().install(work) } else { work() }
}

#[cold]
fn pool_of_child() -> &'static ThreadPool {
    let _ = OF_CHILD.fetch_update(AcqRel, Acquire, |place| place.is_null().then(|| Box::into_raw(Box::default())));
    // SAFETY: it is leaked, and only a `fork`, which leaves no other thread, clears it.
    let place = unsafe { &*OF_CHILD.load(Acquire) };
    place.get_or_init(|| ThreadPoolBuilder::new().build().expect("the forked process can start threads"))
}

pub(crate) fn count() -> usize {
    with_pool(rayon::current_num_threads)
}
