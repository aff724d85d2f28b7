use crate::fault::{Failure, Report, fail};
use crate::{DevicePtr, Kernel, SharedMemory, Thread, WARP};

/// How a replay is going. Its launches cannot be told the stream's record of failures, which changes, so they watch this.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Course {
    /// 0 while it runs. Otherwise the launch that failed, or [`Self::HALTED`].
    pub failed: u64,
    /// The rounds that have asked whether to stop.
    pub rounds: u64,
    pub report: Report,
}

impl Course {
    /// Lower than the number of any launch, so that it cancels them all.
    pub const HALTED: u64 = 1;
}

/// One thread's work on a [`Course`], around the laps of a replay.
#[derive(Clone, Copy, Debug)]
pub struct Steer {
    pub course: DevicePtr<Course>,
    /// One of the constants below, which also say what `word` is.
    pub turn: u32,
    pub word: DevicePtr<u64>,
}

impl Steer {
    /// Starts the course, as halted if the stream's first failure at `word` is set.
    pub const BEGIN: u32 = 0;
    /// Keeps a failure from letting the next lap's earlier launches run. If it has halted, puts its rounds plus 1 at `word`.
    pub const END_LAP: u32 = 1;
    /// Fails as the course has, if it has.
    pub const PASS_ON: u32 = 2;

    /// # Safety
    /// Both pointers are valid, and nothing else uses the course meanwhile.
    #[inline(always)]
    pub unsafe fn act(&self) {
        // SAFETY: by this method's contract.
        unsafe {
            let course = self.course.read(0);
            if self.turn == Self::BEGIN {
                let failed = if self.word.read(0) == 0 { 0 } else { Course::HALTED };
                self.course.write(0, Course { failed, ..Course::default() });
            } else if self.turn == Self::END_LAP && course.failed != 0 {
                self.course.write(0, Course { failed: Course::HALTED, ..course });
                self.word.as_ptr().write_volatile(course.rounds + 1);
            } else if self.turn == Self::PASS_ON && course.report.launch != 0 {
                let Failure { kind, first, second } = course.report.failure;
                fail(kind, first as usize, second as usize);
            }
        }
    }
}

// SAFETY: one thread of one block acts, and there are no collectives.
unsafe impl Kernel for Steer {
    const THREADS: usize = WARP;

    #[inline(always)]
    unsafe fn run(&self, thread: Thread<'_>, _: SharedMemory) {
        // SAFETY: the host keeps both pointers valid, and launches one block.
        thread.guard(|| (thread.index() == 0).then(|| unsafe { self.act() }));
    }
}
