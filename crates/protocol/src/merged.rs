//! What lets one server speak both dialects to a client that has declared neither.

use serde::{Deserialize, Serialize};

use crate::{extension, proposal};

/// One skill of `skills/list`, with the fields of both dialects.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The fields of the proposal.
    #[serde(flatten)]
    pub proposal: proposal::Entry,
    /// The fields of the extension.
    #[serde(flatten)]
    pub extension: extension::Entry,
}

impl Entry {
    /// Joins one skill's entries. The field that both have is written once.
    pub fn new(mut proposal: proposal::Entry, extension: extension::Entry) -> Self {
        proposal.provenance = None;
        Self { proposal, extension }
    }
}

/// The parameters of `skills/get`. The one that is given chooses the dialect of the result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GetParams {
    /// A skill's name, as in the proposal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The URI of a skill's `SKILL.md`, as in the extension.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uri: Option<String>,
}
