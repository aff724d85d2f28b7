//! The methods that change a vector's items where they are.

mod grow;
mod sort;
mod update;
mod using;
