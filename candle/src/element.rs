//! The element types that candle and Warpline share.

use candle_core::WithDType;
use dlpk::DLDataTypeCode;
use half::{bf16, f16};
use std::convert::identity;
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
        /// An integer that is ordered as the key is. It sorts faster, but keeps no zero's sign and no NaN's bits.
        type Ordinal: SortKey + PartialEq;
        const DLPACK_CODE: DLDataTypeCode;

        fn to_key(self) -> Self::Key;
        fn from_key(key: Self::Key) -> Self;
        fn to_ordinal(self) -> Self::Ordinal;
        fn from_ordinal(ordinal: Self::Ordinal) -> Self;
    }

    pub trait Float {
        /// The type in which sums accumulate.
        type Wide: SortKey + Add<Output = Self::Wide> + Into<f64>;

        fn widen(self) -> Self::Wide;
        fn narrow(wide: Self::Wide) -> Self;
    }
}

macro_rules! element {
    ($type:ty, $code:ident, $key:ty, $to_key:expr, $from_key:expr, $ordinal:ty, $to_ordinal:expr, $from_ordinal:expr) => {
        impl Element for $type {}
        impl sealed::OnGpu for $type {}

        impl sealed::Element for $type {
            type Key = $key;
            type Ordinal = $ordinal;
            const DLPACK_CODE: DLDataTypeCode = DLDataTypeCode::$code;

            #[inline]
            fn to_key(self) -> $key {
                $to_key(self)
            }

            #[inline]
            fn from_key(key: $key) -> Self {
                $from_key(key)
            }

            #[inline]
            fn to_ordinal(self) -> $ordinal {
                $to_ordinal(self)
            }

            #[inline]
            fn from_ordinal(ordinal: $ordinal) -> Self {
                $from_ordinal(ordinal)
            }
        }
    };
}

macro_rules! integer {
    ($type:ty, $code:ident) => {
        element!($type, $code, $type, identity, identity, $type, identity, identity);
    };
}

macro_rules! float {
    ($type:ty, $code:ident, $signed:ty, $wide:ty, $narrow:path) => {
        element!(
            $type,
            $code,
            NanLast<$type>,
            NanLast,
            |NanLast(value)| value,
            $signed,
            |value: $type| {
                let number = if value.is_nan() { <$type>::NAN } else { value };
                let magnitude = number.to_bits().cast_signed() & <$signed>::MAX;
                if value.is_sign_negative() && !value.is_nan() { -magnitude } else { magnitude }
            },
            |ordinal: $signed| <$type>::from_bits(ordinal.unsigned_abs() | (ordinal & <$signed>::MIN).cast_unsigned())
        );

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
float!(f16, kDLFloat, i16, f32, f16::from_f32);
float!(bf16, kDLBfloat, i16, f32, bf16::from_f32);
float!(f32, kDLFloat, i32, f32, identity);
float!(f64, kDLFloat, i64, f64, identity);
