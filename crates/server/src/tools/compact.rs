//! Three tools that reach a catalog of any size.

use std::fmt::Write;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, json};
use skillwire_catalog::{Skill, Snapshot};
use skillwire_protocol::{
    SKILL_FILE,
    extension::MAX_DESCRIPTION,
    text::{one_line, shorten},
};

use super::{Block, arguments, block, read_only, structured, text};
use crate::{
    context::Context,
    listing::Listing,
    methods::resources::contents,
    page::Page,
    read::{Address, Found},
    rpc::Error,
};

/// A page goes into a model's context: about 5,000 tokens.
const PAGE_BYTES: usize = 20_000;
const MOST_FILES_NAMED: usize = 100;

pub(super) fn definitions() -> Vec<Value> {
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

pub(super) async fn call(
    context: &Context,
    tool: &str,
    given: &str,
) -> Option<Result<Bytes, Error>> {
    Some(match tool {
        "list_skills" => list(context, given).await,
        "load_skill" => load(context, given).await,
        "read_skill_file" => read(context, given).await,
        _ => return None,
    })
}

fn describe(snapshot: &Snapshot, skill: &Skill) -> Value {
    let description = one_line(skill.description());
    let description = shorten(&description, MAX_DESCRIPTION);
    json!({"name": snapshot.listed_name(skill), "description": description, "uri": skill.uri()})
}

async fn list(context: &Context, given: &str) -> Result<Bytes, Error> {
    #[derive(Deserialize)]
    struct Arguments {
        #[cfg(feature = "search")]
        query: Option<String>,
        cursor: Option<String>,
    }
    let given: Arguments = arguments(given)?;
    #[cfg(feature = "search")]
    if let Some(query) = given.query.filter(|query| !query.trim().is_empty()) {
        return search(context, query, given.cursor.as_deref()).await;
    }
    let listing =
        Listing { size: PAGE_BYTES, is_for_model: true, ..Listing::full("tool page", "skills") };
    let page = context.page(listing, given.cursor.as_deref(), |_, snapshot| {
        move |page: &mut Page, skill: &Skill| page.push(&describe(&snapshot, skill))
    });
    Ok(structured(&serde_json::from_slice::<Value>(&page.await?).map_err(Error::internal)?))
}

/// Here the key of a cursor is a rank.
#[cfg(feature = "search")]
async fn search(context: &Context, query: String, cursor: Option<&str>) -> Result<Bytes, Error> {
    use crate::{page, view::for_model};
    const HITS: usize = 10;
    let served = match page::last_key(cursor)?.as_str() {
        "" => 0,
        rank => rank
            .parse()
            .map_err(|_| Error::params("the cursor belongs to a listing with no query"))?,
    };
    let snapshot = for_model(context.skills_and_sample().await?);
    crate::context::blocking(move || {
        let mut hits = snapshot.search(&query).skip(served);
        let skills: Vec<_> =
            hits.by_ref().take(HITS).map(|skill| describe(&snapshot, skill)).collect();
        structured(&match hits.next() {
            Some(_) => {
                json!({"skills": skills, "nextCursor": page::cursor(&(served + HITS).to_string())})
            }
            None => json!({"skills": skills}),
        })
    })
    .await
}

async fn load(context: &Context, given: &str) -> Result<Bytes, Error> {
    #[derive(Deserialize)]
    struct Arguments {
        name: String,
    }
    let Arguments { name } = arguments(given)?;
    let render = |found: &Found| {
        let mut instructions = found.skill.instructions()?;
        let others: Vec<_> =
            found.skill.files().iter().filter(|file| file.path() != SKILL_FILE).collect();
        if !others.is_empty() {
            instructions += "\n\n---\nThis skill has these files. Read one with `read_skill_file` when you need it.\n";
        }
        others
            .iter()
            .take(MOST_FILES_NAMED)
            .for_each(|file| _ = writeln!(instructions, "- {}", file.path()));
        if others.len() > MOST_FILES_NAMED {
            let _ = writeln!(instructions, "- and {} more", others.len() - MOST_FILES_NAMED);
        }
        Ok(text(&instructions))
    };
    context.read(Address::Tool(&name, SKILL_FILE), |_| None, render).await
}

async fn read(context: &Context, given: &str) -> Result<Bytes, Error> {
    #[derive(Deserialize)]
    struct Arguments {
        name: String,
        path: String,
    }
    let Arguments { name, path } = arguments(given)?;
    let render = |found: &Found| {
        let file = &found.file;
        let contents = contents(file, found.skill.uri_of(file).as_str())?;
        Ok(block(match (contents.text(), contents.blob().zip(file.media_type())) {
            (Some(text), _) => Block::Text { text },
            (
                _,
                Some((data, mime_type @ ("image/png" | "image/jpeg" | "image/gif" | "image/webp"))),
            ) => Block::Image { data, mime_type },
            _ => Block::Resource { resource: &contents },
        }))
    };
    context.read(Address::Tool(&name, path.trim_start_matches("./")), |_| None, render).await
}
