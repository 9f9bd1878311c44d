//! The definitions, arguments and results of tools, as they are on the wire.

use std::str::FromStr;

use bytes::Bytes;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{DeserializeOwned, Error},
};
use serde_json::{json, value::RawValue};
use skillwire_catalog::Skill;
use skillwire_protocol::{
    Object,
    extension::MAX_DESCRIPTION,
    jsonrpc::ErrorObject,
    text::{one_line, shorten},
    tool::{Annotations, CallResult, Content, Meta, Tool},
};

use crate::{
    host::LARGEST_RESULT,
    rpc::encode::{AsJson, encode},
};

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
        meta: Some(Meta { always_load: None, max_result_size_chars: Some(LARGEST_RESULT) }),
    }
}

/// A number or a boolean among a tool's arguments. Models often put those in quotes.
pub(crate) struct Lenient<T>(pub(crate) T);

impl<'de, T: FromStr<Err: std::fmt::Display>> Deserialize<'de> for Lenient<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = <&RawValue>::deserialize(deserializer)?.get();
        json.trim_matches('"').trim().parse().map(Self).map_err(D::Error::custom)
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
