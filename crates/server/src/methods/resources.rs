//! Each file of a skill as a resource.

use std::{collections::HashSet, sync::MutexGuard};

use serde::{Deserialize, Serialize};
use serde_json::json;
use skillwire_catalog::{File, ReadError, Skill};
use skillwire_protocol::{
    SKILL_FILE,
    mcp::{Contents, PageParams},
};

use crate::{
    SkillTools,
    context::Context,
    listen,
    listing::Listing,
    page::Page,
    read::{Address, Found},
    rpc::{Answer, Error, json},
    tools::skillz,
};

/// The name of a read's result in the cache.
const KIND: &str = "file";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Resource<'a> {
    pub(super) uri: String,
    pub(super) name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) mime_type: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) size: Option<u64>,
}

impl<'a> Resource<'a> {
    /// A `SKILL.md` bears the name and description of its frontmatter.
    pub(super) fn of(skill: &'a Skill, file: &'a File) -> Self {
        let is_main = file.path() == SKILL_FILE;
        Self {
            uri: skill.uri_of(file).to_string(),
            name: if is_main {
                skill.name()
            } else {
                file.path().rsplit('/').next().unwrap_or_default()
            },
            description: is_main
                .then(|| skill.frontmatter()["description"].as_str().map(str::to_owned))
                .flatten(),
            mime_type: file.media_type(),
            size: (!skill.is_dynamic()).then(|| file.size()),
        }
    }
}

pub(super) async fn list(context: Context, params: PageParams) -> Result<Answer, Error> {
    let (listing, owner) = (Listing::full("resources", "resources"), context.clone());
    let json = context.page(listing, params.cursor.as_deref(), move |_, snapshot| {
        let is_skillz = owner.settings().skill_tools == SkillTools::PerSkill;
        let slugs = is_skillz.then(|| skillz::Slugs::of(&snapshot, owner.settings()));
        move |page: &mut Page, skill: &Skill| {
            // A nested skill lists its own files.
            let is_own = |file: &&File| {
                let owner = || snapshot.file(&[skill.path(), file.path()].join("/"));
                !file.path().contains('/')
                    || owner().is_some_and(|(owner, _)| owner.path() == skill.path())
            };
            skill
                .files()
                .iter()
                .filter(is_own)
                .for_each(|file| page.push(&Resource::of(skill, file)));
            let slug = slugs.as_ref().and_then(|slugs| slugs.get(skill));
            for (file, uri, name) in
                slug.into_iter().flat_map(|slug| skillz::resources(skill, slug))
            {
                page.push(&Resource { uri, name: &name, ..Resource::of(skill, file) });
            }
        }
    });
    Ok(context.listing(json.await?))
}

#[derive(Deserialize)]
pub(super) struct UriParams {
    uri: String,
}

/// Reads a file for the wire.
pub(crate) fn contents(file: &File, uri: &str) -> Result<Contents, ReadError> {
    let bytes = file.read()?;
    let by_content =
        || if str::from_utf8(&bytes).is_ok() { "text/plain" } else { "application/octet-stream" };
    Ok(Contents::new(uri, file.media_type().unwrap_or_else(by_content), bytes))
}

pub(super) async fn read(context: Context, UriParams { uri }: UriParams) -> Result<Answer, Error> {
    #[derive(Serialize)]
    struct ReadResult {
        contents: [Contents; 1],
    }
    let skillz =
        skillz::split(&uri).filter(|_| context.settings().skill_tools == SkillTools::PerSkill);
    let address =
        skillz.as_ref().map_or(Address::Uri(&uri), |(slug, path)| Address::Slug(slug, path));
    // A slug may mean another skill to another caller.
    let key = |_: &Found| skillz.is_none().then(|| (KIND, uri.clone()));
    let asked = uri.clone();
    let render =
        move |found: &Found| Ok(json(&ReadResult { contents: [contents(&found.file, &asked)?] }));
    Ok(context.content(context.read(address, key, render).await?))
}

/// The answer to a [`read`] that was made before, where that is the same for any caller.
pub(crate) fn read_again(context: &Context, uri: String) -> Option<Answer> {
    Some(context.content(context.read_ready(&(KIND, uri))?))
}

fn subscriptions(context: &Context) -> Result<MutexGuard<'_, HashSet<String>>, Error> {
    let uris =
        context.subscriptions.as_ref().ok_or_else(|| Error::no_method("resources/subscribe"))?;
    uris.lock().map_err(Error::internal)
}

pub(super) async fn subscribe(
    context: Context,
    UriParams { uri }: UriParams,
) -> Result<Answer, Error> {
    let mut uris = subscriptions(&context)?;
    if uris.len() >= listen::MAX_URIS || uri.len() > listen::MAX_URI_BYTES {
        return Err(Error::params("a connection may follow 1,024 URIs, of up to 4 KiB each"));
    }
    uris.insert(uri);
    Ok(Answer::uncached(&json!({})))
}

pub(super) async fn unsubscribe(
    context: Context,
    UriParams { uri }: UriParams,
) -> Result<Answer, Error> {
    subscriptions(&context)?.remove(&uri);
    Ok(Answer::uncached(&json!({})))
}
