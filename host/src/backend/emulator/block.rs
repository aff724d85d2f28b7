//! The state that an emulated block's threads share.

use warpline_device::WARP;

/// What a thread stops for.
#[derive(Clone, Copy, Debug)]
pub(super) enum Stop {
    /// Lets others run.
    Pause,
    /// Waits for another block.
    Sleep,
    Barrier(bool),
    Ballot(bool),
    /// Takes the `count` words of lane `from`, and offers its own.
    Shuffle {
        words: *mut u32,
        count: usize,
        from: usize,
    },
}

#[derive(Clone, Copy)]
#[repr(C, align(128))]
struct Line([u8; 128]);

pub(super) struct Block {
    pub number: usize,
    shared: Vec<Line>,
    /// The collective that each thread waits in.
    stops: Vec<Option<Stop>>,
    at_barrier: usize,
    in_warp_collective: Vec<usize>,
    pub running: usize,
}

impl Block {
    pub fn new(number: usize, threads: usize, shared_bytes: usize) -> Self {
        Self {
            number,
            shared: vec![Line([0xA5; 128]); shared_bytes.div_ceil(128)],
            stops: vec![None; threads],
            at_barrier: 0,
            in_warp_collective: vec![0; threads / WARP],
            running: threads,
        }
    }

    pub fn shared(&mut self) -> *mut u8 {
        self.shared.as_mut_ptr().cast()
    }

    /// Notes that `thread` waits in a collective. If it is the last, gives the threads that go on and their answer.
    pub fn arrive(&mut self, thread: usize, stop: Stop) -> Result<Option<(std::ops::Range<usize>, u32)>, String> {
        self.stops[thread] = Some(stop);
        let (arrived, members) = match stop {
            Stop::Barrier(_) => (&mut self.at_barrier, 0..self.stops.len()),
            _ => (&mut self.in_warp_collective[thread / WARP], thread / WARP * WARP..(thread / WARP + 1) * WARP),
        };
        *arrived += 1;
        if *arrived < members.len() {
            return Ok(None);
        }
        *arrived = 0;
        let stops = &mut self.stops[members.clone()];
        let answer = match stop {
            Stop::Barrier(_) => Some(stops.iter().any(|stop| matches!(stop, Some(Stop::Barrier(true)))).into()),
            Stop::Shuffle { count, .. } => shuffle(stops, count).map(|()| 0),
            _ => stops.iter().rev().try_fold(0, |votes, stop| match stop {
                Some(Stop::Ballot(vote)) => Some(votes << 1 | u32::from(*vote)),
                _ => None,
            }),
        };
        stops.fill(None);
        let mixed =
            || format!("the lanes of warp {} in block {} meet in different collectives", thread / WARP, self.number);
        Ok(Some((members, answer.ok_or_else(mixed)?)))
    }

    /// Says who waits for whom, if anyone does.
    pub fn describe_waits(&self) -> Option<String> {
        let (thread, stop) = self.stops.iter().enumerate().find_map(|(thread, stop)| Some((thread, (*stop)?)))?;
        let (what, arrived, needed) = match stop {
            Stop::Barrier(_) => ("a barrier", self.at_barrier, self.stops.len()),
            _ => ("a warp collective", self.in_warp_collective[thread / WARP], WARP),
        };
        Some(format!(
            "thread {thread} of block {} waits in {what} that {arrived} of {needed} threads reach",
            self.number
        ))
    }
}

/// `None` unless all lanes are in a shuffle of `count` words.
fn shuffle(lanes: &[Option<Stop>], count: usize) -> Option<()> {
    let mut moves = [(std::ptr::null_mut(), 0); WARP];
    for (lane, stop) in moves.iter_mut().zip(lanes) {
        *lane = match *stop {
            Some(Stop::Shuffle { words, count: its, from }) if its == count => {
                (words.cast::<std::mem::MaybeUninit<u32>>(), from)
            }
            _ => return None,
        };
    }
    for word in 0..count {
        // SAFETY: each lane is suspended inside its shuffle, which lends these words.
        unsafe {
            let offered = moves.map(|(words, _)| words.add(word).read());
            moves.iter().for_each(|&(words, from)| words.add(word).write(offered[from]));
        }
    }
    Some(())
}
