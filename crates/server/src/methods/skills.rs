//! `skills/list` and `skills/get`. Each dialect has its own form of both.

use bytes::Bytes;
use serde_json::json;
use skillwire_catalog::Skill;
use skillwire_protocol::{
    Dialect, SKILL_FILE, UNREADABLE_KEY, extension,
    jsonrpc::ErrorObject,
    mcp::{CacheScope, PageParams},
    merged,
};

use super::context::{Context, HandlerResult};
use crate::{
    results::{
        listing::Listing,
        read::{SkillFile, read, record_refusal},
    },
    rpc::{
        encode::encode,
        pagination::Page,
        reply::{EncodedResult, Freshness},
        uri::{not_served, path_of},
    },
    view::{View, cache::Key},
};

pub(super) async fn list(context: Context, params: PageParams) -> HandlerResult {
    let dialect = context.dialect();
    let kind = match dialect {
        Some(Dialect::Proposal) => "proposal page",
        Some(_) => "extension page",
        None => "merged page",
    };
    let listing = Listing::new(&context.view, kind, "skills");
    let page = listing.page(&context.view, params.cursor.as_deref(), move |_, snapshot| {
        move |page: &mut Page, skill: &Skill| {
            let proposal = || skill.proposal_entry(snapshot.listed_name(skill));
            match dialect {
                Some(Dialect::Proposal) => page.push(&proposal()),
                Some(_) => page.push(&skill.extension_entry()),
                None => page.push(&merged::Entry::new(proposal(), skill.extension_entry())),
            }
        }
    });
    let json = with_gaps(page.await?, &context.view);
    if context.client.dialect == Some(Dialect::Extension) && params.cursor.is_none() {
        context.settings.notices.offered(&context.view.skills().await);
    }
    // With both dialects, the entries depend on what the client declared.
    let scope = match context.settings.only_dialect {
        Some(_) => context.settings.cache_scope,
        None => CacheScope::Private,
    };
    Ok(EncodedResult { json, freshness: Freshness::Listing(scope) })
}

pub(super) async fn get(context: Context, params: merged::GetParams) -> HandlerResult {
    let Context { view, settings, .. } = &context;
    match (params.name, params.uri) {
        (Some(name), None) if settings.serves(Dialect::Proposal) => {
            context.content(Box::pin(instructions(view, &name)).await?)
        }
        (None, Some(uri)) if settings.serves(Dialect::Extension) => {
            context.content(entry(view, &uri).await?)
        }
        _ => Err(ErrorObject::invalid_params(match settings.only_dialect {
            None => "give either `name` or `uri`, and not both",
            Some(Dialect::Proposal) => {
                "give `name` alone: this server speaks only the proposal dialect"
            }
            Some(_) => "give `uri` alone: this server speaks only the extension dialect",
        })),
    }
}

/// The proposal's result: the text of the skill of this name.
async fn instructions(view: &View, name: &str) -> Result<Bytes, ErrorObject> {
    let path = path_of(name).unwrap_or(name.into());
    let locate = || async { SkillFile::by_name(view.skills_at(&path).await?, name, SKILL_FILE) };
    let key = |SkillFile { snapshot, skill, .. }: &SkillFile| {
        Some(Key::of_skill("instructions", skill, snapshot.listed_name(skill)))
    };
    read(view, locate, key, |SkillFile { snapshot, skill, .. }: &SkillFile| {
        Ok(encode(&skill.proposal_result(snapshot.listed_name(skill))?))
    })
    .await
}

/// The extension's result: the manifest of the skill at this URI.
async fn entry(view: &View, uri: &str) -> Result<Bytes, ErrorObject> {
    let file = path_of(uri).unwrap_or_default();
    let path = file.strip_suffix(SKILL_FILE).and_then(|folder| folder.strip_suffix('/'));
    let path = path.unwrap_or_default();
    let snapshot = view.skills_at(path).await?;
    let skill = snapshot.get(path).ok_or_else(|| not_served("skill", uri));
    let skill = skill.inspect_err(|error| record_refusal(view, error))?;
    let render = || encode(&extension::GetResult::new(skill.extension_entry()));
    Ok(view.cache().get_or_put(Key::of_skill("entry", skill, ""), render))
}

/// Adds to a page the places that could not be read, so that no copy takes them for deleted. They
/// change without a new snapshot, and so are not cached with the page.
fn with_gaps(page: Bytes, view: &View) -> Bytes {
    const MOST_GAPS: usize = 1000;
    let gaps = view.gaps();
    if gaps.is_empty() {
        return page;
    }
    let gaps = if gaps.len() > MOST_GAPS { json!([""]) } else { json!(gaps) };
    [format!("{{\"{UNREADABLE_KEY}\":{gaps},").as_bytes(), &page[1..]].concat().into()
}
