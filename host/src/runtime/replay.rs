//! Running a tape.
//!
//! Rounds go in laps of several, and on a GPU each lap is one launch of a CUDA graph. A failure or a stop halts the
//! tape's [`Course`], which cancels all its later launches. So the host can stay a lap ahead, and needs no answer first.

use super::memory::{Mailbox, layout_of};
use super::tape::{Contents, Step};
use super::{Job, Tape, trace};
use crate::backend::cuda::{Event, Graph};
use crate::backend::{Backend, KernelCall, panics};
use crate::{DeviceKind, Error, Result};
use std::alloc::Layout;
use std::mem::{self, offset_of};
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering::Acquire};
use warpline_device::DevicePtr;
use warpline_device::fault::Watch;
use warpline_device::kernels::{Course, Steer};
use warpline_device::launch::Launch;

/// A tape that is ready to run.
pub(crate) struct Replay {
    kept: Rc<Kept>,
    steer: KernelCall,
    /// Whether the course can halt by a step of its own.
    can_halt: bool,
    /// The most rounds in a lap.
    lap_rounds: usize,
    graphs: Vec<(Lap, Graph)>,
}

/// What launches name, and so what another library's graph needs for good.
struct Kept {
    tape: Tape,
    /// 0, or once a lap has ended halted, its rounds plus 1.
    outcome: Mailbox,
}

#[derive(Clone, Copy, PartialEq)]
struct Lap {
    rounds: usize,
    /// Whether its launches look at the course first, which they need not if nothing can halt it.
    is_watched: bool,
}

impl Replay {
    /// Inlined, so that only programs that record get the kernel that steers.
    #[inline(always)]
    pub fn new(tape: Tape, lap_rounds: usize) -> Result<Self> {
        let steer = Steer { course: tape.course.start(), turn: Steer::BEGIN, word: tape.course.start() };
        Self::steered_by(KernelCall::new(&steer, 1), tape, lap_rounds)
    }

    fn steered_by(steer: KernelCall, tape: Tape, lap_rounds: usize) -> Result<Self> {
        let backend = tape.device.backend();
        let mut can_halt = tape.contents.borrow().can_stop || backend.cuda().is_none();
        backend.load(&steer)?;
        for step in &tape.contents.borrow().steps {
            if let Step::Launch { call, .. } = step {
                can_halt |= backend.load(call)?;
            }
        }
        let outcome = Mailbox::new(backend, layout_of::<u64>(1)?)?;
        Ok(Self { kept: Rc::new(Kept { tape, outcome }), steer, can_halt, lap_rounds, graphs: Vec::new() })
    }

    /// Runs up to `rounds` rounds, and tells how many began. It waits only if the tape can stop.
    pub fn run(&mut self, rounds: usize) -> Result<usize> {
        Tape::refuse("a replay")?;
        if rounds == 0 {
            return Ok(0);
        }
        let (kept, is_captured) = (self.kept.clone(), self.kept.tape.device.backend().is_capturing()?);
        let Tape { device, contents, .. } = &kept.tape;
        if is_captured {
            self.check_capture()?;
        }
        Job::run_even_if_captured(device, |job| {
            contents.borrow().used.iter().try_for_each(|(buffer, access)| job.bind(buffer, *access))?;
            if is_captured {
                job.epoch.stay_in_doubt();
                mem::forget((kept.clone(), job.epoch.clone()));
            }
            if device.backend().cuda().is_some() {
                // What it writes is in doubt from here on, should the driver refuse a lap.
                job.queue().ran_on_host(None);
                // After an error, no lap may be left to write the mailbox.
                let ran =
                    self.run_laps(job, rounds, is_captured).inspect_err(|_| _ = device.backend().synchronize())?;
                return if contents.borrow().can_stop { job.wait().map(|()| self.rounds_run(ran)) } else { Ok(ran) };
            }
            let is_cancelled = job.epoch.failure_by(u64::MAX).is_some();
            let ran = if is_cancelled { Ok(rounds) } else { self.run_laps(job, rounds, false) };
            job.queue().ran_on_host(ran.as_ref().err().cloned());
            if contents.borrow().can_stop { job.wait().and(ran).map(|ran| self.rounds_run(ran)) } else { Ok(rounds) }
        })
    }

    /// Refuses what would have to wait, or to order streams, in another library's capture.
    fn check_capture(&self) -> Result<()> {
        let (device, contents) = (&self.kept.tape.device, self.kept.tape.contents.borrow());
        let reason = if contents.can_stop {
            "a recording that can stop waits, so it cannot be captured"
        } else if !contents.used.iter().all(|(buffer, _)| buffer.home.is_same_stream(device)) {
            "a recording can be captured only if all its vectors are of its own stream"
        } else if !device.stream.has_epoch() {
            "the stream has just failed: call `synchronize` before the capture"
        } else {
            return Ok(());
        };
        Err(Error::invalid(reason))
    }

