//! Reading LightGBM's text format, trusting nothing in it.

use super::{Fork, History, Layout, Model, Tree};
use crate::objective::{self, Output};
use crate::{Error, Result, limits};
use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::str::FromStr;

pub(super) fn fault<T>(line: usize, problem: impl Into<String>) -> Result<T> {
    Err(Error::Model { line, problem: problem.into() })
}

/// The `key=value` lines of the head or of one tree.
pub(super) struct Section<'a> {
    line: usize,
    pub entries: HashMap<&'a str, (usize, &'a str)>,
}

impl<'a> Section<'a> {
    fn at(line: usize) -> Self {
        Self { line, entries: HashMap::new() }
    }

    fn entry(&self, key: &str) -> Result<(usize, &'a str)> {
        self.entries.get(key).copied().map_or_else(|| fault(self.line, format!("this section has no `{key}` line")), Ok)
    }

    /// Exactly `len` values, each of which `is_valid` accepts as `rule` describes.
    fn list<T: FromStr>(&self, key: &str, len: usize, rule: &str, is_valid: impl Fn(&T) -> bool) -> Result<Vec<T>> {
        if len == 0 && !self.entries.contains_key(key) {
            return Ok(Vec::new());
        }
        let (line, text) = self.entry(key)?;
        let found = text.split_ascii_whitespace().count();
        if found != len {
            return fault(line, format!("`{key}` has {found} values, but needs {len}"));
        }
        let parse = |word: &str| match word.parse() {
            Ok(value) if is_valid(&value) => Ok(value),
            _ => fault(line, format!("`{key}` holds `{word:.40}`, which is not {rule}")),
        };
        text.split_ascii_whitespace().map(parse).collect()
    }

    pub fn count(&self, key: &str, range: RangeInclusive<usize>) -> Result<usize> {
        let rule = format!("a whole number from {} to {}", range.start(), range.end());
        Ok(self.list(key, 1, &rule, |count| range.contains(count))?[0])
    }

    /// Refuses a model that has `what`, as shown by a `key` that is not 0.
    fn refuse(&self, key: &str, what: &str) -> Result<()> {
        match self.entries.get(key) {
            Some(&(line, value)) if value != "0" => fault(line, format!("models with {what} are not supported")),
            _ => Ok(()),
        }
    }
}

impl FromStr for Model {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (sections, end) = sections(text)?;
        let head = &sections[0];
        head.refuse("average_output", "averaged trees (random forests)")?;
        let classes = head.count("num_class", 1..=limits::CLASSES)?;
        head.count("num_tree_per_iteration", classes..=classes)?;
        let features = head.count("max_feature_idx", 0..=limits::FEATURES - 1)? + 1;
        let feature_names = head.list("feature_names", features, "a name", |_| true)?;
        // Predicting does not need them.
        let infos = head.list("feature_infos", features, "a word", |info: &String| !info.contains('='));
        let mut feature_infos = infos.unwrap_or_else(|_| vec!["none".into(); features]);

        let objective = head.entries.get("objective").copied();
        let (line, name) = objective.unwrap_or((head.line, "custom"));
        let output = output(name, classes).or_else(|error| fault(line, error.to_string()))?;
        if output.classes() != classes {
            return fault(
                line,
                format!("the objective has {} classes, but `num_class` is {classes}", output.classes()),
            );
        }

        let trees = sections[1..].iter().map(|section| tree(section, features)).collect::<Result<Vec<_>>>()?;
        if trees.len() % classes != 0 {
            return fault(end, format!("{} trees do not make whole rounds of {classes} classes", trees.len()));
        }
        if head.entries.contains_key("tree_sizes") {
            head.list::<usize>("tree_sizes", trees.len(), "a size", |_| true)?;
        }
        for fork in trees.iter().flat_map(|tree| &tree.forks).filter(|fork| fork.is_categorical()) {
            if feature_infos[fork.feature as usize] == "none" {
                feature_infos[fork.feature as usize] = "-1".into();
            }
        }
        let (objective, layout) = (objective.map(|(_, text)| text.into()), Layout::read(head, features)?);
        let pandas_line = text.lines().skip(end).find_map(|line| line.strip_prefix("pandas_categorical:"));
        let mut model = Self {
            output,
            objective,
            feature_names,
            feature_infos,
            layout,
            parameters: Vec::new(),
            pandas_categories: pandas_line.map(|json| json.trim().into()),
            trees,
        };
        model.parameters = parameters(text.lines().skip(end), &model);
        Ok(model)
    }
}

/// The output of an `objective` line. Some of these can be predicted with, but not trained.
fn output(objective: &str, classes: usize) -> Result<Output> {
    Ok(match objective {
        "custom" | "fair" | "mape" | "rank_xendcg" => Output::Raw { classes },
        "fair sqrt" | "mape sqrt" => Output::SignedSquare,
        "cross_entropy" | "xentropy" => Output::Sigmoid { classes, slope: 1.0 },
        "cross_entropy_lambda" | "xentlambda" => Output::Softplus,
        "gamma" => Output::Exponential,
        _ => objective::from_model_string(objective)?.output(),
    })
}

/// The `parameters:` section among the `lines` after the trees. Predicting does not need it, so it may be cut short.
fn parameters<'a>(lines: impl Iterator<Item = &'a str>, model: &Model) -> Vec<(String, String)> {
    let section = lines.map(str::trim).skip_while(|&line| line != "parameters:");
    let entries = section.take_while(|&line| line != "end of parameters");
    let entry = |line: &str| match line.strip_prefix('[')?.strip_suffix(']')?.split_once(": ")? {
        (name @ "categorical_feature", value) if value.starts_with("name:") => {
            Some((name.into(), model.categorical_indices()))
        }
        (name, value) => Some((name.into(), value.into())),
    };
    entries.filter_map(entry).collect()
}

