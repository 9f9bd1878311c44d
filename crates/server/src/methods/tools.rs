//! `tools/list` and `tools/call`.

use serde_json::value::RawValue;
use skillwire_catalog::Skill;
use skillwire_protocol::{
    jsonrpc::{ErrorObject, code},
    mcp::{CacheScope, PageParams},
    text::shorten,
    tool::{CallParams, ListResult, Tool},
};

use super::{
    context::{Context, HandlerResult},
    index::Index,
};
use crate::{
    results::listing::Listing,
    rpc::{
        encode::encode,
        pagination::{self, Page},
        reply::{EncodedResult, Freshness},
    },
    tools::{compact::LOAD_SKILL, toolset::Call, wire::failure},
};

pub(super) async fn list(context: Context, params: PageParams) -> HandlerResult {
    let is_first_page = pagination::last_key(params.cursor.as_deref())?.is_empty();
    let settings = context.settings.clone();
    let mut tools: Vec<_> = settings.tools.iter().map(|tool| tool.definition.clone()).collect();
    tools.extend(settings.toolset.iter().flat_map(|toolset| toolset.definitions()));
    if settings.per_skill_toolset().is_none() {
        let mut scope = settings.cache_scope;
        if settings.toolset.is_some() && context.client.host.instructions_limit().is_some() {
            continue_index(&mut tools, &Index::of(&context).await.rest);
            scope = CacheScope::Private;
        }
        let json = encode(&ListResult { tools, next_cursor: None });
        return Ok(EncodedResult { json, freshness: Freshness::Listing(scope) });
    }
    let listing = Listing::new(&context.view, "tools", "tools");
    let listing = Listing { is_for_model: true, is_catalog_only: true, ..listing };
    let page = listing.page(&context.view, params.cursor.as_deref(), move |page, snapshot| {
        if is_first_page {
            tools.iter().for_each(|tool| page.push(tool));
        }
        let settings = settings.clone();
        let names =
            settings.toolset.as_ref().map(|it| it.tool_names(&snapshot)).unwrap_or_default();
        move |page: &mut Page, skill: &Skill| {
            if let (Some(toolset), Some(name)) = (&settings.toolset, names.get(skill.path())) {
                toolset.skill_tool(skill, name).inspect(|tool| page.push(tool));
            }
        }
    });
    context.listing(page.await?)
}

/// Puts the part of the index that `instructions` has no room for in a tool's description.
fn continue_index(tools: &mut [Tool], rest: &str) {
    let tool = tools.iter_mut().find(|tool| tool.name == LOAD_SKILL);
    if let Some(Tool { description: Some(description), .. }) = tool
        && !rest.is_empty()
    {
        description.extend(["\n\n", rest]);
    }
}

pub(super) async fn call(context: Context, params: CallParams) -> HandlerResult {
    let (Context { view, settings, client }, name) = (&context, &params.name);
    let arguments = params.arguments.as_deref().map_or("{}", RawValue::get);
    if !arguments.starts_with('{') {
        return Err(ErrorObject::invalid_params("invalid params: `arguments` must be an object"));
    }
    let custom = settings.tools.iter().find(|tool| tool.definition.name == *name);
    let outcome = match (custom, &settings.toolset) {
        (Some(tool), _) => Some((tool.run)(view.caller().clone(), arguments).await),
        (None, Some(toolset)) => toolset.call(name, Call { view, client, arguments }).await,
        (None, None) => None,
    };
    let json = match outcome {
        None => {
            let why = format!("there is no tool `{}`", shorten(name, 100));
            return Err(ErrorObject::invalid_params(why));
        }
        // The model can put this right, so it must get to read it.
        Some(Err(error)) if error.code == code::INVALID_PARAMS => failure(&error.message),
        Some(outcome) => outcome?,
    };
    Ok(EncodedResult { json, freshness: Freshness::Uncached })
}
