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

/// The hash of a 32-bit integer tells it, which saves the sort four bytes for each item.
#[derive(Clone, Copy)]
pub(super) struct Within;

impl<K: HashKey> Coding<K> for Within {
    type Rest = ();

    #[inline(always)]
    fn split(key: K) -> (u32, ()) {
        (hash(key), ())
    }

    #[inline(always)]
    fn join(hash: u32, (): ()) -> K {
        assert!(is_word::<K>());
        // SAFETY: any 32 bits are such an integer.
        unsafe { transmute_copy(&unhash(hash)) }
    }
}

#[inline(always)]
pub(super) fn is_word<K: 'static>() -> bool {
    TypeId::of::<K>() == TypeId::of::<u32>() || TypeId::of::<K>() == TypeId::of::<i32>()
}

/// Runs `body` with the coding for a type of key.
macro_rules! with_coding {
    ($key:ty, |$coding:ident| $body:expr) => {
        if const { size_of::<$key>() == 4 } && super::coding::is_word::<$key>() {
            type $coding = super::coding::Within;
            $body
        } else {
            type $coding = super::coding::Beside;
            $body
        }
    };
}

pub(super) use with_coding;
