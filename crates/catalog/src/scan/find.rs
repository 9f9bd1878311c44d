//! One skill as the scan found it, before it has a URI.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use skillwire_protocol::{
    SKILL_FILE,
    extension::{MAX_BYTES, MAX_FILES},
};

use crate::{
    Diagnostic, File, Limits, Skill,
    diagnostic::{Fault, code},
    document::{Document, Home},
    file::Blob,
    limits::size,
    skill::Content,
};

/// In Base64, a larger file passes the 10 MiB at which the TypeScript client hangs up.
const LARGE_FILE: u64 = 7 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Folder,
    Archive,
    Markdown,
}

#[derive(Debug)]
pub(crate) struct Find {
    pub(crate) kind: Kind,
    /// Its path under the root; for a file, without the ending.
    pub(crate) folder: Box<str>,
    /// Its `SKILL.md`, archive or Markdown file, as diagnostics show it.
    pub(crate) file: Arc<Path>,
    /// The real path of that file.
    pub(crate) identity: Option<Arc<Path>>,
    pub(crate) is_linked: bool,
    pub(crate) outer: Option<Outer>,
    /// `None` if it is skipped.
    pub(crate) content: Option<Arc<Content>>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// What the last snapshot made of it.
    pub(crate) skill: Option<Skill>,
}

/// The skill that another is nested in.
#[derive(Debug, PartialEq)]
pub(crate) struct Outer {
    /// How much of the inner skill's folder is the outer one's.
    pub(crate) length: usize,
    /// Whether its manifest has the inner skill's files just as that serves them.
    pub(crate) lists_it: bool,
}

impl PartialEq for Find {
    fn eq(&self, other: &Self) -> bool {
        self.content.as_ref().map(Arc::as_ptr) == other.content.as_ref().map(Arc::as_ptr)
            && (&self.folder, &self.identity, self.is_linked)
                == (&other.folder, &other.identity, other.is_linked)
            && (&self.outer, &self.diagnostics) == (&other.outer, &other.diagnostics)
    }
}

impl Find {
    pub(crate) fn new(kind: Kind, folder: &str, file: &Path) -> Self {
        Self {
            kind,
            folder: folder.into(),
            file: file.into(),
            identity: None,
            is_linked: false,
            outer: None,
            content: None,
            diagnostics: Vec::new(),
            skill: None,
        }
    }

    pub(crate) fn name(&self) -> Option<&str> {
        Some(&self.content.as_ref()?.document.name)
    }

    pub(super) fn report(&mut self, fault: Fault) {
        self.diagnostics.push(fault.at(&*self.file));
    }

    /// Joins the `SKILL.md` and the other files into a skill, or says why that cannot be.
    pub(crate) fn finish(&mut self, main: Result<File, Fault>, mut tally: Tally, location: &Path) {
        let document = main.and_then(|main| {
            let document = main.document.clone().expect("`main_file` sets it");
            tally.add(main);
            tally.refusal.take().map_or(Ok(document), Err)
        });
        let document = match document {
            Ok(document) => document,
            Err(fault) => return self.report(fault),
        };
        self.diagnostics.extend(document.faults.iter().map(|fault| fault.clone().at(&*self.file)));
        self.diagnostics.append(&mut tally.diagnostics);
        if tally.files.len() > MAX_FILES || tally.bytes > MAX_BYTES {
            let message = format!(
                "it has {} files and {}, so hosts may decline it",
                tally.files.len(),
                size(tally.bytes)
            );
            self.report(code::LARGE_SKILL.fault(message, "keep it to 512 files and 16 MiB"));
        }
        self.content =
            Some(Arc::new(Content::new(document, tally.files, location, self.file.clone())));
    }

    /// Keeps what was made of `before` if nothing differs, so that the snapshots share it.
    pub(super) fn reuse(&mut self, before: Option<&Find>) {
        let Some((before, (old, new))) =
            before.and_then(|b| Some((b, b.content.as_ref().zip(self.content.as_ref())?)))
        else {
            return;
        };
        let facts = |file: &File| file.document.as_ref().map(Arc::as_ptr);
        let is_same =
            |(a, b): (&File, &File)| a.path == b.path && a.blob == b.blob && facts(a) == facts(b);
        if old.files.len() == new.files.len() && old.files.iter().zip(&new.files).all(is_same) {
            (self.content, self.skill) = (Some(old.clone()), before.skill.clone());
        }
    }
}

/// Reads `bytes` as the `SKILL.md` of a skill.
pub(crate) fn main_file(
    blob: Blob,
    bytes: &[u8],
    home: Home,
    limits: &Limits,
) -> Result<File, Fault> {
    let document = Document::read(bytes, home, limits)?;
    Ok(File { path: SKILL_FILE.into(), blob, document: Some(Arc::new(document)) })
}

/// Gathers the files of one skill, within the limits.
pub(crate) struct Tally<'a> {
    limits: &'a Limits,
    pub(super) files: Vec<File>,
    bytes: u64,
    pub(super) diagnostics: Vec<Diagnostic>,
    /// The limit that was passed. Nothing more is read once there is one.
    pub(super) refusal: Option<Fault>,
}

impl<'a> Tally<'a> {
    pub(crate) fn new(limits: &'a Limits) -> Self {
        Self { limits, files: Vec::new(), bytes: 0, diagnostics: Vec::new(), refusal: None }
    }

    /// Whether to read a file of this size.
    pub(crate) fn admits(&mut self, bytes: u64, shown: impl Fn() -> PathBuf) -> bool {
        if bytes > self.limits.file_bytes {
            let cause = format!("it is over {}", size(self.limits.file_bytes));
            self.leave_out(&cause, "split it, or move it out of the skill", &shown());
            return false;
        }
        if bytes > LARGE_FILE {
            let fault =
                code::LARGE_FILE.fault("some clients cannot read a file over 7 MiB", "split it");
            self.diagnostics.push(fault.at(shown()));
        }
        self.expect(1, bytes, 0)
    }

    pub(super) fn leave_out(&mut self, cause: &str, fix: &str, shown: &Path) {
        self.diagnostics
            .push(code::FILE_LEFT_OUT.fault(format!("this is left out: {cause}"), fix).at(shown));
    }

    pub(crate) fn add(&mut self, file: File) {
        if self.expect(1, file.blob.size, file.path.matches('/').count()) {
            self.bytes += file.blob.size;
            self.files.push(file);
        }
    }

    /// Whether there is room for so many more files and bytes, at this depth. If not, refuses.
    pub(super) fn expect(&mut self, files: usize, bytes: u64, depth: usize) -> bool {
        let limits = self.limits;
        let excess = match () {
            () if self.refusal.is_some() => return false,
            () if self.files.len() + files > limits.files => format!("{} files", limits.files),
            () if self.bytes.saturating_add(bytes) > limits.skill_bytes => size(limits.skill_bytes),
            () if depth > limits.folder_depth => {
                format!("{} levels of folders", limits.folder_depth)
            }
            () => return true,
        };
        self.refusal =
            Some(code::OVER_LIMIT.fault(
                format!("the skill has over {excess}"),
                "move what it does not need out of it",
            ));
        false
    }
}
