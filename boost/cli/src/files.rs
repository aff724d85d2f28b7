//! The files and streams that a command reads and writes.

use crate::reader::companions;
use crate::settings::{Settings, Task};
use crate::signals;
use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use eolify::{IoExt, LF};
use flate2::Compression;
use flate2::read::{GzEncoder, MultiGzDecoder};
use same_file::Handle;
use std::fs::File;
use std::io::{self, Cursor, Read, Write};
use std::path::{Path, PathBuf};
use warpline_boost::file;

/// The name of the standard input or output.
const STREAM: &str = "-";
const GZIP_START: [u8; 2] = [0x1F, 0x8B];

pub fn is_gzip(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("gz"))
}

/// The bytes of a file: unpacked if it is gzip, as UTF-8 if it has the byte-order mark of UTF-16, and with `\n` for any
/// line end.
pub fn open(path: &Path) -> io::Result<impl Read + use<>> {
    type Source = Box<dyn Read>;
    let mut file: Source = if path == Path::new(STREAM) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut start = Vec::new();
    file.by_ref().take(GZIP_START.len() as u64).read_to_end(&mut start)?;
    let is_packed = start == GZIP_START;
    let whole = Cursor::new(start).chain(file);
    let bytes: Source = if is_packed { Box::new(MultiGzDecoder::new(whole)) } else { Box::new(whole) };
    Ok(LF::wrap_reader(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)))
}

pub fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    open(path)?.read_to_end(&mut bytes)?;
    Ok(crate::text::from_bytes(&bytes))
}

/// Whether `path` is `-`, or another name of the file that the standard output goes to.
pub fn is_standard_output(path: &Path) -> bool {
    let is_same = || io::Result::Ok(Handle::from_path(path)? == Handle::stdout()?);
    // Opening a named pipe to compare it would wait for a writer.
    [STREAM, "/dev/stdout", "/dev/fd/1"].map(Path::new).contains(&path)
        || (path.is_file() && is_same().unwrap_or(false))
}

/// Refuses, before any work is done, outputs that cannot be written or would replace another of the command's files.
///
/// Training may replace the model that it resumes.
pub fn check(settings: &Settings) -> Result<()> {
    let inputs =
        [Some(&settings.data), settings.valid.as_ref(), settings.input_model.as_ref(), settings.config_file.as_ref()];
    let streamed = inputs.into_iter().flatten().filter(|&path| path == Path::new(STREAM));
    ensure!(streamed.count() < 2, "only one file can come from the standard input");
    ensure!(
        !(is_standard_output(&settings.output) && settings.plot.as_deref().is_some_and(is_standard_output)),
        "only one file can go to the standard output"
    );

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
    if path == Path::new(STREAM) {
        return Ok(());
    }
    let real = |path: &Path| std::fs::canonicalize(path).or_else(|_| std::path::absolute(path)).ok();
    for (other, other_path) in taken.iter().filter(|_| is_replaced(path)) {
        ensure!(real(other_path) != real(path), "{flag} and {other} name the same file, {}", path.display());
    }
    signals::held_back(|| file::check_writable(path)).with_context(|| format!("cannot write {}", path.display()))
}

/// Whether it is a plain file or a new one, and no stream.
fn is_replaced(path: &Path) -> bool {
    path.is_file() || !path.exists()
}

/// A file whose name ends in `.gz` is packed.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        if is_standard_output(path) {
            let mut out = io::stdout().lock();
            return out.write_all(bytes).and_then(|()| out.flush());
        } else if !is_gzip(path) {
            return file::write(path, bytes);
        }
        let mut packed = Vec::new();
        GzEncoder::new(bytes, Compression::default()).read_to_end(&mut packed)?;
        file::write(path, &packed)
    };
    // A stream may wait for its reader without end, so a signal must not wait for it.
    let is_stream = is_standard_output(path) || !is_replaced(path);
    let outcome = if is_stream { write() } else { signals::held_back(write) };
    match outcome {
        // The reader of a pipe, such as `head`, has had all that it wants.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.with_context(|| format!("cannot write {}", path.display())),
    }
}
