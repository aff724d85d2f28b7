//! Writing LightGBM's text format.

use super::{Model, Tree};
use crate::file::write_atomically;
use std::fmt::{self, Debug, Display, Formatter};
use std::io;
use std::path::Path;

impl Display for Model {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (classes, features) = (self.output.classes(), self.feature_names.len());
        writeln!(out, "tree\nversion=v4\nnum_class={classes}\nnum_tree_per_iteration={classes}\nlabel_index=0")?;
        writeln!(out, "max_feature_idx={}\nobjective={}", features - 1, self.output)?;
        writeln!(out, "feature_names={}", self.feature_names.join(" "))?;
        writeln!(out, "feature_infos={}\n", vec!["none"; features].join(" "))?;
        for (index, tree) in self.trees.iter().enumerate() {
            writeln!(out, "Tree={index}\n{tree}")?;
        }
        writeln!(out, "end of trees")
    }
}

impl Display for Tree {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "num_leaves={}\nnum_cat=0", self.leaf_values.len())?;
        write_list(out, "leaf_value", &self.leaf_values)?;
        write_list(out, "split_feature", self.forks.iter().map(|fork| fork.feature))?;
        write_list(out, "threshold", self.forks.iter().map(|fork| fork.threshold))?;
        write_list(out, "decision_type", self.forks.iter().map(|fork| fork.decision))?;
        write_list(out, "left_child", self.forks.iter().map(|fork| fork.children[0]))?;
        write_list(out, "right_child", self.forks.iter().map(|fork| fork.children[1]))?;
        if let Some(history) = &self.history {
            write_list(out, "split_gain", &history.gains)?;
            write_list(out, "internal_count", &history.fork_rows)?;
            write_list(out, "leaf_count", &history.leaf_rows)?;
        }
        Ok(())
    }
}

/// `Debug` prints the shortest digits that read back exactly, with an exponent where that is shorter.
fn write_list(out: &mut Formatter<'_>, key: &str, items: impl IntoIterator<Item: Debug>) -> fmt::Result {
    let words: Vec<String> = items.into_iter().map(|item| format!("{item:?}")).collect();
    writeln!(out, "{key}={}", words.join(" "))
}

impl Model {
    /// Writes the model's text to `path` atomically: after a failure, an existing file is as it was.
    ///
    /// ```
    /// # use warpline_boost::{Config, Dataset, Model};
    /// # let model = warpline_boost::train(&warpline::Device::cpu(), &Config::default(), &Dataset::new(&[1.0], &[2.0])?)?;
    /// # let folder = tempfile::tempdir()?;
    /// let path = folder.path().join("model.txt");
    /// model.save(&path)?;
    /// assert_eq!(std::fs::read_to_string(path)?.parse::<Model>()?.rounds(), model.rounds());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        write_atomically(path.as_ref(), self.to_string().as_bytes())
    }
}
