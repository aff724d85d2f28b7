//! The models that a command reads, and the files that it writes.

use crate::settings::{Settings, Task};
use crate::table::{companions, lines};
use anyhow::{Context, Result, ensure};
use atomic_write_file::AtomicWriteFile;
use std::path::{Path, PathBuf};
use warpline_boost::Model;

pub fn read_model(path: &Path) -> Result<Model> {
    let read = || anyhow::Ok(lines::read_whole(path)?.parse()?);
    read().with_context(|| path.display().to_string())
}

/// Refuses, before any work is done, outputs that cannot be written or would replace another of the command's files.
///
/// Training may replace the model that it resumes.
pub fn check_outputs(settings: &Settings) -> Result<()> {
    let mut taken: Vec<(String, PathBuf)> = Vec::new();
    for (flag, table) in [("--data", Some(&settings.data)), ("--valid", settings.valid.as_ref())] {
        let Some(table) = table else { continue };
        taken.push((flag.into(), table.clone()));
        let companion = |ending| Some((format!("the .{ending} file of {flag}"), companions::find(table, ending)?));
        taken.extend(companions::ENDINGS.into_iter().filter_map(companion));
    }
    taken.extend(settings.config_file.clone().map(|path| ("--config".into(), path)));
    let input_model = |flag: &str| settings.input_model.clone().map(|path| (flag.to_owned(), path));
    if settings.task == Task::Predict {
        taken.extend(input_model("--model"));
        return check_output("--output", &settings.output, &taken);
    }
    check_output("--model", &settings.output, &taken)?;
    taken.extend([("--model".into(), settings.output.clone())].into_iter().chain(input_model("--input-model")));
    settings.plot.iter().try_for_each(|plot| check_output("--plot", plot, &taken))
}

fn check_output(flag: &str, path: &Path, taken: &[(String, PathBuf)]) -> Result<()> {
    let real = |path: &Path| std::fs::canonicalize(path).or_else(|_| std::path::absolute(path));
    let cannot_write = || format!("cannot write {}", path.display());
    let target = real(path).with_context(cannot_write)?;
    ensure!(!target.is_dir(), "{}: it is a folder", cannot_write());
    if path.exists() && !path.is_file() {
        return Ok(());
    }
    for (other, other_path) in taken {
        let is_same = real(other_path).is_ok_and(|other| other == target);
        ensure!(!is_same, "{flag} and {other} name the same file, {}", path.display());
    }
    AtomicWriteFile::open(&target).and_then(AtomicWriteFile::discard).with_context(cannot_write)
}

pub fn write(path: &Path, text: &str) -> Result<()> {
    crate::file::write_atomically(path, text.as_bytes()).with_context(|| format!("cannot write {}", path.display()))
}
