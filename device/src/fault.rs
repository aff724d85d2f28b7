//! How a failure inside a kernel reaches the host.

use crate::{DevicePtr, instruction};

/// Why guarded code stopped.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Failure {
    /// One of the constants below, which also say what the other two fields hold.
    pub kind: u64,
    #[allow(missing_docs)]
    pub first: u64,
    #[allow(missing_docs)]
    pub second: u64,
}

impl Failure {
    /// A panic: the key of its place in the source.
    pub const PANIC: u64 = 0;
    /// An index to read from, and the length that it passes.
    pub const GATHER_INDEX: u64 = 1;
    /// An index to write to, and the length that it passes.
    pub const SCATTER_INDEX: u64 = 2;
    /// The place of an offset that is lower than the one before, and its value.
    pub const OFFSET_DECREASES: u64 = 3;
    /// An offset, and the length that it passes.
    pub const OFFSET_PAST_END: u64 = 4;
    /// The number of items, and the length of the target that cannot hold them.
    pub const TARGET_TOO_SHORT: u64 = 5;
    /// An item's group, and the number of groups that it passes.
    pub const GROUP_INDEX: u64 = 6;
    /// The index of an item that was never set, and the length of its vector.
    pub const UNSET_ITEM: u64 = 7;
    /// More items than can be counted.
    pub const TOO_LONG: u64 = 8;
    /// The most keys that a closure which edits a map said it would insert.
    pub const TOO_MANY_INSERTS: u64 = 9;
    /// An index into a grid, and the side that it passes. The number of its axis is added to the kind.
    pub const GRID_INDEX: u64 = 1 << 16;

    #[inline(always)]
    fn complement(self) -> Self {
        Self { kind: !self.kind, first: !self.first, second: !self.second }
    }
}

/// Stops guarded code because of bad input.
#[inline(always)]
pub fn fail(kind: u64, first: usize, second: usize) -> ! {
    // SAFETY: no pointer is involved, and outside a device it panics.
    unsafe { instruction::fail(kind, first as u64, second as u64) }
}

/// The first failure on a stream, in memory that the host reads. It starts as zeros.
///
/// Its words may reach the host in any order. No fence orders them, because one fence anywhere in a kernel makes the assembler
/// turn each `RED` into a slower `ATOM`. The failure is therefore also written as its complement, and the host accepts it
/// only when the two copies agree.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Report {
    /// The number of the launch that failed, or 0.
    pub launch: u64,
    /// Why it did.
    pub failure: Failure,
    /// The complement of `failure`.
    echo: Failure,
}

impl Report {
    /// Whether all of a failure has arrived.
    pub fn is_whole(&self) -> bool {
        self.launch != 0 && self.failure == self.echo.complement()
    }
}

/// A launch's link to the fault record of its stream.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Watch {
    /// The GPU that runs the launch, counted from 1, or 0 for the host. The compile step expects it first.
    pub gpu: u16,
    /// Whether an earlier launch may have failed.
    pub is_in_doubt: bool,
    /// What tags this launch's words on a board, which is never 0. The compile step expects it at byte 4.
    pub generation: u32,
    /// The number of the first launch that failed, or 0, in the device's own memory.
    pub failed: DevicePtr<u64>,
    /// Where that launch describes its failure.
    pub report: DevicePtr<Report>,
    /// This launch's number, which is never 0.
    pub launch: u64,
}

impl Watch {
    /// Whether an earlier launch failed, so that this one's input may be half-written. All threads get one answer.
    #[inline(always)]
    pub(crate) unsafe fn is_cancelled(&self) -> bool {
        // SAFETY: the host keeps the word alive. Only this launch can be changing it, from 0 to its own number.
        self.is_in_doubt && unsafe { self.failed.read(0) }.wrapping_sub(1) < self.launch - 1
    }

    /// Keeps `failure` if it is the first.
    #[inline(always)]
    pub(crate) unsafe fn record(&self, failure: Failure) {
        // SAFETY: the host keeps both alive, and only the thread that wins the word writes the report.
        unsafe {
            if instruction::compare_swap64(self.failed.as_ptr(), 0, self.launch) == 0 {
                self.report.write(0, Report { launch: self.launch, failure, echo: failure.complement() });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_that_has_arrived_in_part_never_tells_of_another_failure() {
        for (first, second) in [(0, 0), (7, u64::MAX), (u64::MAX, 3)] {
            let failure = Failure { kind: Failure::GATHER_INDEX, first, second };
            let words = [9, failure.kind, first, second, !failure.kind, !first, !second];
            for arrived in 0..1 << words.len() {
                let word = |index: usize| if arrived >> index & 1 == 1 { words[index] } else { 0 };
                let part =
                    |start: usize| Failure { kind: word(start), first: word(start + 1), second: word(start + 2) };
                let report = Report { launch: word(0), failure: part(1), echo: part(4) };
                assert!(!report.is_whole() || (report.launch, report.failure) == (9, failure));
                assert!(report.is_whole() || arrived != 0x7F);
            }
        }
    }
}
