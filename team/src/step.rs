//! One call that all ranks make, and the host's values that they trade during it.

use crate::vote::{Stance, signature_of};
use crate::{Error, Plain, Result, Team};
use std::any::{Any, TypeId, type_name};
use std::cell::{Cell, RefCell};
use std::fmt::{self, Display, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use warpline::Device;

/// Why a rank's part of a call ended early.
pub(crate) enum Stop {
    /// It failed here, for this reason. The other ranks have yet to be told.
    Own(String),
    /// A vote or an exchange failed, so there is nothing left to tell.
    Told(Error),
}

pub(crate) type Outcome<T> = Result<T, Stop>;

impl From<warpline::Error> for Stop {
    fn from(error: warpline::Error) -> Self {
        Self::Own(error.to_string())
    }
}

/// What must be the same on every rank for a call to go ahead.
pub(crate) struct Call<'a> {
    /// The method's name and arguments.
    text: fmt::Arguments<'a>,
    item_type: &'static str,
    types: TypeId,
}

impl<'a> Call<'a> {
    /// A call on items of type `T`. `F` is the type of its closure, or `()`.
    pub fn new<T: 'static, F: 'static>(text: fmt::Arguments<'a>) -> Self {
        Self { text, item_type: type_name::<T>(), types: TypeId::of::<(T, F)>() }
    }
}

/// A call in progress. Its body may return early with `?` or panic anywhere, and the other ranks will learn of it.
pub(crate) struct Step<'a> {
    pub team: &'a Team,
    text: RefCell<String>,
    types: TypeId,
    votes: Cell<usize>,
}

impl Team {
    /// Runs this rank's part of `call`, and waits for its work on `device` unless it is alone.
    /// It succeeds on all ranks or on none.
    pub(crate) fn step<R>(
        &self,
        call: Call,
        device: Option<&Device>,
        body: impl FnOnce(&Step) -> Outcome<R>,
    ) -> Result<R> {
        let step = Step { team: self, text: RefCell::default(), types: call.types, votes: Cell::new(0) };
        step.describe(format_args!("{} of {}", call.text, call.item_type));
        match catch_panic(|| body(&step).and_then(|result| step.finish(device).map(|()| result))) {
            Ok(result) => Ok(result),
            Err(Stop::Told(error)) => Err(error),
            Err(Stop::Own(cause)) => Err(self.vote(Stance::Fails(&cause)).expect_err("a failure fails the vote")),
        }
    }

    /// Fails on every rank if `own` is an error on any, and otherwise returns this rank's value. Use it after work
    /// that may fail on only some ranks, such as reading a file. It is also a barrier.
    ///
    /// ```
    /// let team = warpline_team::Team::alone();
    /// let error = team.agree("many".parse::<u32>()).unwrap_err();
    /// assert_eq!(error.to_string(), "rank 0: invalid digit found in string");
    /// ```
    pub fn agree<T>(&self, own: Result<T, impl Display>) -> Result<T> {
        let call = Call::new::<(), ()>(format_args!("agree"));
        self.step(call, None, |_| own.map_err(|error| Stop::Own(format!("{error:#}"))))
    }

    /// Every rank's list of the host's items, in rank order. The lists may differ in length.
    pub fn all_gather_host<T: Plain>(&self, own: &[T]) -> Result<Vec<Vec<T>>> {
        self.step(Call::new::<T, ()>(format_args!("all_gather_host")), None, |step| {
            let lens = step.all_gather(own.len())?;
            // SAFETY: the items are plain, and each rank has just announced its length.
            unsafe { step.trade(|_| own, |rank| lens[rank]) }
        })
    }
}

/// Runs `work`, and turns its panic into a failure of this rank.
pub(crate) fn catch_panic<R>(work: impl FnOnce() -> Outcome<R>) -> Outcome<R> {
    fn explain(panic: Box<dyn Any + Send>) -> Stop {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Stop::Own(format!("it panicked: {}", message.unwrap_or("no message")))
    }
    catch_unwind(AssertUnwindSafe(work)).map_err(explain)?
}

impl Step<'_> {
    /// Whether this is the only rank, so that the single device's own step gives the answer.
    pub fn is_alone(&self) -> bool {
        self.team.size() == 1
    }

    /// Adds to what the next vote requires to be the same on every rank.
    pub fn describe(&self, text: fmt::Arguments) {
        if !self.is_alone() {
            self.text.borrow_mut().write_fmt(text).expect("a string takes any text");
        }
    }

    /// Identifies the call and the point that it has reached.
    pub fn signature(&self) -> u64 {
        signature_of((&*self.text.borrow(), self.types, self.votes.get()))
    }

    /// Succeeds if every rank is about to exchange items of the type `traded`, at this point of this call.
    pub fn vote(&self, traded: TypeId) -> Outcome<()> {
        let signature = signature_of((self.signature(), traded));
        self.votes.update(|votes| votes + 1);
        self.team.vote(Stance::Continues { signature, call: &self.text.borrow() }).map_err(Stop::Told)
    }

    fn finish(&self, device: Option<&Device>) -> Outcome<()> {
        if self.is_alone() {
            return Ok(());
        }
        device.map_or(Ok(()), Device::synchronize)?;
        // No exchange has items of this type, so a rank that is about to make one cannot pass this vote.
        self.vote(TypeId::of::<Stop>())
    }

    /// Every rank's value, in rank order.
    pub fn all_gather<T: Plain>(&self, own: T) -> Outcome<Vec<T>> {
        if self.is_alone() {
            return Ok(vec![own]);
        }
        self.vote(TypeId::of::<T>())?;
        // SAFETY: the value is plain, and the vote found every rank here.
        unsafe { self.team.swap_with_all(&[own], &vec![1; self.team.size()]) }.map_err(Stop::Told)
    }

    /// Sends `values[rank]` to each rank, and returns what each rank sent here.
    pub fn all_to_all<T: Plain>(&self, values: &[T]) -> Outcome<Vec<T>> {
        // SAFETY: the values are plain, and every list has one.
        Ok(unsafe { self.trade(|rank| &values[rank..=rank], |_| 1) }?.concat())
    }

    /// Sends `list_for(rank)` to each rank, and returns the list of `len_from(rank)` items that each rank sent here.
    ///
    /// # Safety
    /// The items hold no address. If all ranks get here, each list is as long as its receiver expects.
    pub unsafe fn trade<'a, T: Copy + 'static>(
        &self,
        list_for: impl Fn(usize) -> &'a [T],
        len_from: impl Fn(usize) -> usize,
    ) -> Outcome<Vec<Vec<T>>> {
        let sends: Vec<_> = self.team.ranks().map(|rank| (rank, list_for(rank))).collect();
        let receives: Vec<_> = self.team.ranks().map(|rank| (rank, len_from(rank))).collect();
        self.vote(TypeId::of::<T>())?;
        // SAFETY: by this method's contract, as the vote found every rank here.
        let mut received = unsafe { self.team.swap(&sends, &receives) }.map_err(Stop::Told)?.into_iter();
        Ok(receives.iter().map(|&(_, len)| received.by_ref().take(len).collect()).collect())
    }
}
