//! [Resources], by which a skill's files are listed and read, and completion of their URIs.
//!
//! [Resources]: https://modelcontextprotocol.io/specification/2025-11-25/server/resources

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

/// One item of `resources/list` or `resources/directory/read`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    /// What `resources/read` takes.
    pub uri: String,
    /// A skill's name for its `SKILL.md`, and else the file's.
    #[serde(default)]
    pub name: String,
    /// A skill's description, for its `SKILL.md`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Its media type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mime_type: Option<String>,
    /// How many bytes it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
}

/// The result of `resources/list` and of `resources/directory/read`: one page.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListResult {
    /// The items of this page.
    pub resources: Vec<Resource>,
    /// What asks for the next page. Absent on the last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

/// The parameters of `resources/read`, of `resources/subscribe`, and of the notification of an update.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UriParams {
    /// The resource.
    pub uri: String,
}

/// The parameters of `resources/directory/read`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DirectoryParams {
    /// The folder.
    pub uri: String,
    /// The `nextCursor` of the page before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
}

/// The result of `resources/read`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReadResult {
    /// For a file, one item.
    pub contents: Vec<Contents>,
}

/// The content of one file in a `resources/read` result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Contents {
    uri: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    mime_type: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    blob: Option<String>,
}

impl Contents {
    /// Carries `bytes` as text if they are text, and else as Base64.
    ///
    /// Control characters take six bytes each in JSON, and some clients drop a leading byte-order
    /// mark from text, which breaks the digest. Such files go as Base64 too.
    pub fn new(uri: impl Into<String>, mime_type: impl Into<String>, bytes: Vec<u8>) -> Self {
        let as_blob = |bytes: &[u8]| (None, Some(BASE64_STANDARD.encode(bytes)));
        let is_awkward = |text: &str| {
            let controls =
                text.bytes().filter(|byte| *byte < b' ' && !b"\t\n\r".contains(byte)).count();
            text.contains('\0') || controls > 16 + text.len() / 16 || text.starts_with('\u{feff}')
        };
        let (text, blob) = match String::from_utf8(bytes) {
            Ok(text) if is_awkward(&text) => as_blob(text.as_ref()),
            Ok(text) => (Some(text), None),
            Err(error) => as_blob(error.as_bytes()),
        };
        Self { uri: uri.into(), mime_type: Some(mime_type.into()), text, blob }
    }

    /// The URI that the content is said to be of.
    pub fn uri(&self) -> &str {
        &self.uri
    }

    /// The content, if it travels as text.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    /// The content in Base64, if it travels so.
    pub fn blob(&self) -> Option<&str> {
        self.blob.as_deref()
    }

    /// The file's bytes. `None` unless there is exactly one of text and well-formed Base64.
    pub fn into_bytes(self) -> Option<Vec<u8>> {
        match (self.text, self.blob) {
            (Some(text), None) => Some(text.into_bytes()),
            (None, Some(blob)) => BASE64_STANDARD.decode(blob).ok(),
            _ => None,
        }
    }
}

/// A pattern of URIs, as of RFC 6570.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Template {
    /// The pattern.
    pub uri_template: String,
    /// What it is called.
    pub name: String,
    /// What its URIs stand for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Their media type, if all have the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mime_type: Option<String>,
}

/// The result of `resources/templates/list`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TemplatesResult {
    /// Every template.
    pub resource_templates: Vec<Template>,
}

/// The parameters of `completion/complete`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CompleteParams {
    /// Whose argument is to be completed.
    #[serde(rename = "ref")]
    pub reference: Reference,
    /// The argument.
    pub argument: Argument,
    /// What is known of the others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<CompletionContext>,
}

/// A template or a prompt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reference {
    /// `ref/resource` or `ref/prompt`.
    #[serde(rename = "type", default)]
    pub kind: String,
    /// A template's pattern.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uri: Option<String>,
}

/// An argument that is being typed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    /// Its name.
    pub name: String,
    /// What has been typed so far.
    pub value: String,
}

/// The arguments that have been given already.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CompletionContext {
    /// Their values, by name.
    #[serde(default)]
    pub arguments: BTreeMap<String, String>,
}

/// The result of `completion/complete`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CompleteResult {
    /// The suggestions.
    pub completion: Completion,
}

/// Suggestions for an argument.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Completion {
    /// At most 100 of them.
    pub values: Vec<String>,
    /// How many there are in all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<usize>,
    /// Whether some are not among the values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub has_more: Option<bool>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contents_keep_every_byte() {
        for (bytes, is_text) in [
            (&b"tea\r\n"[..], true),
            (b"", true),
            (b"\xff", false),
            (b"a\0", false),
            (b"\x1b[0m", true),
            (&[1; 99], false),
        ] {
            let contents = Contents::new("skill://tea/a", "text/plain", bytes.to_vec());
            assert_eq!(contents.text().is_some(), is_text);
            assert_eq!(contents.into_bytes().unwrap(), bytes);
        }
    }
}
