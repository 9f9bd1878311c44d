//! Each file of a skill as a resource.

use std::{collections::HashSet, sync::MutexGuard};

use skillwire_catalog::{File, Skill, Snapshot};
use skillwire_protocol::{
    jsonrpc::ErrorObject,
    lifecycle::Empty,
    mcp::PageParams,
    method::{Method, Subscribe},
    resource::UriParams,
    well_known::INDEX_URI,
};

use super::{
    context::{Context, HandlerResult},
    index_resource,
};
use crate::{
    limits::describe_size,
    results::{
        listing::Listing,
        read::{SkillFile, describe_file, read_resource},
    },
    rpc::{
        pagination::Page,
        reply::EncodedResult,
        uri::{not_served, path_of},
    },
    view::View,
};

pub(super) async fn list(context: Context, params: PageParams) -> HandlerResult {
    let listing = Listing::new(&context.view, "resources", "resources");
    let listing = Listing { page_bytes: context.view.limits().short_page(), ..listing };
    let settings = context.settings.clone();
    let page = listing.page(&context.view, params.cursor.as_deref(), move |_, snapshot| {
        let settings = settings.clone();
        let names =
            settings.toolset.as_ref().map(|it| it.tool_names(&snapshot)).unwrap_or_default();
        move |page: &mut Page, skill: &Skill| {
            for file in skill.files().iter().filter(|file| is_own(&snapshot, skill, file)) {
                page.push(&describe_file(skill, file));
            }
            if let (Some(toolset), Some(name)) = (&settings.toolset, names.get(skill.path())) {
                toolset.extra_resources(skill, name).iter().for_each(|extra| page.push(extra));
            }
        }
    });
    context.listing(page.await?)
}

/// False for the file of a nested skill, which lists it itself.
fn is_own(snapshot: &Snapshot, skill: &Skill, file: &File) -> bool {
    let owner = || snapshot.file(&[skill.path(), file.path()].join("/"));
    !file.path().contains('/') || owner().is_some_and(|(owner, _)| owner.path() == skill.path())
}

pub(super) async fn read(context: Context, UriParams { uri }: UriParams) -> HandlerResult {
    if uri == INDEX_URI {
        return Box::pin(index_resource::read(context)).await;
    }
    let Context { view, settings, .. } = &context;
    context.content(match settings.toolset.as_ref().and_then(|it| it.read_extra(view, &uri)) {
        Some(read) => read.await?,
        None => read_resource(view, &uri, || locate(view, &uri)).await?,
    })
}

async fn locate(view: &View, uri: &str) -> Result<SkillFile, ErrorObject> {
    let path = path_of(uri).ok_or_else(|| not_served("file", uri))?;
    let snapshot = view.skills_at(&path).await?;
    let (skill, file) = snapshot.file(&path).ok_or_else(|| not_served("file", uri))?;
    let (skill, path_in_skill) = (skill.clone(), &path[path.len() - file.path().len()..]);
    SkillFile::new(snapshot, skill, path_in_skill)
}

pub(super) async fn subscribe(context: Context, UriParams { uri }: UriParams) -> HandlerResult {
    let limits = context.view.limits();
    let mut uris = followed_uris(&context)?;
    if uris.len() >= limits.followed_uris || uri.len() > limits.followed_uri_bytes {
        let (count, size) = (limits.followed_uris, describe_size(limits.followed_uri_bytes));
        let why = format!("a connection may follow {count} URIs, of up to {size} each");
        return Err(ErrorObject::invalid_params(why));
    }
    uris.insert(uri);
    Ok(EncodedResult::uncached(&Empty))
}

pub(super) async fn unsubscribe(context: Context, UriParams { uri }: UriParams) -> HandlerResult {
    followed_uris(&context)?.remove(&uri);
    Ok(EncodedResult::uncached(&Empty))
}

fn followed_uris(context: &Context) -> Result<MutexGuard<'_, HashSet<String>>, ErrorObject> {
    match &context.client.followed_uris {
        Some(uris) => uris.lock().map_err(ErrorObject::internal),
        None => Err(ErrorObject::method_not_found(Subscribe::NAME)),
    }
}
