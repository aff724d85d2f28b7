//! Runs the tutorial's programs, and holds `docs/tutorial.md` to their code and their output.

use std::path::Path;
use std::process::{Command, Output};
use std::{env, fs};

/// The name and the executable of each program, in the tutorial's order.
const PROGRAMS: [(&str, &str); 6] = [
    ("first_chain", env!("CARGO_BIN_EXE_first_chain")),
    ("monte_carlo", env!("CARGO_BIN_EXE_monte_carlo")),
    ("word_count", env!("CARGO_BIN_EXE_word_count")),
    ("game_of_life", env!("CARGO_BIN_EXE_game_of_life")),
    ("k_means", env!("CARGO_BIN_EXE_k_means")),
    ("group_by", env!("CARGO_BIN_EXE_group_by")),
];

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn read(file: &str) -> String {
    fs::read_to_string(repository().join(file)).unwrap().replace("\r\n", "\n")
}

/// The part of the page that is about the program with this number.
fn section(number: usize) -> String {
    let page = read("docs/tutorial.md");
    page.split("\n## ").find(|section| section.starts_with(&format!("{number}. "))).unwrap().into()
}

/// The contents of the code blocks in `section` that are marked as `language`.
fn blocks<'a>(section: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = section.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

/// Runs a program on the CPU and the emulator, or on the device that `WARPLINE_DEVICE` names.
fn run(name: &str, arguments: &[&str]) -> Vec<Output> {
    let (_, executable) = PROGRAMS.into_iter().find(|&(known, _)| known == name).unwrap();
    let run_on = |device| {
        let mut command = Command::new(executable);
        if cfg!(target_os = "linux") {
            command.env("WARPLINE_REQUIRE_PTX", "1");
        }
        command.args(arguments).current_dir(repository()).env("WARPLINE_DEVICE", device).output().unwrap()
    };
    let chosen = env::var("WARPLINE_DEVICE");
    chosen.as_deref().map_or(vec!["cpu", "emulator"], |device| vec![device]).into_iter().map(run_on).collect()
}

#[track_caller]
fn assert_prints(name: &str, arguments: &[&str], expected: &str) {
    for output in run(name, arguments) {
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{name}: {log}");
        assert_eq!(String::from_utf8_lossy(&output.stdout), expected, "{name}: {log}");
    }
}

#[track_caller]
fn assert_refuses(name: &str, arguments: &[&str], cause: &str) {
    for output in run(name, arguments) {
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
    }
}

/// Writes a temporary file, and gives its path.
fn file_with(name: &str, text: &str) -> String {
    let path = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
    fs::write(&path, text).unwrap();
    path
}

#[test]
fn the_page_quotes_each_program_line_for_line() {
    for (number, (name, _)) in (1..).zip(PROGRAMS) {
        let source = read(&format!("tutorial/{number}_{name}.rs"));
        let source: Vec<_> = source.lines().map(str::trim).collect();
        let section = section(number);
        let excerpts = blocks(&section, "rust,ignore");
        assert_eq!(excerpts.len(), section.matches("```rust").count(), "{name} has code that is not checked");
        assert!(!excerpts.is_empty(), "{name}");
        for excerpt in excerpts {
            let lines: Vec<_> = excerpt.lines().map(str::trim).collect();
            assert!(source.windows(lines.len()).any(|window| window == lines), "{name} lacks:\n{excerpt}");
        }
    }
}

#[test]
fn each_command_prints_what_the_page_shows() {
    for (number, (name, _)) in (1..).zip(PROGRAMS) {
        let section = section(number);
        let commands = blocks(&section, "sh");
        let outputs = blocks(&section, "text");
        assert_eq!([commands.len(), outputs.len()], [1, 1], "{name}");
        let rest = commands[0].strip_prefix(&format!("cargo run --release -p warpline-tutorial --bin {name}")).unwrap();
        let arguments: Vec<_> = rest.split_whitespace().skip_while(|&word| word == "--").collect();
        assert_prints(name, &arguments, outputs[0]);
    }
}

#[test]
fn word_count_counts_a_users_file() {
    let file = file_with("words.txt", "  one\ttwo \r\n\nthree-four");
    assert_prints("word_count", &[&file], "2 lines, 3 words, 23 bytes; the longest word has 10 bytes\n");
    let empty = file_with("empty.txt", "");
    assert_prints("word_count", &[&empty], "0 lines, 0 words, 0 bytes; the longest word has 0 bytes\n");
}

#[test]
fn group_by_summarises_a_users_file() {
    let file = file_with("cities.csv", "degrees,city\n5,Oslo\n21,Lima\n-3,Oslo\n,Lima\n10,Oslo\n0,Oslo\n");
    let expected = "\
key     count            sum           mean            min         median            max
Lima        1        21.0000        21.0000        21.0000        21.0000        21.0000
Oslo        4        12.0000         3.0000        -3.0000         2.5000        10.0000
";
    assert_prints("group_by", &[&file, "city", "degrees"], expected);
    assert_refuses("group_by", &[&file, "town", "degrees"], "there is no column \"town\"");
    assert_refuses("group_by", &[&file, "degrees", "city"], "line 2: \"Oslo\" is not a number");
}
