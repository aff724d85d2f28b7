//! The kernels behind Warpline's primitives.
//!
//! Each is generic over a source, a sink and its shape: `THREADS` to a block, each holding about `BYTES` of input.
//! Its fields are public, and the host that fills them in upholds what their comments say.
#![allow(missing_docs)]

mod apply;
mod reduce;
mod run_fold;
mod scan;
mod segment_fold;
mod select;

pub use apply::Apply;
pub use reduce::Reduce;
pub use run_fold::RunFold;
pub use scan::Scan;
pub use segment_fold::{Seam, SegmentFold};
pub use select::Select;
