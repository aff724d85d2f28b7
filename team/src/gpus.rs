//! Deciding whether NCCL can carry a team's vectors, and connecting the GPUs if so.

use crate::link::{self, Nccl};
use crate::step::{Outcome, Step, Stop};
use crate::vote::signature_of;
use std::any::TypeId;
use std::collections::HashSet;
use std::rc::Rc;
use warpline::Device;

impl Step<'_> {
    /// The team's NCCL communicator, if it has one. The first call makes it, if every rank has a GPU of its own.
    pub fn nccl_for(&self, device: &Device) -> Outcome<Option<Rc<Nccl>>> {
        if self.team.nccl.get().is_none() {
            let nccl = if self.is_alone() { None } else { self.connect_gpus(device)? };
            self.team.nccl.get_or_init(|| nccl);
        }
        match self.team.nccl.get().cloned().flatten() {
            Some(nccl) if nccl.stream.uuid() != device.uuid() => {
                Err(Stop::Own(format!("the team sends vectors from {}, but this one is on {device}", nccl.stream)))
            }
            nccl => Ok(nccl),
        }
    }

    fn connect_gpus(&self, device: &Device) -> Outcome<Option<Rc<Nccl>>> {
        // NCCL refuses two ranks on one GPU, unless this variable tells it that they are on different machines.
        let gpu = device.uuid().map(|uuid| signature_of((uuid, std::env::var_os("NCCL_HOSTID"))));
        let ranks = self.all_gather((gpu, gpu.is_some() && link::load_nccl().is_ok()))?;
        let gpus: HashSet<u64> = ranks.iter().filter_map(|&(gpu, _)| gpu).collect();
        let obstacle = if gpus.len() < ranks.len() {
            Some("not every rank has a GPU of its own".into())
        } else {
            let without_nccl = ranks.iter().position(|&(_, has_nccl)| !has_nccl);
            without_nccl.map(|rank| format!("rank {rank} cannot load NCCL 2.24 or later"))
        };
        if self.team.rank() == 0 && std::env::var_os("WARPLINE_LOG").is_some_and(|log| !log.is_empty() && log != "0") {
            let route = obstacle.as_ref().map(|obstacle| format!("through the hosts' memory, as {obstacle}"));
            eprintln!("warpline: the team's vectors go {}", route.as_deref().unwrap_or("by NCCL"));
        }
        if obstacle.is_some() {
            return Ok(None);
        }

        let own = |error: crate::Error| Stop::Own(error.to_string());
        let id = (self.team.rank() == 0).then(|| Nccl::new_id(device)).transpose().map_err(own)?;
        let id = self.all_gather(id)?[0].expect("rank 0 has made the id");
        let nccl = Nccl::connect(device, id, self.team.rank(), self.team.size(), self.team.timeout.get());
        let nccl = nccl.map_err(own)?;
        // No rank may keep a communicator that another failed to join.
        self.vote(TypeId::of::<Nccl>()).inspect_err(|_| nccl.abort())?;
        Ok(Some(Rc::new(nccl)))
    }
}
