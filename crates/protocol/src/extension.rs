//! The extension dialect (SEP-2640): a manifest for each skill, and content by `resources/read`.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Digest, Object, SKILL_FILE, SkillUri, mcp::Caching};

/// The key of the [`Capability`] among a peer's `extensions`.
pub const ID: &str = "io.modelcontextprotocol/skills";

/// The method that lists the children of a folder.
pub const DIRECTORY_READ: &str = "resources/directory/read";

/// Every host takes a skill of up to this many files.
pub const MAX_FILES: usize = 512;

/// Every host takes a skill of up to this many bytes.
pub const MAX_BYTES: u64 = 16 << 20;

/// The most characters in a name.
pub const MAX_NAME: usize = 64;

/// The most characters in a description.
pub const MAX_DESCRIPTION: usize = 1024;

/// Whether `name` is 1 to 64 lower-case letters and digits, with single hyphens between them.
pub fn is_legal_name(name: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
    };
    name.len() <= MAX_NAME && name.split('-').all(is_word)
}

/// The settings of the extension.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Capability {
    /// Whether the server answers `resources/directory/read`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub directory_read: Option<bool>,
}

/// One skill: all that a host needs to index it, approve it and verify its files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Entry {
    /// The URI of the skill's `SKILL.md`. The segment before that is the skill's name.
    pub uri: SkillUri,
    /// Every field of the frontmatter of that `SKILL.md`.
    #[schemars(extend("required" = ["name", "description"], "properties" = {
        "name": {"type": "string", "maxLength": MAX_NAME, "pattern": "^[a-z0-9]+(-[a-z0-9]+)*$"},
        "description": {"type": "string", "minLength": 1, "maxLength": MAX_DESCRIPTION},
    }))]
    pub frontmatter: Object,
    /// The skill's files.
    pub resources: Manifest,
    /// The gateways that it has come through, if any. An addition of Skillwire's.
    #[serde(rename = "_meta", default, deserialize_with = "crate::provenance::lenient")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance: Option<crate::Provenance>,
}

/// The rule of the extension that an [`Entry`] breaks.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct EntryError(String);

impl Entry {
    /// An entry, not yet [checked](Self::check).
    pub fn new(uri: SkillUri, frontmatter: Object, resources: Manifest) -> Self {
        Self { uri, frontmatter, resources, provenance: None }
    }

    /// Checks the rules that tie the URI, the frontmatter and the manifest together.
    pub fn check(&self) -> Result<(), EntryError> {
        let field = |key| self.frontmatter.get(key).and_then(|value| value.as_str());
        let broken = |rule: &str| Err(EntryError(rule.to_owned()));
        let Some(folder) = self.uri.parent().filter(|_| self.uri.name() == SKILL_FILE) else {
            return broken("its URI does not end in /SKILL.md");
        };
        match field("name") {
            Some(name) if !is_legal_name(name) => return broken("its name is not a legal one"),
            Some(name) if name != folder.name() => {
                return broken("its URI does not end in its name");
            }
            Some(_) => {}
            None => return broken("its frontmatter has no name"),
        }
        match field("description").filter(|text| !text.trim().is_empty()) {
            Some(text) if text.chars().count() <= MAX_DESCRIPTION => {}
            Some(_) => return broken("its description is over 1,024 characters"),
            None => return broken("its frontmatter has no description"),
        }
        let Manifest::Files(files) = &self.resources else { return Ok(()) };
        let mut paths = HashSet::new();
        for File { uri, .. } in files {
            match uri.relative_to(&folder).map(|path| paths.insert(path)) {
                Some(true) => {}
                Some(false) => return broken(&format!("its manifest lists {uri} twice")),
                None => return broken(&format!("its manifest lists {uri}, outside the skill")),
            }
        }
        if paths.contains(SKILL_FILE) { Ok(()) } else { broken("its manifest lacks its SKILL.md") }
    }
}

/// The files of a skill, or word that they cannot be known ahead.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(
    rename_all = "lowercase",
    expecting = "`resources` is neither \"dynamic\" nor a list of {uri, digest, size}"
)]
#[non_exhaustive]
pub enum Manifest {
    /// The content is made on request, so nothing can be verified.
    Dynamic,
    /// Every file of the skill, once each, `SKILL.md` included.
    #[serde(untagged)]
    Files(#[schemars(length(min = 1))] Vec<File>),
}

/// One file of a skill.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct File {
    /// What `resources/read` takes.
    pub uri: SkillUri,
    /// The digest of the file's bytes.
    pub digest: Digest,
    /// How many bytes the file has.
    pub size: u64,
}

impl File {
    /// Describes the file at `uri`.
    pub fn new(uri: SkillUri, digest: Digest, size: u64) -> Self {
        Self { uri, digest, size }
    }

    /// Whether `bytes` have this file's size and digest.
    pub fn matches(&self, bytes: &[u8]) -> bool {
        bytes.len() as u64 == self.size && Digest::of(bytes) == self.digest
    }
}

/// The result of `skills/list`: one page of entries.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ListResult {
    /// The entries of this page.
    pub skills: Vec<Entry>,
    /// The cursor of the next page. Absent on the last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
    /// How the page may be cached.
    #[serde(flatten)]
    pub caching: Caching,
}

/// The parameters of `skills/get`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct GetParams {
    /// The URI of a skill's `SKILL.md`.
    pub uri: SkillUri,
}

impl GetParams {
    /// Asks for the skill whose `SKILL.md` is at `uri`.
    pub fn new(uri: SkillUri) -> Self {
        Self { uri }
    }
}

/// The result of `skills/get`: the entry as it is now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct GetResult {
    /// The same entry as a listing would give.
    pub skill: Entry,
    /// How the result may be cached.
    #[serde(flatten)]
    pub caching: Caching,
}

impl GetResult {
    /// A result that holds `skill`.
    pub fn new(skill: Entry) -> Self {
        Self { skill, caching: Caching::default() }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn fault(change: impl FnOnce(&mut Value)) -> String {
        let file = |uri| json!({"uri": uri, "digest": Digest::of(""), "size": 0});
        let mut entry = json!({
            "uri": "skill://hot/tea/SKILL.md",
            "frontmatter": {"name": "tea", "description": "Brews tea."},
            "resources": [file("skill://hot/tea/SKILL.md"), file("skill://hot/tea/a.md")],
        });
        change(&mut entry);
        match serde_json::from_value::<Entry>(entry) {
            Ok(entry) => entry.check().map_or_else(|error| error.to_string(), |()| "none".into()),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn each_entry_rule_is_checked() {
        for (pointer, value, expected) in [
            ("/resources", json!("dynamic"), "none"),
            ("/frontmatter/description", json!("茶".repeat(1024)), "none"),
            ("/resources", json!("static"), "neither"),
            ("/uri", json!("skill://hot/tea"), "/SKILL.md"),
            ("/frontmatter/name", json!("a--b"), "legal"),
            ("/frontmatter/name", json!("hot"), "end in its name"),
            ("/frontmatter/name", json!(7), "no name"),
            ("/frontmatter/description", json!(" "), "no description"),
            ("/frontmatter/description", json!("a".repeat(1025)), "over 1,024"),
            ("/resources/1/uri", json!("skill://hot/tea/SKILL%2Emd"), "twice"),
            ("/resources/1/uri", json!("skill://hot/teapot/a.md"), "outside"),
            ("/resources/0/uri", json!("skill://hot/tea/b.md"), "lacks"),
        ] {
            let found = fault(|entry| *entry.pointer_mut(pointer).unwrap() = value);
            assert!(found.contains(expected), "{pointer}: {found}");
        }
    }
}
