//! A stream's launches, and the scratch that they share.

use super::epoch::Epoch;
use super::memory::layout_of;
use super::tape::{Parameters, Step};
use super::{Allocation, Job, trace};
use crate::backend::{Backend, KernelCall, lock, panics};
use crate::{DeviceKind, Error, Result};
use std::alloc::Layout;
use std::sync::{Arc, Mutex, MutexGuard};
use warpline_device::collective::{Board, BoardWord, LAST_GENERATION, LookBack};
use warpline_device::launch::Launch;
use warpline_device::{DevicePtr, Kernel};

pub(crate) struct Stream {
    pub backend: Arc<Backend>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    epoch: Option<Arc<Epoch>>,
    launches: u64,
    /// What blocks publish for each other. Each launch tags its own with a new generation, so they need no clearing.
    board: Option<Allocation>,
    generation: u32,
}

impl Stream {
    pub fn new(backend: Backend) -> Self {
        panics::install();
        Self { backend: Arc::new(backend), state: Mutex::default() }
    }

    /// The epoch for new work, and the number of the last launch.
    pub(super) fn position(&self) -> Result<(Arc<Epoch>, u64)> {
        let state = &mut *lock(&self.state);
        let epoch = match &state.epoch {
            Some(epoch) if !epoch.is_over() => epoch,
            _ => state.epoch.insert(Arc::new(Epoch::new(&self.backend)?)),
        };
        Ok((epoch.clone(), state.launches))
    }

    /// Whether new work would find an epoch, and need not start one.
    pub(super) fn has_epoch(&self) -> bool {
        lock(&self.state).epoch.as_ref().is_some_and(|epoch| !epoch.is_over())
    }

    /// Counts work that Warpline did not queue as a launch, and gives its number.
    pub(super) fn count_foreign_launch(&self) -> u64 {
        let mut state = lock(&self.state);
        state.launches += 1;
        state.launches
    }

    pub(super) fn queue<'a>(&'a self, job: &'a Job<'a>) -> Queue<'a> {
        Queue { job, backend: &self.backend, state: lock(&self.state) }
    }
}

/// The right to launch next on a stream, and so to use its scratch.
pub(crate) struct Queue<'a> {
    job: &'a Job<'a>,
    backend: &'a Arc<Backend>,
    state: MutexGuard<'a, State>,
}

