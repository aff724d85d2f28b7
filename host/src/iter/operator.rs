//! Operators, with or without a table.

use crate::runtime::Job;
use crate::{Item, Result, Table};

/// What a fold or a scan holds until a job runs it.
#[expect(unnameable_types, reason = "it is a sealed trait")]
pub trait Operator<T>: Copy {
    /// The function, which only the job's own work may call.
    fn bind(self, job: &Job) -> Result<impl Fn(T, T) -> T + Item>;
}

impl<T, F: Fn(T, T) -> T + Item> Operator<T> for F {
    fn bind(self, _: &Job) -> Result<impl Fn(T, T) -> T + Item> {
        Ok(self)
    }
}

/// An operator `F` that takes a view of the table `L` after its operands. It comes from `using`.
#[derive(Clone, Copy)]
pub struct Reading<L, F> {
    pub(super) table: L,
    pub(super) op: F,
}

debug!([L, F] Reading<L, F>);

impl<T, L: Table, F: Fn(T, T, L::View) -> T + Item> Operator<T> for Reading<L, F> {
    fn bind(self, job: &Job) -> Result<impl Fn(T, T) -> T + Item> {
        let (op, view) = (self.op, self.table.viewer(job)?);
        Ok(move |left, right| op(left, right, view()))
    }
}
