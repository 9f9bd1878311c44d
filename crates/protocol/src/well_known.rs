//! The well-known index, which offers skills over plain HTTP GET.
//!
//! It is defined by the [discovery RFC](https://github.com/cloudflare/agent-skills-discovery-rfc).
//! Installers read two versions, which live at different paths.

use serde::{Deserialize, Serialize};

use crate::Digest;

/// The folder of version 0.1, whose entries are [`FilesEntry`].
pub const FOLDER_0_1: &str = ".well-known/skills";

/// The folder of version 0.2, whose entries are [`ArtifactEntry`].
pub const FOLDER_0_2: &str = ".well-known/agent-skills";

/// The index's name in either folder.
pub const INDEX_FILE: &str = "index.json";

/// The `$schema` of version 0.2. It is an identifier, and is never fetched.
pub const SCHEMA_0_2: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";

/// The MCP resource that holds version 0.2's index, with `skill://` URLs.
pub const INDEX_URI: &str = "skill://index.json";

/// An index of either version.
///
/// A reader can take `Entry` to be a JSON value, so that one bad entry costs only itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Index<Entry> {
    /// [`SCHEMA_0_2`], or absent in version 0.1.
    #[serde(rename = "$schema", default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    /// One entry for each skill.
    pub skills: Vec<Entry>,
}

/// A skill in version 0.1. Each file is at `NAME/PATH` beside the index.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FilesEntry {
    /// The skill's name, which is also its folder's.
    pub name: String,
    /// What the skill is for.
    pub description: String,
    /// The path of each file, `SKILL.md` included.
    pub files: Vec<String>,
    /// Not in the RFC. opencode fetches a skill again only when this changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The gateways that it has come through, if any. An addition of Skillwire's.
    #[serde(rename = "_meta", default, deserialize_with = "crate::provenance::lenient")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance: Option<crate::Provenance>,
}

/// A skill in version 0.2, which is one artifact.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArtifactEntry {
    /// The skill's name.
    pub name: String,
    /// What the artifact is.
    #[serde(rename = "type")]
    pub kind: ArtifactKind,
    /// What the skill is for.
    pub description: String,
    /// Where the artifact is. A relative URL is resolved against the index's.
    pub url: String,
    /// The digest of the artifact's bytes.
    pub digest: Digest,
    /// Not in the RFC. Where the skill lies at its publisher, if that is more than its name. By
    /// this a gateway keeps the folders.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// The gateways that it has come through, if any. An addition of Skillwire's.
    #[serde(rename = "_meta", default, deserialize_with = "crate::provenance::lenient")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance: Option<crate::Provenance>,
}

/// The form of an artifact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ArtifactKind {
    /// A `SKILL.md` alone.
    SkillMd,
    /// A `.tar.gz` or a `.zip`, with `SKILL.md` at its top.
    Archive,
}
