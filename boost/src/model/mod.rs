//! A trained model, and LightGBM's text format for it.

mod forest;
mod importance;
mod layout;
mod predict;
mod read;
mod record;
mod write;

pub use layout::Layout;

use crate::error::expect_len;
use crate::objective::Output;
use crate::{Error, Result};

/// Trees whose leaves add up to each class's raw score.
///
/// It is read with [`str::parse`] and written with [`ToString`] or [`save`](Self::save), in LightGBM's text format.
///
/// ```
/// # use warpline_boost::{Config, Dataset, Model};
/// # let device = warpline::Device::cpu();
/// let x: Vec<f64> = (0..100).map(f64::from).collect();
/// let y: Vec<f32> = x.iter().map(|&x| if x < 49.0 { 1.0 } else { 3.0 }).collect();
/// let mut model = warpline_boost::train(&device, &Config::default(), &Dataset::new(&x, &y)?)?;
/// model.truncate(80);
/// model.set_feature_names(&["age"])?;
///
/// let copy: Model = model.to_string().parse()?;
/// assert_eq!((copy.rounds(), copy.output().classes()), (80, 1));
/// assert_eq!(copy.feature_names(), ["age"]);
/// assert!((copy.predict(&device, &[70.0])?[0] - 3.0).abs() < 1e-3);
/// # Ok::<(), warpline_boost::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    output: Output,
    /// The `objective` line. LightGBM writes none for an objective of the caller's.
    objective: Option<String>,
    feature_names: Vec<String>,
    /// For each feature `none`, a range in brackets, or the codes of its categories.
    feature_infos: Vec<String>,
    layout: Layout,
    /// The names and values of the `parameters:` section.
    parameters: Vec<(String, String)>,
    /// The JSON of the `pandas_categorical:` line.
    pandas_categories: Option<String>,
    /// Tree `t` belongs to round `t / classes` and class `t % classes`.
    pub(crate) trees: Vec<Tree>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Tree {
    /// The root is first. There is one fewer than leaves.
    pub forks: Vec<Fork>,
    pub leaf_values: Vec<f64>,
    /// The codes that go left at categorical forks, as bits.
    pub category_sets: Vec<Vec<u32>>,
    /// The factor that the leaves have been given, which LightGBM needs to refit them.
    pub shrinkage: Option<f64>,
    /// Known unless the tree was read from a text without it.
    pub history: Option<History>,
}

/// What LightGBM needs for feature importances, contributions and plots of trees.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct History {
    pub gains: Vec<f64>,
    pub fork_rows: Vec<usize>,
    pub leaf_rows: Vec<usize>,
    /// The value that each fork would have as a leaf. This and the weights are empty if a model's text lacks them.
    pub fork_values: Vec<f64>,
    /// A node's weight is the sum of its rows' hessians.
    pub fork_weights: Vec<f64>,
    pub leaf_weights: Vec<f64>,
}

/// An inner node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Fork {
    /// At a categorical fork, the index of its set.
    pub threshold: f64,
    pub feature: u32,
    /// LightGBM's `decision_type`: a sum of the constants below.
    pub decision: u8,
    /// Left and right. A fork is its index, and leaf `l` is `!l`.
    pub children: [i32; 2],
}

impl Fork {
    pub const CATEGORICAL: u8 = 1;
    pub const MISSING_GOES_LEFT: u8 = 2;
    pub const ZERO_IS_MISSING: u8 = 4;
    pub const NAN_IS_MISSING: u8 = 8;

    pub fn is_categorical(&self) -> bool {
        self.decision & Self::CATEGORICAL != 0
    }
}

impl Tree {
    pub fn leaf(value: f64, rows: usize) -> Self {
        Self {
            forks: Vec::new(),
            leaf_values: vec![value],
            category_sets: Vec::new(),
            shrinkage: Some(1.0),
            history: Some(History { leaf_rows: vec![rows], leaf_weights: vec![0.0], ..History::default() }),
        }
    }
}

impl Model {
    pub(crate) fn new(output: Output, features: usize) -> Self {
        let feature_names = (0..features).map(|feature| format!("Column_{feature}")).collect();
        Self {
            output,
            objective: None,
            feature_names,
            feature_infos: vec!["none".into(); features],
            layout: Layout::default(),
            parameters: Vec::new(),
            pandas_categories: None,
            trees: Vec::new(),
        }
    }

    /// Whether the values of `feature` are the codes of categories.
    ///
    /// ```
    /// # use warpline_boost::{Config, Dataset};
    /// let data = Dataset::new(&[0.5, 3.0], &[1.0])?.with_categorical_features(&[1])?;
    /// let model = warpline_boost::train(&warpline::Device::cpu(), &Config::default(), &data)?;
    /// assert!(!model.is_categorical(0) && model.is_categorical(1));
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn is_categorical(&self, feature: usize) -> bool {
        self.feature_infos.get(feature).is_some_and(|info| info != "none" && !info.starts_with('['))
    }

