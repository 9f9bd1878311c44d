//! The definitions, arguments and results of tools, as they are on the wire.

use bytes::Bytes;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;
use skillwire_catalog::Skill;
use skillwire_protocol::{
    Object,
    extension::MAX_DESCRIPTION,
    jsonrpc::ErrorObject,
    text::{one_line, shorten},
    tool::{Annotations, CallResult, Content, Tool},
};

use crate::rpc::encode::{AsJson, encode};

/// The definition of a tool that changes nothing. Each argument is a string, given here by its name
/// and description.
pub(crate) fn read_only(
    name: &str,
    description: &str,
    required: &[(&str, &str)],
    optional: &[(&str, &str)],
) -> Tool {
    let property = |(name, about): &(&str, &str)| {
        (name.to_string(), json!({"type": "string", "description": about}))
    };
    let properties: Object = required.iter().chain(optional).map(property).collect();
    let required: Vec<_> = required.iter().map(|(name, _)| name).collect();
    Tool {
        name: name.into(),
        description: Some(description.into()),
        input_schema: json!({"type": "object", "properties": properties, "required": required}),
        annotations: Some(Annotations {
            read_only_hint: Some(true),
            idempotent_hint: Some(true),
            open_world_hint: Some(false),
        }),
    }
}

/// A skill's description, as one line of bounded length.
pub(crate) fn short_description(skill: &Skill) -> String {
    shorten(&one_line(skill.description()), MAX_DESCRIPTION).to_string()
}

pub(crate) fn parse_arguments<A: DeserializeOwned>(json: &str) -> Result<A, ErrorObject> {
    let mut parser = serde_json::Deserializer::from_str(json);
    serde_path_to_error::deserialize(&mut parser).map_err(|error| {
        // The path says where. The model never saw the text that a column counts in.
        let place = format!(" at line {} column {}", error.inner().line(), error.inner().column());
        ErrorObject::invalid_params(format!("invalid arguments: {error}").trim_end_matches(&place))
    })
}

fn result(block: Content<&str>, is_error: bool) -> Bytes {
    encode(&CallResult::<_, ()> { content: vec![block], structured_content: None, is_error })
}

/// A result of one block. It borrows, since it may hold a whole file.
pub(crate) fn block(block: Content<&str>) -> Bytes {
    result(block, false)
}

pub(crate) fn text(text: &str) -> Bytes {
    block(Content::Text { text })
}

pub(crate) fn failure(message: &str) -> Bytes {
    result(Content::Text { text: message }, true)
}

/// Older clients read only the text, so it repeats the object.
pub(crate) fn structured(value: &impl Serialize) -> Bytes {
    encode(&CallResult {
        content: vec![Content::Text { text: format_args!("{}", AsJson(value)) }],
        structured_content: Some(value),
        is_error: false,
    })
}
