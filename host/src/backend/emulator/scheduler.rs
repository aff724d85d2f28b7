//! Chooses which emulated thread runs next.

use super::block::{Block, Stop};
use super::instructions::{Context, scheduling};
use crate::backend::{KernelCall, lock, panics};
use crate::{Error, Result};
use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use std::cell::RefCell;
use std::sync::Mutex;
use warpline_device::fault::Report;
use warpline_device::launch::Launch;
use warpline_device::machine::Place;

const STACK_BYTES: usize = 1 << 20;
/// Bounds the stacks of one launch, each of which takes two of the process's memory mappings.
pub(crate) const MOST_THREADS: usize = 2048;
/// Sleeps without any thread passing a barrier or ending, after which the sleepers are taken to be deadlocked.
const PATIENCE: usize = 2_000_000;

/// A new stack costs as much as a thousand switches.
static SPARE_STACKS: Mutex<Vec<DefaultStack>> = Mutex::new(Vec::new());

type Thread = Coroutine<u32, Stop, (), DefaultStack>;

/// Runs a launch to its end, and returns its first failure.
///
/// # Safety
/// `launch` points to the parameters of the kernel that `call` describes.
pub(crate) unsafe fn run(call: &KernelCall, launch: *const Launch<()>, seed: u64) -> Result<()> {
    let caught = RefCell::default();
    let mut scheduler = Scheduler {
        call: *call,
        costs: crate::backend::cuda::costs_of(call.key),
        launch: launch.cast(),
        caught: &caught,
        random: SmallRng::seed_from_u64(seed),
        blocks: Vec::new(),
        threads: Vec::new(),
        ready: Vec::new(),
        stacks: Vec::new(),
        started: 0,
    };
    match scheduling(|| panics::catch(|| scheduler.run_blocks())) {
        Ok(Ok(())) => {}
        Ok(Err(reason)) | Err(Error::KernelFault { reason }) => return Err(Error::KernelFault { reason }),
        Err(error) => return Err(Error::KernelFault { reason: format!("outside a guard, {error}") }),
    }
    // SAFETY: the emulator's reports are in host memory, and its kernels have ended.
    let Report { launch, failure, .. } = unsafe { (*launch).watch.report.read(0) };
    if launch == 0 { Ok(()) } else { Err(caught.borrow_mut().swap_remove(failure.first as usize)) }
}

struct Scheduler<'a> {
    call: KernelCall,
    costs: u64,
    launch: *const u8,
    caught: &'a RefCell<Vec<Error>>,
    random: SmallRng,
    /// The resident blocks. Block `b` has the threads from `b * call.threads` on.
    blocks: Vec<Block>,
    threads: Vec<Option<Thread>>,
    /// Threads that can run, each with the answer to its collective.
    ready: Vec<(usize, u32)>,
    stacks: Vec<DefaultStack>,
    started: usize,
}

