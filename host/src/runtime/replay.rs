//! Running a tape.
//!
//! Rounds go in laps of several, and on a GPU each lap is one launch of a CUDA graph. A failure or a stop halts the
//! tape's [`Course`], which cancels all its later launches. So the host can stay a lap ahead, and needs no answer first.

use super::buffer::Doubt;
use super::epoch::Epoch;
use super::memory::{Mailbox, layout_of};
use super::tape::{Contents, Step};
use super::{Access, Job, Shape, trace};
use crate::backend::cuda::{Event, Gpu, Graph};
use crate::backend::{Commands, KernelCall, panics};
use crate::{Device, DeviceKind, Error, Result};
use std::alloc::Layout;
use std::mem::offset_of;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Acquire};
use warpline_device::DevicePtr;
use warpline_device::fault::Watch;
use warpline_device::kernels::{Course, Steer};
use warpline_device::launch::Launch;

/// A tape that is ready to run.
pub(crate) struct Replay {
    device: Device,
    tape: Contents,
    /// That of the state that the tape was recorded on.
    pub shape: Shape,
    /// 0, or once a lap has ended halted, its rounds plus 1.
    outcome: Mailbox,
    steer: KernelCall,
    /// Whether the course can halt by a step of its own.
    can_halt: bool,
    /// The most rounds in a lap.
    lap_rounds: usize,
    graphs: Vec<(Lap, Graph)>,
    /// If another library's graph holds rounds, the epoch that gets their failure.
    foreign_epoch: Option<Arc<Epoch>>,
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
    pub fn new(device: &Device, tape: Contents, shape: Shape, lap_rounds: usize) -> Result<Self> {
        let steer = Steer { course: tape.course.start(), turn: Steer::BEGIN, word: tape.course.start() };
        Self::steered_by(KernelCall::new(&steer, 1), device.clone(), tape, shape, lap_rounds)
    }

    fn steered_by(steer: KernelCall, device: Device, tape: Contents, shape: Shape, lap_rounds: usize) -> Result<Self> {
        let backend = device.backend();
        let mut can_halt = tape.can_stop || backend.cuda().is_none();
        backend.load(&steer)?;
        for step in &tape.steps {
            if let Step::Launch { call, .. } = step {
                can_halt |= backend.load(call)?;
            }
        }
        let outcome = Mailbox::new(backend, layout_of::<u64>(1)?)?;
        Ok(Self { device, tape, shape, outcome, steer, can_halt, lap_rounds, graphs: Vec::new(), foreign_epoch: None })
    }

    /// Whether recording the calls again, on a state of this `shape`, would give the same tape.
    pub fn suits(&self, shape: &Shape) -> bool {
        self.shape == *shape && self.tape.has_all_captured_items()
    }

    /// Runs up to `rounds` rounds, and tells how many began. It waits only if the tape can stop.
    ///
    /// # Safety
    /// The caller may write all vectors of its shape, and nothing else borrows them.
    pub unsafe fn run(&mut self, rounds: usize) -> Result<usize> {
        if rounds == 0 {
            return Ok(0);
        }
        self.catch_up();
        self.shape.admit()?;
        Job::run(&self.device.clone(), |job| {
            self.tape.used.iter().try_for_each(|(buffer, access)| job.order_with(buffer, *access))?;
            let queued = if job.device().backend().cuda().is_some() {
                // After an error, no lap may be left to write the mailbox.
                self.run_laps(job, rounds).inspect_err(|_| _ = job.device().backend().synchronize())?
            } else {
                let is_cancelled = job.epoch.failure_by(u64::MAX).is_some();
                let outcome = if is_cancelled { Ok(rounds) } else { self.run_laps(job, rounds) };
                job.queue().ran_on_host(outcome.as_ref().err().cloned());
                outcome.unwrap_or(rounds)
            };
            if self.tape.can_stop { job.wait().map(|()| self.rounds_run(queued)) } else { Ok(queued) }
        })
    }

