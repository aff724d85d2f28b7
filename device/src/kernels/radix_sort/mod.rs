//! A radix sort: one launch counts all digits, and then one for each digit moves the items. A segment that fits in shared
//! memory needs only one block and one launch.

mod count_digits;
mod digit_states;
mod in_block;
mod pass;
mod ranks;

pub use count_digits::CountDigits;
pub use digit_states::DigitStates;
pub use in_block::RadixInBlock;
pub use pass::RadixPass;
