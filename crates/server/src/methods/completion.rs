//! The templates of the `skill://` convention, and completion of their arguments.

use skillwire_protocol::{
    jsonrpc::ErrorObject,
    mcp::PageParams,
    resource::{Argument, CompleteParams, CompleteResult, Completion, Template, TemplatesResult},
};

use super::context::{Context, HandlerResult};
use crate::rpc::{encode::encode, pagination, reply::EncodedResult};

const SKILL: &str = "skill://{skill_name}/SKILL.md";
const FILE: &str = "skill://{skill_name}/{+path}";
/// The most suggestions that MCP allows in one result.
const MAX_VALUES: usize = 100;

pub(super) async fn templates(context: Context, params: PageParams) -> HandlerResult {
    pagination::last_key(params.cursor.as_deref())?;
    let template = |uri: &str, name: &str, description: &str, mime_type: Option<&str>| Template {
        uri_template: uri.into(),
        name: name.into(),
        description: Some(description.into()),
        mime_type: mime_type.map(Into::into),
    };
    let resource_templates = vec![
        template(SKILL, "skill", "A skill's instructions", Some("text/markdown")),
        template(FILE, "skill-file", "A file of a skill", None),
    ];
    context.listing(encode(&TemplatesResult { resource_templates }))
}

pub(super) async fn complete(context: Context, params: CompleteParams) -> HandlerResult {
    if context.settings.has_prompts
        && params.reference.kind == "ref/prompt"
        && params.argument.name == super::prompts::ARGUMENT
    {
        // It is free text, so there is nothing to suggest.
        let completion = Completion { values: Vec::new(), total: Some(0), has_more: Some(false) };
        return Ok(EncodedResult::uncached(&CompleteResult { completion }));
    }
    if !matches!(params.reference.uri.as_deref(), Some(SKILL | FILE)) {
        let why = format!("only `{SKILL}` and `{FILE}` can be completed");
        return Err(ErrorObject::invalid_params(why));
    }
    let Argument { name, value: typed } = params.argument;
    let snapshot = context.view.skills_and_sample().await?;
    let matches: Vec<&str> = match name.as_str() {
        "skill_name" => {
            let fitting = snapshot.skills().filter(|skill| {
                skill.path().starts_with(&typed) || skill.name().starts_with(&typed)
            });
            fitting.map(|skill| skill.path()).collect()
        }
        "path" => {
            let skill = params.context.and_then(|it| snapshot.get(it.arguments.get("skill_name")?));
            let paths = skill.into_iter().flat_map(|skill| skill.files()).map(|file| file.path());
            paths.filter(|path| path.starts_with(&typed)).collect()
        }
        _ => return Err(ErrorObject::invalid_params("the arguments are `skill_name` and `path`")),
    };
    let completion = Completion {
        values: matches.iter().take(MAX_VALUES).map(|value| value.to_string()).collect(),
        total: Some(matches.len()),
        has_more: Some(matches.len() > MAX_VALUES),
    };
    Ok(EncodedResult::uncached(&CompleteResult { completion }))
}
