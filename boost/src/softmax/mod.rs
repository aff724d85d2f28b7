//! Softmax and log-softmax over the channels of a `(num, channels, spatial)` array, and their backward passes.
//!
//! A lane is all channels of one sample and one spatial place. An entry of minus infinity is masked: it gives 0, or minus
//! infinity. A lane that is all masked, or holds a NaN, is all NaN. Work is queued on the target's stream.
//!
//! ```
//! use warpline::prelude::*;
//! use warpline_boost::softmax::Softmax;
//!
//! let device = Device::best()?;
//! let softmax = Softmax::new(1, 2, 1);
//! let (input, mut shares) = (device.upload(&[2000.0f32, 2000.0])?, device.upload(&[0.0; 2])?);
//! softmax.forward(&input, &mut shares)?;
//! assert_eq!(shares.to_vec()?, [0.5, 0.5]);
//!
//! let (mut gradient, mut input_gradient) = (device.upload(&[1.0, 0.0])?, device.upload(&[0.0; 2])?);
//! softmax.backward(&shares, &gradient, &mut input_gradient)?;
//! softmax.backward_in_place(&shares, &mut gradient)?;
//! assert_eq!([gradient.to_vec()?, input_gradient.to_vec()?], [[0.25, -0.25]; 2]);
//!
//! let mut masked = device.upload(&[3.0, f64::NEG_INFINITY])?;
//! softmax.log().forward_in_place(&mut masked)?;
//! assert_eq!(masked.to_vec()?, [0.0, f64::NEG_INFINITY]);
//! # Ok::<(), warpline_boost::Error>(())
//! ```

mod cpu;
mod launch;
mod pass;
mod staged;
mod tiled;

use crate::Result;
use pass::{Backward, Forward};
use warpline::prelude::*;

mod sealed {
    pub trait Real: num_traits::Float + num_traits::AsPrimitive<f64> + Send + Sync {
        /// `exp` of a number that is not positive. For `f32` its error is a part in 10^7 for each unit of that number.
        fn quick_exp(self) -> Self;

        fn narrow(wide: f64) -> Self;
    }

    impl Real for f32 {
        #[inline(always)]
        fn quick_exp(self) -> Self {
            warpline::kernel::rough_exp2(self * std::f32::consts::LOG2_E)
        }

        #[inline(always)]
        fn narrow(wide: f64) -> Self {
            wide as f32
        }
    }

    impl Real for f64 {
        #[inline(always)]
        fn quick_exp(self) -> Self {
            self.exp()
        }

        #[inline(always)]
        fn narrow(wide: f64) -> Self {
            wide
        }
    }
}

/// `f32` or `f64`.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// use warpline_boost::softmax::{Real, Softmax};
///
/// fn shares<T: Real>(mut x: DeviceVec<T>) -> warpline_boost::Result<Vec<T>> {
///     Softmax::new(1, x.len(), 1).forward_in_place(&mut x)?;
///     Ok(x.to_vec()?)
/// }
///
/// assert_eq!(shares(device.upload(&[1f32; 2])?)?, [0.5; 2]);
/// assert_eq!(shares(device.upload(&[1f64; 4])?)?, [0.25; 4]);
/// # Ok::<(), warpline_boost::Error>(())
/// ```
pub trait Real: sealed::Real {}

impl Real for f32 {}
impl Real for f64 {}

/// Entry `(n, c, s)` is at `(n * channels + c) * spatial + s`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Shape {
    num: usize,
    channels: usize,
    spatial: usize,
}

/// The softmax of arrays of one shape.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// # use warpline_boost::softmax::Softmax;
/// let mut two_rows = device.upload(&[1.0, 1.0, 5.0, f32::NEG_INFINITY])?;
/// Softmax::new(2, 2, 1).forward_in_place(&mut two_rows)?;
/// assert_eq!(two_rows.to_vec()?, [0.5, 0.5, 1.0, 0.0]);
/// # Ok::<(), warpline_boost::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Softmax {
    shape: Shape,
    is_log: bool,
}

