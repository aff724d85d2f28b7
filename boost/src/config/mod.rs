//! The parameters of training, under LightGBM's names.

mod names;
mod text;

use crate::{Error, Result, limits};
use text::Text;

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
            /// Sets a parameter from text, by any of LightGBM's names for it, with dashes or underscores. Ranges are
            /// checked when training starts.
            ///
            /// Another parameter of LightGBM is refused, unless `value` is its default or it cannot change a model.
            ///
            /// ```
            /// let mut config = warpline_boost::Config::default();
            /// assert!(config.set("learning_rate", "0.05").is_ok());
            /// assert!(config.set("learning_speed", "0.05").is_err());
            /// assert!(config.set("n-estimators", "40").is_ok() && config.num_iterations == 40);
            /// assert!(config.set("boosting", "gbdt").is_ok() && config.set("boosting", "dart").is_err());
            /// ```
            pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
                match Self::name_of(name) {
                    // LightGBM takes a negative period as none.
                    Some("bagging_freq") if matches!(value.trim().parse(), Ok(i32::MIN..0)) => self.bagging_freq = 0,
                    $(Some(stringify!($name)) => self.$name = parse(name, value)?,)*
                    Some(main_name) => check_unsupported(name, main_name, value.trim())?,
                    None => return Err(Error::parameter(name, "is not a parameter")),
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
                [$((stringify!($name), self.$name.to_text(), $help.trim()),)*].into_iter()
            }
        }
    };
}

parameters! {
    /// What to learn: regression, regression_l1, huber, quantile, poisson, tweedie, binary, multiclass, multiclassova or lambdarank.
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
    /// The slope of the logistic function, for binary, multiclassova and lambdarank.
    sigmoid: f64 = 1.0,
    /// The weight of positive rows, for binary and multiclassova.
    scale_pos_weight: f64 = 1.0,
    /// Whether to weigh the rarer label up to the commoner, for binary and multiclassova.
    is_unbalance: bool = false,
    /// Whether regression, regression_l1 and quantile fit the labels' square roots.
    reg_sqrt: bool = false,
    /// The quantile to learn, or the error at which huber turns linear.
    alpha: f64 = 0.9,
    /// What poisson adds to the logarithm of a hessian, to keep steps short.
    poisson_max_delta_step: f64 = 0.7,
    /// The power of tweedie's variance, from 1 (Poisson) to below 2 (gamma).
    tweedie_variance_power: f64 = 1.5,
    /// The top ranks of a group whose pairs lambdarank weighs.
    lambdarank_truncation_level: usize = 30,
    /// Whether lambdarank evens out the gradients of its groups.
    lambdarank_norm: bool = true,
    /// The share of rows that a round trains on, if bagging_freq is above 0.
    bagging_fraction: f64 = 1.0,
    /// The rounds after which rows are sampled anew; 0 for no sampling.
    bagging_freq: usize = 0,
    /// The share of features that a tree may split on.
    feature_fraction: f64 = 1.0,
    /// Gives the two seeds below, where they are not set.
    seed: Option<i32> = None,
    /// The seed of the rows' samples; 3 if no seed is set.
    bagging_seed: Option<i32> = None,
    /// The seed of the features' samples; 2 if no seed is set.
    feature_fraction_seed: Option<i32> = None,
    /// A categorical feature with fewer categories than this splits one from the rest.
    max_cat_to_onehot: usize = 4,
    /// The most categories that a split sends left.
    max_cat_threshold: usize = 32,
    /// The fewest rows in a group of categories.
    min_data_per_group: usize = 100,
    /// More L2 regularisation, for splits of several categories.
    cat_l2: f64 = 10.0,
    /// Smooths the order of categories. One with fewer rows than this goes right.
    cat_smooth: f64 = 10.0,
    /// What the metric auc_mu charges for taking each class for each other, row by row; all alike if not set.
    auc_mu_weights: Vec<f64> = Vec::new(),
}

fn parse<T: Text>(name: &str, value: &str) -> Result<T> {
    T::from_text(value.trim()).map_err(|cause| Error::parameter(name, format!("cannot be `{value}`: {cause}")))
}

fn check_unsupported(name: &str, main_name: &str, value: &str) -> Result<()> {
    let number = |text: &str| bool::from_text(text).map(f64::from).or_else(|_| f64::from_text(text)).ok();
    let is_same =
        |fixed: &str| value.eq_ignore_ascii_case(fixed) || number(value).is_some_and(|own| number(fixed) == Some(own));
    match names::fixed_values(main_name) {
        Some(fixed) if fixed.split(' ').any(is_same) => Ok(()),
        Some("") => Err(Error::parameter(name, "is a parameter of LightGBM that is not supported")),
        Some(fixed) => Err(Error::parameter(
            name,
            format!("is a parameter of LightGBM that is not supported, except as `{}`", fixed.replace(' ', "`, `")),
        )),
        None if names::is_idle(main_name) => Ok(()),
        None => Err(Error::parameter(name, "is a parameter of LightGBM's program that is not supported here")),
    }
}

pub(crate) fn check_positive(name: &str, value: f64) -> Result<()> {
    check(name, value, value > 0.0 && value.is_finite(), "a number above 0")
}

pub(crate) fn check_range(name: &str, value: usize, least: usize, most: usize) -> Result<()> {
    check(name, value, (least..=most).contains(&value), &format!("from {least} to {most}"))
}

pub(crate) fn check(name: &str, value: impl std::fmt::Display, is_valid: bool, rule: &str) -> Result<()> {
    if is_valid { Ok(()) } else { Err(Error::parameter(name, format!("must be {rule}, not {value}"))) }
}

impl Config {
    /// The main name of any parameter of LightGBM, supported or not, from one of its names.
    ///
    /// ```
    /// use warpline_boost::Config;
    /// assert_eq!([Config::name_of("reg-lambda"), Config::name_of("lambda_l3")], [Some("lambda_l2"), None]);
    /// ```
    pub fn name_of(name: &str) -> Option<&'static str> {
        names::all_of(name).next()
    }

    /// The names that a parameter of LightGBM has beside its main one.
    ///
    /// ```
    /// assert!(warpline_boost::Config::aliases("learning_rate").eq(["eta", "shrinkage_rate"]));
    /// ```
    pub fn aliases(name: &str) -> impl Iterator<Item = &'static str> + use<> {
        names::all_of(name).skip(1)
    }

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
        check_range("max_cat_to_onehot", self.max_cat_to_onehot, 1, i32::MAX as usize)?;
        check_range("max_cat_threshold", self.max_cat_threshold, 1, i32::MAX as usize)?;
        check_range("min_data_per_group", self.min_data_per_group, 1, i32::MAX as usize)?;
        check_range("bagging_freq", self.bagging_freq, 0, i32::MAX as usize)?;
        for (name, share) in [("bagging_fraction", self.bagging_fraction), ("feature_fraction", self.feature_fraction)]
        {
            check(name, share, share > 0.0 && share <= 1.0, "above 0 and at most 1")?;
        }
        [
            ("cat_l2", self.cat_l2),
            ("cat_smooth", self.cat_smooth),
            ("min_sum_hessian_in_leaf", self.min_sum_hessian_in_leaf),
            ("lambda_l1", self.lambda_l1),
            ("lambda_l2", self.lambda_l2),
            ("min_gain_to_split", self.min_gain_to_split),
        ]
        .into_iter()
        .try_for_each(|(name, value)| check(name, value, value >= 0.0 && value.is_finite(), "0 or more"))
    }
}
