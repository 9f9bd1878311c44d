//! What Skillwire adds to a listing for those who copy it: where each skill came from, and what
//! could not be read.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

/// A key in the result of `skills/list`: the paths under which the server may have skills that it
/// could not read. A skill that is missing there has not been deleted. The empty path covers all.
pub const UNREADABLE_KEY: &str = "skillwire/unreadable";

/// The `_meta` of an entry that a gateway lists. Any other key in it is ignored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Provenance {
    /// An opaque id for each gateway that has served the skill, from the first to this one. A
    /// gateway leaves out a skill that has its own id here.
    #[serde(rename = "skillwire/via", default)]
    pub via: Vec<String>,
}

/// Reads a `_meta` that may be anything, since it must not cost its entry.
pub(crate) fn lenient<'de, D: Deserializer<'de>>(meta: D) -> Result<Option<Provenance>, D::Error> {
    let provenance = Provenance::deserialize(serde_json::Value::deserialize(meta)?).ok();
    Ok(provenance.filter(|it| !it.via.is_empty()))
}
