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

use crate::Result;
use std::convert::identity;
use warpline::iter::KnownLength;
use warpline::prelude::*;
use warpline::{Closure, Item};

mod sealed {
    pub trait Real: num_traits::Float + num_traits::AsPrimitive<f64> + Send + Sync {
        /// `exp` of a number that is not positive. For `f32` its error is a part in 10^7 for each unit of that number.
        fn quick_exp(self) -> Self;
    }

    impl Real for f32 {
        #[inline(always)]
        fn quick_exp(self) -> Self {
            warpline::math::fast::exp(self)
        }
    }

    impl Real for f64 {
        #[inline(always)]
        fn quick_exp(self) -> Self {
            self.exp()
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
        let (input, output) = (input.into(), output.into());
        self.shape.check(input.len()).and(self.shape.check(output.len()))?;
        self.run_forward(Apart(input.iter_on(output.device()), output))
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
        let mut data = data.into();
        self.shape.check(data.len())?;
        self.run_forward(Together(data.in_place()))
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
        let (output, gradient, target) = (output.into(), gradient.into(), input_gradient.into());
        self.shape.check(output.len()).and(self.shape.check(gradient.len())).and(self.shape.check(target.len()))?;
        self.run_backward(Apart(output.iter_on(target.device()).zip(gradient), target))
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
        let (output, mut gradient) = (output.into(), gradient.into());
        self.shape.check(output.len()).and(self.shape.check(gradient.len()))?;
        self.run_backward(Together(gradient.in_place().zip(output).map(|(dy, y)| (y, dy))))
    }

    fn run_forward<T: Real>(&self, entries: impl Entries<T, Entry = T>) -> Result<()> {
        match self.is_log {
            false => self.shape.normalize(entries, T::recip, |entry, factor| entry.quick_exp() * factor),
            true => self.shape.normalize(entries, T::ln, |entry, log| entry - log),
        }
    }

    fn run_backward<T: Real>(&self, entries: impl Entries<T, Entry = (T, T)>) -> Result<()> {
        match self.is_log {
            false => {
                entries.zip_fold(self.shape, (|(y, dy)| y * dy, T::add, identity), |((y, dy), sum)| y * (dy - sum))
            }
            true => entries
                .zip_fold(self.shape, (|(_, dy)| dy, T::add, identity), |((y, dy), sum)| dy - y.quick_exp() * sum),
        }
    }
}

/// The entries of an array, with the place for their results.
trait Entries<T> {
    type Entry: Item + 'static;

    /// Writes `finish` of each entry, and of `of_lane` of the fold of its lane's terms.
    fn zip_fold<A: Item>(
        self,
        shape: Shape,
        folds: (impl Fn(Self::Entry) -> A + Closure, impl Fn(A, A) -> A + Closure, impl Fn(A) -> A + Closure),
        finish: impl Fn((Self::Entry, A)) -> T + Closure,
    ) -> Result<()>;
}

/// Entries, and another vector for their results.
struct Apart<'a, I, T>(I, DeviceSliceMut<'a, T>);

/// Entries that their results replace.
struct Together<I>(I);

macro_rules! entries {
    ($type:ty, $chain:path, |$self:ident| $($write:tt)*) => {
        impl<T: Real, E: Item + 'static, I: $chain + KnownLength<Item = E>> Entries<T> for $type {
            type Entry = E;

            fn zip_fold<A: Item>(
                $self,
                Shape { num, channels, spatial }: Shape,
                (term, op, of_lane): (impl Fn(E) -> A + Closure, impl Fn(A, A) -> A + Closure, impl Fn(A) -> A + Closure),
                finish: impl Fn((E, A)) -> T + Closure,
            ) -> Result<()> {
                if [num, channels, spatial].contains(&0) {
                    return Ok(());
                }
                if spatial == 1 {
                    $self.0.chunks(channels).zip_fold(term, op).map_fold(of_lane).map(finish).$($write)*?;
                } else {
                    let lanes = $self.0.into_grid([num, channels, spatial]).along(1);
                    lanes.zip_fold(term, op).map_fold(of_lane).map(finish).$($write)*?;
                }
                Ok(())
            }
        }
    };
}

entries!(Apart<'_, I, T>, DeviceIterator, |self| write_to(self.1));
entries!(Together<I>, InPlace<Place = T>, |self| write_back());

/// What some entries add up to: the greatest, and the sum of their exponentials once that is taken from each.
type Summary<T> = (T, T);

#[inline(always)]
fn merge<T: Real>(left: Summary<T>, right: Summary<T>) -> Summary<T> {
    let (low, high) = std::hint::select_unpredictable(left.0 < right.0, (left, right), (right, left));
    // Two that are masked must not give NaN.
    let gap = if left.0 == right.0 { T::zero() } else { -(left.0 - right.0).abs() };
    (high.0, high.1 + low.1 * gap.quick_exp())
}

impl Shape {
    /// Writes `finish` of each entry less its lane's greatest, and of `of_sum` of all such differences' exponentials.
    fn normalize<T: Real>(
        self,
        entries: impl Entries<T, Entry = T>,
        of_sum: impl Fn(T) -> T + Closure,
        finish: impl Fn(T, T) -> T + Closure,
    ) -> Result<()> {
        // Multiplying by 0 lets an infinite peak spoil its whole lane.
        let of_lane = move |(peak, sum): Summary<T>| (peak, of_sum(sum + peak * T::zero()));
        let finish = move |(entry, (peak, lane)): (T, (T, T))| finish(entry - peak, lane);
        entries.zip_fold(self, (|entry| (entry, T::one()), merge, of_lane), finish)
    }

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
