use super::cuda;
use crate::Error;
use warpline_device::fault::Failure;

pub(super) const UNKNOWN_FILE: &str = "<unknown>";

impl Error {
    /// What a kernel's failure means.
    pub(crate) fn of_failure(failure: Failure) -> Self {
        let (first, second) = (failure.first as usize, failure.second as usize);
        match failure.kind {
            Failure::GATHER_INDEX => Self::GatherOutOfRange { index: first, len: second },
            Failure::SCATTER_INDEX => Self::ScatterOutOfRange { index: first, len: second },
            Failure::UNSET_ITEM => Self::Unset { index: first, len: second },
            Failure::TOO_LONG => Self::TooLong,
            Failure::GROUP_INDEX => Self::GroupOutOfRange { group: first, groups: second },
            Failure::OFFSET_DECREASES => Self::OffsetsDecrease { position: first, offset: second },
            Failure::OFFSET_PAST_END => Self::OffsetPastEnd { offset: first, len: second },
            Failure::TARGET_TOO_SHORT => Self::TargetTooShort { needed: first, len: second },
            Failure::TOO_MANY_INSERTS => {
                Self::invalid(format!("a closure called `insert` more often than the {first} that `edit` was told of"))
            }
            kind @ Failure::GRID_INDEX.. => {
                Self::GridOutOfRange { axis: (kind - Failure::GRID_INDEX) as usize, index: first, len: second }
            }
            _ => {
                let (file, line) = cuda::panic_site(failure.first).unwrap_or((UNKNOWN_FILE, 0));
                Self::Panic { file: file.into(), line, message: None }
            }
        }
    }
}