impl Scheduler<'_> {
    fn run_blocks(&mut self) -> Result<(), String> {
        // As on a GPU, each of the two multiprocessors holds at least a block.
        let resident = self.random.random_range(2..=MOST_THREADS / self.call.threads).min(self.call.blocks);
        let resident = if self.call.is_together { self.call.blocks } else { resident };
        self.threads.resize_with(resident * self.call.threads, || None);
        self.borrow_stacks()?;
        (0..resident).for_each(|seat| self.start_block(seat));
        let (mut sleeps, mut has_slept) = (0, false);
        while let Some((thread, answer)) = self.pick(std::mem::take(&mut has_slept)) {
            let (seat, index) = (thread / self.call.threads, thread % self.call.threads);
            match self.threads[thread].as_mut().expect("a ready thread exists").resume(answer) {
                CoroutineResult::Return(()) => {
                    sleeps = 0;
                    self.end_thread(thread, seat);
                }
                CoroutineResult::Yield(Stop::Pause) => self.ready.push((thread, 0)),
                CoroutineResult::Yield(Stop::Sleep) => {
                    (sleeps, has_slept) = (sleeps + 1, true);
                    if sleeps > PATIENCE {
                        return Err(format!("deadlock: block {} waits for what never comes", self.blocks[seat].number));
                    }
                    self.ready.push((thread, 0));
                }
                CoroutineResult::Yield(stop) => {
                    if let Some((members, answer)) = self.blocks[seat].arrive(index, stop)? {
                        sleeps = if matches!(stop, Stop::Barrier(_)) { 0 } else { sleeps };
                        self.wake(thread - index + members.start, members.len(), answer);
                    }
                }
            }
        }
        self.blocks.iter().find_map(Block::describe_waits).map_or(Ok(()), |waits| Err(format!("deadlock: {waits}")))
    }

    /// Mostly the thread that became ready last, so that some warps run far ahead of others, as on a GPU.
    fn pick(&mut self, must_switch: bool) -> Option<(usize, u32)> {
        let bits: u32 = self.random.random();
        if (must_switch || bits.is_multiple_of(32)) && !self.ready.is_empty() {
            return Some(self.ready.swap_remove((bits / 32) as usize % self.ready.len()));
        }
        self.ready.pop()
    }

    /// Readies `count` threads from `first` on, upwards or downwards from a random one.
    fn wake(&mut self, first: usize, count: usize, answer: u32) {
        let (from, old_len) = (first + self.random.random_range(0..count), self.ready.len());
        self.ready.extend((from..first + count).chain(first..from).map(|thread| (thread, answer)));
        if self.random.random() {
            self.ready[old_len..].reverse();
        }
    }

    fn borrow_stacks(&mut self) -> Result<(), String> {
        let mut spare = lock(&SPARE_STACKS);
        let kept = spare.len().saturating_sub(self.threads.len());
        self.stacks = spare.split_off(kept);
        drop(spare);
        while self.stacks.len() < self.threads.len() {
            self.stacks.push(DefaultStack::new(STACK_BYTES).map_err(|error| format!("no room for a stack: {error}"))?);
        }
        Ok(())
    }

    fn start_block(&mut self, seat: usize) {
        let KernelCall { entry, blocks, threads, shared_bytes, .. } = self.call;
        let mut block = Block::new(self.started, threads, shared_bytes);
        let (launch, caught, shared) = (self.launch, std::ptr::from_ref(self.caught), block.shared());
        for thread in 0..threads {
            let place = Place {
                thread: thread as u32,
                block: self.started as u32,
                blocks: blocks as u32,
                shared,
                costs: self.costs,
                // SAFETY: `run` vouches for the parameters.
                generation: unsafe { (*launch.cast::<Launch<()>>()).watch.generation },
            };
            let stack = self.stacks.pop().expect("each seat has its stacks");
            self.threads[seat * threads + thread] = Some(Coroutine::with_stack(stack, move |yielder, _| {
                // SAFETY: no thread outlives the scheduler, and `run` vouches for the parameters.
                unsafe { Context { place, shared_bytes, yielder, caught: &*caught }.enter(|| entry(launch)) }
            }));
        }
        match self.blocks.get_mut(seat) {
            Some(old) => *old = block,
            None => self.blocks.push(block),
        }
        self.started += 1;
        self.wake(seat * threads, threads, 0);
    }

    fn end_thread(&mut self, thread: usize, seat: usize) {
        self.stacks.extend(self.threads[thread].take().map(Coroutine::into_stack));
        self.blocks[seat].running -= 1;
        if self.blocks[seat].running == 0 && self.started < self.call.blocks {
            self.start_block(seat);
        }
    }
}

impl Drop for Scheduler<'_> {
    fn drop(&mut self) {
        for mut thread in self.threads.drain(..).flatten() {
            // SAFETY: a kernel's values are `Copy`, so its frames need no unwinding.
            unsafe { thread.force_reset() };
            self.stacks.push(thread.into_stack());
        }
        lock(&SPARE_STACKS).append(&mut self.stacks);
    }
}
