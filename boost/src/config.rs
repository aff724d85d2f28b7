//! The parameters of training, under LightGBM's names.

use crate::{Error, Result, limits};
use std::str::FromStr;

macro_rules! parameters {
    ($(#[doc = $help:literal] $name:ident: $type:ty = $default:expr,)*) => {
        /// The parameters of training. Names, meanings and defaults are LightGBM's.
        ///
        /// ```
        /// let mut config = warpline_boost::Config::default();
        /// config.num_leaves = 255;
        /// config.set("objective", "binary")?;
        /// assert_eq!(config.objective, "binary");
        /// # Ok::<(), warpline_boost::Error>(())
        /// ```
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub struct Config {
            $(#[doc = $help] pub $name: $type,)*
        }

        impl Default for Config {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        impl Config {
            /// Sets the parameter `name` from text. Ranges are checked when training starts.
            ///
            /// ```
            /// let mut config = warpline_boost::Config::default();
            /// assert!(config.set("learning_rate", "0.05").is_ok());
            /// assert!(config.set("learning_speed", "0.05").is_err());
            /// ```
            pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
                match name {
                    $(stringify!($name) => self.$name = parse(name, value)?,)*
                    _ => return Err(Error::parameter(name, "is not a parameter")),
                }
                Ok(())
            }

            /// The name, the value and a line of help of each parameter.
            ///
            /// ```
            /// let config = warpline_boost::Config::default();
            /// assert!(config.parameters().any(|(name, value, _)| name == "num_leaves" && value == "31"));
            /// ```
            pub fn parameters(&self) -> impl Iterator<Item = (&'static str, String, &'static str)> + use<> {
                [$((stringify!($name), self.$name.to_string(), $help.trim()),)*].into_iter()
            }
        }
    };
}

parameters! {
    /// What to learn: regression, binary, multiclass or multiclassova.
    objective: String = "regression".into(),
    /// Classes of a multiclass objective.
    num_class: usize = 1,
    /// Rounds of boosting. Each grows a tree for every class.
    num_iterations: usize = 100,
    /// The factor of every leaf's value.
    learning_rate: f64 = 0.1,
    /// The most leaves of a tree.
    num_leaves: usize = 31,
    /// The greatest depth of a leaf; no limit unless above 0.
    max_depth: i32 = -1,
    /// The most bins of a feature, up to 256.
    max_bin: usize = 255,
    /// The fewest rows in a bin.
    min_data_in_bin: usize = 3,
    /// The fewest rows in a leaf, as estimated from their hessians.
    min_data_in_leaf: usize = 20,
    /// The least sum of hessians in a leaf.
    min_sum_hessian_in_leaf: f64 = 1e-3,
    /// L1 regularisation of leaf values.
    lambda_l1: f64 = 0.0,
    /// L2 regularisation of leaf values.
    lambda_l2: f64 = 0.0,
    /// The gain that a split must exceed.
    min_gain_to_split: f64 = 0.0,
    /// Whether scores start at the best constant instead of 0.
    boost_from_average: bool = true,
    /// The slope of the logistic function, for binary and multiclassova.
    sigmoid: f64 = 1.0,
    /// The weight of positive rows, for binary and multiclassova.
    scale_pos_weight: f64 = 1.0,
    /// Whether to weigh the rarer label up to the commoner, for binary and multiclassova.
    is_unbalance: bool = false,
    /// Whether regression fits the labels' square roots.
    reg_sqrt: bool = false,
}

fn parse<T: FromStr<Err: std::fmt::Display>>(name: &str, value: &str) -> Result<T> {
    value.trim().parse().map_err(|cause| Error::parameter(name, format!("cannot be `{value}`: {cause}")))
}

pub(crate) fn check_positive(name: &str, value: f64) -> Result<()> {
    check(name, value, value > 0.0 && value.is_finite(), "a number above 0")
}

pub(crate) fn check_range(name: &str, value: usize, least: usize, most: usize) -> Result<()> {
    check(name, value, (least..=most).contains(&value), &format!("from {least} to {most}"))
}

fn check(name: &str, value: impl std::fmt::Display, is_valid: bool, rule: &str) -> Result<()> {
    if is_valid { Ok(()) } else { Err(Error::parameter(name, format!("must be {rule}, not {value}"))) }
}

impl Config {
    /// Checks the parameters of the trees, as training does first. An objective checks its own.
    ///
    /// ```
    /// let mut config = warpline_boost::Config::default();
    /// config.num_leaves = 1;
    /// assert!(config.check().is_err());
    /// ```
    pub fn check(&self) -> Result<()> {
        check_range("num_iterations", self.num_iterations, 1, i32::MAX as usize)?;
        check_positive("learning_rate", self.learning_rate)?;
        check_range("num_leaves", self.num_leaves, 2, limits::LEAVES)?;
        check_range("max_bin", self.max_bin, 2, 256)?;
        check_range("min_data_in_bin", self.min_data_in_bin, 1, limits::ROWS)?;
        check_range("min_data_in_leaf", self.min_data_in_leaf, 0, limits::ROWS)?;
        [
            ("min_sum_hessian_in_leaf", self.min_sum_hessian_in_leaf),
            ("lambda_l1", self.lambda_l1),
            ("lambda_l2", self.lambda_l2),
            ("min_gain_to_split", self.min_gain_to_split),
        ]
        .into_iter()
        .try_for_each(|(name, value)| check(name, value, value >= 0.0 && value.is_finite(), "0 or more"))
    }
}
