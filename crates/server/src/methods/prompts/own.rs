//! The prompts of a server's author, which are offered before those of the skills.

use std::collections::HashSet;

use serde_json::value::{RawValue, to_raw_value};
use skillwire_protocol::{
    jsonrpc::ErrorObject,
    mcp::PageParams,
    method::{GetPrompt, ListPrompts, Method},
    prompt::ListResult,
};

use crate::{
    methods::context::{Context, HandlerResult},
    rpc::{reply::EncodedResult, request::Params},
};

/// The methods that the author may register although the server has them too.
pub(crate) const SHARED_METHODS: [&str; 2] = [ListPrompts::NAME, GetPrompt::NAME];

/// Calls the author's method. `None` if there is none.
pub(super) async fn call(
    context: &Context,
    method: &str,
    params: Box<RawValue>,
) -> Option<HandlerResult> {
    Some(context.settings.own_prompts.get(method)?(context.clone(), Params::new(params)).await)
}

pub(super) fn parse(page: &EncodedResult) -> Result<ListResult, ErrorObject> {
    serde_json::from_slice(&page.json).map_err(ErrorObject::internal)
}

/// The names that the author lists for this caller. No skill's prompt may have one.
pub(super) async fn names(context: &Context) -> Result<HashSet<String>, ErrorObject> {
    let (mut names, mut params) = (HashSet::new(), PageParams::default());
    for _ in 0..context.view.limits().provider_calls {
        let raw = to_raw_value(&params).map_err(ErrorObject::internal)?;
        let Some(page) = call(context, ListPrompts::NAME, raw).await else { break };
        let page = parse(&page?)?;
        names.extend(page.prompts.into_iter().map(|prompt| prompt.name));
        params.cursor = page.next_cursor;
        if params.cursor.is_none() {
            break;
        }
    }
    Ok(names)
}
