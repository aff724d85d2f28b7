//! What planning needs to know of a device.

use std::num::NonZero;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    /// The compute capability, times ten.
    pub capability: u32,
    pub multiprocessors: usize,
    pub shared_bytes: usize,
}

impl Limits {
    /// An H100 with few multiprocessors, so that small tests reach the loops of large inputs.
    pub(super) const OF_HOST: Self = Self { capability: 90, multiprocessors: 2, shared_bytes: 227 * 1024 };

    /// Lowered as the environment says, by which tests take the paths of a smaller GPU, or of a longer input.
    pub(super) fn for_tests(self) -> Self {
        static MOST: LazyLock<[usize; 2]> = LazyLock::new(|| {
            let number = |name| test_setting(name).and_then(|text| text.parse().ok()).map_or(usize::MAX, NonZero::get);
            [number("WARPLINE_TEST_MULTIPROCESSORS"), number("WARPLINE_TEST_SHARED_KIB").saturating_mul(1024)]
        });
        let [multiprocessors, shared_bytes] = *MOST;
        Self {
            multiprocessors: self.multiprocessors.min(multiprocessors),
            shared_bytes: self.shared_bytes.min(shared_bytes),
            ..self
        }
    }
}

/// The environment variable `name`, in a build for Warpline's own tests.
pub(super) fn test_setting(name: &str) -> Option<String> {
    if cfg!(feature = "test-settings") { std::env::var(name).ok() } else { None }
}
