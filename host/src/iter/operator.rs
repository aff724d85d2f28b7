//! Operators, with or without a table.

use crate::runtime::Job;
use crate::{Item, Result, Table};

/// What a fold or a scan holds until a job runs it.
pub trait Operator<T>: Copy {
    /// The function, which only the job's own work may call.
    fn bind(self, job: &Job) -> Result<impl Fn(T, T) -> T + Item>;
}

impl<T, F: Fn(T, T) -> T + Item> Operator<T> for F {
    fn bind(self, _: &Job) -> Result<impl Fn(T, T) -> T + Item> {
        Ok(self)
    }
}

/// An operator that takes a view of `table` after its operands.
#[derive(Clone, Copy)]
pub struct Reading<L, F> {
    pub(super) table: L,
    pub(super) op: F,
}

impl<T, L: Table, F: Fn(T, T, L::View) -> T + Item> Operator<T> for Reading<L, F> {
    fn bind(self, job: &Job) -> Result<impl Fn(T, T) -> T + Item> {
        let (op, view) = (self.op, self.table.viewer(job)?);
        Ok(move |left, right| op(left, right, view()))
    }
}
