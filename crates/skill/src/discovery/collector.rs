//! Gathers the files of one skill: those that may be served, within the limits.

use std::{
    io,
    path::{Path, PathBuf},
};

use super::filters::{Screen, join};
use crate::{
    diagnostic::{Diagnostic, Problem, code},
    files::{File, format::Format, names, secrets},
    limits::{Limits, size},
};

/// In Base64, a larger file passes the 10 MiB at which the TypeScript client hangs up.
const LARGE_FILE: u64 = 7 << 20;

pub struct FileCollector<'a> {
    screen: &'a Screen,
    /// The prefix of the skill's root, and the skill's folder under that root.
    prefix: Option<&'a str>,
    folder: String,
    pub files: Vec<File>,
    pub(crate) bytes: u64,
    pub diagnostics: Vec<Diagnostic>,
    /// Why the whole skill is refused. Nothing more is read once there is a cause.
    pub refusal: Option<Problem>,
}

impl<'a> FileCollector<'a> {
    pub fn new(screen: &'a Screen, prefix: Option<&'a str>, folder: &str) -> Self {
        let (files, diagnostics) = (Vec::new(), Vec::new());
        Self { screen, prefix, folder: folder.into(), files, bytes: 0, diagnostics, refusal: None }
    }

    /// Whether the file at `path` in the skill may be served, as far as its name tells.
    ///
    /// `is_shipped` says whether its author meant it for others, by tracking it in git or by
    /// putting it in an archive.
    pub fn wants(
        &mut self,
        path: &str,
        is_shipped: impl FnOnce() -> bool,
        shown: impl FnOnce() -> PathBuf,
    ) -> bool {
        let problem = if secrets::is_credential_file(names::last(path)) {
            likely_secret("a file of this name usually holds credentials", path)
        } else if path.split('/').any(names::is_hidden) && !is_shipped() {
            hidden()
        } else {
            return true;
        };
        let is_allowed = self.is_allowed(path);
        if !is_allowed {
            self.report(problem, shown());
        }
        is_allowed
    }

    /// Adds a file that has been read, if its bytes may be served.
    pub fn screen_and_add(&mut self, file: File, shown: impl FnOnce() -> PathBuf) {
        match file.blob.format {
            Format::PrivateKey if !self.is_allowed(&file.path) => {
                return self.report(likely_secret("it holds a private key", &file.path), shown());
            }
            Format::LfsPointer => self.report(lfs_pointer(), shown()),
            _ => {}
        }
        self.add(file);
    }

    /// Whether `--allow-file` lets the file at `path` in the skill through.
    pub fn is_allowed(&self, path: &str) -> bool {
        let globs = &self.screen.filters.allowed_files;
        globs.cover(None, path) | globs.cover(self.prefix, &join(&self.folder, path))
    }

    /// Whether a file of this size is within the limits, and so is to be read.
    pub fn has_room_for(&mut self, bytes: u64, shown: impl Fn() -> PathBuf) -> bool {
        let most = self.screen.limits.file_bytes;
        if bytes > most {
            let cause = format!("it is over {}", size(most));
            self.leave_out(&cause, "split it, or move it out of the skill", &shown());
            return false;
        }
        if bytes > LARGE_FILE {
            let message = "some clients cannot read a file over 7 MiB";
            self.report(code::LARGE_FILE.problem(message, "split it"), shown());
        }
        self.expect(1, bytes, 0)
    }

    pub fn report(&mut self, problem: Problem, shown: impl Into<PathBuf>) {
        self.diagnostics.push(problem.at(shown));
    }

    pub fn leave_out(&mut self, cause: &str, fix: &str, shown: &Path) {
        self.report(left_out(cause, fix), shown);
    }

    pub fn leave_out_below_file(&mut self, shown: &Path) {
        self.leave_out("a file has the name of its folder", "rename one of them", shown);
    }

    pub fn leave_out_unreadable(&mut self, error: &io::Error, shown: &Path) {
        let problem =
            left_out(&error.to_string(), "make it a file or folder that the server may read");
        self.report(Problem { is_transient: is_transient(error), ..problem }, shown);
    }

    pub fn add(&mut self, file: File) {
        if self.expect(1, file.blob.size, file.path.matches('/').count()) {
            self.bytes += file.blob.size;
            self.files.push(file);
        }
    }

    /// Whether there is room for so many more files and bytes, at this depth. If there is not, the
    /// skill is refused.
    pub fn expect(&mut self, files: usize, bytes: u64, depth: usize) -> bool {
        let limits = &self.screen.limits;
        let excess = if self.refusal.is_some() {
            return false;
        } else if self.files.len() + files > limits.files {
            format!("{} files", limits.files)
        } else if self.bytes.saturating_add(bytes) > limits.skill_bytes {
            size(limits.skill_bytes)
        } else if depth > limits.folder_depth {
            format!("{} levels of folders", limits.folder_depth)
        } else {
            return true;
        };
        let message = format!("the skill has over {excess}");
        self.refusal =
            Some(code::OVER_LIMIT.problem(message, "move what it does not need out of it"));
        false
    }
}

pub fn left_out(cause: &str, fix: &str) -> Problem {
    code::FILE_LEFT_OUT.problem(format!("this is left out: {cause}"), fix)
}

pub fn main_too_large(limits: &Limits) -> Problem {
    let message = format!("the file is over {}", size(limits.file_bytes));
    code::OVER_LIMIT.problem(message, "move the detail into other files")
}

fn likely_secret(cause: &str, path: &str) -> Problem {
    let fix = format!("move it out of the skill, or pass --allow-file '{path}' if it is no secret");
    code::LIKELY_SECRET.problem(format!("this is left out as a likely secret: {cause}"), fix)
}

pub fn hidden() -> Problem {
    let fix = "if the skill needs it, add it to git or pass --allow-file GLOB";
    code::HIDDEN_FILE.problem("this is left out: it is hidden, and git does not track it", fix)
}

pub fn lfs_pointer() -> Problem {
    let message = "this is a Git LFS pointer, and not the file that it stands for";
    code::LFS_POINTER
        .problem(message, "commit the file itself, or serve a clone after `git lfs pull`")
}

pub fn submodule() -> Problem {
    let fix = "commit its files, or serve a clone after `git submodule update --init`";
    code::SUBMODULE.problem("this is a submodule, and its files are not here", fix)
}

pub fn tool_folder() -> Problem {
    let message = "this is left out: a folder of this name is filled by a tool";
    code::TOOL_FOLDER.problem(message, "have the skill install what it needs, or rename the folder")
}

/// Whether the error is of the moment and not of the file, so that another try may well succeed.
pub fn is_transient(error: &io::Error) -> bool {
    use io::ErrorKind::*;
    // On Unix these are EIO, ENFILE and EMFILE. On Windows they are too many open files, and a file
    // that another program has locked.
    let codes = if cfg!(unix) { [5, 23, 24] } else { [4, 32, 33] };
    error.raw_os_error().is_some_and(|code| codes.contains(&code))
        || matches!(
            error.kind(),
            Interrupted
                | OutOfMemory
                | ResourceBusy
                | StaleNetworkFileHandle
                | TimedOut
                | WouldBlock
        )
}
