use super::keep_together;
use crate::loops::doubling;
use crate::{Thread, WARP};
use core::mem::MaybeUninit;

/// The adjacent lanes that share a chunk or a row. A warp is cut into teams of equal size, a power of two.
#[derive(Clone, Copy)]
pub(crate) struct Team<'a> {
    pub thread: Thread<'a>,
    /// A team has two to this power lanes, up to a warp.
    pub bits: u32,
    /// This lane's number in the team.
    pub member: u32,
}

impl<'a> Team<'a> {
    #[inline(always)]
    pub fn new(thread: Thread<'a>, bits: u32) -> Self {
        Self { thread, bits, member: thread.lane() as u32 & ((1 << bits) - 1) }
    }

    #[inline(always)]
    pub fn lanes(self) -> u32 {
        1 << self.bits
    }

    /// The team's number among those of the launch.
    #[inline(always)]
    pub fn number(self) -> usize {
        (self.thread.block() * self.thread.warps() * WARP + self.thread.index()) >> self.bits
    }

    /// The lane of the team's first member.
    #[inline(always)]
    pub fn leader(self) -> usize {
        self.thread.lane() - self.member as usize
    }

    /// The team's bits of a ballot.
    #[inline(always)]
    pub fn mask(self) -> u32 {
        u32::MAX >> (WARP as u32 - self.lanes()) << self.leader()
    }

    /// Gives the leader the fold of the first `count` members' values, grouped as `tree.rs` says. The whole warp calls it.
    ///
    /// # Safety
    /// Those members have values. `most` is the same for the warp, and at least `count`.
    #[inline(always)]
    pub unsafe fn fold<T: Copy>(
        self,
        mut value: MaybeUninit<T>,
        count: u32,
        most: u32,
        op: impl Fn(T, T) -> T,
    ) -> MaybeUninit<T> {
        let member = self.member;
        for distance in doubling(most) {
            let later = self.thread.shuffle_down(value, distance as usize);
            if keep_together((member & (2 * distance - 1) == 0) & (member + distance < count)) {
                // SAFETY: both members are among the first `count`.
                value.write(unsafe { op(value.assume_init(), later.assume_init()) });
            }
        }
        value
    }
}
