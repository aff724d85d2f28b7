//! Moving parts of vectors between ranks: by NCCL, or else through the hosts' memory.

use crate::Plain;
use crate::link::{Mail, Message, Nccl};
use crate::step::{Outcome, Step, Stop, catch_panic};
use std::any::TypeId;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::mem::{self, MaybeUninit};
use std::ops::Range;
use warpline::DeviceKind;
use warpline::prelude::*;

/// What one rank sends and receives in a transfer. It may name itself, and may name a rank more than once.
#[derive(Default)]
pub(crate) struct Routes {
    /// Ranks, each with the indices of the items that it gets.
    pub sends: Vec<(usize, Range<usize>)>,
    /// Ranks, each with the number of items that come from it. The result has the items in this order.
    pub receives: Vec<(usize, usize)>,
}

impl Routes {
    /// Each receive's rank, and the indices of its items in the result.
    fn arrivals(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.receives.iter().scan(0, |end, &(rank, len)| Some((rank, mem::replace(end, *end + len)..*end)))
    }

    fn received_len(&self) -> usize {
        self.receives.iter().map(|&(_, len)| len).sum()
    }
}

/// Returns the buffer of a transfer that succeeded. If the hosts' link failed, a late rank may yet write to the
/// buffer, so it is leaked. NCCL is aborted instead.
fn keep_if_sound<B>(buffer: B, outcome: Outcome<()>, is_nccl: bool) -> Outcome<B> {
    let Err(stop) = outcome else { return Ok(buffer) };
    if !is_nccl && matches!(&stop, Stop::Told(error) if error.is_broken_link()) {
        mem::forget(buffer);
    }
    Err(stop)
}

