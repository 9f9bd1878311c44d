//! `prompts/list` and `prompts/get`: each skill as a slash command.
//!
//! The handlers take their parameters as text, so that the author's own methods get them whole.

mod opencode;
mod own;
mod text;

use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use skillwire_catalog::{Distinct, Skill};
use skillwire_protocol::{
    Object, SKILL_FILE,
    jsonrpc::ErrorObject,
    mcp::{CacheScope, PageParams},
    method::{GetPrompt, ListPrompts, Method},
    prompt::{Argument, GetParams, GetResult, Message, Prompt, Role},
    text::{one_line, shorten},
    tool::Content,
};

pub(crate) use self::own::SHARED_METHODS;
use self::text::PromptText;
use super::context::{Context, HandlerResult};
use crate::{
    host::Host,
    results::{
        instructions::FileAccess,
        local::LocalFolders,
        read::{SkillFile, read},
    },
    rpc::{
        blocking,
        encode::encode,
        pagination::{self, Page},
        reply::{EncodedResult, Freshness},
        request::parse_params,
    },
    tools::wire::{parse_arguments, short_description},
    view::budget::Reservation,
};

/// The one argument of a skill's prompt.
pub(super) const ARGUMENT: &str = "arguments";

pub(super) async fn list(context: Context, params: Box<RawValue>) -> HandlerResult {
    let PageParams { cursor, .. } = parse_params(Some(params.get()))?;
    let last_key = pagination::last_key(cursor.as_deref());
    let mut page = Page::new("prompts");
    // The author's pages come first, under the author's cursors, and ours start on the last of them.
    let is_in_ours = last_key.as_ref().is_ok_and(|key| !key.is_empty());
    let theirs =
        if is_in_ours { None } else { own::call(&context, ListPrompts::NAME, params).await };
    let last_key = match theirs.transpose()? {
        Some(theirs) if own::parse(&theirs)?.next_cursor.is_some() => return Ok(theirs),
        Some(theirs) => {
            let result: Object =
                serde_json::from_slice(&theirs.json).map_err(ErrorObject::internal)?;
            let prompts = result.get("prompts").and_then(Value::as_array);
            prompts.into_iter().flatten().for_each(|prompt| page.push(prompt));
            String::new()
        }
        None => last_key?,
    };
    let taken = own::names(&context).await?;
    let (host, limits) = (context.client.host, context.view.limits());
    // Gemini CLI reads only the first page.
    let size = if host == Host::GeminiCli { limits.page_bytes } else { limits.short_page() };
    let snapshot = context.view.skills_and_sample().await?;
    let mut reservation = Reservation::default();
    context.view.reply_budget().reserve(&mut reservation, size).await;
    let json = blocking::run(move || {
        let distinct = Distinct::new(snapshot);
        let commands = distinct.commands().into_iter();
        let rest = commands.filter(|(it, name)| *it.path() > *last_key && !taken.contains(name));
        let rest = rest.map(|(skill, name)| (skill.path(), (skill, name)));
        let next = page.fill(size, rest, |page, (skill, name)| {
            page.push(&definition(skill, name, host));
        });
        page.finish(next)
    });
    // The definitions depend on the host.
    let freshness = Freshness::Listing(CacheScope::Private);
    Ok(EncodedResult { json: reservation.attach(json.await?), freshness })
}

fn definition(skill: &Skill, name: String, host: Host) -> Prompt {
    let hint = skill.frontmatter().get("argument-hint").and_then(Value::as_str).map(one_line);
    let hint = hint.as_deref().unwrap_or("What the skill is to work on.");
    let argument = Argument {
        name: ARGUMENT.into(),
        description: Some(shorten(hint, 200).into()),
        // Gemini CLI gives the words after a command only to a required argument, and lets it be empty.
        required: Some(host == Host::GeminiCli),
    };
    Prompt { name, description: Some(short_description(skill)), arguments: vec![argument] }
}

pub(super) async fn get(context: Context, params: Box<RawValue>) -> HandlerResult {
    #[derive(Deserialize)]
    struct Arguments {
        arguments: Option<String>,
    }
    let GetParams { name, arguments } = parse_params(Some(params.get()))?;
    let is_theirs = own::names(&context).await?.contains(&name);
    let Some(path) = (if is_theirs { None } else { path_of_command(&context, &name).await? })
    else {
        return own::call(&context, GetPrompt::NAME, params).await.unwrap_or(Err(unknown(&name)));
    };
    let Arguments { arguments } =
        parse_arguments(arguments.as_deref().map_or("{}", RawValue::get))?;
    let Context { view, settings, client } = &context;
    let folders = LocalFolders::new(client.copies.as_ref(), view, &path).await;
    let has_file_tool = settings.toolset.as_ref().is_some_and(|it| !it.has_tool_per_skill());
    let (host, limit) = (client.host, view.limits().message_bytes);
    let render = move |SkillFile { skill, .. }: &SkillFile| {
        let folder = folders.as_ref().and_then(|folders| folders.of(skill));
        let access = if has_file_tool && skill.is_model_invocable() {
            FileAccess::Tool(skill.path())
        } else {
            FileAccess::Resources
        };
        let arguments = arguments.as_deref().unwrap_or_default();
        let prompt =
            PromptText { skill, folder: folder.as_deref(), access, arguments, host, limit };
        let content = Content::Text { text: prompt.write()? };
        Ok(encode(&GetResult {
            description: Some(short_description(skill)),
            messages: vec![Message { role: Role::User, content }],
        }))
    };
    let locate = || async {
        let snapshot = view.skills_at(&path).await?;
        let skill = snapshot.get(&path).ok_or_else(|| unknown(&name))?.clone();
        SkillFile::new(snapshot, skill, SKILL_FILE)
    };
    let json = read(view, locate, |_| None, render).await?;
    Ok(EncodedResult { json, freshness: Freshness::Uncached })
}

/// The path of the skill whose prompt has this name.
async fn path_of_command(context: &Context, name: &str) -> Result<Option<String>, ErrorObject> {
    let (snapshot, name) = (context.view.skills_and_sample().await?, name.to_owned());
    blocking::run(move || {
        let distinct = Distinct::new(snapshot);
        let found = distinct.commands().into_iter().find(|(_, known)| *known == name);
        found.map(|(skill, _)| skill.path().to_owned())
    })
    .await
}

fn unknown(name: &str) -> ErrorObject {
    let name = shorten(name, 100);
    ErrorObject::invalid_params(format!("there is no prompt `{name}`; `prompts/list` names them"))
}
