//! One tool for each skill, with the names, fields and URIs that Skillz has.

use std::collections::{HashMap, HashSet};

use bytes::Bytes;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use skillwire_catalog::{File, Skill, Snapshot};
use skillwire_protocol::{
    Digest, SKILL_FILE, SkillUri,
    extension::{MAX_DESCRIPTION, MAX_NAME},
    text::{one_line, shorten},
};

use super::{arguments, read_only, structured};
use crate::{
    context::Context,
    listing::Listing,
    methods::resources::contents,
    page::{self, Page},
    read::{Address, Found},
    rpc::Error,
    server::Settings,
    view::for_model,
};

const ROOT: &str = "resource://skillz/";

const USAGE: &str = "Carry out `task` by following `instructions`. If `metadata.allowed_tools` names any \
    tools, keep to those. When the instructions refer to a file, find its URI in `resources` and read it as \
    an MCP resource, or with `fetch_resource` if you cannot.";

/// The name of each skill's tool, by the skill's path.
pub(crate) struct Slugs(HashMap<String, String>);

impl Slugs {
    /// Skillz's slug of the written name. Where that is taken or too long, a hash of the path
    /// sets it apart.
    pub(crate) fn of(snapshot: &Snapshot, settings: &Settings) -> Self {
        let is_provided = |skill: &Skill| settings.mount(skill.path()).is_some();
        let mut skills: Vec<_> = snapshot
            .skills()
            .filter(|skill| skill.is_model_invocable() && !is_provided(skill))
            .map(|skill| (plain(skill), skill))
            .collect();
        // Skillz serves the first that it meets, going depth first. It never meets a loose Markdown
        // file, or a skill inside another.
        skills.sort_by_cached_key(|&(_, skill)| {
            let is_loose = skill.location().extension().is_some_and(|ending| ending == "md");
            let is_nested = snapshot.enclosing(skill.path()).nth(1).is_some();
            (is_loose || is_nested, std::path::Path::new(skill.folder()))
        });
        let mut taken: HashSet<_> = settings.tools.iter().map(|tool| tool.name.clone()).collect();
        let has_own: Vec<_> = skills
            .iter()
            .map(|(slug, _)| slug.len() <= MAX_NAME && taken.insert(slug.clone()))
            .collect();
        let slugs = skills.into_iter().zip(has_own).map(|((mut slug, skill), mut is_free)| {
            let (stem, mut hash) = (
                slug[..slug.len().min(MAX_NAME - 7)].trim_end_matches('-').to_owned(),
                skill.path().to_owned(),
            );
            while !is_free {
                hash = Digest::of(&hash).hex();
                slug = format!("{stem}-{}", &hash[..6]);
                is_free = taken.insert(slug.clone());
            }
            (skill.path().to_owned(), slug)
        });
        Self(slugs.collect())
    }

    pub(crate) fn get(&self, skill: &Skill) -> Option<&str> {
        self.0.get(skill.path()).map(String::as_str)
    }
}

fn plain(skill: &Skill) -> String {
    let name = skill.written_name().to_lowercase();
    let words: Vec<_> =
        name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { skill.name().to_owned() } else { words.join("-") }
}

pub(crate) fn find_by_slug<'a>(
    snapshot: &'a Snapshot,
    settings: &Settings,
    slug: &str,
) -> Result<&'a Skill, Error> {
    let path = Slugs::of(snapshot, settings)
        .0
        .into_iter()
        .find(|(_, known)| known == slug)
        .map(|(path, _)| path);
    path.and_then(|path| snapshot.get(&path))
        .ok_or_else(|| Error::params(format!("skill not found: {}", shorten(slug, 100))))
}

/// The slug and the path in a `resource://skillz/` URI.
pub(crate) fn split(uri: &str) -> Option<(String, String)> {
    let rest = percent_decode_str(uri.strip_prefix(ROOT)?).decode_utf8().ok()?;
    rest.split_once('/').map(|(slug, path)| (slug.to_owned(), path.to_owned()))
}

/// A skill's supporting files, each with its URI and its name.
pub(crate) fn resources<'a>(
    skill: &'a Skill,
    slug: &'a str,
) -> impl Iterator<Item = (&'a File, String, String)> {
    skill.files().iter().filter(|file| file.path() != SKILL_FILE).filter_map(move |file| {
        let name = format!("{slug}/{}", file.path());
        Some((file, SkillUri::from_path(&name).ok()?.as_str().replacen("skill://", ROOT, 1), name))
    })
}

/// `own` are the server's other tools, which go on the first page.
pub(super) async fn list(
    context: &Context,
    cursor: Option<&str>,
    mut own: Vec<Value>,
) -> Result<Bytes, Error> {
    let uri = ("resource_uri", "A URI from the `resources` of a skill.");
    own.push(read_only(
        "list_skills",
        "Lists the slug, name and description of each skill.",
        &[],
        &[],
    ));
    own.push(read_only(
        "fetch_resource",
        "Reads a skill's file, for clients that cannot read MCP resources.",
        &[uri],
        &[],
    ));
    if !page::last_key(cursor)?.is_empty() {
        own.clear();
    }
    let listing =
        Listing { is_for_model: true, has_provided: false, ..Listing::full("tools", "tools") };
    let server = context.server.clone();
    let page = context.page(listing, cursor, move |page, snapshot| {
        own.iter().for_each(|tool| page.push(tool));
        let slugs = Slugs::of(&snapshot, &server.0.settings);
        move |page: &mut Page, skill: &Skill| {
            let about = one_line(skill.description());
            let about = shorten(&about, MAX_DESCRIPTION);
            let description =
                format!("[SKILL] {about} - Call this to get the skill's instructions and files.");
            let task = ("task", "What you are trying to do.");
            slugs
                .get(skill)
                .inspect(|slug| page.push(&read_only(slug, &description, &[task], &[])));
        }
    });
    page.await
}

