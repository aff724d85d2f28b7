//! Relaxed atomics on global or shared memory, seen by the whole device. Order them with `Thread::fence`.
//!
//! Use these in kernels, not `core::sync::atomic`, whose orderings and scope do not carry over to the GPU.
//!
//! ```
//! # use warpline::kernel::*;
//! # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
//! let mut tickets = [0];
//! // SAFETY: all accesses are atomic, and in bounds.
//! let mut drawn = unsafe { each_thread_on(&mut tickets, |_, _, next| atomic::fetch_add(next.as_ptr(), 1)) }?;
//! drawn.sort();
//! assert!(drawn.into_iter().eq(0..128));
//! # Ok::<(), warpline::Error>(())
//! ```

use crate::Item;
use crate::instruction::{self, Update};
use core::mem::MaybeUninit;

mod sealed {
    #[diagnostic::on_unimplemented(
        message = "`AtomicNumber` is sealed, so `{Self}` cannot implement it",
        note = "atomics take numbers of 32 or 64 bits, so store such a number and convert it in the closure"
    )]
    pub trait Word: Sized {
        const ADD: super::Update;
        const IS_SIGNED: bool;
        fn to_word(self) -> u64;
        fn from_word(word: u64) -> Self;
        fn is_nan(&self) -> bool;
    }
}

/// A number of 32 or 64 bits.
///
/// ```
/// # use warpline::kernel::*;
/// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
/// unsafe fn add_twice<T: atomic::AtomicNumber>(place: *mut T, operand: T) {
///     unsafe { atomic::fetch_add(place, operand) };
///     unsafe { atomic::fetch_add(place, operand) };
/// }
///
/// let mut total = [0];
/// // SAFETY: all accesses are atomic, and in bounds.
/// unsafe { each_thread_on(&mut total, |_, _, total| add_twice(total.as_ptr(), 1)) }?;
/// assert_eq!(total, [256]);
/// # Ok::<(), warpline::Error>(())
/// ```
pub trait AtomicNumber: Item + sealed::Word + 'static {}

/// An integer of 32 or 64 bits.
///
/// ```
/// # use warpline::kernel::*;
/// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
/// unsafe fn widen<T: atomic::AtomicInteger>(range: DevicePtr<T>, value: T) {
///     unsafe { atomic::fetch_min(range.as_ptr(), value) };
///     unsafe { atomic::fetch_max(range.offset(1).as_ptr(), value) };
/// }
///
/// let mut range = [u32::MAX, 0];
/// // SAFETY: all accesses are atomic, and in bounds.
/// unsafe { each_thread_on(&mut range, |thread, _, range| widen(range, thread.index() as u32)) }?;
/// assert_eq!(range, [0, 63]);
/// # Ok::<(), warpline::Error>(())
/// ```
pub trait AtomicInteger: AtomicNumber {}

macro_rules! words {
    ($($type:ty: $add:ident, $is_signed:literal, $to_word:expr, $from_word:expr, $is_nan:expr;)*) => {$(
        impl AtomicNumber for $type {}

        impl sealed::Word for $type {
            const ADD: Update = Update::$add;
            const IS_SIGNED: bool = $is_signed;

            #[inline(always)]
            fn to_word(self) -> u64 {
                $to_word(self) as u64
            }

            #[inline(always)]
            fn from_word(word: u64) -> Self {
                $from_word(word as _)
            }

            #[inline(always)]
            fn is_nan(&self) -> bool {
                $is_nan(*self)
            }
        }
    )*};
}

macro_rules! integers {
    ($($type:ty: $is_signed:literal),*) => {$(
        words!($type: Add, $is_signed, core::convert::identity, core::convert::identity::<$type>, |_| false;);
        impl AtomicInteger for $type {}
    )*};
}

integers!(u32: false, u64: false, usize: false, i32: true, i64: true, isize: true);
words! {
    f32: AddFloat, true, f32::to_bits, f32::from_bits, f32::is_nan;
    f64: AddFloat, true, f64::to_bits, f64::from_bits, f64::is_nan;
}

/// Changes a place that other threads touch only atomically, and returns its old value.
#[inline(always)]
unsafe fn update<T: AtomicNumber>(place: *mut T, update: Update, operand: T) -> T {
    // SAFETY: by this function's contract.
    T::from_word(unsafe {
        match size_of::<T>() {
            4 => instruction::atomic32(place.cast(), update, operand.to_word() as u32).into(),
            _ => instruction::atomic64(place.cast(), update, operand.to_word()),
        }
    })
}

