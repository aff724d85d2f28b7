//! The parameters that the program itself takes, beside those of a `Config`.

use super::Task;
use warpline_boost::Config;

pub struct Flag {
    /// LightGBM's main name, if it has the parameter.
    pub name: &'static str,
    /// What the value is, in the help.
    pub value: &'static str,
    pub help: &'static str,
}

/// Some flags under a heading, and the only task that takes them, if there is one.
pub struct Section {
    pub heading: &'static str,
    pub task: Option<Task>,
    pub flags: &'static [Flag],
}

/// The value of a flag that means true when it stands alone.
pub const SWITCH: &str = "[BOOL]";

const fn flag(name: &'static str, value: &'static str, help: &'static str) -> Flag {
    Flag { name, value, help }
}

pub const SECTIONS: [Section; 5] = [
    Section {
        heading: "Files (`-` is the standard input or output, and gzip is read and written)",
        task: Some(Task::Train),
        flags: &[
            flag("data", "FILE", "The CSV or LibSVM file to train on"),
            flag("valid", "FILE", "A file on which to measure each round"),
            flag("valid_fraction", "SHARE", "In place of --valid, hold out this share of the rows or groups"),
            flag("skip_unlabelled", SWITCH, "Pass over rows whose label is missing"),
            flag("output_model", "FILE", "Where to write the model; also --model"),
            flag("input_model", "FILE", "A model to add the rounds to"),
            flag("plot", "FILE", "Where to draw the first metric of each round, as SVG"),
        ],
    },
    Section {
        heading: "Predictions",
        task: Some(Task::Predict),
        flags: &[
            flag("input_model", "FILE", "A model in LightGBM's text format; also --model"),
            flag("data", "FILE", "The CSV or LibSVM file to predict for; it need not have labels"),
            flag("output_result", "FILE", "Where to write the predictions; also --output"),
            flag("output_table", "[COLUMNS]", "Write a header, these columns of the data, and the predicted class"),
            flag("predict_raw_score", SWITCH, "Write raw scores"),
            flag("num_iteration_predict", "ROUNDS", "Use only the first rounds, if above 0"),
        ],
    },
    Section {
        heading: "Tables (a column is a name, or an index from 0; a model remembers these)",
        task: None,
        flags: &[
            flag("label_column", "COLUMN", "The label [default: 0]"),
            flag("weight_column", "COLUMN", "The rows' weights"),
            flag("ignore_column", "COLUMNS", "Columns to leave out"),
            flag("group_column", "COLUMN", "The rows' queries"),
            flag("categorical_feature", "COLUMNS", "Features to take as categories"),
            flag("header", SWITCH, "Whether there is a header [default: detected]"),
            flag("separator", "SIGN", "comma, semicolon, tab, bar or spaces [default: detected]"),
            flag("quotes", SWITCH, "Whether quotes enclose cells, and are not mere text [default: true]"),
            flag("decimal", "MARK", "The decimal mark, point or comma [default: detected]"),
            flag("missing", "WORDS", "More words or numbers that mean a missing value, parted by commas"),
        ],
    },
    Section {
        heading: "Metrics",
        task: Some(Task::Train),
        flags: &[
            flag("metric", "NAMES", "Metrics parted by commas, or none [default: the objective's]"),
            flag("eval_at", "RANKS", "The ranks at which to measure a ranking metric that has no @"),
            flag("metric_freq", "ROUNDS", "Off a terminal, log one in so many rounds [default: 1]"),
            flag("is_provide_training_metric", SWITCH, "Measure the training rows as well as --valid"),
            flag("early_stopping_round", "ROUNDS", "Stop when a metric on --valid has not improved for this long"),
            flag("early_stopping_min_delta", "VALUE", "What an improvement must exceed [default: 0]"),
            flag("first_metric_only", SWITCH, "Whether only the first metric can stop training [default: true]"),
        ],
    },
    Section {
        heading: "The run",
        task: None,
        flags: &[
            flag("config", "FILE", "Lines of `name = value`, over which the command line wins"),
            flag("task", "TASK", "train or predict, in place of the command"),
            flag("device_type", "KIND", "cpu, or gpu or cuda [default: by WARPLINE_DEVICE, or else the best]"),
            flag("num_threads", "COUNT", "The host's threads, if above 0 [default: one for each core]"),
            flag("verbosity", "LEVEL", "At 0 only warnings, and below 0 only those of unused data [default: 1]"),
        ],
    },
];

/// The program's own flags for a `task`, or for all.
pub fn own(task: Option<Task>) -> impl Iterator<Item = &'static Flag> {
    let is_taken = move |section: &&Section| section.task.is_none() || task.is_none() || section.task == task;
    SECTIONS.iter().filter(is_taken).flat_map(|section| section.flags)
}

/// The main name of a parameter. That of `model` is left to the task.
pub fn main_name(name: &str) -> Option<&'static str> {
    match name {
        "model" => Some("model"),
        "output" => Some("output_result"),
        _ => {
            Config::name_of(name).or_else(|| own(None).map(|flag| flag.name).find(|&own| own == name.replace('-', "_")))
        }
    }
}

/// Whether a main name is that of a flag or of a field of `Config`.
pub fn is_supported(name: &str) -> bool {
    supported().any(|other| other == name)
}

fn supported() -> impl Iterator<Item = &'static str> {
    let fields = Config::default().parameters().map(|(name, ..)| name);
    own(None).map(|flag| flag.name).chain(fields).chain(["model"])
}

/// Whether its values add up if it is given more than once.
pub fn is_list(name: &str) -> bool {
    ["categorical_feature", "ignore_column", "metric", "missing", "output_table"].contains(&name)
}

pub fn needs_value(name: &str) -> bool {
    is_supported(name) && !may_stand_alone(name)
}

fn may_stand_alone(name: &str) -> bool {
    own(None).any(|flag| flag.name == name && flag.value.starts_with('['))
        || Config::default().parameters().any(|(other, value, _)| other == name && value.parse::<bool>().is_ok())
}

/// The supported name that is most like an unknown one.
pub fn nearest(unknown: &str) -> Option<&'static str> {
    let unknown = unknown.replace('-', "_");
    let names = supported().flat_map(|name| Config::aliases(name).chain([name])).chain(["output"]);
    let alike = names.map(|name| (strsim::jaro(&unknown, name), name)).filter(|&(likeness, _)| likeness > 0.8);
    alike.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}