pub(super) async fn call(
    context: &Context,
    tool: &str,
    given: &str,
) -> Option<Result<Bytes, Error>> {
    let snapshot = for_model(context.skills().await);
    Some(match tool {
        "list_skills" => {
            let slugs = Slugs::of(&snapshot, context.settings());
            let describe = |skill| json!({"slug": slugs.get(skill), "name": skill.written_name(), "description": one_line(skill.description())});
            Ok(structured(&json!({"skills": snapshot.skills().map(describe).collect::<Vec<_>>()})))
        }
        "fetch_resource" => fetch(context, given).await,
        slug => {
            find_by_slug(&snapshot, context.settings(), slug).ok()?;
            invoke(context, slug, given).await
        }
    })
}

async fn invoke(context: &Context, slug: &str, given: &str) -> Result<Bytes, Error> {
    #[derive(Deserialize)]
    struct Arguments {
        task: String,
    }
    let Arguments { task } = arguments(given)?;
    if task.trim().is_empty() {
        return Err(Error::params("`task` must be a non-empty string"));
    }
    let name = slug.to_owned();
    let render = move |Found { skill, .. }: &Found| {
        let describe = |(file, uri, name): (&File, _, _)| json!({"uri": uri, "name": name, "mime_type": file.media_type()});
        Ok(structured(&json!({
            "skill": name,
            "task": task,
            "metadata": metadata(skill),
            "resources": resources(skill, &name).map(describe).collect::<Vec<_>>(),
            "instructions": skill.instructions()?.trim_start(),
            "usage": USAGE,
        })))
    };
    context.read(Address::Slug(slug, SKILL_FILE), |_| None, render).await
}

fn metadata(skill: &Skill) -> Value {
    let mut extra = skill.frontmatter();
    let [_, _, license, allowed, also_allowed] =
        ["name", "description", "license", "allowed-tools", "allowed_tools"]
            .map(|key| extra.shift_remove(key));
    let allowed = allowed.or(also_allowed);
    let tools: Vec<&str> = match &allowed {
        Some(Value::String(text)) => split_tools(text).collect(),
        Some(Value::Array(items)) => items.iter().filter_map(Value::as_str).collect(),
        _ => Vec::new(),
    };
    json!({
        "name": skill.written_name(),
        "description": skill.description(),
        "license": license.as_ref().and_then(Value::as_str).map(str::trim).filter(|license| !license.is_empty()),
        "allowed_tools": tools.into_iter().map(str::trim).filter(|tool| !tool.is_empty()).collect::<Vec<_>>(),
        "extra": extra,
    })
}

/// Splits at commas and spaces, but not inside the brackets of `Bash(git add:*)`.
fn split_tools(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    text.split(move |c: char| {
        depth = (depth + usize::from(c == '(')).saturating_sub(usize::from(c == ')'));
        depth == 0 && (c == ',' || c.is_whitespace())
    })
}

/// Skillz reports a failure here in the shape of a file.
async fn fetch(context: &Context, given: &str) -> Result<Bytes, Error> {
    #[derive(Deserialize)]
    struct Arguments {
        resource_uri: String,
    }
    /// It borrows, since the result holds the content twice more.
    #[derive(Serialize)]
    struct Fetched<'a> {
        uri: &'a str,
        name: &'a str,
        mime_type: Option<&'a str>,
        content: Option<&'a str>,
        encoding: &'a str,
    }
    let Arguments { resource_uri: uri } = arguments(given)?;
    let outcome = match split(&uri) {
        Some((slug, path)) => {
            let (uri, name) = (uri.clone(), format!("{slug}/{path}"));
            let render = move |found: &Found| {
                let contents = contents(&found.file, &uri)?;
                let (content, encoding) = contents
                    .text()
                    .map_or((contents.blob(), "base64"), |text| (Some(text), "utf-8"));
                let mime_type = found.file.media_type();
                Ok(structured(&Fetched { uri: &uri, name: &name, mime_type, content, encoding }))
            };
            context.read(Address::Slug(&slug, &path), |_| None, render).await
        }
        None => {
            Err(Error::params(format!("unsupported URI; expected {ROOT}{{skill-slug}}/{{path}}")))
        }
    };
    Ok(outcome.unwrap_or_else(|error| {
        structured(&Fetched {
            uri: &uri,
            name: uri.strip_prefix(ROOT).unwrap_or("invalid resource"),
            mime_type: Some("text/plain"),
            content: Some(&format!("Error: {}", error.message)),
            encoding: "utf-8",
        })
    }))
}
