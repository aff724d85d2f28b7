//! How a key travels through the sort: as its hash, and what else it takes to tell the key.

use std::any::TypeId;
use std::mem::transmute_copy;
use warpline_device::hash::{HashKey, hash, unhash};

pub(super) trait Coding<K>: Copy + Send + Sync + 'static {
    type Rest: HashKey;

    fn split(key: K) -> (u32, Self::Rest);

    fn join(hash: u32, rest: Self::Rest) -> K;
}

/// Any key goes beside its hash.
#[derive(Clone, Copy)]
pub(super) struct Beside;

impl<K: HashKey> Coding<K> for Beside {
    type Rest = K;

    #[inline(always)]
    fn split(key: K) -> (u32, K) {
        (hash(key), key)
    }

    #[inline(always)]
    fn join(_: u32, key: K) -> K {
        key
    }
}

/// A 32-bit integer needs nothing beside its hash, which saves the sort four bytes for each item. Unless the hash
/// must be `MIXED`, as for a table, it is the integer itself, whose constant digits the sort skips.
#[derive(Clone, Copy)]
pub(super) struct Within<const MIXED: bool>;

impl<K: HashKey, const MIXED: bool> Coding<K> for Within<MIXED> {
    type Rest = ();

    #[inline(always)]
    fn split(key: K) -> (u32, ()) {
        assert!(is_word::<K>());
        // SAFETY: such an integer is 32 bits.
        (if MIXED { hash(key) } else { unsafe { transmute_copy(&key) } }, ())
    }

    #[inline(always)]
    fn join(hash: u32, (): ()) -> K {
        assert!(is_word::<K>());
        // SAFETY: any 32 bits are such an integer.
        unsafe { transmute_copy(&if MIXED { unhash(hash) } else { hash }) }
    }
}

#[inline(always)]
pub(super) fn is_word<K>() -> bool {
    typeid::of::<K>() == TypeId::of::<u32>() || typeid::of::<K>() == TypeId::of::<i32>()
}

/// Runs `body` with the coding for a type of key.
macro_rules! with_coding {
    ($key:ty, mixed = $mixed:literal, |$coding:ident| $body:expr) => {
        if const { size_of::<$key>() == 4 } && super::coding::is_word::<$key>() {
            type $coding = super::coding::Within<$mixed>;
            $body
        } else {
            type $coding = super::coding::Beside;
            $body
        }
    };
}

pub(super) use with_coding;
