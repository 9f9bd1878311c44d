//! The opening request of each era. Neither waits for the scan, but for an index in `instructions`.

use std::time::Duration;

use skillwire_catalog::index::{Index, IndexLine};
use skillwire_protocol::{
    Dialect, extension,
    lifecycle::{
        DiscoverResult, Empty, Extensions, InitializeParams, InitializeResult, ListCapability,
        ServerCapabilities,
    },
    mcp::{CacheScope, Era},
    proposal,
};

use crate::{
    client::{agreed_version, supported_versions},
    context::{Context, HandlerResult},
    rpc::{
        encode::encode,
        reply::{EncodedResult, Freshness},
    },
    tools::toolset::Toolset,
    view::View,
};

/// Hosts cut instructions that are longer than this many characters.
const INDEX_BUDGET: usize = 2000;
/// How long the index waits for the first scan.
const INDEX_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) async fn initialize(mut context: Context, params: InitializeParams) -> HandlerResult {
    context.client.initialize(&params);
    Ok(EncodedResult::uncached(&InitializeResult {
        protocol_version: agreed_version(&params).into(),
        server_info: Some(context.settings.info.clone()),
        capabilities: capabilities(&context),
        instructions: instructions(&context).await,
    }))
}

pub(super) async fn discover(context: Context, _: Empty) -> HandlerResult {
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
    }
}

async fn instructions(Context { view, settings, client }: &Context) -> Option<String> {
    let mut parts = Vec::from_iter(settings.instructions.clone());
    if let (Some(toolset), None) = (&settings.toolset, client.dialect) {
        parts.push(index(view, &**toolset).await);
    }
    parts.retain(|part| !part.is_empty());
    (!parts.is_empty()).then(|| parts.join("\n\n"))
}

/// A host with no skills support learns of them here: one that defers tools never shows what their
/// descriptions say.
async fn index(view: &View, toolset: &dyn Toolset) -> String {
    let introduction = format!(
        "This server has skills: instructions for particular tasks. When a task fits one, first {}, and follow what it says.",
        toolset.how_to_load()
    );
    let skills = async {
        if toolset.has_tool_per_skill() {
            Ok(view.skills().await)
        } else {
            view.skills_and_sample().await
        }
    };
    let Ok(Ok(snapshot)) = tokio::time::timeout(INDEX_TIMEOUT, skills).await else {
        return format!("{introduction} `list_skills` shows them.");
    };
    let snapshot = snapshot.for_model();
    let tool_names = toolset.tool_names(&snapshot);
    let lines = snapshot.skills().map(|skill| {
        let name = tool_names.get(skill.path()).map(String::as_str);
        IndexLine::new(
            name.unwrap_or_else(|| snapshot.listed_name(skill)),
            skill.description(),
            None,
        )
    });
    let lines: Vec<_> = lines.collect();
    Index::new(&introduction, &lines, INDEX_BUDGET, "list_skills").text().to_owned()
}
