//! Where in its object a pointer may point, and which bytes an access there may touch.

use super::offset::Offset;
use super::span::Span;
use crate::step::llvm::{Opcode, Value};

/// The length of an access that is known only at run time.
pub const TO_THE_END: u64 = 1 << 48;

/// The step of its offset keeps the fields of an array's items apart, and its span keeps the array from its neighbours.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    offset: Offset,
    span: Span,
}

impl Place {
    pub const ANY: Self = Self { offset: Offset::ANY, span: Span::ALL };

    pub fn exact(start: i64) -> Self {
        Self { offset: Offset::exact(start), span: Span::exact(start) }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { offset: self.offset.plus(other.offset), span: self.span.plus(other.span) }
    }

    /// What holds of both.
    pub fn either(self, other: Self) -> Self {
        Self { offset: self.offset.either(other.offset), span: self.span.widened(other.span) }
    }

    pub fn stretch(self, len: u64) -> Stretch {
        Stretch { offset: self.offset, len, span: self.span.extended(len) }
    }
}

/// `len` bytes at `offset`, as far as they lie in `span`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stretch {
    offset: Offset,
    len: u64,
    span: Span,
}

impl Stretch {
    pub const WHOLE: Self = Self { offset: Offset::ANY, len: 1, span: Span::ALL };

    pub fn meets(self, other: Self) -> bool {
        self.span.overlap(other.span).is_some() && self.offset.meets(self.len, other.offset, other.len)
    }

    /// Its part of an object of `size` bytes. There are only so many of those, so copies within one come to an end.
    pub fn inside(self, size: u64) -> Option<Self> {
        let span = self.span.overlap(Span::exact(0).extended(size))?;
        match self.offset.step {
            0 => clipped(self.offset.start, self.len, size).map(|(start, len)| Place::exact(start).stretch(len)),
            step => Some(Self { offset: self.offset, len: self.len.min(step), span }),
        }
    }

    /// Where its bytes may land, when the stretch `from` is copied to the stretch `to`, which lies `distance` further.
    pub fn copied(self, from: Self, to: Self, distance: Offset) -> Vec<Self> {
        let span = match distance.step {
            0 => self.span.plus(Span::exact(distance.start)).overlap(to.span),
            _ => Some(to.span),
        };
        let Some(span) = span else { return Vec::new() };
        let moved = Self { offset: self.offset.plus(distance), len: self.len, span };
        // Both `moved` and the parts of the target hold them all. The parts are smaller, if they keep to its step.
        let keeps_step = to.offset.plus(from.offset).step.is_multiple_of(distance.step);
        if !keeps_step && !(1..=moved.len).contains(&moved.offset.step) {
            return vec![moved];
        }
        let parts = parts_within(self.offset.minus(from.offset), self.len, from.len).into_iter();
        parts.map(|(skipped, len)| Self { offset: to.offset.plus(skipped), len, span }).collect()
    }
}

/// Offsets and lengths that cover what `len` bytes at `offset` have of the first `size` bytes.
fn parts_within(offset: Offset, len: u64, size: u64) -> Vec<(Offset, u64)> {
    let starts = match offset.step {
        0 => vec![offset.start],
        step if len >= step => return vec![(Offset::exact(0), size)],
        step if size > step => return vec![(offset, len)],
        step => vec![offset.start - step as i64, offset.start],
    };
    let parts = starts.into_iter().filter_map(|start| clipped(start, len, size));
    parts.map(|(start, len)| (Offset::exact(start), len)).collect()
}

fn clipped(start: i64, len: u64, size: u64) -> Option<(i64, u64)> {
    let (start, end) = (start.max(0), start.saturating_add_unsigned(len).min(size as i64));
    (start < end).then(|| (start, (end - start) as u64))
}

/// A pointer as `base`, plus `fixed` bytes, plus each index times its stride.
pub struct Address {
    pub base: Value,
    fixed: i64,
    indices: Vec<(Value, i64)>,
    span: Span,
}

impl Address {
    /// Looks through all offset instructions, in the module of `function`.
    pub fn of(pointer: Value, function: Value) -> Self {
        let mut address = Self { base: pointer, fixed: 0, indices: Vec::new(), span: Span::exact(0) };
        while is_offset(address.base) {
            address.look_through(address.base, function);
        }
        address
    }

    fn look_through(&mut self, offset: Value, function: Value) {
        // The first index counts whole items, as if they were in an array.
        let mut ty = offset.indexed_type().array(0);
        for index in offset.operands().skip(1) {
            let (start, part) = function.part_of(ty, index.as_integer().unwrap_or(0));
            if ty.is_struct() {
                self.fixed = self.fixed.wrapping_add(start as i64);
                self.span = self.span.plus(Span::exact(start as i64));
            } else {
                let stride = function.size_of(part) as i64;
                self.indices.push((index, stride));
                self.span = self.span.plus(Span::of_index(index, stride, offset));
            }
            ty = part;
        }
        self.base = offset.operand(0);
    }

    /// How far it lies from its base.
    pub fn place(&self) -> Place {
        Place { offset: total(self.fixed, &self.indices), span: self.span }
    }

    /// How far it lies beyond `other`, given the places of their bases. An index that both have cancels out.
    pub fn beyond(&self, base: Place, other: &Self, other_base: Place) -> Offset {
        let mut indices = self.indices.clone();
        for &(index, stride) in &other.indices {
            match indices.iter_mut().find(|(own, _)| *own == index) {
                Some((_, own_stride)) => *own_stride -= stride,
                None => indices.push((index, -stride)),
            }
        }
        base.offset.minus(other_base.offset).plus(total(self.fixed.wrapping_sub(other.fixed), &indices))
    }
}

fn total(fixed: i64, indices: &[(Value, i64)]) -> Offset {
    let terms = indices.iter().map(|&(index, stride)| Offset::of_index(index).times(stride));
    terms.fold(Offset::exact(fixed), Offset::plus)
}

/// Whether `value` is an offset from a pointer. One from null is rustc's way to turn an integer into a pointer.
pub fn is_offset(value: Value) -> bool {
    value.is(Opcode::OFFSET) && value.operand(0) != value.operand(0).ty().zero()
}