impl Softmax {
    /// For arrays whose entry `(n, c, s)` is at `(n * channels + c) * spatial + s`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// # use warpline_boost::softmax::Softmax;
    /// let mut two_planes = device.upload(&[1.0, 5.0, 1.0, f32::NEG_INFINITY])?;
    /// Softmax::new(1, 2, 2).forward_in_place(&mut two_planes)?;
    /// assert_eq!(two_planes.to_vec()?, [0.5, 1.0, 0.5, 0.0]);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn new(num: usize, channels: usize, spatial: usize) -> Self {
        Self { shape: Shape { num, channels, spatial }, is_log: false }
    }

    /// The log-softmax of the same shape.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// # use warpline_boost::softmax::Softmax;
    /// let mut x = device.upload(&[3.0, 3.0])?;
    /// Softmax::new(1, 2, 1).log().forward_in_place(&mut x)?;
    /// assert!((x.get(0)? - 0.5f64.ln()).abs() < 1e-12);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    #[must_use]
    pub fn log(self) -> Self {
        Self { is_log: true, ..self }
    }

    /// Writes the softmax of `input` to `output`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// # use warpline_boost::softmax::Softmax;
    /// let (input, mut output) = (device.upload(&[7f32; 4])?, device.upload(&[0.0; 4])?);
    /// Softmax::new(1, 4, 1).forward(&input, &mut output)?;
    /// assert_eq!(output.to_vec()?, [0.25; 4]);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn forward<'a, T: Real>(
        &self,
        input: impl Into<DeviceSlice<'a, T>>,
        output: impl Into<DeviceSliceMut<'a, T>>,
    ) -> Result<()> {
        let (input, is_log) = (input.into(), self.is_log);
        self.shape.check(input.len())?;
        launch::run(self.shape, output.into(), false, |bind, _| Ok(Forward { input: bind.read(input)?, is_log }))
    }

    /// Replaces `data` by its softmax.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// # use warpline_boost::softmax::Softmax;
    /// let mut x = device.upload(&[7f32; 4])?;
    /// Softmax::new(1, 2, 1).forward_in_place(x.slice_mut(2..))?;
    /// assert_eq!(x.to_vec()?, [7.0, 7.0, 0.5, 0.5]);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn forward_in_place<'a, T: Real>(&self, data: impl Into<DeviceSliceMut<'a, T>>) -> Result<()> {
        launch::run(self.shape, data.into(), true, |_, input| Ok(Forward { input, is_log: self.is_log }))
    }

    /// From the forward pass's `output` and the loss's `gradient` by it, writes the gradient by the input.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// # use warpline_boost::softmax::Softmax;
    /// let (output, gradient) = (device.upload(&[0.5f32, 0.5])?, device.upload(&[1.0, 0.0])?);
    /// let mut input_gradient = device.upload(&[0.0; 2])?;
    /// Softmax::new(1, 2, 1).backward(&output, &gradient, &mut input_gradient)?;
    /// assert_eq!(input_gradient.to_vec()?, [0.25, -0.25]);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn backward<'a, T: Real>(
        &self,
        output: impl Into<DeviceSlice<'a, T>>,
        gradient: impl Into<DeviceSlice<'a, T>>,
        input_gradient: impl Into<DeviceSliceMut<'a, T>>,
    ) -> Result<()> {
        let (output, gradient, is_log) = (output.into(), gradient.into(), self.is_log);
        self.shape.check(output.len())?;
        self.shape.check(gradient.len())?;
        launch::run(self.shape, input_gradient.into(), false, |bind, _| {
            Ok(Backward { output: bind.read(output)?, gradient: bind.read(gradient)?, is_log })
        })
    }

    /// As [`backward`](Self::backward), replacing `gradient`.
    ///
    /// ```
    /// # use warpline::prelude::*;
    /// # let device = Device::best()?;
    /// # use warpline_boost::softmax::Softmax;
    /// let (output, mut gradient) = (device.upload(&[0.5f32, 0.5])?, device.upload(&[1.0, 0.0])?);
    /// Softmax::new(1, 2, 1).backward_in_place(&output, &mut gradient)?;
    /// assert_eq!(gradient.to_vec()?, [0.25, -0.25]);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn backward_in_place<'a, T: Real>(
        &self,
        output: impl Into<DeviceSlice<'a, T>>,
        gradient: impl Into<DeviceSliceMut<'a, T>>,
    ) -> Result<()> {
        let (output, is_log) = (output.into(), self.is_log);
        self.shape.check(output.len())?;
        launch::run(self.shape, gradient.into(), true, |bind, gradient| {
            Ok(Backward { output: bind.read(output)?, gradient, is_log })
        })
    }
}

impl Shape {
    fn check(self, len: usize) -> Result<()> {
        let Self { num, channels, spatial } = self;
        if num.saturating_mul(channels).saturating_mul(spatial) == len {
            return Ok(());
        }
        Err(crate::Error::input(format!(
            "an array of {len} entries does not have the shape ({num}, {channels}, {spatial})"
        )))
    }
}
