//! Skills that are made in code.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use serde_json::json;
use skillwire_protocol::{Object, SKILL_FILE, SkillUri};

use crate::{
    Diagnostic, File, Severity, Skill,
    builder::Settings,
    diagnostic::{Fault, code},
    document::{self, Home},
    file::{Blob, Source},
    scan::{FileCollector, Find, Kind, names},
    skill::Placed,
};

/// A skill that is made in code. It goes through the same checks and repairs as one on disk.
///
/// ```
/// use skillwire_catalog::Draft;
///
/// let skill = Draft::new("refunds", "Use when a customer wants money back.", "Read policy.md.")
///     .version("1.2.0")
///     .file("policy.md", "Refund within 30 days.")
///     .build()?;
/// assert_eq!(skill.files().len(), 2);
/// # Ok::<(), skillwire_catalog::Diagnostic>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Draft {
    folder: String,
    /// Fields to write above the text of `SKILL.md`. Empty if that text has its own.
    frontmatter: Object,
    files: BTreeMap<String, Arc<[u8]>>,
    is_dynamic: bool,
    /// Why it cannot be served, if that is known already.
    refusal: Option<Fault>,
}

impl Draft {
    /// A skill with these Markdown instructions.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        instructions: impl Into<String>,
    ) -> Self {
        let (name, description) = (name.into(), description.into());
        let mut draft = Self::from_markdown(
            document::name::slug(&name).unwrap_or_else(|| "skill".into()),
            instructions,
        );
        draft.frontmatter =
            [("name".into(), name.into()), ("description".into(), description.into())]
                .into_iter()
                .collect();
        draft
    }

    /// A skill from the whole text of a `SKILL.md`, as if that lay in `folder` of a root.
    pub fn from_markdown(folder: impl Into<String>, text: impl Into<String>) -> Self {
        let draft = Self {
            folder: folder.into(),
            frontmatter: Object::new(),
            files: BTreeMap::new(),
            is_dynamic: false,
            refusal: None,
        };
        draft.file(SKILL_FILE, text.into())
    }

    /// Sets `metadata.version`.
    pub fn version(self, version: impl Into<String>) -> Self {
        self.metadata("version", version)
    }

    /// Sets one key of `metadata`. A draft [from Markdown](Self::from_markdown) takes its
    /// frontmatter from there alone, and is refused if this is called.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.frontmatter.entry("metadata").or_insert_with(|| json!({}))[key.into()] =
            value.into().into();
        self
    }

    /// Sets `disable-model-invocation`, so that only the user chooses the skill. As for
    /// [`Self::metadata`], not on a draft from Markdown.
    pub fn manual_only(mut self) -> Self {
        self.frontmatter.insert(crate::skill::HIDDEN.into(), true.into());
        self
    }

    /// Adds a supporting file at a `/`-separated path.
    pub fn file(mut self, path: impl Into<String>, content: impl Into<Vec<u8>>) -> Self {
        self.files.insert(path.into(), content.into().into());
        self
    }

    /// Puts the skill under `skill://PREFIX/`.
    pub fn prefix(mut self, prefix: &str) -> Self {
        self.folder = format!("{prefix}/{}", self.folder);
        self
    }

    /// Says that the content differs from one request to the next, so its entry has no digests.
    pub fn dynamic(mut self) -> Self {
        self.is_dynamic = true;
        self
    }

    /// Checks and repairs it under the default limits, apart from any catalog.
    pub fn build(self) -> Result<Skill, Diagnostic> {
        let find = self.read(&Settings::default())?;
        let content = find.content.expect("`read` refuses a find with none");
        let above = find.folder.rfind('/').map_or("", |at| &find.folder[..=at]);
        let path = format!("{above}{}", content.document.name).into();
        Ok(Skill(Arc::new(Placed::new(path, find.folder, content, Default::default()))))
    }

    pub(crate) fn refused(self, fault: Fault) -> Self {
        Self { refusal: Some(fault), ..self }
    }

    fn read(mut self, settings: &Settings) -> Result<Find, Diagnostic> {
        let location = Path::new(&self.folder);
        if let Some(fault) = self.refusal {
            return Err(fault.at(location));
        }
        let refuse = |message: String, fix| code::UNREADABLE.fault(message, fix).at(location);
        let paths = [&self.folder].into_iter().chain(self.files.keys());
        if let Some(error) = paths.map(|path| SkillUri::from_path(path)).find_map(Result::err) {
            return Err(refuse(error.to_string(), "use a relative path with `/` between folders"));
        }
        let mut main = self.files.remove(SKILL_FILE).unwrap_or_default();
        if self.frontmatter.contains_key("name") {
            main = [document::header(&self.frontmatter).as_bytes(), &main].concat().into();
        } else if !self.frontmatter.is_empty() {
            return Err(refuse(
                "a draft from Markdown was given metadata".into(),
                "write it in the frontmatter",
            ));
        }

        let mut find = Find::new(Kind::Folder, &self.folder, &location.join(SKILL_FILE));
        let blob = |path, bytes: &Arc<[u8]>| Blob::new(Source::Memory(bytes.clone()), path, bytes);
        let mut files = FileCollector::new(settings, None, &self.folder);
        for (path, bytes) in &self.files {
            if files.has_room_for(bytes.len() as u64, || location.join(path)) {
                files.add(File::new(path.as_str(), blob(path.as_str(), bytes)));
            }
        }
        let home = Home::Loose(names::last(&self.folder));
        find.finish(
            crate::scan::main_file(blob(SKILL_FILE, &main), &main, home, &settings.limits),
            files,
            location,
        );
        if let Some(content) = find.content.as_mut().and_then(Arc::get_mut) {
            content.is_dynamic = self.is_dynamic;
        }
        match find.diagnostics.iter().find(|found| found.severity() == Severity::Error) {
            Some(error) => Err(error.clone()),
            None => Ok(find),
        }
    }
}

/// Reads the drafts of a catalog. Its author can mend them, so a clash is an error.
pub(crate) fn read_all(drafts: Vec<Draft>, settings: &Settings) -> Result<Vec<Find>, Diagnostic> {
    let finds =
        drafts.into_iter().map(|draft| draft.read(settings)).collect::<Result<Vec<_>, _>>()?;
    let mut paths = std::collections::HashSet::new();
    let clash = finds.iter().find(|find| {
        !paths.insert((find.folder.rsplit_once('/').map(|(above, _)| above), find.name()))
    });
    if let Some(find) = clash {
        let message = format!("another skill is named `{}` too", find.name().unwrap_or_default());
        return Err(code::NAME_CLASH.fault(message, "rename one of them").at(&*find.file));
    }
    Ok(finds)
}
