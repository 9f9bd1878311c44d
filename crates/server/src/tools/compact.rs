//! Three tools that reach a catalog of any size.

use std::fmt::Write;

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use skillwire_catalog::{Skill, Snapshot};
use skillwire_protocol::{
    SKILL_FILE, SkillUri,
    jsonrpc::ErrorObject,
    tool::{Content, Tool},
};

use crate::{
    cache::Key,
    listing::Listing,
    page::Page,
    read::{SkillFile, read},
    tools::{
        toolset::{ToolResult, Toolset},
        wire::{block, parse_arguments, read_only, short_description, structured, text},
    },
    uri::path_of,
    view::View,
};

/// A page goes into a model's context: about 5,000 tokens.
const PAGE_BYTES: usize = 20_000;
const MAX_FILES_NAMED: usize = 100;

pub(crate) struct Compact;

impl Toolset for Compact {
    fn definitions(&self) -> Vec<Tool> {
        let name = ("name", "The skill's name, as it is listed.");
        let query = ("query", "The task, in plain words. The best matches come first.");
        let cursor = ("cursor", "The `nextCursor` of the page before.");
        let optional = if cfg!(feature = "search") { &[query, cursor][..] } else { &[cursor] };
        vec![
            read_only(
                "list_skills",
                "Finds skills: instructions for particular tasks. Look for one before you start on a task.",
                &[],
                optional,
            ),
            read_only(
                "load_skill",
                "Loads a skill's instructions. Call it when a task fits the skill's description, and follow them.",
                &[name],
                &[],
            ),
            read_only(
                "read_skill_file",
                "Reads a file that a skill's instructions refer to.",
                &[name, ("path", "The file's path inside the skill.")],
                &[],
            ),
        ]
    }

    fn how_to_load(&self) -> &'static str {
        "call `load_skill` with its name"
    }

    fn call<'a>(
        &'a self,
        view: &'a View,
        tool: &'a str,
        arguments: &'a str,
    ) -> BoxFuture<'a, Option<ToolResult>> {
        Box::pin(async move {
            match tool {
                "list_skills" => Some(list_skills(view, arguments).await),
                "load_skill" => Some(load_skill(view, arguments).await),
                "read_skill_file" => Some(read_skill_file(view, arguments).await),
                _ => None,
            }
        })
    }
}

/// One item of `list_skills`.
#[derive(Serialize)]
struct Summary<'a> {
    name: &'a str,
    description: String,
    uri: SkillUri,
}

fn summary<'a>(snapshot: &Snapshot, skill: &'a Skill) -> Summary<'a> {
    let description = short_description(skill);
    Summary { name: snapshot.listed_name(skill), description, uri: skill.uri() }
}

async fn list_skills(view: &View, arguments: &str) -> ToolResult {
    #[derive(Deserialize)]
    struct Arguments {
        #[cfg(feature = "search")]
        query: Option<String>,
        cursor: Option<String>,
    }
    let arguments: Arguments = parse_arguments(arguments)?;
    #[cfg(feature = "search")]
    if let Some(query) = arguments.query.filter(|query| !query.trim().is_empty()) {
        return search(view, query, arguments.cursor.as_deref()).await;
    }
    let listing = Listing::new(view, "tool page", "skills");
    let listing = Listing { page_bytes: PAGE_BYTES, is_for_model: true, ..listing };
    let page = listing.page(view, arguments.cursor.as_deref(), |_, snapshot| {
        move |page: &mut Page, skill: &Skill| page.push(&summary(&snapshot, skill))
    });
    structured_page(&page.await?)
}

/// Here the key of a cursor is a rank.
#[cfg(feature = "search")]
async fn search(view: &View, query: String, cursor: Option<&str>) -> ToolResult {
    const HITS: usize = 10;
    let served = match crate::page::last_key(cursor)?.as_str() {
        "" => 0,
        rank => rank.parse().map_err(|_| {
            ErrorObject::invalid_params("the cursor belongs to a listing with no query")
        })?,
    };
    let snapshot = view.skills_and_sample().await?.for_model();
    crate::blocking::run(move || {
        let mut hits = snapshot.search(&query).skip(served);
        let mut page = Page::new("skills");
        hits.by_ref().take(HITS).for_each(|skill| page.push(&summary(&snapshot, skill)));
        structured_page(&page.finish(hits.next().map(|_| (served + HITS).to_string())))
    })
    .await?
}

fn structured_page(page: &[u8]) -> ToolResult {
    Ok(structured(&serde_json::from_slice::<&RawValue>(page).map_err(ErrorObject::internal)?))
}

/// A file of a skill that a model may choose.
async fn locate(view: &View, name: &str, path: &str) -> Result<SkillFile, ErrorObject> {
    let snapshot = view.skills_at(&path_of(name).unwrap_or(name.into())).await?;
    SkillFile::by_name(snapshot.for_model(), name, path)
}

async fn load_skill(view: &View, arguments: &str) -> ToolResult {
    #[derive(Deserialize)]
    struct Arguments {
        name: String,
    }
    let Arguments { name } = parse_arguments(arguments)?;
    let key = |found: &SkillFile| Some(Key::of_skill("load_skill", &found.skill, ""));
    let render = |SkillFile { skill, .. }: &SkillFile| {
        let mut instructions = skill.instructions()?;
        let others: Vec<_> = skill.files().iter().filter(|it| it.path() != SKILL_FILE).collect();
        if !others.is_empty() {
            instructions += "\n\n---\nThis skill has these files. Read one with `read_skill_file` when you need it.\n";
        }
        for file in others.iter().take(MAX_FILES_NAMED) {
            let _ = writeln!(instructions, "- {}", file.path());
        }
        if others.len() > MAX_FILES_NAMED {
            let _ = writeln!(instructions, "- and {} more", others.len() - MAX_FILES_NAMED);
        }
        Ok(text(&instructions))
    };
    read(view, || locate(view, &name, SKILL_FILE), key, render).await
}

async fn read_skill_file(view: &View, arguments: &str) -> ToolResult {
    #[derive(Deserialize)]
    struct Arguments {
        name: String,
        path: String,
    }
    let Arguments { name, path } = parse_arguments(arguments)?;
    let path = path.trim_start_matches("./");
    let key = |found: &SkillFile| Some(Key::of_skill("read_skill_file", &found.skill, path));
    let render = |found: &SkillFile| {
        let resource = found.contents(found.skill.uri_of(found.file()).as_str())?;
        Ok(match (resource.text(), resource.blob(), found.file().media_type()) {
            (Some(content), ..) => text(content),
            (
                _,
                Some(data),
                Some(kind @ ("image/png" | "image/jpeg" | "image/gif" | "image/webp")),
            ) => block(Content::Image { data, mime_type: kind.into() }),
            _ => block(Content::Resource { resource }),
        })
    };
    read(view, || locate(view, &name, path), key, render).await
}
