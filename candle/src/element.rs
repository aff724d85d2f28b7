//! The element types that candle and Warpline share.

use candle_core::WithDType;
use dlpk::DLDataTypeCode;
use half::{bf16, f16};
use std::ops::Add;
use warpline::{NanLast, SortKey};

/// The type of a tensor's elements: `u8`, `u32`, `i16`, `i32`, `i64`, `f16`, `bf16`, `f32` or `f64`.
pub trait Element: sealed::Element {}

/// An element that is a float: `f16`, `bf16`, `f32` or `f64`.
pub trait Float: Element + sealed::Float {}

mod sealed {
    use super::*;

    #[cfg(feature = "cuda")]
    pub trait OnGpu: candle_core::cuda::CudaDType + candle_core::cuda::cudarc::driver::DeviceRepr {}
    #[cfg(not(feature = "cuda"))]
    pub trait OnGpu {}

    pub trait Element: WithDType + SortKey + bytemuck::Pod + warpline::interop::dlpack::Element + OnGpu {
        /// The element as it is sorted and compared. Both zeros are equal, and so are all NaNs, which come last.
        type Key: SortKey + PartialEq;
        const DLPACK_CODE: DLDataTypeCode;

        fn to_key(self) -> Self::Key;
        fn from_key(key: Self::Key) -> Self;
    }

    pub trait Float {
        /// The type in which sums accumulate.
        type Wide: SortKey + Add<Output = Self::Wide> + Into<f64>;

        fn widen(self) -> Self::Wide;
        fn narrow(wide: Self::Wide) -> Self;
    }
}

macro_rules! element {
    ($type:ty, $code:ident, $key:ty, $to_key:expr, $from_key:expr) => {
        impl Element for $type {}
        impl sealed::OnGpu for $type {}

        impl sealed::Element for $type {
            type Key = $key;
            const DLPACK_CODE: DLDataTypeCode = DLDataTypeCode::$code;

            #[inline]
            fn to_key(self) -> $key {
                $to_key(self)
            }

            #[inline]
            fn from_key(key: $key) -> Self {
                $from_key(key)
            }
        }
    };
}

macro_rules! integer {
    ($type:ty, $code:ident) => {
        element!($type, $code, $type, std::convert::identity, std::convert::identity);
    };
}

macro_rules! float {
    ($type:ty, $code:ident, $wide:ty, $narrow:path) => {
        element!($type, $code, NanLast<$type>, NanLast, |NanLast(value)| value);

        impl Float for $type {}

        impl sealed::Float for $type {
            type Wide = $wide;

            #[inline]
            fn widen(self) -> $wide {
                self.into()
            }

            #[inline]
            fn narrow(wide: $wide) -> Self {
                $narrow(wide)
            }
        }
    };
}

integer!(u8, kDLUInt);
integer!(u32, kDLUInt);
integer!(i16, kDLInt);
integer!(i32, kDLInt);
integer!(i64, kDLInt);
float!(f16, kDLFloat, f32, f16::from_f32);
float!(bf16, kDLBfloat, f32, bf16::from_f32);
float!(f32, kDLFloat, f32, std::convert::identity);
float!(f64, kDLFloat, f64, std::convert::identity);
