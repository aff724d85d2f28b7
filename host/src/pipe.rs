//! Passing host memory through a device piece by piece.

use crate::runtime::Tape;
use crate::{Device, DeviceVec, Error, Item, Result};
use std::collections::VecDeque;
use std::panic::resume_unwind;
use std::thread::{self, Scope, ScopedJoinHandle};

/// The copies under way in each direction. With two, one is always queued behind the other.
const IN_FLIGHT: usize = 2;

/// A copy on a thread of its own, since one from ordinary memory keeps its caller busy.
struct Copy<'scope, T>(ScopedJoinHandle<'scope, Result<T>>);

impl<'scope, T: Send + 'scope> Copy<'scope, T> {
    fn start(scope: &'scope Scope<'scope, '_>, copy: impl FnOnce() -> Result<T> + Send + 'scope) -> Result<Self> {
        let refused = |error| Error::Unsupported { reason: format!("`pipe` cannot start a thread: {error}") };
        thread::Builder::new().spawn_scoped(scope, copy).map(Self).map_err(refused)
    }

    fn finish(self) -> Result<T> {
        self.0.join().unwrap_or_else(|panic| resume_unwind(panic))
    }
}

impl Device {
    /// Uploads each of `pieces`, passes it through `step`, and writes the results one after another to `output`. Returns
    /// how many items those are.
    ///
    /// Uploads, kernels and downloads overlap, and the device holds about five pieces at a time, so the whole may be larger
    /// than its memory. Pieces of 32 MiB or so suit it. Slices of a [`PinnedVec`](crate::PinnedVec) move fastest.
    ///
    /// `step` gets the pieces in order, each on some stream of this device. After an error, `output` starts with the results
    /// of some pieces, and holds nothing else that is new.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// let (input, mut output) = (Vec::from_iter(0..100), [0; 100]);
    /// let kept = device.pipe(input.chunks(32), &mut output, |piece| piece.iter().filter(|x| x % 25 == 0).collect())?;
    /// assert_eq!(output[..kept], [0, 25, 50, 75]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    pub fn pipe<'a, T: Item + 'static, U: Item + 'static>(
        &self,
        pieces: impl IntoIterator<Item = &'a [T]>,
        mut output: &mut [U],
        mut step: impl FnMut(DeviceVec<T>) -> Result<DeviceVec<U>>,
    ) -> Result<usize> {
        Tape::refuse("`pipe`")?;
        let streams = (0..=2 * IN_FLIGHT).map(|_| self.new_stream()).collect::<Result<Vec<_>>>()?;
        let (mut pieces, room, mut written) = (pieces.into_iter().zip(streams.iter().cycle()).fuse(), output.len(), 0);
        thread::scope(|scope| {
            let mut upload = || pieces.next().map(|(piece, stream)| Copy::start(scope, move || stream.upload(piece)));
            let mut uploads = (0..IN_FLIGHT).filter_map(|_| upload()).collect::<Result<VecDeque<_>>>()?;
            let mut downloads = VecDeque::<Copy<()>>::new();
            while let Some(uploaded) = uploads.pop_front() {
                let piece = uploaded.finish()?;
                uploads.extend(upload().transpose()?);
                let (stream, result) = (piece.device().clone(), step(piece)?);
                // The result may not depend on all of the step's work.
                stream.synchronize()?;
                result.device().synchronize()?;
                written += result.len();
                let too_short = Error::TargetTooShort { needed: written, len: room };
                let place = output.split_off_mut(..result.len()).ok_or(too_short)?;
                if downloads.len() == IN_FLIGHT {
                    downloads.pop_front().map_or(Ok(()), Copy::finish)?;
                }
                downloads.push_back(Copy::start(scope, move || result.copy_to_host(place))?);
            }
            downloads.into_iter().try_for_each(Copy::finish).map(|()| written)
        })
    }
}