    /// The codes of a categorical `feature` that training told apart. All others share the fate of a missing value.
    ///
    /// ```
    /// # use warpline_boost::{Config, Dataset};
    /// let data = Dataset::new(&[3.0, 5.0], &[0.0, 1.0])?.with_categorical_features(&[0])?;
    /// let model = warpline_boost::train(&warpline::Device::cpu(), &Config::default(), &data)?;
    /// assert_eq!(model.category_codes(0), [3, 5]);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn category_codes(&self, feature: usize) -> Vec<usize> {
        let info = self.feature_infos.get(feature).filter(|_| self.is_categorical(feature));
        info.into_iter().flat_map(|info| info.split(':')).filter_map(|code| code.parse().ok()).collect()
    }

    /// For a model that LightGBM trained on a pandas DataFrame, the JSON list of each `category` column's values. The
    /// trees take a value's place in its list as its code.
    ///
    /// ```
    /// # use warpline_boost::{Config, Dataset, Model};
    /// # let model = warpline_boost::train(&warpline::Device::cpu(), &Config::default(), &Dataset::new(&[1.0], &[2.0])?)?;
    /// let from_python: Model = format!("{model}\npandas_categorical:[[10, 20]]\n").parse()?;
    /// assert_eq!(from_python.pandas_categories(), Some("[[10, 20]]"));
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn pandas_categories(&self) -> Option<&str> {
        self.pandas_categories.as_deref()
    }

    /// A parameter of the model's training, by its main name, if the model records it.
    ///
    /// ```
    /// # use warpline_boost::{Config, Dataset};
    /// let model = warpline_boost::train(&warpline::Device::cpu(), &Config::default(), &Dataset::new(&[1.0], &[2.0])?)?;
    /// assert_eq!(model.parameter("num_leaves"), Some("31"));
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// How raw scores become predictions.
    ///
    /// ```
    /// # use warpline_boost::{Alone, Config, Dataset, Trainer, objective};
    /// # let (device, config) = (warpline::Device::best()?, Config::default());
    /// # let features: Vec<f64> = (0..100).map(f64::from).collect();
    /// # let labels: Vec<f32> = features.iter().map(|&x| if x < 49.0 { 1.0 } else { 3.0 }).collect();
    /// # let data = Dataset::new(&features, &labels)?;
    /// assert_eq!(warpline_boost::train(&device, &config, &data)?.output(), objective::Output::Raw { classes: 1 });
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn output(&self) -> Output {
        self.output
    }

    /// Rounds of boosting: the trees of each class.
    ///
    /// ```
    /// # use warpline_boost::{Alone, Config, Dataset, Trainer, objective};
    /// # let (device, config) = (warpline::Device::best()?, Config::default());
    /// # let features: Vec<f64> = (0..100).map(f64::from).collect();
    /// # let labels: Vec<f32> = features.iter().map(|&x| if x < 49.0 { 1.0 } else { 3.0 }).collect();
    /// # let data = Dataset::new(&features, &labels)?;
    /// assert_eq!(warpline_boost::train(&device, &config, &data)?.rounds(), config.num_iterations);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn rounds(&self) -> usize {
        self.trees.len() / self.output.classes()
    }

    /// Keeps the first `rounds`, as after early stopping.
    ///
    /// ```
    /// # use warpline_boost::{Alone, Config, Dataset, Trainer, objective};
    /// # let (device, config) = (warpline::Device::best()?, Config::default());
    /// # let features: Vec<f64> = (0..100).map(f64::from).collect();
    /// # let labels: Vec<f32> = features.iter().map(|&x| if x < 49.0 { 1.0 } else { 3.0 }).collect();
    /// # let data = Dataset::new(&features, &labels)?;
    /// let mut model = warpline_boost::train(&device, &config, &data)?;
    /// model.truncate(10);
    /// assert_eq!(model.rounds(), 10);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn truncate(&mut self, rounds: usize) {
        self.trees.truncate(rounds.saturating_mul(self.output.classes()));
    }

    /// One name for each feature: `Column_0` and so on, unless they were set.
    ///
    /// ```
    /// # use warpline_boost::{Alone, Config, Dataset, Trainer, objective};
    /// # let (device, config) = (warpline::Device::best()?, Config::default());
    /// # let features: Vec<f64> = (0..100).map(f64::from).collect();
    /// # let labels: Vec<f32> = features.iter().map(|&x| if x < 49.0 { 1.0 } else { 3.0 }).collect();
    /// # let data = Dataset::new(&features, &labels)?;
    /// assert_eq!(warpline_boost::train(&device, &config, &data)?.feature_names(), ["Column_0"]);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn feature_names(&self) -> &[String] {
        &self.feature_names
    }

    /// Names the features. The format allows no empty name and no white space in one.
    ///
    /// ```
    /// # use warpline_boost::{Alone, Config, Dataset, Trainer, objective};
    /// # let (device, config) = (warpline::Device::best()?, Config::default());
    /// # let features: Vec<f64> = (0..100).map(f64::from).collect();
    /// # let labels: Vec<f32> = features.iter().map(|&x| if x < 49.0 { 1.0 } else { 3.0 }).collect();
    /// # let data = Dataset::new(&features, &labels)?;
    /// let mut model = warpline_boost::train(&device, &config, &data)?;
    /// assert!(model.set_feature_names(&["shoe size"]).is_err());
    /// model.set_feature_names(&["shoe_size"])?;
    /// assert_eq!(model.feature_names(), ["shoe_size"]);
    /// # Ok::<(), warpline_boost::Error>(())
    /// ```
    pub fn set_feature_names(&mut self, names: &[impl AsRef<str>]) -> Result<()> {
        expect_len("feature names", names.len(), self.feature_names.len())?;
        let names: Vec<String> = names.iter().map(|name| name.as_ref().to_owned()).collect();
        if let Some(name) =
            names.iter().find(|name| name.is_empty() || name.contains(char::is_whitespace) || name.contains('\0'))
        {
            return Err(Error::input(format!("the feature name {name:?} is not one word")));
        }
        self.feature_names = names;
        Ok(())
    }
}
