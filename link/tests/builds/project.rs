//! A copy of `sample`, outside the repository, so that none of the repository's settings reach it.

use std::collections::BTreeMap;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// What `app` prints.
pub const ANSWER: &str = "375 1111111\n";

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Where projects are kept between runs, so that their dependencies are built once.
pub fn scratch() -> PathBuf {
    let mut hasher = DefaultHasher::new();
    repository().hash(&mut hasher);
    env::temp_dir().join(format!("warpline-builds-{:08x}", hasher.finish() as u32))
}

pub struct Project {
    pub root: PathBuf,
    cargo: PathBuf,
    variables: Vec<(String, String)>,
    _turn: File,
}

pub struct Outcome {
    pub is_success: bool,
    pub out: String,
    pub log: String,
}

impl Project {
    /// Two dependencies and a build script, and no other set-up.
    pub fn plain(name: &str) -> Self {
        // Tests that share a project take turns, also from different processes.
        fs::create_dir_all(scratch()).unwrap();
        let turn = File::create(scratch().join(format!("{name}.lock"))).unwrap();
        turn.lock().unwrap();
        let root = scratch().join(name);
        let project = Self { root, cargo: env!("CARGO").into(), variables: Vec::new(), _turn: turn };
        project.copy(&repository().join("link/tests/builds/sample"), Path::new(""));
        if !project.root.join("Cargo.lock").exists() {
            fs::copy(repository().join("Cargo.lock"), project.root.join("Cargo.lock")).unwrap();
        }
        project.depend_on(&format!("path = {:?}", repository()), &format!("path = {:?}", repository().join("link")));
        project
    }

    /// With the flags that spare the replay, and give doctests their kernels.
    pub fn with_flag(name: &str) -> Self {
        let project = Self::plain(name);
        project.write(".cargo/config.toml", &fs::read_to_string(repository().join(".cargo/config.toml")).unwrap());
        project
    }

    pub fn depend_on(&self, warpline: &str, link: &str) {
        self.write(
            "Cargo.toml",
            &self.read("Cargo.toml.in").replace("@WARPLINE@", warpline).replace("@WARPLINE_LINK@", link),
        );
    }

    pub fn set(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Uses the cargo and rustc in `folder/bin`.
    pub fn toolchain(mut self, folder: &Path) -> Self {
        self.cargo = folder.join("bin/cargo");
        self.set("RUSTC", folder.join("bin/rustc").to_str().unwrap())
    }

    fn copy(&self, from: &Path, to: &Path) {
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            match fs::read_to_string(entry.path()) {
                Ok(text) => self.write(to.join(entry.file_name()), &text),
                Err(_) => self.copy(&entry.path(), &to.join(entry.file_name())),
            }
        }
    }

    pub fn read(&self, file: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root.join(file)).unwrap()
    }

    /// Leaves a file that has this text already alone, so that cargo does not rebuild.
    pub fn write(&self, file: impl AsRef<Path>, text: &str) {
        let file = self.root.join(file);
        if fs::read_to_string(&file).ok().as_deref() != Some(text) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
    }

    /// Runs `program`. A Warpline program runs on the emulator, and fails if a kernel has no GPU code.
    pub fn attempt(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Outcome {
        let mut command = Command::new(self.root.join(program));
        let settings = [
            "CARGO_TARGET",
            "CARGO_BUILD",
            "CARGO_PROFILE",
            "CARGO_INCR",
            "CARGO_ENCODED",
            "RUSTFLAGS",
            "RUSTDOCFLAGS",
            "WARPLINE_",
        ];
        for (name, _) in env::vars().filter(|(name, _)| settings.iter().any(|start| name.starts_with(start))) {
            command.env_remove(name);
        }
        command
            .env("WARPLINE_DEVICE", "emulator")
            .env("WARPLINE_REQUIRE_PTX", "1")
            .envs(self.variables.iter().cloned());
        let output = command.args(arguments).current_dir(&self.root).output().unwrap();
        let [out, log] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Outcome { is_success: output.status.success(), out, log }
    }

    /// The arguments are parted by spaces.
    pub fn attempt_cargo(&self, arguments: &str) -> Outcome {
        self.attempt(&self.cargo, &arguments.split(' ').collect::<Vec<_>>())
    }

    #[track_caller]
    pub fn cargo(&self, arguments: &str) -> Outcome {
        self.attempt_cargo(arguments).expect_success()
    }

    #[track_caller]
    pub fn run(&self, program: &str) -> String {
        self.attempt(program, &[]).expect_success().out
    }

    /// The PTX modules inside a built program, by the name of their entry.
    pub fn kernels(&self, program: &str) -> BTreeMap<String, String> {
        let bytes = fs::read(self.root.join(program)).unwrap();
        let strings = bytes.split(|&byte| byte == 0).filter_map(|string| str::from_utf8(string).ok());
        strings
            .filter_map(|ptx| Some((ptx.split_once(".visible .entry ")?.1.split_once('(')?.0.into(), ptx.into())))
            .collect()
    }

    pub fn has_replayed(&self, profile: &str) -> bool {
        self.root.join("target").join(profile).join("warpline").exists()
    }
}

impl Outcome {
    #[track_caller]
    pub fn expect_success(self) -> Self {
        assert!(self.is_success, "{}\n{}", self.out, self.log);
        self
    }
}
