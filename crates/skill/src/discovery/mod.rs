//! Skills as a source found them, before they have URIs.

pub mod collector;
pub mod filters;

use std::{
    path::Path,
    sync::{Arc, OnceLock},
};

use skillwire_protocol::{
    Provenance, SKILL_FILE,
    extension::{MAX_BYTES, MAX_FILES},
};

use self::collector::FileCollector;
use crate::{
    diagnostic::{Diagnostic, Problem, code},
    document::{Document, report::NameHint},
    files::{Blob, File, Storage, format::Format},
    limits::{Limits, size},
    skill::{Content, Kind, Outer, Skill},
};

/// What a source found at one path. It is announced, replaced and removed as a whole.
#[derive(Debug, Default)]
pub struct Discovery {
    /// Each skill comes before those nested in it.
    pub skills: Vec<DiscoveredSkill>,
    /// Those that are about none of the `skills`.
    pub diagnostics: Vec<Diagnostic>,
}

impl Discovery {
    /// Whether it repeats `other` byte for byte, with no file that is now read from elsewhere.
    pub fn repeats(&self, other: &Self) -> bool {
        let is_same_file = |(a, b): (&File, &File)| {
            matches!(a.blob.storage, Storage::Memory(_)) && a.path == b.path && a.blob == b.blob
        };
        let is_same_skill =
            |(a, b): (&DiscoveredSkill, &DiscoveredSkill)| match (&a.content, &b.content) {
                (Some(new), Some(old)) => {
                    a.diagnostics == b.diagnostics
                        && a.provenance == b.provenance
                        && new.is_dynamic == old.is_dynamic
                        && new.files.len() == old.files.len()
                        && new.files.iter().zip(&old.files).all(is_same_file)
                }
                _ => a == b,
            };
        self.diagnostics == other.diagnostics
            && self.skills.len() == other.skills.len()
            && self.skills.iter().zip(&other.skills).all(is_same_skill)
    }
}

/// One skill, read and repaired.
#[derive(Clone, Debug)]
pub struct DiscoveredSkill {
    pub kind: Kind,
    /// Its path under the root; for a file, without the ending.
    pub folder: Box<str>,
    /// Its `SKILL.md`, archive or Markdown file, as diagnostics show it.
    pub file: Arc<Path>,
    /// The real path of that file.
    pub identity: Option<Arc<Path>>,
    pub is_linked: bool,
    pub outer: Option<Outer>,
    /// The gateways that it came through before this catalog.
    pub provenance: Option<Box<Provenance>>,
    /// `None` if it is skipped.
    pub content: Option<Arc<Content>>,
    pub diagnostics: Vec<Diagnostic>,
    /// What the first snapshot made of it, which later ones share.
    pub skill: OnceLock<Skill>,
}

impl PartialEq for DiscoveredSkill {
    fn eq(&self, other: &Self) -> bool {
        self.content.as_ref().map(Arc::as_ptr) == other.content.as_ref().map(Arc::as_ptr)
            && (&self.folder, &self.identity, self.is_linked)
                == (&other.folder, &other.identity, other.is_linked)
            && (&self.outer, &self.diagnostics) == (&other.outer, &other.diagnostics)
    }
}

impl DiscoveredSkill {
    pub fn new(kind: Kind, folder: &str, file: &Path) -> Self {
        Self {
            kind,
            folder: folder.into(),
            file: file.into(),
            identity: None,
            is_linked: false,
            outer: None,
            provenance: None,
            content: None,
            diagnostics: Vec::new(),
            skill: OnceLock::new(),
        }
    }

    pub fn name(&self) -> Option<&str> {
        Some(&self.content.as_ref()?.document.name)
    }

    pub fn report(&mut self, problem: Problem) {
        self.diagnostics.push(problem.at(&*self.file));
    }

    /// Joins the `SKILL.md` and the other files into a skill, or says why that cannot be.
    pub fn finish(
        &mut self,
        main: Result<File, Problem>,
        mut files: FileCollector,
        location: &Path,
    ) {
        let document = main.and_then(|main| {
            let document = main.document.clone().expect("`main_file` sets it");
            if main.blob.format == Format::PrivateKey && !files.is_allowed(SKILL_FILE) {
                let fix = "remove the key, or pass --allow-file GLOB if it is no secret";
                return Err(code::SECRET_IN_SKILL.problem("it holds a private key", fix));
            }
            files.add(main);
            files.refusal.take().map_or(Ok(document), Err)
        });
        // An absolute root is shown as it really is, and then one copy of the path will do.
        if let Some(real) =
            self.identity.as_ref().filter(|it| it.as_os_str() == self.file.as_os_str())
        {
            self.file = real.clone();
        }
        let document = match document {
            Ok(document) => document,
            Err(problem) => return self.report(problem),
        };
        self.diagnostics
            .extend(document.problems.iter().map(|problem| problem.clone().at(&*self.file)));
        self.diagnostics.append(&mut files.diagnostics);
        if files.files.len() > MAX_FILES || files.bytes > MAX_BYTES {
            let message = format!(
                "it has {} files and {}, so hosts may decline it",
                files.files.len(),
                size(files.bytes)
            );
            self.report(code::LARGE_SKILL.problem(message, "keep it to 512 files and 16 MiB"));
        }
        self.content =
            Some(Arc::new(Content::new(document, files.files, location, self.file.clone())));
    }

    /// Keeps what was made of `before` if nothing differs, so that the snapshots share it.
    pub fn reuse(&mut self, before: Option<Arc<Content>>) {
        let (Some(old), Some(new)) = (before, &self.content) else { return };
        let facts = |file: &File| file.document.as_ref().map(Arc::as_ptr);
        let is_same =
            |(a, b): (&File, &File)| a.path == b.path && a.blob == b.blob && facts(a) == facts(b);
        if old.files.len() == new.files.len() && old.files.iter().zip(&new.files).all(is_same) {
            self.file = old.main_location.clone();
            self.content = Some(old);
        }
    }
}

/// Reads `bytes` as the `SKILL.md` of a skill.
pub fn main_file(
    blob: Blob,
    bytes: &[u8],
    name_hint: NameHint,
    limits: &Limits,
) -> Result<File, Problem> {
    if blob.format == Format::LfsPointer {
        return Err(Problem { code: code::UNREADABLE, ..collector::lfs_pointer() });
    }
    let document = Document::read(bytes, name_hint, limits)?;
    Ok(File { path: SKILL_FILE.into(), blob, document: Some(Arc::new(document)) })
}