macro_rules! updates {
    ($($(#[$doc:meta])* $name:ident: $bound:ident = $update:expr;)*) => {$(
        $(#[$doc])*
        ///
        /// # Safety
        /// Only a device calls it. `place` holds a number that other threads touch only atomically.
        #[inline(always)]
        pub unsafe fn $name<T: $bound>(place: *mut T, operand: T) -> T {
            // SAFETY: by this function's contract.
            unsafe { update(place, $update, operand) }
        }
    )*};
}

updates! {
    /// Adds, wrapping for integers, and returns the old value.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// let mut threads = [0];
    /// // SAFETY: all accesses are atomic, and in bounds.
    /// unsafe { each_thread_on(&mut threads, |_, _, threads| atomic::fetch_add(threads.as_ptr(), 1)) }?;
    /// assert_eq!(threads, [128]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fetch_add: AtomicNumber = T::ADD;
    /// Bitwise and. Returns the old value.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// let mut bits = [0b1111];
    /// // SAFETY: all accesses are atomic, and in bounds.
    /// unsafe { each_thread_on(&mut bits, |thread, _, bits| atomic::fetch_and(bits.as_ptr(), !(1 << thread.warp()))) }?;
    /// assert_eq!(bits, [0b1100]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fetch_and: AtomicInteger = Update::And;
    /// Bitwise or. Returns the old value.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// let mut bits = [0];
    /// // SAFETY: all accesses are atomic, and in bounds.
    /// unsafe { each_thread_on(&mut bits, |thread, _, bits| atomic::fetch_or(bits.as_ptr(), 1 << thread.warp())) }?;
    /// assert_eq!(bits, [0b11]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fetch_or: AtomicInteger = Update::Or;
    /// Bitwise xor. Returns the old value.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// let mut bits = [0b101];
    /// // SAFETY: all accesses are atomic, and in bounds.
    /// unsafe { each_thread_on(&mut bits, |_, _, bits| atomic::fetch_xor(bits.as_ptr(), 1)) }?;
    /// assert_eq!(bits, [0b101]); // 128 flips cancel out
    /// # Ok::<(), warpline::Error>(())
    /// ```
    fetch_xor: AtomicInteger = Update::Xor;
    /// Stores, and returns the old value.
    ///
    /// ```
    /// # use warpline::kernel::*;
    /// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
    /// // SAFETY: all accesses are atomic, and in bounds.
    /// let taken = unsafe { each_thread_on(&mut [1], |_, _, token| atomic::swap(token.as_ptr(), 0)) }?;
    /// assert_eq!(taken.iter().sum::<u32>(), 1);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    swap: AtomicNumber = Update::Swap;
}

/// Keeps the smaller, and returns the old value. Of floats, -0 is smaller than +0, and a number is kept rather than a NaN.
///
/// # Safety
/// As for [`fetch_add`].
///
/// ```
/// # use warpline::kernel::*;
/// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
/// let mut least = [99];
/// // SAFETY: all accesses are atomic, and in bounds.
/// unsafe { each_thread_on(&mut least, |thread, _, least| atomic::fetch_min(least.as_ptr(), thread.lane() as u32)) }?;
/// assert_eq!(least, [0]);
/// # Ok::<(), warpline::Error>(())
/// ```
#[inline(always)]
pub unsafe fn fetch_min<T: AtomicNumber>(place: *mut T, operand: T) -> T {
    // SAFETY: by this function's contract.
    unsafe { fetch_extreme::<T, true>(place, operand) }
}

/// Keeps the greater, and returns the old value. Of floats, +0 is greater than -0, and a number is kept rather than a NaN.
///
/// # Safety
/// As for [`fetch_add`].
///
/// ```
/// # use warpline::kernel::*;
/// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
/// let mut most = [0];
/// // SAFETY: all accesses are atomic, and in bounds.
/// unsafe { each_thread_on(&mut most, |thread, _, most| atomic::fetch_max(most.as_ptr(), thread.lane() as u32)) }?;
/// assert_eq!(most, [31]);
/// # Ok::<(), warpline::Error>(())
/// ```
#[inline(always)]
pub unsafe fn fetch_max<T: AtomicNumber>(place: *mut T, operand: T) -> T {
    // SAFETY: by this function's contract.
    unsafe { fetch_extreme::<T, false>(place, operand) }
}

/// The bits of positive floats are in the order of signed integers, and those of negative ones in the reverse order of
/// unsigned integers. So one integer update serves, unless it meets a NaN.
#[inline(always)]
unsafe fn fetch_extreme<T: AtomicNumber, const IS_MIN: bool>(place: *mut T, operand: T) -> T {
    let [signed, unsigned, reversed] = match IS_MIN {
        true => [Update::MinSigned, Update::MinUnsigned, Update::MaxUnsigned],
        false => [Update::MaxSigned, Update::MaxUnsigned, Update::MinUnsigned],
    };
    let is_negative = |number: T| number.to_word() >> (8 * size_of::<T>() - 1) & 1 == 1;
    // SAFETY: the caller's place is touched only atomically.
    unsafe {
        if const { !matches!(T::ADD, Update::AddFloat) } {
            return update(place, if T::IS_SIGNED { signed } else { unsigned }, operand);
        } else if operand.is_nan() {
            return load(place);
        }
        loop {
            let old =
                if is_negative(operand) { update(place, reversed, operand) } else { update(place, signed, operand) };
            let has_nan_stayed = old.is_nan() && is_negative(old) == IS_MIN;
            if !has_nan_stayed || compare_exchange(place, old, operand).is_ok() {
                return old;
            }
        }
    }
}

/// Stores `new` if the place holds the bits of `current`. Returns the old value, as `Ok` if it was replaced.
///
/// # Safety
/// As for [`fetch_add`].
///
/// ```
/// # use warpline::kernel::*;
/// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
/// // SAFETY: all accesses are atomic, and in bounds.
/// let claims = unsafe { each_thread_on(&mut [0], |_, _, lock| atomic::compare_exchange(lock.as_ptr(), 0, 1)) }?;
/// assert_eq!(claims.iter().filter(|claim| claim.is_ok()).count(), 1);
/// # Ok::<(), warpline::Error>(())
/// ```
#[inline(always)]
pub unsafe fn compare_exchange<T: AtomicNumber>(place: *mut T, current: T, new: T) -> Result<T, T> {
    let (current, new) = (current.to_word(), new.to_word());
    // SAFETY: by this function's contract.
    let old = T::from_word(unsafe {
        match size_of::<T>() {
            4 => instruction::compare_swap32(place.cast(), current as u32, new as u32).into(),
            _ => instruction::compare_swap64(place.cast(), current, new),
        }
    });
    if old.to_word() == current { Ok(old) } else { Err(old) }
}

/// Reads what other threads may be writing.
///
/// # Safety
/// As for [`fetch_add`].
///
/// ```
/// # use warpline::kernel::*;
/// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
/// // SAFETY: all accesses are atomic, and in bounds.
/// let seen = unsafe {
///     each_thread_on(&mut [0], |_, _, count| {
///         atomic::fetch_add(count.as_ptr(), 1);
///         atomic::load(count.as_ptr())
///     })
/// }?;
/// assert_eq!(seen.iter().max(), Some(&128));
/// # Ok::<(), warpline::Error>(())
/// ```
#[inline(always)]
pub unsafe fn load<T: AtomicNumber>(place: *const T) -> T {
    let mut value = MaybeUninit::<T>::uninit();
    // SAFETY: by this function's contract; the instruction fills `value`.
    unsafe {
        instruction::load_relaxed(value.as_mut_ptr().cast(), place.cast(), size_of::<T>());
        value.assume_init()
    }
}

/// Writes what other threads may be reading.
///
/// # Safety
/// As for [`fetch_add`].
///
/// ```
/// # use warpline::kernel::*;
/// # mod launch { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc/each_thread.rs")); } use launch::*;
/// let mut flag = [0];
/// // SAFETY: all accesses are atomic, and in bounds.
/// unsafe { each_thread_on(&mut flag, |_, _, flag| atomic::store(flag.as_ptr(), 1)) }?;
/// assert_eq!(flag, [1]);
/// # Ok::<(), warpline::Error>(())
/// ```
#[inline(always)]
pub unsafe fn store<T: AtomicNumber>(place: *mut T, value: T) {
    // SAFETY: by this function's contract.
    unsafe { instruction::store_relaxed(place.cast(), (&raw const value).cast(), size_of::<T>()) }
}
