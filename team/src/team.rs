//! One rank's place in a team, and its exchanges of bytes with the others.

use crate::link::{Link, Mail, Message, Nccl};
use crate::vote::Stance;
use crate::{Error, Result};
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;
use std::{fmt, mem};
use warpline::Device;

/// One rank's handle on the ranks that run a program together.
///
/// Every rank must make the same calls in the same order, with the same arguments other than its own items. A call
/// returns once every rank has finished it, and an error on one rank is an error on all. A team of one waits for its
/// device no more than the same steps would without a team.
///
/// Dropping a team waits for the other ranks to drop theirs. A rank that makes another call instead gets
/// [`Error::Left`].
pub struct Team {
    rank: usize,
    size: usize,
    pub(crate) rank_on_machine: usize,
    pub(crate) device: OnceCell<Device>,
    /// Carries bytes between the hosts' memories. A team of one has none.
    pub(crate) link: Option<Box<dyn Link>>,
    /// Carries vectors between GPUs, if it can. The first transfer of a vector decides.
    pub(crate) nccl: OnceCell<Option<Rc<Nccl>>>,
    pub(crate) timeout: Cell<Duration>,
    /// The error that has ended the team.
    pub(crate) end: OnceCell<Error>,
    /// The signatures of the calls whose kernels are loaded.
    pub(crate) familiar_calls: RefCell<HashSet<u64>>,
    traffic: Cell<Traffic>,
}

/// What one rank has sent since its team was formed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// The bytes of all its messages, those that coordinate the ranks included.
    pub bytes: u64,
    /// How often it sent messages and waited for others. Each exchange costs at least the network's latency.
    pub exchanges: u64,
}

impl Team {
    pub(crate) fn new(rank: usize, size: usize, link: Option<Box<dyn Link>>) -> Self {
        Self {
            rank,
            size,
            rank_on_machine: 0,
            device: OnceCell::new(),
            link,
            nccl: OnceCell::new(),
            timeout: Cell::new(crate::join::DEFAULT_TIMEOUT),
            end: OnceCell::new(),
            familiar_calls: RefCell::default(),
            traffic: Cell::default(),
        }
    }

    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.size
    }

    /// This rank's device, which the first call opens. The ranks of one machine take its GPUs in turn, unless
    /// `WARPLINE_DEVICE` names a device. Without a GPU it is the CPU.
    pub fn device(&self) -> Result<Device> {
        if let Some(device) = self.device.get() {
            return Ok(device.clone());
        }
        let is_chosen = self.rank_on_machine == 0 || std::env::var_os("WARPLINE_DEVICE").is_some();
        let gpu = if is_chosen { None } else { self.rank_on_machine.checked_rem(Device::cuda_count()?) };
        let device = gpu.map_or_else(Device::best, Device::cuda)?;
        Ok(self.device.get_or_init(|| device).clone())
    }

    /// This rank's indices when `len` items are shared out evenly, in rank order. Shares differ by at most one item.
    pub fn share(&self, len: usize) -> Range<usize> {
        self.share_of(self.rank, len)
    }

    pub(crate) fn share_of(&self, rank: usize, len: usize) -> Range<usize> {
        let start_of = |rank: usize| rank * (len / self.size) + rank.min(len % self.size);
        start_of(rank)..start_of(rank + 1)
    }

    /// Sets how long this rank waits for another before it gives up with [`Error::Timeout`]. The default is the number
    /// of seconds in `WARPLINE_TEAM_TIMEOUT`, or ten minutes.
    pub fn set_timeout(&self, timeout: Duration) {
        self.timeout.set(timeout);
    }

    /// What this rank has sent so far.
    pub fn traffic(&self) -> Traffic {
        self.traffic.get()
    }

    pub(crate) fn ranks(&self) -> Range<usize> {
        0..self.size
    }

    /// Makes one exchange with `carry`. If that fails, the team has ended.
    pub(crate) fn exchange(
        &self,
        mut sends: Vec<Message>,
        mut receives: Vec<Message>,
        carry: impl FnOnce(&Mail) -> Result<()>,
    ) -> Result<()> {
        self.end.get().cloned().map_or(Ok(()), Err)?;
        sends.retain(|message| message.bytes > 0);
        receives.retain(|message| message.bytes > 0);
        let (before, sent) = (self.traffic.get(), sends.iter().map(|message| message.bytes as u64).sum::<u64>());
        self.traffic.set(Traffic { bytes: before.bytes + sent, exchanges: before.exchanges + 1 });
        carry(&Mail { sends, receives, timeout: self.timeout.get() })
            .map_err(|error| self.end.get_or_init(|| error).clone())
    }

    /// Sends each list of the host's items to its rank, and returns the lists that `receives` announces by rank and
    /// length, one after another. A rank may send to itself.
    ///
    /// # Safety
    /// The items hold no address. Each list has a receive of its type and length on its rank, in the same order.
    pub(crate) unsafe fn swap<T: Copy>(&self, sends: &[(usize, &[T])], receives: &[(usize, usize)]) -> Result<Vec<T>> {
        let len = receives.iter().map(|&(_, len)| len).sum();
        let mut received = Vec::<T>::with_capacity(len);
        let (own_sends, sends): (Vec<_>, Vec<_>) =
            sends.iter().map(|&(rank, items)| Message::new(rank, items.as_ptr(), items.len())).partition(self.is_own());
        let (own_receives, receives): (Vec<_>, Vec<_>) =
            Message::in_a_row(received.as_mut_ptr(), receives).partition(self.is_own());
        for (send, receive) in own_sends.iter().zip(own_receives) {
            // SAFETY: by this method's contract the two are equally long, and the vector is new.
            unsafe { receive.start.copy_from_nonoverlapping(send.start, receive.bytes) };
        }
        if let Some(link) = &self.link
            // SAFETY: the lists are borrowed, the vector has room, and it is leaked if the exchange fails.
            && let Err(error) = self.exchange(sends, receives, |mail| unsafe { link.exchange(mail, &mut || ()) })
        {
            mem::forget(received);
            return Err(error);
        }
        // SAFETY: by this method's contract, every item has arrived.
        unsafe { received.set_len(len) };
        Ok(received)
    }

    /// Every rank's list, one after another.
    ///
    /// # Safety
    /// The items hold no address. Every rank is making this call, with items of this type and as many as `lens` says.
    pub(crate) unsafe fn swap_with_all<T: Copy>(&self, own: &[T], lens: &[usize]) -> Result<Vec<T>> {
        let sends: Vec<_> = self.ranks().map(|rank| (rank, own)).collect();
        // SAFETY: by this method's contract.
        unsafe { self.swap(&sends, &self.ranks().zip(lens.iter().copied()).collect::<Vec<_>>()) }
    }

    fn is_own(&self) -> impl Fn(&Message) -> bool {
        |message| message.peer == self.rank
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        let Some(link) = &self.link else { return };
        if link.must_outlast_others() {
            self.set_timeout(Duration::MAX);
        }
        // The ranks that are still at work get the error. A rank that is leaving has no use for it.
        self.vote(Stance::Leaves { has_panicked: std::thread::panicking() }).ok();
        if self.end.get().is_some_and(Error::is_broken_link) {
            link.abandon();
            self.nccl.get().into_iter().flatten().for_each(|nccl| nccl.abort());
        }
    }
}

impl fmt::Debug for Team {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Team").field("rank", &self.rank).field("size", &self.size).finish_non_exhaustive()
    }
}