    /// Adds `rounds` rounds to the graph that another library is capturing from the stream.
    ///
    /// # Safety
    /// As for [`run`](Self::run), at each launch of that graph.
    pub unsafe fn run_in_capture(&mut self, rounds: usize) -> Result<()> {
        self.check_capture()?;
        self.catch_up();
        self.shape.admit()?;
        let device = self.device.clone();
        Job::run_even_if_captured(&device, |job| {
            for (buffer, access) in &self.tape.used {
                // The graph may never be launched, so it overwrites no poison.
                job.order_with(buffer, if *access == Access::Read { Access::Read } else { Access::Change })?;
            }
            job.epoch.stay_in_doubt();
            self.foreign_epoch = Some(job.epoch.clone());
            let is_watched = self.begin(job)?;
            for queued in (0..rounds).step_by(self.lap_rounds) {
                self.emit(&mut &**device.backend(), Lap { rounds: self.lap_rounds.min(rounds - queued), is_watched })?;
            }
            self.pass_on_failure(job)
        })
    }

    /// Refuses what would have to wait, or to order streams, in another library's capture.
    fn check_capture(&self) -> Result<()> {
        let reason = if !self.device.backend().is_capturing()? {
            "the recording's stream is not being captured: call `replay`"
        } else if self.tape.can_stop {
            "a recording that can stop waits, so it cannot be captured"
        } else if !self.tape.used.iter().all(|(buffer, _)| buffer.home.is_same_stream(&self.device)) {
            "a recording can be captured only if all its vectors are of its own stream"
        } else if !self.device.stream.has_epoch() {
            "the stream has just failed: call `synchronize` before the capture"
        } else {
            return Ok(());
        };
        Err(Error::invalid(reason))
    }

    /// Puts what a round writes in doubt if another library's graph may have written it.
    pub fn note_foreign_launches(&self) {
        let Some(epoch) = &self.foreign_epoch else { return };
        let doubt = Doubt { epoch: epoch.clone(), launch: self.device.stream.count_foreign_launch() };
        for (buffer, _) in self.tape.used.iter().filter(|(_, access)| *access != Access::Read) {
            buffer.written(Access::Change, Some(doubt.clone()));
        }
    }

    /// [`note_foreign_launches`](Self::note_foreign_launches), for the last time if their failure has been returned.
    pub fn catch_up(&mut self) {
        self.note_foreign_launches();
        self.foreign_epoch.take_if(|epoch| epoch.is_over());
    }

    /// Queues laps until the rounds are done or one is seen to have halted, and tells how many rounds they hold.
    fn run_laps(&mut self, job: &Job, rounds: usize) -> Result<usize> {
        let backend = job.device().backend();
        let can_stop = self.tape.can_stop;
        if can_stop {
            // SAFETY: such a tape's replays end with a wait, so no lap is left that writes the mailbox.
            unsafe { self.outcome.start().write(0, 0u64) };
        }
        let is_watched = self.begin(job)?;
        let (mut queued, mut earlier_lap) = (0, None::<Event>);
        while queued < rounds && !(can_stop && self.outcome() != 0) {
            let lap = Lap { rounds: self.lap_rounds.min(rounds - queued), is_watched };
            match backend.cuda() {
                // SAFETY: the tape keeps all memory that its steps name, and the job has bound what others can reach.
                Some(stream) => unsafe { self.graph(stream.gpu, lap)?.launch(stream) }?,
                None => self.emit(&mut &**backend, lap)?,
            }
            queued += lap.rounds;
            if let Some(stream) = backend.cuda().filter(|_| can_stop) {
                let end = Event::after(stream.gpu, stream.handle)?;
                earlier_lap.replace(end).map_or(Ok(()), |earlier| earlier.wait())?;
            }
        }
        self.pass_on_failure(job).map(|()| queued)
    }

    /// Numbers the replay as a launch, starts the course if the laps must watch it, and tells whether they must.
    ///
    /// The stream stays locked throughout. So a failure on another thread either comes before that number, and poisons
    /// what the replay writes, or comes after the start, and does not cancel it.
    fn begin(&self, job: &Job) -> Result<bool> {
        let mut queue = job.queue();
        queue.ran_on_host(None);
        let is_watched = self.can_halt || job.epoch.is_in_doubt();
        if is_watched {
            self.steer(&mut &**job.device().backend(), Steer::BEGIN, job.epoch.failed_word())?;
        }
        Ok(is_watched)
    }

