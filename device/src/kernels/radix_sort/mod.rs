//! A radix sort: one launch counts all digits, and then one for each digit moves the items.

mod count_digits;
mod digit_states;
mod pass;

pub use count_digits::CountDigits;
pub use digit_states::DigitStates;
pub use pass::RadixPass;
