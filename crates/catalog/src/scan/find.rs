//! One skill as the scan found it, before it has a URI.

use std::{path::Path, sync::Arc};

use skillwire_protocol::{
    SKILL_FILE,
    extension::{MAX_BYTES, MAX_FILES},
};

use super::FileCollector;
use crate::{
    Diagnostic, File, Limits, Skill,
    diagnostic::{Fault, code},
    document::{Document, Home},
    file::Blob,
    format::Format,
    limits::size,
    skill::{Content, Kind, Outer},
};

#[derive(Clone, Debug)]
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
    pub(crate) fn finish(
        &mut self,
        main: Result<File, Fault>,
        mut files: FileCollector,
        location: &Path,
    ) {
        let document = main.and_then(|main| {
            let document = main.document.clone().expect("`main_file` sets it");
            if main.blob.format == Format::PrivateKey && !files.is_allowed(SKILL_FILE) {
                let fix = "remove the key, or pass --allow-file GLOB if it is no secret";
                return Err(code::SECRET_IN_SKILL.fault("it holds a private key", fix));
            }
            files.add(main);
            files.refusal.take().map_or(Ok(document), Err)
        });
        let document = match document {
            Ok(document) => document,
            Err(fault) => return self.report(fault),
        };
        self.diagnostics.extend(document.faults.iter().map(|fault| fault.clone().at(&*self.file)));
        self.diagnostics.append(&mut files.diagnostics);
        if files.files.len() > MAX_FILES || files.bytes > MAX_BYTES {
            let message = format!(
                "it has {} files and {}, so hosts may decline it",
                files.files.len(),
                size(files.bytes)
            );
            self.report(code::LARGE_SKILL.fault(message, "keep it to 512 files and 16 MiB"));
        }
        self.content =
            Some(Arc::new(Content::new(document, files.files, location, self.file.clone())));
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
    if blob.format == Format::LfsPointer {
        return Err(Fault { code: code::UNREADABLE, ..super::collector::lfs_pointer() });
    }
    let document = Document::read(bytes, home, limits)?;
    Ok(File { path: SKILL_FILE.into(), blob, document: Some(Arc::new(document)) })
}
