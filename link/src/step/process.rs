//! How another process was started, from `/proc`, so that it can be started again with changes.

use super::error::{Error, Result};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Command;

pub struct Process {
    pub program: PathBuf,
    /// Without the program's name.
    pub arguments: Vec<OsString>,
    parent: Option<u32>,
    name: OsString,
    environment: Vec<OsString>,
    directory: PathBuf,
}

impl Process {
    pub fn read(id: u32) -> Result<Self> {
        let file = |name| PathBuf::from(format!("/proc/{id}/{name}"));
        let link = |name| fs::read_link(file(name)).map_err(Error::at(file(name)));
        let strings = |name| -> Result<Vec<OsString>> {
            let bytes = fs::read(file(name)).map_err(Error::at(file(name)))?;
            let strings = bytes.strip_suffix(&[0]).unwrap_or(&bytes).split(|&byte| byte == 0);
            Ok(strings.map(|string| OsStr::from_bytes(string).into()).collect())
        };
        let mut arguments = strings("cmdline")?;
        let name = arguments.remove(0);
        let status = fs::read_to_string(file("status")).map_err(Error::at(file("status")))?;
        let parent = status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok());
        Ok(Self {
            program: link("exe")?,
            arguments,
            parent,
            name,
            environment: strings("environ")?,
            directory: link("cwd")?,
        })
    }

    /// Its parent, and so on up, as far as they can be read.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        let parent = |child: &Self| Self::read(child.parent?).ok();
        std::iter::successors(parent(self), parent)
    }

    /// The same program, environment and directory, with no arguments yet.
    pub fn command(&self) -> Command {
        use std::os::unix::process::CommandExt;
        let variables = self.environment.iter().filter_map(|pair| {
            let (name, value) = pair.as_bytes().split_at(pair.as_bytes().iter().position(|&byte| byte == b'=')?);
            Some((OsStr::from_bytes(name), OsStr::from_bytes(&value[1..])))
        });
        let mut command = Command::new(&self.program);
        command.arg0(&self.name).env_clear().envs(variables).current_dir(&self.directory);
        command
    }
}
