//! `skillwire pull`, through the real binary.

mod authored;
mod local_files;
mod names;
mod sources;
mod version_1;
mod version_2;

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use skillwire_testing::needs;
use tempfile::TempDir;

const BINARY: &str = env!("CARGO_BIN_EXE_skillwire");

/// A `SKILL.md`. Those of one name and one `description` are copies.
fn skill(name: &str, description: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: {description}\n---\n{body}\n")
}

fn tea(body: &str) -> String {
    skill("tea", "Brews tea.", body)
}

/// The source that is our own server over this folder.
fn served(folder: &str) -> String {
    format!("\"stdio:'{BINARY}' serve --no-watch {folder}\"").replace('\\', "/")
}

/// A working folder.
struct Project(TempDir);

impl Project {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With the skill `r/tea`, pulled into `out`.
    fn pulled() -> Self {
        let project = Self::new();
        project.write("r/tea/SKILL.md", tea("Old."));
        project.write("r/tea/notes/water.md", "Soft.\nCold.\n");
        project.pull("r --into out", 0, "1 skill written");
        project
    }

    fn at(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.at(path).parent().unwrap()).unwrap();
        fs::write(self.at(path), bytes).unwrap();
    }

    #[track_caller]
    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.at(path)).expect(path)
    }

    fn remove(&self, path: &str) {
        fs::remove_dir_all(self.at(path)).or_else(|_| fs::remove_file(self.at(path))).unwrap();
    }

    fn lock(&self) -> String {
        self.read("out/skillwire.lock")
    }

    /// The names in a folder, less the lock file.
    fn names(&self, folder: &str) -> Vec<String> {
        let entries = self.at(folder).read_dir().unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<_> = names.filter(|name| name != "skillwire.lock").collect();
        names.sort();
        names
    }

    /// Pulls, and checks the exit status and some words of the output, which it gives.
    #[track_caller]
    fn pull(&self, args: &str, status: i32, words: &str) -> String {
        self.pull_in(self.0.path(), args, status, words)
    }

    #[track_caller]
    fn pull_in(&self, folder: &Path, args: &str, status: i32, words: &str) -> String {
        let mut command = Command::new(BINARY);
        command.arg("pull").args(shlex::split(args).unwrap()).current_dir(folder);
        command.env("SKILLWIRE_CACHE_DIR", self.at("cache")).stdin(Stdio::null());
        let output = command.output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let code = output.status.code();
        assert!(code == Some(status) && said.contains(words), "{args}: {code:?}: {said}");
        said
    }

    fn link(&self, path: &str, target: &str) {
        fs::create_dir_all(self.at(path).parent().unwrap()).unwrap();
        skillwire_testing::link(target, self.at(path)).unwrap();
    }

    fn set_mode(&self, path: &str, mode: u32) {
        skillwire_testing::set_mode(self.at(path), mode);
    }

    fn mode(&self, path: &str) -> u32 {
        skillwire_testing::mode(self.at(path))
    }

    fn is_executable(&self, path: &str) -> bool {
        self.mode(path) & 0o100 != 0
    }
}
