//! The methods that change a vector's items where they are.

mod sort;
mod update;
