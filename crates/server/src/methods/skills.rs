//! `skills/list` and `skills/get`. The dialects differ only here.

use serde::{Deserialize, Serialize};
use skillwire_protocol::{Dialect, SKILL_FILE, extension, mcp::PageParams, proposal};

use crate::{
    context::{Context, not_served, path_of},
    listing::Listing,
    page::Page,
    read::{Address, Found},
    rpc::{Answer, Error, Freshness, json},
};

/// The dialect of this client's entries. `None` is both in one object, which suits the official
/// SDKs, since they declare nothing and ignore extra keys.
pub(crate) fn shape(context: &Context) -> Option<Dialect> {
    context.settings().only.or(context.peer.declared)
}

#[derive(Serialize)]
struct Merged {
    #[serde(flatten)]
    proposal: proposal::Entry,
    #[serde(flatten)]
    extension: extension::Entry,
}

pub(super) async fn list(context: Context, params: PageParams) -> Result<Answer, Error> {
    let shape = shape(&context);
    let kind = match shape {
        Some(Dialect::Proposal) => "proposal page",
        Some(_) => "extension page",
        None => "merged page",
    };
    let listing = Listing::full(kind, "skills");
    let json = context.page(listing, params.cursor.as_deref(), move |_, snapshot| {
        move |page: &mut Page, skill: &_| {
            let proposal =
                || skillwire_catalog::Skill::proposal_entry(skill, snapshot.listed_name(skill));
            match shape {
                Some(Dialect::Proposal) => page.push(&proposal()),
                Some(_) => page.push(&skill.extension_entry()),
                None => {
                    page.push(&Merged { proposal: proposal(), extension: skill.extension_entry() })
                }
            }
        }
    });
    let is_private = context.settings().only.is_none() || context.settings().is_personal();
    Ok(Answer { json: json.await?, freshness: Freshness::Listing { is_private } })
}

#[derive(Deserialize)]
pub(super) struct GetParams {
    name: Option<String>,
    uri: Option<String>,
}

pub(super) async fn get(context: Context, params: GetParams) -> Result<Answer, Error> {
    let settings = context.settings();
    match (params.name, params.uri) {
        (Some(name), None) if settings.serves(Dialect::Proposal) => by_name(&context, &name).await,
        (None, Some(uri)) if settings.serves(Dialect::Extension) => by_uri(&context, &uri).await,
        _ => Err(Error::params(match settings.only {
            None => "give either `name` or `uri`, and not both",
            Some(Dialect::Proposal) => {
                "give `name` alone: this server speaks only the proposal dialect"
            }
            Some(_) => "give `uri` alone: this server speaks only the extension dialect",
        })),
    }
}

async fn by_name(context: &Context, name: &str) -> Result<Answer, Error> {
    let key =
        |found: &Found| Some(("content", [found.skill.path(), found.listed_name()].join("\n")));
    let render = |found: &Found| Ok(json(&found.skill.proposal_result(found.listed_name())?));
    Ok(context.content(context.read(Address::Name(name), key, render).await?))
}

async fn by_uri(context: &Context, uri: &str) -> Result<Answer, Error> {
    let path = path_of(uri).unwrap_or_default();
    let path = path
        .strip_suffix(SKILL_FILE)
        .and_then(|folder| folder.strip_suffix('/'))
        .unwrap_or_default();
    let snapshot = context.skills_at(path).await?;
    let skill = snapshot.get(path).ok_or_else(|| not_served("skill", uri))?;
    let render = || json(&extension::GetResult::new(skill.extension_entry()));
    if context.settings().mount(path).is_some() {
        return Ok(context.content(render()));
    }
    let (cache, key) = (&context.server.0.cache, ("entry", path.to_owned()));
    Ok(context.content(cache.get(&snapshot, &key).map(|it| it.json).unwrap_or_else(|| {
        let result = render();
        cache.put(&snapshot, key, result.clone().into());
        result
    })))
}
