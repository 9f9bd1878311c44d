//! The opening request of each era. Neither waits for the scan, but for an index in `instructions`.

use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use skillwire_protocol::{Dialect, extension, mcp::Era, proposal};

use crate::{
    SkillTools,
    context::Context,
    peer::{Initialize, supported_versions},
    rpc::{Answer, Error, Freshness, json},
    tools,
    view::for_model,
};

pub(super) async fn initialize(mut context: Context, params: Initialize) -> Result<Answer, Error> {
    context.peer.declared = params.capabilities.declared();
    let result = json!({"protocolVersion": params.version(), "serverInfo": context.server.0.info});
    Ok(Answer::uncached(&introduce(&context, result).await))
}

pub(super) async fn discover(context: Context, _: IgnoredAny) -> Result<Answer, Error> {
    let result = introduce(&context, json!({"supportedVersions": supported_versions()})).await;
    // The instructions depend on what the client declared.
    Ok(Answer { json: json(&result), freshness: Freshness::Listing { is_private: true } })
}

pub(super) async fn ping(_: Context, _: IgnoredAny) -> Result<Answer, Error> {
    Ok(Answer::uncached(&json!({})))
}

async fn introduce(context: &Context, mut result: Value) -> Value {
    result["capabilities"] = capabilities(context);
    let parts = context.settings().instructions.clone().into_iter().chain(index(context).await);
    let instructions = parts.collect::<Vec<_>>().join("\n\n");
    if !instructions.is_empty() {
        result["instructions"] = instructions.into();
    }
    result
}

fn capabilities(context: &Context) -> Value {
    let settings = context.settings();
    let can_subscribe = context.peer.era == Era::Modern || context.subscriptions.is_some();
    let mut capabilities = json!({
        "resources": {"listChanged": true, "subscribe": can_subscribe},
        "completions": {},
    });
    if settings.serves(Dialect::Proposal) {
        capabilities[proposal::CAPABILITY] = json!({"listChanged": true});
    }
    if settings.serves(Dialect::Extension) {
        capabilities["extensions"] = json!({extension::ID: {"directoryRead": true}});
    }
    if settings.has_tools() {
        capabilities["tools"] =
            json!({"listChanged": settings.skill_tools == SkillTools::PerSkill});
    }
    capabilities
}

/// A host with no skills support learns of them here: one that defers tools never shows what their
/// descriptions say.
async fn index(context: &Context) -> Option<String> {
    const PATIENCE: Duration = Duration::from_secs(2);
    let skill_tools = context.settings().skill_tools;
    if context.peer.declared.is_some() || skill_tools == SkillTools::None {
        return None;
    }
    let skills = async {
        match skill_tools {
            SkillTools::PerSkill => Ok(context.skills().await),
            _ => context.skills_and_sample().await,
        }
    };
    let snapshot =
        tokio::time::timeout(PATIENCE, skills).await.ok().and_then(Result::ok).map(for_model);
    Some(tools::instructions(context.settings(), snapshot.as_ref())).filter(|text| !text.is_empty())
}
