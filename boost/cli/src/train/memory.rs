//! Refusing, before they are binned, rows that the device cannot hold. A small sparse file may stand for many cells.

use super::Inputs;
use anyhow::{Result, ensure};
use sysinfo::{MemoryRefreshKind, RefreshKind, System};
use warpline::{Device, DeviceKind, DeviceVec};

pub fn check(inputs: &Inputs, device: &Device) -> Result<()> {
    let features = inputs.table.schema.feature_names.len();
    let rows = inputs.training().dealt().own_rows.len();
    let valid_rows = inputs.validation().map_or(0, |valid| valid.dealt().own_rows.len());
    let bytes = (2 * rows + valid_rows) * features;
    // The host grants more memory than it has, and ends the process that uses it.
    let is_there = device.kind() == DeviceKind::Cuda || host_memory().is_none_or(|available| bytes as u64 <= available);
    // SAFETY: the vector is dropped without being read.
    let is_granted = || unsafe { DeviceVec::<u8>::uninit(device, bytes) }.is_ok();
    ensure!(
        is_there && is_granted(),
        "{}: training needs {:.1} GB, which {} does not have free: each of {rows} rows takes two bytes for each of \
        {features} features, even if most cells are 0",
        inputs.table.path.display(),
        bytes as f64 / 1e9,
        if device.kind() == DeviceKind::Cuda { "the GPU" } else { "the host" },
    );
    Ok(())
}

/// The free bytes of the machine, within the limit of a container, if the system tells them.
fn host_memory() -> Option<u64> {
    let system = System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::everything()));
    let limit = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
    (system.total_memory() > 0).then(|| system.available_memory().min(limit) + system.free_swap())
}
