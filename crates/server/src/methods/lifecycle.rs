//! The opening request of each era. Neither waits for the scan, but for an index in `instructions`.

use skillwire_protocol::{
    Dialect, extension,
    lifecycle::{
        DiscoverResult, Empty, Extensions, InitializeParams, InitializeResult, ListCapability,
        ServerCapabilities,
    },
    mcp::{CacheScope, Era},
    proposal,
};

use super::{
    context::{Context, HandlerResult},
    index::Index,
};
use crate::rpc::{
    client::{agreed_version, supported_versions},
    encode::encode,
    reply::{EncodedResult, Freshness},
};

pub(super) async fn initialize(mut context: Context, params: InitializeParams) -> HandlerResult {
    context.client.initialize(&params);
    warn_of_missed_skills(&context);
    Ok(EncodedResult::uncached(&InitializeResult {
        protocol_version: agreed_version(&params).into(),
        server_info: Some(context.settings.info.clone()),
        capabilities: capabilities(&context),
        instructions: instructions(&context).await,
    }))
}

pub(super) async fn discover(context: Context, _: Empty) -> HandlerResult {
    warn_of_missed_skills(&context);
    let json = encode(&DiscoverResult {
        supported_versions: supported_versions(),
        capabilities: capabilities(&context),
        instructions: instructions(&context).await,
    });
    // The instructions depend on what the client declared.
    Ok(EncodedResult { json, freshness: Freshness::Listing(CacheScope::Private) })
}

pub(super) async fn ping(_: Context, _: Empty) -> HandlerResult {
    Ok(EncodedResult::uncached(&Empty))
}

fn capabilities(Context { settings, client, .. }: &Context) -> ServerCapabilities {
    let mut proposal = proposal::Capability::default();
    proposal.list_changed = Some(true);
    let mut extension = extension::Capability::default();
    extension.directory_read = Some(true);
    let subscribe = Some(client.era == Era::Modern || client.followed_uris.is_some());
    let tools_change = Some(settings.per_skill_toolset().is_some());
    ServerCapabilities {
        resources: Some(ListCapability { list_changed: Some(true), subscribe }),
        completions: Some(Empty),
        skills: settings.serves(Dialect::Proposal).then_some(proposal),
        extensions: settings
            .serves(Dialect::Extension)
            .then_some(Extensions { skills: Some(extension) }),
        tools: settings
            .has_tools()
            .then_some(ListCapability { list_changed: tools_change, subscribe: None }),
        prompts: (settings.has_prompts || settings.has_own_prompts).then_some(ListCapability {
            list_changed: Some(settings.has_prompts),
            subscribe: None,
        }),
    }
}

/// A host with no skills support learns of them here: one that defers tools never shows what their
/// descriptions say.
async fn instructions(context: &Context) -> Option<String> {
    let mut parts = Vec::from_iter(context.settings.instructions.clone());
    parts.push(Index::of(context).await.start);
    parts.retain(|part| !part.is_empty());
    (!parts.is_empty()).then(|| parts.join("\n\n"))
}

fn warn_of_missed_skills(Context { view, settings, client }: &Context) {
    match client.dialect {
        None if settings.toolset.is_none() => settings.notices.no_tools(),
        Some(Dialect::Extension) => match view.current_skills() {
            Some(skills) => settings.notices.offered(&skills),
            None => {
                let (view, settings) = (view.clone(), settings.clone());
                tokio::spawn(async move { settings.notices.offered(&view.skills().await) });
            }
        },
        _ => {}
    }
}
