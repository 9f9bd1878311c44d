//! One skill as the registry knows it before it is loaded.

use std::sync::Arc;

use serde_json::Value;
use skillwire_catalog::{Skill, WRITTEN_NAME, is_model_invocable};
use skillwire_protocol::{
    Digest, Object, SKILL_FILE, SkillUri,
    extension::{self, Manifest},
    proposal,
};

use crate::error::{Error, ErrorKind};

/// A skill's name, description and origin. Cheap to clone.
///
/// Its text is the server's own. Pass it through [`text`](crate::text) on its way to a terminal.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    origin: Arc<str>,
    name: Arc<str>,
    kind: Arc<Kind>,
}

#[derive(Debug, PartialEq)]
enum Kind {
    Proposal(proposal::Entry),
    Extension(extension::Entry),
    /// The skill, and the entry that a server would give for it.
    Local(Skill, extension::Entry),
    /// Known from `resources/list` alone, so there is nothing to hold its content to.
    Resource(extension::Entry),
}

impl Entry {
    pub(crate) fn from_local(origin: &Arc<str>, skill: &Skill) -> Self {
        Self::new(origin, Kind::Local(skill.clone(), skill.extension_entry()))
    }

    pub(crate) fn from_proposal(origin: &Arc<str>, entry: proposal::Entry) -> Self {
        Self::new(origin, Kind::Proposal(entry))
    }

    pub(crate) fn from_extension(
        origin: &Arc<str>,
        entry: extension::Entry,
    ) -> Result<Self, Error> {
        entry.check().map_err(|error| ErrorKind::Verification.caused_by(error))?;
        Ok(Self::new(origin, Kind::Extension(entry)))
    }

    /// The skill that a resource is by convention, if it is `skill://…/SKILL.md`.
    pub(crate) fn from_resource(
        origin: &Arc<str>,
        uri: SkillUri,
        description: &str,
    ) -> Option<Self> {
        let folder =
            uri.parent().filter(|_| uri.scheme() == "skill" && uri.name() == SKILL_FILE)?;
        let fields =
            [("name".into(), folder.name().into()), ("description".into(), description.into())];
        let entry = extension::Entry::new(uri, fields.into_iter().collect(), Manifest::Dynamic);
        Some(Self::new(origin, Kind::Resource(entry)))
    }

    pub(crate) fn local_skill(&self) -> Option<&Skill> {
        if let Kind::Local(skill, _) = &*self.kind { Some(skill) } else { None }
    }

    pub(crate) fn instructions_digest(&self) -> Option<Digest> {
        if let Kind::Proposal(entry) = &*self.kind { entry.digest } else { None }
    }

    /// The frontmatter that its `SKILL.md` must have. A resource promises none.
    pub(crate) fn promised_frontmatter(&self) -> Option<&Object> {
        self.fields().filter(|_| !matches!(*self.kind, Kind::Resource(_)))
    }

    /// Whether both describe the same content, under whatever names.
    pub(crate) fn has_same_content(&self, other: &Self) -> bool {
        self.kind == other.kind
    }

    fn new(origin: &Arc<str>, kind: Kind) -> Self {
        let name = match &kind {
            Kind::Proposal(entry) => entry.name.as_str(),
            Kind::Extension(entry) | Kind::Local(_, entry) | Kind::Resource(entry) => {
                text(&entry.frontmatter, "name")
            }
        };
        Self { origin: origin.clone(), name: name.into(), kind: kind.into() }
    }

    pub(crate) fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// The label of its source.
    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// A name that no other skill of its source has: its own, or else its URI's path.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it does, and when to use it.
    pub fn description(&self) -> &str {
        match &*self.kind {
            Kind::Proposal(entry) => &entry.description,
            Kind::Extension(entry) | Kind::Local(_, entry) | Kind::Resource(entry) => {
                text(&entry.frontmatter, "description")
            }
        }
    }

    /// The author's version, if any.
    pub fn version(&self) -> Option<String> {
        let as_text = |value: &Value| {
            value.as_str().map(str::to_owned).or(value.as_number().map(ToString::to_string))
        };
        match (&*self.kind, self.fields()) {
            (Kind::Proposal(entry), _) => entry.version.clone(),
            (_, fields) => fields?
                .get("version")
                .and_then(as_text)
                .or_else(|| as_text(fields?.get("metadata")?.get("version")?)),
        }
        .filter(|version| !version.is_empty())
    }

    /// The URI of its `SKILL.md`. The proposal dialect has none.
    pub fn uri(&self) -> Option<&SkillUri> {
        self.described().map(|entry| &entry.uri)
    }

    /// Its frontmatter, or in the proposal dialect its `metadata`.
    ///
    /// Nothing in it has any effect here: `allowed-tools`, for one, grants nothing.
    pub fn fields(&self) -> Option<&Object> {
        match &*self.kind {
            Kind::Proposal(entry) => entry.metadata.as_ref(),
            _ => self.described().map(|entry| &entry.frontmatter),
        }
    }

    /// Each of its files with size and digest, if the entry lists them.
    pub fn manifest(&self) -> Option<&[extension::File]> {
        match &self.described()?.resources {
            Manifest::Files(files) => Some(files),
            _ => None,
        }
    }

    /// False if only the user is to choose it.
    pub fn is_model_invocable(&self) -> bool {
        self.fields().is_none_or(is_model_invocable)
    }

    /// Whether it comes from a local folder, and not from a server.
    pub fn is_local(&self) -> bool {
        matches!(*self.kind, Kind::Local(..))
    }

    /// The author's name for it, if that is in a script which no legal name can hold.
    pub(crate) fn written_name(&self) -> Option<&str> {
        self.described()?.frontmatter.get("metadata")?.get(WRITTEN_NAME)?.as_str()
    }

    fn described(&self) -> Option<&extension::Entry> {
        match &*self.kind {
            Kind::Proposal(_) => None,
            Kind::Extension(entry) | Kind::Local(_, entry) | Kind::Resource(entry) => Some(entry),
        }
    }

    /// What tells it from the other skills of its source, for good.
    pub(crate) fn key(&self) -> &str {
        self.uri().map_or(self.name(), SkillUri::as_str)
    }

    /// What tells it from all other skills.
    pub(crate) fn identity(&self) -> (String, String) {
        (self.origin().into(), self.key().into())
    }

    /// `LABEL:NAME`.
    pub(crate) fn qualified(&self) -> String {
        format!("{}:{}", self.origin, self.name)
    }

    pub(crate) fn folder(&self) -> Option<SkillUri> {
        self.uri()?.parent()
    }

    pub(crate) fn has_digests(&self) -> bool {
        self.manifest().is_some()
            || matches!(&*self.kind, Kind::Proposal(entry) if entry.digest.is_some())
    }

    /// A digest of the manifest, which changes with any file of the skill.
    pub(crate) fn manifest_digest(&self) -> Option<Digest> {
        let mut lines: Vec<_> =
            self.manifest()?.iter().map(|file| format!("{} {}\n", file.uri, file.digest)).collect();
        lines.sort();
        Some(Digest::of(lines.concat()))
    }
}

fn text<'a>(fields: &'a Object, key: &str) -> &'a str {
    fields.get(key).and_then(Value::as_str).unwrap_or_default()
}
