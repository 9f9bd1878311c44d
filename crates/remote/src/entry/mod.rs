//! One skill as its source lists it, before any of it is fetched.

pub mod content;
pub(crate) mod listing;
pub mod version;

use std::sync::Arc;

use skillwire_protocol::{
    Digest, Object, SKILL_FILE, SkillUri,
    extension::{self, Manifest},
};
use skillwire_skill::Skill;

use crate::error::{Error, ErrorKind};

/// A [`Skill`], with its source's label and the name that it has there. Cheap to clone.
///
/// Its text is the server's own. Pass it through [`text`](skillwire_protocol::text) on its way to a terminal.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    origin: Arc<str>,
    name: Arc<str>,
    skill: Skill,
    /// For a local skill, the entry that a server would list. It is kept so that it can be borrowed.
    local_entry: Option<Arc<extension::Entry>>,
    basis: Basis,
}

/// What an entry was made from, which decides what it can promise.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Basis {
    /// A folder's scan, or a server's `skills/list`.
    Listing,
    /// `resources/list` alone, which promises nothing of its content.
    Resource,
    /// A site's index, which says no more than its name, its description and perhaps its revision.
    Index(Option<Digest>),
    /// Its files, which were downloaded from a site.
    Download { is_verified: bool },
}

impl Entry {
    pub(crate) fn new(origin: &Arc<str>, skill: Skill) -> Self {
        Self {
            origin: origin.clone(),
            name: skill.name().into(),
            local_entry: (!skill.is_remote()).then(|| skill.extension_entry().into()),
            skill,
            basis: Basis::Listing,
        }
    }

    /// Checks an entry of the extension dialect against that dialect's rules.
    pub(crate) fn from_extension(
        origin: &Arc<str>,
        entry: extension::Entry,
    ) -> Result<Self, Error> {
        entry.check().map_err(|error| ErrorKind::Verification.caused_by(error))?;
        Ok(Self::new(origin, Skill::from_extension_entry(entry)))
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
        let skill = Skill::from_extension_entry(entry);
        Some(Self { basis: Basis::Resource, ..Self::new(origin, skill) })
    }

    /// A skill in a site's index. It has to be downloaded before it can be loaded.
    #[cfg(feature = "http")]
    pub(crate) fn from_index(
        origin: &Arc<str>,
        uri: SkillUri,
        description: &str,
        revision: Option<Digest>,
    ) -> Option<Self> {
        Some(Self {
            basis: Basis::Index(revision),
            ..Self::from_resource(origin, uri, description)?
        })
    }

    /// The same skill of a site, with its files.
    #[cfg(feature = "http")]
    pub(crate) fn downloaded(&self, skill: Skill, is_verified: bool) -> Self {
        let basis = Basis::Download { is_verified };
        Self { basis, ..Self::new(&self.origin, skill) }.named(&self.name)
    }

    /// Whether the two describe the same files.
    pub fn has_content_of(&self, other: &Self) -> bool {
        self.skill == other.skill && self.basis == other.basis
    }

    /// Whether it is of a site's index, and so says nothing of its files yet.
    pub fn needs_download(&self) -> bool {
        matches!(self.basis, Basis::Index(_))
    }

    /// Whether its source, and not only we, gave the digests of its manifest.
    pub(crate) fn is_verifiable(&self) -> bool {
        self.manifest().is_some() && self.basis != Basis::Download { is_verified: false }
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

    /// The skill itself. A [remote](Skill::is_remote) one describes its files but cannot read them.
    pub fn skill(&self) -> &Skill {
        &self.skill
    }

    /// What it does, and when to use it.
    pub fn description(&self) -> &str {
        // A local skill's own description may be longer than the extension allows.
        let listed = self.local_entry.as_ref().and_then(|it| it.frontmatter.get("description"));
        listed.and_then(|text| text.as_str()).unwrap_or(self.skill.description())
    }

    /// The author's version, if any.
    pub fn version(&self) -> Option<String> {
        self.skill.version().map(str::to_owned)
    }

    /// The URI of its `SKILL.md`. The proposal dialect has none.
    pub fn uri(&self) -> Option<&SkillUri> {
        self.extension_entry().map(|entry| &entry.uri)
    }

    /// Its frontmatter, or in the proposal dialect its `metadata`.
    ///
    /// Nothing in it has any effect here: `allowed-tools`, for one, grants nothing.
    pub fn fields(&self) -> Option<&Object> {
        match self.extension_entry() {
            Some(entry) => Some(&entry.frontmatter),
            None => self.skill.listed_proposal_entry()?.metadata.as_ref(),
        }
    }

    /// Each of its files with size and digest, if the entry lists them.
    pub fn manifest(&self) -> Option<&[extension::File]> {
        match &self.extension_entry()?.resources {
            Manifest::Files(files) => Some(files),
            _ => None,
        }
    }

    /// False if only the user is to choose it.
    pub fn is_model_invocable(&self) -> bool {
        self.skill.is_model_invocable()
    }

    /// Whether it comes from a local folder, and not from a server or a site.
    pub fn is_local(&self) -> bool {
        !self.skill.is_remote() && self.basis == Basis::Listing
    }

    /// The skill, if its files can be read on this machine.
    pub fn local_skill(&self) -> Option<&Skill> {
        (!self.skill.is_remote()).then_some(&self.skill)
    }

    /// The frontmatter that its `SKILL.md` must have.
    pub(crate) fn promised_frontmatter(&self) -> Option<&Object> {
        self.fields().filter(|_| self.basis != Basis::Resource)
    }

    fn extension_entry(&self) -> Option<&extension::Entry> {
        self.local_entry.as_deref().or(self.skill.listed_extension_entry())
    }

    /// Its lasting id within its source: its URI, or in the proposal dialect its name.
    pub fn key(&self) -> &str {
        self.uri().map_or(self.name(), SkillUri::as_str)
    }

    /// Its source's label and its [key](Self::key).
    pub fn identity(&self) -> (String, String) {
        (self.origin().into(), self.key().into())
    }

    /// `LABEL:NAME`.
    pub fn qualified(&self) -> String {
        format!("{}:{}", self.origin, self.name)
    }

    /// The URI of its folder. The proposal dialect has none.
    pub fn folder(&self) -> Option<SkillUri> {
        self.uri()?.parent()
    }

    /// Whether it gives a digest of anything.
    pub fn has_digests(&self) -> bool {
        self.manifest().is_some() || self.skill.instructions_digest().is_some()
    }

    /// A digest of the manifest, which changes with any file of the skill.
    pub fn manifest_digest(&self) -> Option<Digest> {
        let mut lines: Vec<_> =
            self.manifest()?.iter().map(|file| format!("{} {}\n", file.uri, file.digest)).collect();
        lines.sort();
        Some(Digest::of(lines.concat()))
    }
}
