use crate::backend::lock;
use crate::runtime::{Job, Ticket};
use crate::{Device, Result};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::thread;

/// A result whose work is queued. It can be polled, waited for, or awaited under any executor.
///
/// Dropping or forgetting one is safe. Dropping a download's waits for the copy, since that owns its memory.
///
/// ```
/// let pending = warpline::Device::best()?.value(7)?.get_later()?;
/// while !pending.is_ready() {
///     std::thread::yield_now();
/// }
/// assert_eq!(pending.wait()?, 7);
/// # Ok::<(), warpline::Error>(())
/// ```
#[must_use = "it holds a result, or the error in its place"]
pub struct Pending<T> {
    ticket: Ticket,
    /// Gives the result once the work has ended well. It is gone after that.
    take: Option<Box<dyn FnOnce() -> T + Send + Sync>>,
    /// Whom to wake, once a poll has started a thread that waits.
    waker: Option<Arc<Mutex<Waker>>>,
}

impl Device {
    /// [`synchronize`](Self::synchronize) for the work so far, without waiting now.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// device.upload(&[1, 0])?.update(|x| 10 / x)?;
    /// assert!(device.synchronize_later()?.wait().is_err());
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn synchronize_later(&self) -> Result<Pending<()>> {
        Job::run(self, Job::ticket).map(|ticket| Pending::new(ticket, ()))
    }
}

impl<T> Pending<T> {
    pub(super) fn new(ticket: Ticket, result: T) -> Self
    where
        T: Send + Sync + 'static,
    {
        Self { ticket, take: Some(Box::new(|| result)), waker: None }
    }

    pub(super) fn map<U>(self, function: impl FnOnce(T) -> U + Send + Sync + 'static) -> Pending<U>
    where
        T: 'static,
    {
        let take = self.take.map(|take| Box::new(|| function(take())) as Box<_>);
        Pending { ticket: self.ticket, take, waker: self.waker }
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_ready(&self) -> bool {
        self.ticket.is_due()
    }

    /// Waits for the result, or returns the failure of its work or of earlier work on its stream.
    pub fn wait(mut self) -> Result<T> {
        self.finish()
    }

    fn finish(&mut self) -> Result<T> {
        let take = self.take.take().expect("a finished future is not polled again");
        self.ticket.wait().map(|()| take())
    }

    /// Has a thread wake `waker` when the work ends, and tells whether there is such a thread.
    fn wake_later(&mut self, waker: &Waker) -> bool {
        if let Some(known) = &self.waker {
            lock(known).clone_from(waker);
            return true;
        }
        let (end, shared) = (self.ticket.end.clone(), Arc::new(Mutex::new(waker.clone())));
        self.waker = Some(shared.clone());
        let wait_and_wake = move || {
            // The poll that follows meets any error again.
            end.inspect(|end| _ = end.wait());
            let waker = lock(&shared).clone();
            waker.wake();
        };
        thread::Builder::new().name("warpline-pending".into()).spawn(wait_and_wake).is_ok()
    }
}

impl<T> Future for Pending<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        // It looks again after leaving its waker, since the thread may just have woken an older one.
        if !self.is_ready() && self.wake_later(context.waker()) && !self.is_ready() {
            return Poll::Pending;
        }
        Poll::Ready(self.finish())
    }
}

debug!([T] Pending<T>, |pending| is_ready: pending.is_ready());
