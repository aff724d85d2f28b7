//! Sinks that end in memory.

use super::Sink;
use crate::collective::store_coalesced;
use crate::registers::{self, Registers};
use crate::{DevicePtr, Item, instruction};

/// Writes each item to its place, which is aligned for the widest accesses that tile it.
#[derive(Clone, Copy, Debug)]
pub struct Store<T>(pub DevicePtr<T>);

impl<T: Item> Sink<T> for Store<T> {
    const WIDEST: usize = size_of::<T>();
    const CAN_RACE: bool = size_of::<T>() == align_of::<T>() && size_of::<T>() <= 8;

    #[inline(always)]
    unsafe fn put(&self, index: usize, item: T) {
        self.0.items().add(index).write(item);
    }

    #[inline(always)]
    fn is_aligned(&self, start: usize, count: usize) -> bool {
        registers::is_aligned(self.0.offset(start).as_ptr(), count)
    }

    #[inline(always)]
    unsafe fn put_wide(&self, start: usize, count: usize, item: impl Fn(usize) -> T) {
        store_coalesced(&Registers::from_fn(count, item), self.0.as_ptr().add(start), count);
    }

    #[inline(always)]
    unsafe fn put_racing(&self, index: usize, item: T) {
        instruction::store_relaxed(self.0.as_ptr().add(index).cast(), (&raw const item).cast(), size_of::<T>());
    }
}

/// A [`Store`] over the source of a filter, where an item goes to a place that another tile has read.
#[derive(Clone, Copy, Debug)]
pub struct Compact<T>(pub DevicePtr<T>);

impl<T: Item> Sink<T> for Compact<T> {
    const WIDEST: usize = size_of::<T>();
    const OVERWRITES_SOURCE: bool = true;

    #[inline(always)]
    unsafe fn put(&self, index: usize, item: T) {
        self.0.items().add(index).write(item);
    }

    #[inline(always)]
    fn is_aligned(&self, start: usize, count: usize) -> bool {
        Store(self.0).is_aligned(start, count)
    }

    #[inline(always)]
    unsafe fn put_wide(&self, start: usize, count: usize, item: impl Fn(usize) -> T) {
        Store(self.0).put_wide(start, count, item);
    }
}

/// Replaces what is in each place by `function(old, item)`.
#[derive(Clone, Copy, Debug)]
pub struct Update<T, F> {
    pub items: DevicePtr<T>,
    pub function: F,
}

impl<T: Item, U, F: Fn(T, U) -> T + Item> Sink<U> for Update<T, F> {
    const WIDEST: usize = size_of::<T>();

    #[inline(always)]
    unsafe fn put(&self, index: usize, item: U) {
        let place = self.items.items().add(index);
        place.write((self.function)(place.read(), item));
    }

    #[inline(always)]
    fn is_aligned(&self, start: usize, count: usize) -> bool {
        registers::is_aligned(self.items.offset(start).as_ptr(), count)
    }

    #[inline(always)]
    unsafe fn put_wide(&self, start: usize, count: usize, item: impl Fn(usize) -> U) {
        let old = Registers::load(self.items.as_ptr().add(start), count);
        Store(self.items).put_wide(start, count, |i| (self.function)(old.get(i), item(i)));
    }
}

/// A tuple of sinks unzips.
macro_rules! unzip {
    ($(($($field:tt $name:ident $sink:ident $item:ident),*))*) => {$(
        impl<$($item: Copy, $sink: Sink<$item>),*> Sink<($($item,)*)> for ($($sink,)*) {
            const WIDEST: usize = {
                let widest = size_of::<($($item,)*)>();
                $(let widest = registers::larger(widest, $sink::WIDEST);)*
                widest
            };

            #[inline(always)]
            unsafe fn put(&self, index: usize, item: ($($item,)*)) {
                $(self.$field.put(index, item.$field);)*
            }

            #[inline(always)]
            fn is_aligned(&self, start: usize, count: usize) -> bool {
                true $(& self.$field.is_aligned(start, count))*
            }

            #[inline(always)]
            unsafe fn put_wide(&self, start: usize, count: usize, item: impl Fn(usize) -> ($($item,)*)) {
                let items = Registers::from_fn(count, item);
                $(self.$field.put_wide(start, count, |i| items.get(i).$field);)*
            }
        }
    )*};
}

crate::for_tuples!(unzip);
