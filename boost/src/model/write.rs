//! Writing LightGBM's text format.

use super::{Model, Tree};
use std::cmp::Reverse;
use std::fmt::{self, Debug, Display, Formatter};
use std::io;
use std::path::Path;

impl Display for Model {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let classes = self.output.classes();
        writeln!(out, "tree\nversion=v4\nnum_class={classes}\nnum_tree_per_iteration={classes}")?;
        writeln!(out, "label_index={}\nmax_feature_idx={}", self.layout.label_index, self.feature_names.len() - 1)?;
        if let Some(objective) = &self.objective {
            writeln!(out, "objective={objective}")?;
        }
        writeln!(out, "feature_names={}", self.feature_names.join(" "))?;
        writeln!(out, "feature_infos={}", self.feature_infos.join(" "))?;
        self.layout.write(out)?;
        writeln!(out)?;
        for (index, tree) in self.trees.iter().enumerate() {
            writeln!(out, "Tree={index}\n{tree}")?;
        }
        writeln!(out, "end of trees")?;
        // A model that was read from a text that ends here keeps that form.
        if !self.parameters.is_empty() {
            self.write_appendix(out)?;
        }
        self.pandas_categories.iter().try_for_each(|json| writeln!(out, "\npandas_categorical:{json}"))
    }
}

impl Model {
    fn write_appendix(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let mut importances: Vec<_> = self.feature_names.iter().zip(self.split_importance()).collect();
        importances.sort_by_key(|&(_, splits)| Reverse(splits));
        writeln!(out, "\nfeature_importances:")?;
        for (name, splits) in importances.into_iter().filter(|&(_, splits)| splits > 0) {
            writeln!(out, "{name}={splits}")?;
        }
        writeln!(out, "\nparameters:")?;
        for (name, value) in &self.parameters {
            writeln!(out, "[{name}: {value}]")?;
        }
        writeln!(out, "\nend of parameters")
    }
}

impl Display for Tree {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "num_leaves={}\nnum_cat={}", self.leaf_values.len(), self.category_sets.len())?;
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
            for (key, numbers) in [
                ("internal_value", &history.fork_values),
                ("internal_weight", &history.fork_weights),
                ("leaf_weight", &history.leaf_weights),
            ] {
                if !numbers.is_empty() {
                    write_list(out, key, numbers)?;
                }
            }
        }
        if !self.category_sets.is_empty() {
            write_list(out, "cat_boundaries", crate::places::offsets(self.category_sets.iter().map(Vec::len)))?;
            write_list(out, "cat_threshold", self.category_sets.iter().flatten())?;
        }
        self.shrinkage.map_or(Ok(()), |shrinkage| writeln!(out, "shrinkage={shrinkage:?}"))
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
        crate::file::write(path.as_ref(), self.to_string().as_bytes())
    }
}
