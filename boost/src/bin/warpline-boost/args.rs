//! The command line.

use crate::csv::{Mark, Options};
use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use std::path::PathBuf;
use warpline_boost::Config;

fn flag(name: &str, value_name: &'static str, help: &str) -> Arg {
    let dashed = name.replace('_', "-");
    let arg =
        Arg::new(name.to_owned()).long(&dashed).value_name(value_name).help(help.trim_end_matches('.').to_owned());
    if dashed == name { arg } else { arg.alias(name.to_owned()) }
}

fn file(name: &str, help: &str) -> Arg {
    flag(name, "FILE", help).value_parser(value_parser!(PathBuf))
}

/// A flag that means true when it stands alone.
fn switch(arg: Arg) -> Arg {
    arg.value_name("BOOL").num_args(0..=1).default_missing_value("true")
}

fn csv_flags() -> [Arg; 5] {
    [
        flag("label_column", "COLUMN", "The label's column: a name, or an index from 0 [default: 0]"),
        flag("weight_column", "COLUMN", "The column of the rows' weights"),
        flag("ignore_column", "COLUMNS", "Columns to leave out, parted by commas")
            .value_delimiter(',')
            .action(ArgAction::Append),
        switch(flag("header", "", "Whether there is a header [default: detected]")).value_parser(value_parser!(bool)),
        flag("decimal", "MARK", "The decimal mark [default: detected]").value_parser(["point", "comma"]),
    ]
    .map(|arg| arg.help_heading("CSV files"))
}

fn parameter_flags() -> Vec<Arg> {
    let parameter = |(name, default, help): (&str, String, &str)| {
        let arg =
            flag(name, "VALUE", help).default_value(&default).allow_negative_numbers(true).help_heading("Parameters");
        if default.parse::<bool>().is_ok() { switch(arg) } else { arg }
    };
    Config::default().parameters().map(parameter).collect()
}

pub fn command() -> Command {
    let train = Command::new("train").about("Trains a model and writes it in LightGBM's text format").args([
        file("data", "The CSV file to train on").required(true),
        file("valid", "A CSV file on which to measure each round"),
        file("model", "Where to write the model").required(true).alias("output-model"),
        file("plot", "Where to draw the first metric of each round, as SVG"),
        flag("metric", "NAMES", "Metrics parted by commas [default: rmse, logloss or mlogloss, by objective]")
            .value_delimiter(',')
            .action(ArgAction::Append),
        flag("early_stopping_round", "ROUNDS", "Stop when the first metric on --valid has not improved for this long")
            .aliases(["early-stopping-rounds", "early-stopping"])
            .value_parser(value_parser!(usize)),
    ]);
    let predict = Command::new("predict").about("Writes a model's predictions, one row a line").args([
        file("model", "A model in LightGBM's text format").required(true).alias("input-model"),
        file("data", "The CSV file to predict for; it need not have labels").required(true),
        file("output", "Where to write the predictions").required(true).alias("output-result"),
        switch(flag("predict_raw_score", "", "Write raw scores")).alias("raw-score").value_parser(value_parser!(bool)),
    ]);
    Command::new("warpline-boost")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Gradient-boosted trees on an NVIDIA GPU, or on the CPU if there is none")
        .after_help("WARPLINE_DEVICE chooses the device: cpu, cuda or cuda:N.")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .args_override_self(true)
        .subcommands([train.args(csv_flags()).args(parameter_flags()), predict.args(csv_flags())])
}

pub fn path<'a>(matches: &'a ArgMatches, name: &str) -> Option<&'a PathBuf> {
    matches.get_one(name)
}

pub fn required_path<'a>(matches: &'a ArgMatches, name: &str) -> &'a PathBuf {
    path(matches, name).expect("clap requires the flag")
}

pub fn list(matches: &ArgMatches, name: &str) -> Vec<String> {
    matches.get_many(name).into_iter().flatten().cloned().collect()
}

pub fn csv_options(matches: &ArgMatches) -> Options {
    Options {
        has_header: matches.get_one("header").copied(),
        mark: matches.get_one::<String>("decimal").map(|mark| if mark == "point" { Mark::Point } else { Mark::Comma }),
        label: matches.get_one("label_column").cloned(),
        weight: matches.get_one("weight_column").cloned(),
        ignored: list(matches, "ignore_column"),
    }
}

pub fn config(matches: &ArgMatches) -> Result<Config> {
    let mut config = Config::default();
    for (name, default, _) in config.parameters() {
        config.set(name, matches.get_one::<String>(name).unwrap_or(&default))?;
    }
    Ok(config)
}