    /// Has a GPU copy the course's failure to the stream's record.
    fn pass_on_failure(&self, job: &Job) -> Result<()> {
        if !self.can_halt || job.device().backend().cuda().is_none() {
            return Ok(());
        }
        let mut launch = self.steering(Steer::PASS_ON, self.outcome.start());
        // SAFETY: the parameters are those of the call, and the tape keeps the course.
        unsafe { job.queue().submit(&self.steer, (&raw mut launch).cast(), Layout::new::<Launch<Steer>>()) }
    }

    fn outcome(&self) -> u64 {
        // SAFETY: the mailbox is alive, and has been set since the tape can stop. The GPU writes it in one store.
        unsafe { AtomicU64::from_ptr(self.outcome.start().as_ptr()) }.load(Acquire)
    }

    fn rounds_run(&self, queued: usize) -> usize {
        self.outcome().checked_sub(1).map_or(queued, |rounds| rounds as usize)
    }

    fn graph(&mut self, gpu: &'static Gpu, lap: Lap) -> Result<&Graph> {
        let place = self.graphs.iter().position(|(known, _)| *known == lap).unwrap_or(self.graphs.len());
        if place == self.graphs.len() {
            let graph = Graph::build(gpu, |chain| self.emit(chain, lap))?;
            self.graphs.push((lap, graph));
        }
        Ok(&self.graphs[place].1)
    }

    /// Gives `commands` a lap. A host device runs it, and returns its failure.
    fn emit(&mut self, commands: &mut dyn Commands, lap: Lap) -> Result<()> {
        let is_on_host = self.device.backend().cuda().is_none();
        let mut watch = Watch { is_in_doubt: lap.is_watched, ..self.watch() };
        let Contents { steps, boards, generations, .. } = &mut self.tape;
        // SAFETY: the tape keeps all memory that its steps name, and the replay's job has bound what others can reach.
        unsafe {
            boards.iter().try_for_each(|words| commands.zero(words.start().as_ptr(), words.bytes()))?;
            for earlier_generations in (0..lap.rounds as u32).map(|round| round * *generations) {
                for step in &mut *steps {
                    match step {
                        _ if is_on_host && watch.failed.read(0) != 0 => {}
                        Step::Launch { call, parameters, generation } => {
                            (watch.launch, watch.generation) = (watch.launch + 1, earlier_generations + *generation);
                            (*parameters.launch()).watch = watch;
                            commands.launch(call, parameters.launch())?;
                        }
                        Step::Zero { start, bytes } => commands.zero(start.as_ptr(), *bytes)?,
                        Step::OnCpu { label, len, work } => trace::timed_on_cpu(*label, *len, || panics::catch(work))??,
                    }
                }
            }
        }
        // Nobody waits for a tape that cannot stop, so its outcome must not go to the host.
        let unread = self.tape.course.start::<u8>().offset(offset_of!(Course, rounds)).cast();
        let outcome = if self.tape.can_stop { self.outcome.start() } else { unread };
        if lap.is_watched { self.steer(commands, Steer::END_LAP, outcome) } else { Ok(()) }
    }

    /// For a launch that nothing cancels.
    fn watch(&self) -> Watch {
        let course = self.tape.course.start::<u8>();
        Watch {
            gpu: self.device.backend().gpu_number(),
            is_in_doubt: false,
            generation: 1,
            failed: course.offset(offset_of!(Course, failed)).cast(),
            report: course.offset(offset_of!(Course, report)).cast(),
            launch: Course::HALTED,
        }
    }

    fn steering(&self, turn: u32, word: DevicePtr<u64>) -> Launch<Steer> {
        Launch { watch: self.watch(), kernel: Steer { course: self.tape.course.start(), turn, word } }
    }

    fn steer(&self, commands: &mut dyn Commands, turn: u32, word: DevicePtr<u64>) -> Result<()> {
        let mut launch = self.steering(turn, word);
        // SAFETY: the course and the word are alive, and the stream orders all uses of the course.
        unsafe {
            if self.device.kind() == DeviceKind::Cpu {
                launch.kernel.act();
                return Ok(());
            }
            commands.launch(&self.steer, (&raw mut launch).cast())
        }
    }
}

impl Drop for Replay {
    fn drop(&mut self) {
        self.note_foreign_launches();
    }
}
