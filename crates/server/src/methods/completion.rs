//! The templates of the `skill://` convention, and completion of their arguments.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::json;
use skillwire_protocol::mcp::PageParams;

use crate::{
    context::Context,
    page,
    rpc::{Answer, Error, json},
};

const SKILL: &str = "skill://{skill_name}/SKILL.md";
const FILE: &str = "skill://{skill_name}/{+path}";

pub(super) async fn templates(context: Context, params: PageParams) -> Result<Answer, Error> {
    page::last_key(params.cursor.as_deref())?;
    Ok(context.listing(json(&json!({"resourceTemplates": [
        {"uriTemplate": SKILL, "name": "skill", "description": "A skill's instructions", "mimeType": "text/markdown"},
        {"uriTemplate": FILE, "name": "skill-file", "description": "A file of a skill"},
    ]}))))
}

#[derive(Deserialize)]
pub(super) struct Params {
    #[serde(rename = "ref")]
    reference: Reference,
    argument: Argument,
    context: Option<Known>,
}

#[derive(Deserialize)]
struct Reference {
    uri: Option<String>,
}

#[derive(Deserialize)]
struct Argument {
    name: String,
    value: String,
}

#[derive(Deserialize)]
struct Known {
    #[serde(default)]
    arguments: HashMap<String, String>,
}

pub(super) async fn complete(context: Context, params: Params) -> Result<Answer, Error> {
    const MOST: usize = 100;
    let Params { reference, argument: Argument { name, value: typed }, context: known } = params;
    if !matches!(reference.uri.as_deref(), Some(SKILL | FILE)) {
        return Err(Error::params(format!("only `{SKILL}` and `{FILE}` can be completed")));
    }
    let snapshot = context.skills_and_sample().await?;
    let values: Vec<&str> = match name.as_str() {
        "skill_name" => {
            let fitting = snapshot.skills().filter(|skill| {
                skill.path().starts_with(&typed) || skill.name().starts_with(&typed)
            });
            fitting.map(|skill| skill.path()).collect()
        }
        "path" => {
            let skill = known.and_then(|known| snapshot.get(known.arguments.get("skill_name")?));
            let paths = skill.into_iter().flat_map(|skill| skill.files()).map(|file| file.path());
            paths.filter(|path| path.starts_with(&typed)).collect()
        }
        _ => return Err(Error::params("the arguments are `skill_name` and `path`")),
    };
    let (total, values) = (values.len(), &values[..values.len().min(MOST)]);
    Ok(Answer::uncached(
        &json!({"completion": {"values": values, "total": total, "hasMore": total > MOST}}),
    ))
}