/// The head and the trees, and the line that ends them.
fn sections(text: &str) -> Result<(Vec<Section<'_>>, usize)> {
    let mut lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    if lines.next() != Some((1, "tree")) {
        return fault(1, "this is not a LightGBM text model, whose first line is `tree`");
    }
    let (mut sections, mut section, mut last) = (Vec::new(), Section::at(1), 1);
    for (line, content) in lines.filter(|(_, content)| !content.is_empty()) {
        last = line;
        match content.split_once('=').unwrap_or((content, "")) {
            ("end of trees", _) => {
                sections.push(section);
                return Ok((sections, line));
            }
            ("Tree", number) if number.parse() != Ok(sections.len()) => {
                return fault(line, format!("expected `Tree={}`", sections.len()));
            }
            ("Tree", _) => sections.push(std::mem::replace(&mut section, Section::at(line))),
            (key, value) => {
                if section.entries.insert(key, (line, value)).is_some() {
                    return fault(line, format!("`{key:.40}` appears twice in one section"));
                }
            }
        }
    }
    fault(last, "the model is truncated: it stops before `end of trees`")
}

fn tree(section: &Section, features: usize) -> Result<Tree> {
    section.refuse("is_linear", "linear trees")?;
    let leaves = section.count("num_leaves", 1..=limits::LEAVES)?;
    let len = leaves - 1;
    let leaf_values = section.list("leaf_value", leaves, "a finite number", |value: &f64| value.is_finite())?;
    let feature =
        section.list("split_feature", len, "one of the features", |&feature: &u32| (feature as usize) < features)?;
    let threshold = section.list("threshold", len, "a number", |threshold: &f64| !threshold.is_nan())?;
    let category_sets = category_sets(section, len)?;
    let rule = if category_sets.is_empty() { "a numerical split" } else { "a kind of split" };
    let is_known = |&decision: &u8| decision <= 11 && (decision & Fork::CATEGORICAL == 0 || !category_sets.is_empty());
    let decision = section.list("decision_type", len, rule, is_known)?;
    let children =
        |key| section.list(key, len, "a node of this tree", |child| (-(leaves as i32)..len as i32).contains(child));
    let (left, right) = (children("left_child")?, children("right_child")?);
    let fork = |at: usize| Fork {
        threshold: threshold[at],
        feature: feature[at],
        decision: decision[at],
        children: [left[at], right[at]],
    };
    let forks: Vec<Fork> = (0..len).map(fork).collect();
    check_shape(section, &forks)?;
    let is_set = |index: f64| index.fract() == 0.0 && (0.0..category_sets.len() as f64).contains(&index);
    if let Some(fork) = forks.iter().find(|fork| fork.is_categorical() && !is_set(fork.threshold)) {
        return fault(
            section.entry("threshold")?.0,
            format!("{} is not one of the sets of categories", fork.threshold),
        );
    }
    let shrinkage =
        section.list("shrinkage", 1, "a number", |factor: &f64| factor.is_finite()).ok().map(|list| list[0]);
    Ok(Tree { forks, leaf_values, category_sets, shrinkage, history: history(section, leaves) })
}

fn category_sets(section: &Section, forks: usize) -> Result<Vec<Vec<u32>>> {
    let count = if section.entries.contains_key("num_cat") { section.count("num_cat", 0..=forks)? } else { 0 };
    if count == 0 {
        return Ok(Vec::new());
    }
    let offsets: Vec<usize> = section.list("cat_boundaries", count + 1, "an offset", |_| true)?;
    if !offsets.is_sorted() {
        return fault(section.entry("cat_boundaries")?.0, "`cat_boundaries` must not fall");
    }
    let words = section.list("cat_threshold", offsets[count], "a word of 32 bits", |_| true)?;
    Ok(offsets.windows(2).map(|ends| words[ends[0]..ends[1]].to_vec()).collect())
}

/// Predicting needs none of it, so a tree may lack it.
fn history(section: &Section, leaves: usize) -> Option<History> {
    let numbers = |key, len| section.list(key, len, "a number", |number: &f64| !number.is_nan());
    Some(History {
        gains: numbers("split_gain", leaves - 1).ok()?,
        fork_rows: section.list("internal_count", leaves - 1, "a count", |_| true).ok()?,
        leaf_rows: section.list("leaf_count", leaves, "a count", |_| true).ok()?,
        fork_values: numbers("internal_value", leaves - 1).unwrap_or_default(),
        fork_weights: numbers("internal_weight", leaves - 1).unwrap_or_default(),
        leaf_weights: numbers("leaf_weight", leaves).unwrap_or_default(),
    })
}

/// Every node must be reached from the root, once, or predicting might never end.
fn check_shape(section: &Section, forks: &[Fork]) -> Result<()> {
    if forks.is_empty() {
        return Ok(());
    }
    let place = |node: i32| (node + forks.len() as i32 + 1) as usize;
    let mut is_reached = vec![false; 2 * forks.len() + 1];
    is_reached[place(0)] = true;
    let mut waiting = vec![0];
    while let Some(fork) = waiting.pop() {
        for (key, child) in ["left_child", "right_child"].into_iter().zip(forks[fork].children) {
            if std::mem::replace(&mut is_reached[place(child)], true) {
                return fault(section.entry(key)?.0, format!("the tree has a cycle: node {child} is reached twice"));
            }
            waiting.extend(usize::try_from(child));
        }
    }
    if is_reached.contains(&false) {
        return fault(section.entry("left_child")?.0, "the tree has a cycle of nodes that the root does not lead to");
    }
    Ok(())
}
