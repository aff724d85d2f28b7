pub const NUMBER: usize = macros::number!();
