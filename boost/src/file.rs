//! Writing a file without ever leaving half of it, as [`Model::save`](crate::Model::save) does.

use atomic_write_file::AtomicWriteFile;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// As many links as Linux follows in one path.
const MOST_LINKS: usize = 40;

/// Replaces the file at `path`. After a failure an existing file is as it was, and a link keeps pointing to its file.
///
/// A pipe, a device, or a file that is already open, such as `/dev/stdout`, gets the `bytes` added to its end.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("scores.txt");
/// warpline_boost::file::write(&path, b"0.5\n")?;
/// assert_eq!(std::fs::read(path)?, b"0.5\n");
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let Some(target) = file_to_replace(path)? else {
        return File::options().append(true).open(path)?.write_all(bytes);
    };
    let mut file = AtomicWriteFile::open(target)?;
    file.write_all(bytes)?;
    file.commit()
}

/// Fails if [`write()`] could not make the file, so that this shows before any work is done. It changes nothing.
///
/// ```
/// assert!(warpline_boost::file::check_writable("no such folder/model.txt".as_ref()).is_err());
/// ```
pub fn check_writable(path: &Path) -> io::Result<()> {
    file_to_replace(path)?.map_or(Ok(()), |target| AtomicWriteFile::open(target)?.discard())
}

/// Follows the links of `path` to a plain file, which need not exist yet. A stream has none.
fn file_to_replace(path: &Path) -> io::Result<Option<PathBuf>> {
    if path.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let folder = fs::canonicalize(path.parent().unwrap_or(&path))?;
        // These folders list a process's open files, which others may be writing too.
        if folder.starts_with("/proc") || folder.starts_with("/dev/fd") {
            return Ok(None);
        }
        match fs::read_link(&path) {
            Ok(target) => path = folder.join(target),
            Err(_) => return Ok((path.is_file() || !path.exists()).then_some(path)),
        }
    }
    Err(io::Error::other("its links form a loop"))
}
