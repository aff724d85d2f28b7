//! The atomic instructions on the host's own memory.
//!
//! Every function here needs pointers that are valid and aligned for the access, to memory that other threads touch
//! only atomically.
#![allow(unsafe_op_in_unsafe_fn)]

use crate::instruction::Update;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicI32, AtomicI64, AtomicU8, AtomicU16, AtomicU32, AtomicU64};

pub unsafe fn load(to: *mut u8, from: *const u8, bytes: usize) {
    let from = from.cast_mut();
    match bytes {
        1 => to.write(AtomicU8::from_ptr(from).load(Relaxed)),
        2 => to.cast::<u16>().write(AtomicU16::from_ptr(from.cast()).load(Relaxed)),
        4 => to.cast::<u32>().write(AtomicU32::from_ptr(from.cast()).load(Relaxed)),
        _ => to.cast::<u64>().write(AtomicU64::from_ptr(from.cast()).load(Relaxed)),
    }
}

pub unsafe fn store(to: *mut u8, from: *mut u8, bytes: usize) {
    // The compiler must assume that this wrote the item's padding, which makes it readable as an integer.
    let from = core::hint::black_box(from);
    match bytes {
        1 => AtomicU8::from_ptr(to).store(from.read(), Relaxed),
        2 => AtomicU16::from_ptr(to.cast()).store(from.cast::<u16>().read(), Relaxed),
        4 => AtomicU32::from_ptr(to.cast()).store(from.cast::<u32>().read(), Relaxed),
        _ => AtomicU64::from_ptr(to.cast()).store(from.cast::<u64>().read(), Relaxed),
    }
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
