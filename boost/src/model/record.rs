//! What a model records of its training.

use super::Model;
use crate::objective::Output;
use crate::{Config, Error, Result};
use std::collections::BTreeMap;

impl Model {
    /// Readies the model for more trees, of an objective with this `output`.
    pub(crate) fn adopt(&mut self, output: Output) -> Result<()> {
        let is_open =
            self.objective.as_deref().is_none_or(|line| line == "custom") && self.output.classes() == output.classes();
        // A model's text holds a rounded slope.
        if !is_open && (self.output.classes(), self.output.to_string()) != (output.classes(), output.to_string()) {
            let own = self.objective.as_deref().unwrap_or("custom");
            return Err(Error::parameter(
                "objective",
                format!("does not suit the model to resume from, which is `{own}`"),
            ));
        }
        self.output = output;
        Ok(())
    }

    /// Records how the next trees are trained: the objective's name, and lists of codes with their categorical features.
    pub(crate) fn describe_training<'a>(
        &mut self,
        config: &Config,
        objective: Option<&str>,
        categorical: impl Iterator<Item = (usize, &'a [f64])>,
    ) {
        let mut codes = BTreeMap::<usize, String>::new();
        for (feature, own) in categorical {
            codes.entry(feature).or_insert("-1".into()).extend(own.iter().map(|code| format!(":{code}")));
        }
        codes.into_iter().for_each(|(feature, info)| self.feature_infos[feature] = info);
        // The output prints as the commonest objective that has it, and then its settings.
        let line = self.output.to_string();
        let settings = line.find(' ').map_or("", |start| &line[start..]);
        self.objective = Some(objective.map_or_else(|| line.clone(), |name| format!("{name}{settings}")));

        let (objective, num_class) = (objective.unwrap_or("custom").into(), self.output.classes());
        let parameters = Config { objective, num_class, ..config.clone() }.parameters();
        // LightGBM reads only 1 as true here.
        let entry = |(name, value, _): (&str, String, _)| {
            (name.to_owned(), value.parse::<bool>().map_or(value, |flag| u8::from(flag).to_string()))
        };
        self.parameters = parameters.map(entry).collect();
        self.parameters.push(("categorical_feature".into(), self.categorical_indices()));
    }

    /// LightGBM's Python package loads no model that lists them by name.
    pub(super) fn categorical_indices(&self) -> String {
        let features = (0..self.feature_names.len()).filter(|&feature| self.is_categorical(feature));
        features.map(|feature| feature.to_string()).collect::<Vec<_>>().join(",")
    }
}