impl Step<'_> {
    /// Sends each rank the items between two neighbouring `cuts`. Returns what arrives, in rank order, and how many
    /// items came from each rank.
    pub fn deal<T: Plain>(&self, items: DeviceSlice<T>, cuts: &[usize]) -> Outcome<(DeviceVec<T>, Vec<usize>)> {
        let sends: Vec<_> = cuts.windows(2).map(|cuts| cuts[0]..cuts[1]).enumerate().collect();
        let lens = self.all_to_all(&sends.iter().map(|(_, range)| range.len()).collect::<Vec<_>>())?;
        let routes = Routes { sends, receives: lens.iter().copied().enumerate().collect() };
        // SAFETY: each rank has just announced what it sends.
        Ok((unsafe { self.transfer(items, &routes) }?, lens))
    }

    /// Sends and receives items along `routes`.
    ///
    /// # Safety
    /// If all ranks get here, each send has a receive of the same length on its rank, in the same order.
    pub unsafe fn transfer<T: Plain>(&self, items: DeviceSlice<T>, routes: &Routes) -> Outcome<DeviceVec<T>> {
        // SAFETY: by this method's contract.
        unsafe { self.transfer_during(items, routes, &mut || Ok(())) }
    }

    /// [`transfer`](Self::transfer), which runs `work` once while the items are under way.
    ///
    /// # Safety
    /// As there.
    pub unsafe fn transfer_during<T: Plain>(
        &self,
        items: DeviceSlice<T>,
        routes: &Routes,
        work: &mut dyn FnMut() -> Outcome<()>,
    ) -> Outcome<DeviceVec<T>> {
        let (device, own_rank) = (items.device(), self.team.rank());
        let nccl = self.nccl_for(device)?;
        // SAFETY: the receives cover it, and it is dropped or leaked unless all of them arrive.
        let mut received = unsafe { DeviceVec::uninit(device, routes.received_len()) }?;
        let (own_sends, sends): (Vec<_>, Vec<_>) = routes.sends.iter().cloned().partition(|send| send.0 == own_rank);
        let (own_arrivals, arrivals): (Vec<_>, Vec<_>) = routes.arrivals().partition(|arrival| arrival.0 == own_rank);
        for ((_, from), (_, to)) in own_sends.into_iter().zip(own_arrivals) {
            items.slice(from).iter().write_to(received.slice_mut(to))?;
        }
        if nccl.is_none() && device.kind() != DeviceKind::Cpu {
            // SAFETY: by this method's contract.
            unsafe { self.through_hosts(items, &sends, &mut received, &arrivals, work) }?;
            return Ok(received);
        }

        // SAFETY: the sends are only read, and the receives get valid items from the ranks that send them.
        let (outgoing, incoming) = unsafe {
            device.enqueue(|bind| {
                let sends = sends.into_iter().map(|(rank, range)| {
                    Ok(Message::new(rank, bind.read(items.slice(range.clone()))?.as_ptr(), range.len()))
                });
                let start = bind.write(&mut received)?.as_ptr();
                let receives =
                    arrivals.into_iter().map(|(rank, to)| Message::new(rank, start.wrapping_add(to.start), to.len()));
                Ok((sends.collect::<warpline::Result<_>>()?, receives.collect()))
            })
        }?;
        device.synchronize()?;
        // SAFETY: both vectors are borrowed and idle, in the GPU's memory for NCCL and otherwise in the host's.
        let outcome = unsafe { self.carry(TypeId::of::<T>(), outgoing, incoming, nccl.as_deref(), work) };
        keep_if_sound(received, outcome, nccl.is_some())
    }

    /// Downloads the sends, carries them between the hosts, and uploads the arrivals.
    ///
    /// # Safety
    /// As for [`transfer`](Self::transfer).
    unsafe fn through_hosts<T: Plain>(
        &self,
        items: DeviceSlice<T>,
        sends: &[(usize, Range<usize>)],
        received: &mut DeviceVec<T>,
        arrivals: &[(usize, Range<usize>)],
        work: &mut dyn FnMut() -> Outcome<()>,
    ) -> Outcome<()> {
        let mut downloads = HashMap::new();
        for (_, range) in sends {
            if let Entry::Vacant(entry) = downloads.entry(range) {
                entry.insert(items.slice(range.clone()).to_vec()?);
            }
        }
        let outgoing = sends.iter().map(|(rank, range)| Message::new(*rank, downloads[range].as_ptr(), range.len()));
        let lens: Vec<_> = arrivals.iter().map(|(rank, range)| (*rank, range.len())).collect();
        let (len, mut staged) = (lens.iter().map(|&(_, len)| len).sum(), Vec::<MaybeUninit<T>>::new());
        staged.try_reserve_exact(len).map_err(|error| Stop::Own(format!("the host's {error}")))?;
        let incoming = Message::in_a_row(staged.as_mut_ptr(), &lens).collect();
        // SAFETY: the messages are in the host's memory, and are kept until the end.
        let outcome = unsafe { self.carry(TypeId::of::<T>(), outgoing.collect(), incoming, None, work) };
        let staged = keep_if_sound(staged, outcome, false)?;
        // SAFETY: by this method's contract, every item has arrived.
        let mut rest = unsafe { std::slice::from_raw_parts(staged.as_ptr().cast::<T>(), len) };
        for (_, range) in arrivals {
            let arrival = rest.split_off(..range.len()).expect("there is room for every arrival");
            received.slice_mut(range.clone()).copy_from_host(arrival)?;
        }
        Ok(())
    }

    /// Votes, and then carries the messages by `nccl`, or by the hosts' link without it.
    ///
    /// # Safety
    /// As for [`Link::exchange`](crate::link::Link::exchange), if the vote passes.
    unsafe fn carry(
        &self,
        item_type: TypeId,
        sends: Vec<Message>,
        receives: Vec<Message>,
        nccl: Option<&Nccl>,
        work: &mut dyn FnMut() -> Outcome<()>,
    ) -> Outcome<()> {
        let Some(link) = &self.team.link else { return work() };
        // Loading a kernel waits for all of a GPU's streams, and so for NCCL's, where no timeout could end the wait.
        // The work therefore overlaps only after it has run once.
        let signature = self.signature();
        let overlaps = self.team.familiar_calls.borrow().contains(&signature);
        self.vote(item_type)?;

        let mut worked = None;
        let meanwhile = &mut || worked = overlaps.then(|| catch_panic(&mut *work));
        // SAFETY: by this method's contract.
        let exchange = |mail: &Mail| unsafe {
            match nccl {
                Some(nccl) => nccl.exchange(mail, meanwhile),
                None => link.exchange(mail, meanwhile),
            }
        };
        self.team.exchange(sends, receives, exchange).map_err(Stop::Told)?;
        worked.unwrap_or_else(work)?;
        self.team.familiar_calls.borrow_mut().insert(signature);
        Ok(())
    }
}
