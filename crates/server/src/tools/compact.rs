//! Three tools that reach a catalog of any size.

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::{json, value::RawValue};
use skillwire_catalog::{Distinct, Skill};
use skillwire_protocol::{SKILL_FILE, SkillUri, jsonrpc::ErrorObject, tool::Tool};

use super::{
    paging::PageNumber,
    skill_file,
    toolset::{Call, ToolResult, Toolset},
    wire::{parse_arguments, read_only, short_description, structured},
};
use crate::{
    results::{
        instructions::{FileAccess, fill, footer},
        listing::Listing,
        read::{SkillFile, read},
    },
    rpc::pagination::Page,
    view::{View, cache::Key},
};

/// A page goes into a model's context: about 5,000 tokens.
const PAGE_BYTES: usize = 20_000;
pub(crate) const LOAD_SKILL: &str = "load_skill";

pub(crate) struct Compact;

impl Toolset for Compact {
    fn definitions(&self) -> Vec<Tool> {
        let name = ("name", "The skill's name, as it is listed.");
        let query = ("query", "The task, in plain words. The best matches come first.");
        let cursor = ("cursor", "The `nextCursor` of the page before.");
        let optional = if cfg!(feature = "search") { &[query, cursor][..] } else { &[cursor] };
        let mut tools = [
            read_only(
                "list_skills",
                "Finds skills: instructions for particular tasks. Look for one before you start on a task.",
                &[],
                optional,
            ),
            read_only(
                LOAD_SKILL,
                "Loads a skill's instructions. Call it when a task fits the skill's description, and follow them.",
                &[name],
                &[],
            ),
            read_only(
                skill_file::NAME,
                "Reads a file that a skill's instructions refer to.",
                &[name, ("path", "The file's path inside the skill.")],
                &[],
            ),
        ];
        let [_, load, read] = &mut tools;
        let page = json!({"type": "integer", "description": "Which page of a long text, from 1."});
        load.input_schema["properties"]["page"] = page.clone();
        read.input_schema["properties"]["page"] = page;
        read.input_schema["properties"]["bytes"] =
            json!({"type": "boolean", "description": "Send a binary file's bytes, in Base64."});
        tools.iter_mut().for_each(|it| it.meta.get_or_insert_default().always_load = Some(true));
        tools.into()
    }

    fn how_to_load(&self) -> &'static str {
        "call `load_skill` with its name"
    }

    fn call<'a>(&'a self, tool: &'a str, call: Call<'a>) -> BoxFuture<'a, Option<ToolResult>> {
        Box::pin(async move {
            match tool {
                "list_skills" => Some(list_skills(call.view, call.arguments).await),
                LOAD_SKILL => Some(load_skill(call).await),
                skill_file::NAME => Some(skill_file::call(call).await),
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

fn summary<'a>(skills: &Distinct, skill: &'a Skill) -> Summary<'a> {
    let description = short_description(skill);
    Summary { name: skills.listed_name(skill), description, uri: skill.uri() }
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
        let skills = Distinct::new(snapshot);
        move |page: &mut Page, skill: &Skill| {
            if skills.is_first(skill) {
                page.push(&summary(&skills, skill));
            }
        }
    });
    structured_page(&page.await?)
}

/// Here the key of a cursor is a rank.
#[cfg(feature = "search")]
async fn search(view: &View, query: String, cursor: Option<&str>) -> ToolResult {
    const HITS: usize = 10;
    let served = match crate::rpc::pagination::last_key(cursor)?.as_str() {
        "" => 0,
        rank => rank.parse().map_err(|_| {
            ErrorObject::invalid_params("the cursor belongs to a listing with no query")
        })?,
    };
    let snapshot = view.skills_and_sample().await?.for_model();
    #[cfg(feature = "page")]
    let view = view.clone();
    crate::rpc::blocking::run(move || {
        let skills = Distinct::new(snapshot.clone());
        let mut hits = snapshot.search(&query).filter(|hit| skills.is_first(hit)).peekable();
        if hits.peek().is_none() {
            #[cfg(feature = "page")]
            view.misses().record(&query);
        }
        let mut hits = hits.skip(served);
        let mut page = Page::new("skills");
        hits.by_ref().take(HITS).for_each(|skill| page.push(&summary(&skills, skill)));
        structured_page(&page.finish(hits.next().map(|_| (served + HITS).to_string())))
    })
    .await?
}

fn structured_page(page: &[u8]) -> ToolResult {
    Ok(structured(&serde_json::from_slice::<&RawValue>(page).map_err(ErrorObject::internal)?))
}

async fn load_skill(call: Call<'_>) -> ToolResult {
    #[derive(Deserialize)]
    struct Arguments {
        name: String,
        page: Option<PageNumber>,
    }
    let Arguments { name, page } = parse_arguments(call.arguments)?;
    let page = page.unwrap_or(PageNumber::FIRST);
    let (size, folders) = (call.client.host.page_size(), call.local_folders(&name).await);
    let is_local = folders.is_some();
    // A result that may hold a local path is never cached, so no other transport can be sent it.
    let key = |found: &SkillFile| {
        (!is_local).then(|| Key::of_skill(LOAD_SKILL, &found.skill, &format!("{page:?} {size:?}")))
    };
    let render = move |SkillFile { skill, .. }: &SkillFile| {
        let instructions = skill.instructions()?;
        let folder = folders.as_ref().and_then(|folders| folders.of(skill));
        let whole = fill(&instructions, folder.as_deref(), None)
            + &footer(skill, folder.as_deref(), FileAccess::Tool(skill.path()));
        Ok(page.of(&whole, size, LOAD_SKILL))
    };
    read(call.view, || skill_file::locate(call.view, &name, SKILL_FILE, page), key, render).await
}