    /// Queues laps until the rounds are done or one is seen to have halted, and tells how many rounds they hold.
    fn run_laps(&mut self, job: &Job, rounds: usize, is_captured: bool) -> Result<usize> {
        let backend = job.device().backend();
        let can_stop = self.kept.tape.contents.borrow().can_stop;
        let is_watched = self.can_halt || job.epoch.is_in_doubt();
        if can_stop {
            // SAFETY: such a tape's replays end with a wait, so no lap is left that writes the mailbox.
            unsafe { self.kept.outcome.start().write(0, 0u64) };
        }
        if is_watched {
            self.steer(backend, Steer::BEGIN, job.epoch.failed_word())?;
        }
        let (mut queued, mut earlier_lap) = (0, None::<Event>);
        while queued < rounds && !(can_stop && self.outcome() != 0) {
            let lap = Lap { rounds: self.lap_rounds.min(rounds - queued), is_watched };
            match backend.cuda().filter(|_| !is_captured) {
                // SAFETY: the tape keeps all memory that its steps name, and the job has bound what others can reach.
                Some(stream) => unsafe { self.graph(lap)?.launch(stream) }?,
                None => self.emit(backend, lap)?,
            }
            queued += lap.rounds;
            if let Some(stream) = backend.cuda().filter(|_| can_stop) {
                let end = Event::after(stream.gpu, stream.handle())?;
                earlier_lap.replace(end).map_or(Ok(()), |earlier| earlier.wait())?;
            }
        }
        if self.can_halt && backend.cuda().is_some() {
            let mut launch = self.steering(Steer::PASS_ON, self.kept.outcome.start());
            // SAFETY: the parameters are those of the call, and the tape keeps the course.
            unsafe { job.queue().submit(&self.steer, (&raw mut launch).cast(), Layout::new::<Launch<Steer>>()) }?;
        }
        Ok(queued)
    }

    fn outcome(&self) -> u64 {
        // SAFETY: the mailbox is alive, and has been set since the tape can stop. The GPU writes it in one store.
        unsafe { AtomicU64::from_ptr(self.kept.outcome.start().as_ptr()) }.load(Acquire)
    }

    fn rounds_run(&self, queued: usize) -> usize {
        self.outcome().checked_sub(1).map_or(queued, |rounds| rounds as usize)
    }

    fn graph(&mut self, lap: Lap) -> Result<&Graph> {
        let place = self.graphs.iter().position(|(known, _)| *known == lap).unwrap_or(self.graphs.len());
        if place == self.graphs.len() {
            let aside = self.kept.tape.device.backend().new_stream()?;
            let graph = Graph::capture(aside.cuda().expect("only a GPU has graphs"), || self.emit(&aside, lap))?;
            self.graphs.push((lap, graph));
        }
        Ok(&self.graphs[place].1)
    }

    /// Queues a lap on `backend`. A host device runs it, and returns its failure.
    fn emit(&self, backend: &Backend, lap: Lap) -> Result<()> {
        let Contents { steps, boards, generations, can_stop, .. } = &mut *self.kept.tape.contents.borrow_mut();
        let mut watch = Watch { is_in_doubt: lap.is_watched, ..self.watch() };
        // SAFETY: the tape keeps all memory that its steps name, and the replay's job has bound what others can reach.
        unsafe {
            boards.iter().try_for_each(|words| backend.zero(words.start().as_ptr(), words.bytes()))?;
            for earlier_generations in (0..lap.rounds as u32).map(|round| round * *generations) {
                for step in &mut *steps {
                    match step {
                        _ if backend.cuda().is_none() && watch.failed.read(0) != 0 => {}
                        Step::Launch { call, parameters, generation } => {
                            (watch.launch, watch.generation) = (watch.launch + 1, earlier_generations + *generation);
                            (*parameters.launch()).watch = watch;
                            backend.launch(call, parameters.launch())?;
                        }
                        Step::Zero { start, bytes } => backend.zero(start.as_ptr(), *bytes)?,
                        Step::OnCpu { name, len, work } => trace::timed_on_cpu(name, *len, || panics::catch(work))??,
                    }
                }
            }
        }
        // Nobody waits for a tape that cannot stop, so its outcome must not go to the host.
        let unread = self.kept.tape.course.start::<u8>().offset(offset_of!(Course, rounds)).cast();
        let outcome = if *can_stop { self.kept.outcome.start() } else { unread };
        if lap.is_watched { self.steer(backend, Steer::END_LAP, outcome) } else { Ok(()) }
    }

    /// For a launch that nothing cancels.
    fn watch(&self) -> Watch {
        let course = self.kept.tape.course.start::<u8>();
        Watch {
            gpu: self.kept.tape.device.backend().gpu_number(),
            is_in_doubt: false,
            generation: 1,
            failed: course.offset(offset_of!(Course, failed)).cast(),
            report: course.offset(offset_of!(Course, report)).cast(),
            launch: Course::HALTED,
        }
    }

    fn steering(&self, turn: u32, word: DevicePtr<u64>) -> Launch<Steer> {
        Launch { watch: self.watch(), kernel: Steer { course: self.kept.tape.course.start(), turn, word } }
    }

    fn steer(&self, backend: &Backend, turn: u32, word: DevicePtr<u64>) -> Result<()> {
        let mut launch = self.steering(turn, word);
        // SAFETY: the course and the word are alive, and the stream orders all uses of the course.
        unsafe {
            if backend.kind() == DeviceKind::Cpu {
                launch.kernel.act();
                return Ok(());
            }
            backend.launch(&self.steer, (&raw mut launch).cast())
        }
    }
}
