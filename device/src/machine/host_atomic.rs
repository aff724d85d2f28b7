//! The atomic instructions on the host's own memory.
//!
//! Every function here needs pointers that are valid and aligned for the access, to memory that other threads touch
//! only atomically.
#![allow(unsafe_op_in_unsafe_fn)]

use crate::instruction::Update;
use atomic_maybe_uninit::AtomicMaybeUninit;
use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64};

/// Runs `$body` with `$word` as the unsigned type of `$bytes`.
macro_rules! by_size {
    ($bytes:expr, $word:ident => $body:expr) => {
        match $bytes {
            1 => by_size!(@as u8, $word => $body),
            2 => by_size!(@as u16, $word => $body),
            4 => by_size!(@as u32, $word => $body),
            _ => by_size!(@as u64, $word => $body),
        }
    };
    (@as $type:ty, $word:ident => $body:expr) => {{
        type $word = $type;
        $body
    }};
}

/// The bytes may be padding, here and in [`store`].
pub unsafe fn load(to: *mut u8, from: *const u8, bytes: usize) {
    by_size!(bytes, Word => to.cast::<MaybeUninit<Word>>().write((*from.cast::<AtomicMaybeUninit<Word>>()).load(Relaxed)))
}

pub unsafe fn store(to: *mut u8, from: *const u8, bytes: usize) {
    by_size!(bytes, Word => (*to.cast::<AtomicMaybeUninit<Word>>()).store(from.cast::<MaybeUninit<Word>>().read(), Relaxed))
}

macro_rules! words {
    ($($update:ident, $compare_swap:ident: $word:ty, $atomic:ty, $signed:ty, $float:ty;)*) => {$(
        pub unsafe fn $update(word: *mut $word, update: Update, operand: $word) -> $word {
            let (unsigned, signed) = (<$atomic>::from_ptr(word), <$signed>::from_ptr(word.cast()));
            match update {
                Update::Add => unsigned.fetch_add(operand, Relaxed),
                Update::AddFloat => {
                    let add = |old| Some((<$float>::from_bits(old) + <$float>::from_bits(operand)).to_bits());
                    unsigned.fetch_update(Relaxed, Relaxed, add).unwrap_or_else(|old| old)
                }
                Update::MinSigned => signed.fetch_min(operand.cast_signed(), Relaxed).cast_unsigned(),
                Update::MaxSigned => signed.fetch_max(operand.cast_signed(), Relaxed).cast_unsigned(),
                Update::MinUnsigned => unsigned.fetch_min(operand, Relaxed),
                Update::MaxUnsigned => unsigned.fetch_max(operand, Relaxed),
                Update::And => unsigned.fetch_and(operand, Relaxed),
                Update::Or => unsigned.fetch_or(operand, Relaxed),
                Update::Xor => unsigned.fetch_xor(operand, Relaxed),
                Update::Swap => unsigned.swap(operand, Relaxed),
            }
        }

        pub unsafe fn $compare_swap(word: *mut $word, expected: $word, new: $word) -> $word {
            <$atomic>::from_ptr(word).compare_exchange(expected, new, Relaxed, Relaxed).unwrap_or_else(|old| old)
        }
    )*};
}

words! {
    update32, compare_swap32: u32, AtomicU32, AtomicI32, f32;
    update64, compare_swap64: u64, AtomicU64, AtomicI64, f64;
}
