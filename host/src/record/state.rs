//! What a recording may change.

use crate::runtime::Shape;
use crate::{CheckedIndices, CheckedOffsets, DeviceMap, DeviceMultiMap, DeviceSet};
use crate::{DeviceSlice, DeviceSliceMut, DeviceValue, DeviceVec};
use std::marker::PhantomData;

/// What a [`Recording`](crate::Recording) can own and change: vectors, values, slices and numbers, and tuples, arrays,
/// `Vec`s, `Option`s and `&mut`s of them. A struct of your own adds each of its fields.
///
/// ```
/// use warpline::{DeviceValue, Fields, State, prelude::*};
///
/// struct Decay {
///     items: DeviceVec<f32>,
///     total: DeviceValue<f32>,
/// }
///
/// impl State for Decay {
///     fn list<'a>(&'a mut self, fields: &mut Fields<'a>) {
///         fields.add(&mut self.items).add(&mut self.total);
///     }
/// }
///
/// let device = Device::best()?;
/// let decay = Decay { items: device.upload(&[8.0, 24.0])?, total: device.value(0.0)? };
/// let mut halving = device.record(decay, |decay, _| {
///     decay.items.update(|x| x / 2.0)?;
///     decay.items.iter().sum_into(&mut decay.total)
/// })?;
/// halving.replay(3)?;
/// assert_eq!(halving.state().total.get()?, 4.0);
/// # Ok::<(), warpline::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the state of a recording",
    note = "pass the vectors that a round writes, as a tuple, or implement `warpline::State` for your struct",
    note = "let the closure capture whatever never changes",
    note = "a tuple has two to eight parts; nest more, as in `((a, b, c, d, e), (f, g, h, i))`"
)]
pub trait State {
    /// Adds every field to `fields`.
    fn list<'a>(&'a mut self, fields: &mut Fields<'a>);
}

/// The parts of a [`State`], which stay borrowed while a replay is queued.
pub struct Fields<'a> {
    pub(super) shape: Shape,
    borrows: PhantomData<&'a mut ()>,
}

impl<'a> Fields<'a> {
    pub(super) fn of(state: &'a mut impl State) -> Self {
        let mut fields = Self { shape: Shape::default(), borrows: PhantomData };
        fields.add(state);
        fields
    }

    /// Adds one field.
    pub fn add(&mut self, field: &'a mut impl State) -> &mut Self {
        field.list(self);
        self
    }

    /// Adds `items` that a round cannot write. Only their place matters.
    fn add_read_only<T>(&mut self, items: DeviceSlice<'_, T>) {
        self.shape.add_number(items.0.start.as_ptr().addr() as u64);
        self.shape.add_number(items.0.len as u64);
    }
}

debug!([] Fields<'_>);

/// Implements [`State`] for each type, by a body that gets the value and the fields.
macro_rules! states {
    ($([$($generics:tt)*] $type:ty => |$this:ident, $fields:ident| $body:expr;)*) => {$(
        impl<$($generics)*> State for $type {
            fn list<'a>(&'a mut self, $fields: &mut Fields<'a>) {
                let $this = self;
                $body;
            }
        }
    )*};
}

states! {
    [T] DeviceVec<T> => |items, fields| fields.shape.add_vector(items.raw());
    [T] DeviceSliceMut<'_, T> => |items, fields| fields.shape.add_vector(items.raw());
    [T] DeviceValue<T> => |value, fields| fields.add(&mut value.0);
    [] CheckedOffsets => |checked, fields| fields.add(&mut checked.offsets);
    [T] CheckedIndices<T> => |checked, fields| fields.add(&mut checked.indices);
    [K, V] DeviceMap<K, V> => |map, fields| map.0.add_to(&mut fields.shape);
    [K] DeviceSet<K> => |set, fields| set.0.add_to(&mut fields.shape);
    [K, V] DeviceMultiMap<K, V> => |map, fields| fields.add(&mut map.1).shape.add_vector(map.0.slots.raw());
    [T] DeviceSlice<'_, T> => |items, fields| fields.add_read_only(DeviceSlice(items.0));
    [T] &DeviceVec<T> => |items, fields| fields.add_read_only(DeviceSlice(items.raw()));
    [S: State] &mut S => |state, fields| fields.add(&mut **state);
    [S: State] Option<S> => |states, fields| list_all(states.as_mut_slice(), fields);
    [S: State] Vec<S> => |states, fields| list_all(states, fields);
    [S: State, const N: usize] [S; N] => |states, fields| list_all(states, fields);
    [] f32 => |number, fields| fields.shape.add_number(number.to_bits().into());
    [] f64 => |number, fields| fields.shape.add_number(number.to_bits());
}

fn list_all<'a>(states: &'a mut [impl State], fields: &mut Fields<'a>) {
    fields.shape.add_number(states.len() as u64);
    states.iter_mut().for_each(|state| state.list(fields));
}

macro_rules! integers {
    ($($type:ty),*) => {
        states! { $([] $type => |number, fields| fields.shape.add_number(*number as u64);)* }
    };
}

integers!(bool, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

impl State for () {
    fn list<'a>(&'a mut self, _: &mut Fields<'a>) {}
}

macro_rules! tuples {
    ($(($($field:tt $name:ident $state:ident $other:ident),*))*) => {
        states! { $([$($state: State),*] ($($state,)*) => |tuple, fields| fields$(.add(&mut tuple.$field))*;)* }
    };
}

warpline_device::for_tuples!(tuples);
