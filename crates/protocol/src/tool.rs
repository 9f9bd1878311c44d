//! [Tools], by which hosts that know neither dialect reach skills.
//!
//! [Tools]: https://modelcontextprotocol.io/specification/2025-11-25/server/tools

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use crate::resource::Contents;

/// The definition of a tool.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tool {
    /// What a model calls it by.
    pub name: String,
    /// What the model is told of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The JSON Schema of its arguments.
    pub input_schema: Value,
    /// What a host may assume of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub annotations: Option<Annotations>,
    /// What particular hosts are asked to do with it.
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    pub meta: Option<Meta>,
}

/// The hints in a tool's `_meta` that Claude Code honours.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Meta {
    /// Keep the tool's definition in the model's view, and do not defer it.
    #[serde(rename = "anthropic/alwaysLoad", skip_serializing_if = "Option::is_none")]
    pub always_load: Option<bool>,
    /// Give the model a result of up to this many characters whole.
    #[serde(rename = "anthropic/maxResultSizeChars", skip_serializing_if = "Option::is_none")]
    pub max_result_size_chars: Option<usize>,
}

/// Hints about what a tool does.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Annotations {
    /// It changes nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_only_hint: Option<bool>,
    /// A second call does no more than the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idempotent_hint: Option<bool>,
    /// It reaches beyond its server, as to the web.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_world_hint: Option<bool>,
}

/// The result of `tools/list`: one page.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListResult {
    /// The tools of this page.
    pub tools: Vec<Tool>,
    /// What asks for the next page. Absent on the last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

/// The parameters of `tools/call`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CallParams {
    /// The tool's name.
    pub name: String,
    /// A JSON object. It stays as text, since a tree of JSON can take forty times the memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Box<RawValue>>,
}

/// The result of `tools/call`.
///
/// A result may hold a whole file. With other types for its text and its structured content, a server
/// can write one without first making a copy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallResult<Text = String, Structured = Value> {
    /// What the model reads.
    #[serde(default = "Vec::new")]
    pub content: Vec<Content<Text>>,
    /// The same as an object, for programs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub structured_content: Option<Structured>,
    /// Whether the call failed, in a way that the model may put right.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
}

/// One block of a [`CallResult`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Content<Text = String> {
    /// Text.
    Text {
        /// The text itself.
        text: Text,
    },
    /// An image.
    Image {
        /// Its bytes, in Base64.
        data: Text,
        /// Its media type.
        mime_type: String,
    },
    /// A file.
    Resource {
        /// Its URI and its content.
        resource: Contents,
    },
    /// A kind of block that has nothing to do with skills, such as audio.
    #[serde(other)]
    Other,
}
