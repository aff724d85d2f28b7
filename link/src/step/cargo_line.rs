//! Turns a cargo command line into one that builds the same crates and does nothing else.

use super::error::{Error, Result};
use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::Path;

/// The options of cargo itself and of `cargo run` that take the next argument.
const WITH_VALUE: [&str; 15] = [
    "-p",
    "--package",
    "--bin",
    "--example",
    "-F",
    "--features",
    "-j",
    "--jobs",
    "--profile",
    "--target",
    "--manifest-path",
    "--lockfile-path",
    "--color",
    "--config",
    "-Z",
];
/// Options that say where results go. Each takes a value.
const DROPPED: [&str; 5] = ["--target-dir", "--artifact-dir", "--root", "--message-format", "-C"];
/// More than any sane chain of aliases.
const ALIAS_DEPTH: usize = 16;

/// `list` gives the output of `cargo --list`. Only commands that are known to be harmless are repeated.
pub fn for_replay(arguments: &[OsString], target: &Path, list: impl Fn() -> String) -> Result<Vec<OsString>> {
    let (mut rest, mut line) = (VecDeque::from(arguments.to_vec()), Vec::new());
    for _ in 0..ALIAS_DEPTH {
        let Some(command) = take_options(&mut rest, &mut line) else { break };
        match command.to_str().unwrap_or_default() {
            // What follows the options of `run` is for the program.
            "run" => {
                line.push("build".into());
                take_options(&mut rest, &mut line);
                return Ok(line);
            }
            name @ ("build" | "rustc" | "test" | "bench" | "install") => {
                line.push(name.into());
                while let Some(word) = take_options(&mut rest, &mut line) {
                    if word == "--" {
                        line.extend((name == "rustc").then(|| [word].into_iter().chain(rest)).into_iter().flatten());
                        break;
                    }
                    line.push(word);
                }
                let extra = match name {
                    "test" | "bench" => vec!["--no-run".into()],
                    "install" => vec!["--force".into(), "--root".into(), target.join("installed").into()],
                    _ => Vec::new(),
                };
                line.retain(|word| !extra.contains(word) && (name != "install" || word != "-f"));
                line.extend(extra);
                return Ok(line);
            }
            name => {
                let list = list();
                let meaning = list
                    .lines()
                    .filter_map(|entry| entry.split_once(" alias: "))
                    .find(|(alias, _)| alias.trim() == name);
                let Some((_, meaning)) = meaning else { return Err(Error::NotRepeatable(name.into())) };
                meaning.split_whitespace().rev().for_each(|word| rest.push_front(word.into()));
            }
        }
    }
    Err(Error::NotRepeatable(arguments.join(" ".as_ref()).display().to_string()))
}

/// Moves options to `line` up to the first other word, which it returns.
fn take_options(rest: &mut VecDeque<OsString>, line: &mut Vec<OsString>) -> Option<OsString> {
    loop {
        let word = rest.pop_front()?;
        let text = word.to_string_lossy().into_owned();
        if !text.starts_with('-') || text == "--" {
            return Some(word);
        }
        // The last of several short options, as in `-rp name`, may take a value.
        let is_short = !text.starts_with("--") && text[1..].trim_start_matches(['r', 'q', 'v']).len() == 1;
        let last = if is_short { format!("-{}", &text[text.len() - 1..]) } else { text.clone() };
        let takes_value = WITH_VALUE.contains(&last.as_str()) || DROPPED.contains(&text.as_str());
        let value = takes_value.then(|| rest.pop_front()).flatten();
        if !DROPPED.contains(&text.split('=').next().unwrap_or_default()) {
            line.extend([word].into_iter().chain(value));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replayed(line: &str) -> Result<String> {
        let list = "    r                    alias: run\n    go                   alias: r -q --bin tool --\n\
                    \x20   again                alias: again\n    publish              Upload this package";
        let arguments: Vec<_> = line.split(' ').map(OsString::from).collect();
        Ok(for_replay(&arguments, Path::new("/t"), || list.into())?.join(" ".as_ref()).into_string().unwrap())
    }

    #[test]
    fn nothing_is_run_or_installed() {
        for (line, expected) in [
            ("build --release --target-dir elsewhere --message-format=json", "build --release"),
            ("--config a=1 run -rp app data.csv --features mine", "--config a=1 build -rp app"),
            ("r --example demo -- --release", "build --example demo"),
            ("go --release", "build -q --bin tool"),
            ("test --test math sine -- --nocapture", "test --test math sine --no-run"),
            ("bench --no-run", "bench --no-run"),
            ("rustc --lib -- -C opt-level=2", "rustc --lib -- -C opt-level=2"),
            ("install -f --root /usr --path .", "install --path . --force --root /t/installed"),
        ] {
            assert_eq!(replayed(line).unwrap(), expected);
        }
    }

    #[test]
    fn other_commands_are_not_repeated() {
        for line in ["publish", "again", "--version"] {
            assert!(matches!(replayed(line), Err(Error::NotRepeatable(_))), "{line}");
        }
    }
}
