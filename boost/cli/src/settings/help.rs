//! The text of `--help`.

use super::Task;
use super::flags::{SECTIONS, SWITCH};
use warpline_boost::Config;

pub const VERSION: &str = concat!("warpline-boost ", env!("CARGO_PKG_VERSION"), "\n");

const OVERVIEW: &str = "\
Gradient-boosted trees on an NVIDIA GPU, or on the CPU if there is none

Usage: warpline-boost train --data FILE --model FILE [FLAGS]
       warpline-boost predict --model FILE --data FILE --output FILE [FLAGS]
       warpline-boost config=FILE [NAME=VALUE]...

Commands:
  train    Trains a model and writes it in LightGBM's text format
  predict  Writes a model's predictions, one row a line

`warpline-boost train --help` lists a command's flags, and --version prints the version.
WARPLINE_DEVICE chooses the device: cpu, cuda or cuda:N.
";

const SPELLINGS: &str = "\
Names are LightGBM's, with its aliases, and take dashes or underscores.
`--num-leaves 63`, `--num-leaves=63` and `num_leaves=63` are the same.
As in LightGBM, the index in `ignore_column=2` and its like does not count the label. A flag refuses one that is unclear.
";

pub fn text(task: Option<Task>) -> String {
    let usage = match task {
        None => return OVERVIEW.into(),
        Some(Task::Train) => "train --data FILE --model FILE",
        Some(Task::Predict) => "predict --model FILE --data FILE --output FILE",
    };
    let mut text = format!("Usage: warpline-boost {usage} [FLAGS]\n\n{SPELLINGS}");
    for section in SECTIONS.iter().filter(|section| section.task.is_none() || section.task == task) {
        text += &format!("\n{}:\n", section.heading);
        text.extend(section.flags.iter().map(|flag| line(flag.name, flag.value, flag.help)));
    }
    if task == Some(Task::Train) {
        text += "\nParameters:\n";
        for (name, default, help) in Config::default().parameters() {
            let value = if default.parse::<bool>().is_ok() { SWITCH } else { "VALUE" };
            let default = if default.is_empty() { default } else { format!(" [default: {default}]") };
            text += &line(name, value, &format!("{}{default}", help.trim_end_matches('.')));
        }
    }
    text
}

fn line(name: &str, value: &str, help: &str) -> String {
    format!("  {:<38}{help}\n", format!("--{} {value}", name.replace('_', "-")))
}
