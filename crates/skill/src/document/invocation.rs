//! Whether a model may choose a skill, or only the user.

use serde_json::Value;
use skillwire_protocol::Object;

use super::scalar;

pub(crate) const DISABLE_MODEL_INVOCATION: &str = "disable-model-invocation";

/// Whether a model may be offered the skill with this frontmatter, or with this `metadata`.
pub(crate) fn is_model_invocable(fields: &Object) -> bool {
    let is_on = |value: &Value| match value {
        Value::String(text) => scalar::switch(text.trim()) == Some(true),
        other => *other == true || *other == 1,
    };
    let in_metadata =
        fields.get("metadata").and_then(|metadata| metadata.get(DISABLE_MODEL_INVOCATION));
    !fields.get(DISABLE_MODEL_INVOCATION).or(in_metadata).is_some_and(is_on)
}