impl Queue<'_> {
    /// Empty slots for one launch.
    pub fn board<T: Copy>(&mut self, slots: usize) -> Result<Board<T>> {
        self.boards::<T, ()>(slots, 0).map(|(board, _)| board)
    }

    /// Two boards for one launch.
    pub fn boards<T: Copy, U: Copy>(&mut self, slots: usize, more: usize) -> Result<(Board<T>, Board<U>)> {
        let words = self.board_words(layout_of::<BoardWord>(Board::<T>::words(slots) + Board::<U>::words(more))?)?;
        // SAFETY: the words start as zeros, and only earlier generations have written them.
        Ok(unsafe { (Board::new(words, slots), Board::new(words.offset(Board::<T>::words(slots)), more)) })
    }

    /// Starts a generation, and gives it words.
    fn board_words(&mut self, layout: Layout) -> Result<DevicePtr<BoardWord>> {
        if let Some((tape, _)) = self.job.tape {
            return tape.board_words(layout);
        }
        let state = &mut *self.state;
        if state.generation == LAST_GENERATION {
            (state.board, state.generation) = (None, 0);
        }
        state.generation += 1;
        state.board.take_if(|words| !words.holds(layout));
        Ok(match &state.board {
            Some(words) => words.start(),
            None => state.board.insert(Allocation::zeroed(self.backend, layout)?).start(),
        })
    }

    /// Look-back slots for one launch of `tiles` tiles.
    pub fn look_back<T: Copy>(&mut self, tiles: usize) -> Result<LookBack<T>> {
        self.look_backs::<T, ()>(tiles, 0).map(|(look_back, _)| look_back)
    }

    /// Two look-backs for one launch. The second is for at most as many tiles.
    pub fn look_backs<T: Copy, U: Copy>(&mut self, tiles: usize, more: usize) -> Result<(LookBack<T>, LookBack<U>)> {
        if tiles > MOST_BLOCKS {
            return Err(Error::TooLong);
        }
        let (first, second) = self.boards(LookBack::<T>::slots(tiles), LookBack::<U>::slots(more))?;
        Ok((LookBack(first), LookBack(second)))
    }

    /// Queues `kernel` on `blocks` blocks.
    ///
    /// # Safety
    /// The kernel's arguments suit that many blocks, and the job has bound or owns all memory that they name.
    pub unsafe fn launch<K: Kernel>(&mut self, kernel: K, blocks: usize) -> Result<()> {
        let call = KernelCall::new(&kernel, blocks);
        let mut launch = Launch { watch: self.job.epoch.watch(0, 0, false), kernel };
        // SAFETY: by this function's contract; `Launch` starts with its watch.
        unsafe { self.submit(&call, (&raw mut launch).cast(), Layout::new::<Launch<K>>()) }
    }

    /// The most blocks of `kernel` that [`launch_together`](Self::launch_together) takes.
    pub fn most_together<K: Kernel>(&self, kernel: &K) -> Result<usize> {
        self.backend.most_together(&KernelCall::new(kernel, 0))
    }

    /// [`launch`](Self::launch), such that all blocks run at once and may wait for any other.
    ///
    /// # Safety
    /// As there.
    pub unsafe fn launch_together<K: Kernel>(&mut self, kernel: K, blocks: usize) -> Result<()> {
        let call = KernelCall { is_together: true, ..KernelCall::new(&kernel, blocks) };
        let mut launch = Launch { watch: self.job.epoch.watch(0, 0, false), kernel };
        // SAFETY: by this function's contract; `Launch` starts with its watch.
        unsafe { self.submit(&call, (&raw mut launch).cast(), Layout::new::<Launch<K>>()) }
    }

    pub(super) unsafe fn submit(&mut self, call: &KernelCall, launch: *mut Launch<()>, layout: Layout) -> Result<()> {
        if call.blocks == 0 {
            return Ok(());
        }
        check_limits(call, layout.size(), self.backend)?;
        if let Some((tape, _)) = self.job.tape {
            self.backend.load(call)?;
            // SAFETY: the caller passes a launch of that layout.
            let parameters = unsafe { Parameters::copy_of(launch, layout) };
            let generation = tape.contents.borrow().generations.max(1);
            tape.push(Step::Launch { call: *call, parameters, generation });
            return Ok(());
        }
        let epoch = &self.job.epoch;
        let number = self.next_number();
        let generation = self.state.generation.max(1);
        // SAFETY: the caller passes a launch of the kernel that `call` describes.
        trace::timed(self.backend, call, || unsafe {
            if let Some(stream) = self.backend.cuda() {
                let function = stream.gpu.function(call.key)?;
                (*launch).watch = epoch.watch(number, generation, function.can_fail);
                return stream.launch(function, call, launch.cast());
            }
            (*launch).watch = epoch.watch(number, generation, self.backend.load(call)?);
            if epoch.failure_by(number).is_none()
                && let Err(error) = self.backend.launch(call, launch)
            {
                epoch.record(number, error);
            }
            Ok(())
        })
    }

    /// Counts work that the host has done, or skipped, as a launch.
    pub(super) fn ran_on_host(&mut self, failure: Option<Error>) {
        let number = self.next_number();
        if let Some(error) = failure {
            self.job.epoch.record(number, error);
        }
    }

    fn next_number(&mut self) -> u64 {
        self.state.launches += 1;
        self.job.launched(self.state.launches);
        self.state.launches
    }
}

const MOST_BLOCKS: usize = i32::MAX as usize;
/// What the oldest supported GPUs take as a kernel's parameters.
const PARAMETER_BYTES: usize = 4096;

fn check_limits(call: &KernelCall, parameter_bytes: usize, backend: &Backend) -> Result<()> {
    let shared_bytes = backend.limits().shared_bytes;
    let reason = if call.blocks > MOST_BLOCKS {
        return Err(Error::TooLong);
    } else if backend.kind() == DeviceKind::Cpu {
        "the CPU device runs no kernels: give it a version of its own with `launch_or`".into()
    } else if parameter_bytes > PARAMETER_BYTES {
        format!(
            "closures and arguments take {parameter_bytes} bytes, and a kernel takes {PARAMETER_BYTES}: \
             upload large tables and read them through `with`"
        )
    } else if call.shared_bytes > shared_bytes {
        format!("the kernel needs {} bytes of shared memory, and a block has {shared_bytes}", call.shared_bytes)
    } else {
        return Ok(());
    };
    Err(Error::Unsupported { reason })
}
