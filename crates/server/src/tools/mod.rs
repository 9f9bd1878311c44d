//! `tools/list` and `tools/call`.

mod compact;
mod own;
pub(crate) mod skillz;

use std::{collections::BTreeMap, fmt};

use bytes::Bytes;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};
use skillwire_catalog::{
    Snapshot,
    index::{Index, IndexLine},
};
use skillwire_protocol::{
    Object,
    mcp::{Contents, PageParams, code},
    text::shorten,
};

pub use self::own::Tool;
pub(crate) use self::skillz::find_by_slug;
use crate::{
    context::Context,
    page,
    rpc::{Answer, AsJson, Error, Freshness, json},
    server::Settings,
};

/// How skills are offered as tools, for hosts that know neither dialect.
///
/// Skills that are marked `disable-model-invocation` are never among them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SkillTools {
    /// `list_skills`, `load_skill` and `read_skill_file`, however many skills there are.
    #[default]
    Compact,
    /// As Skillz has them: `list_skills`, `fetch_resource`, and one tool for each skill that is not
    /// a provider's.
    PerSkill,
    /// Not at all.
    None,
}

impl SkillTools {
    /// The names of the tools that do not depend on the skills.
    pub(crate) fn names(self) -> &'static [&'static str] {
        match self {
            Self::Compact => &["list_skills", "load_skill", "read_skill_file"],
            Self::PerSkill => &["list_skills", "fetch_resource"],
            Self::None => &[],
        }
    }
}

/// The index for a server's `instructions`. Without a snapshot, the scan is still running.
pub(crate) fn instructions(settings: &Settings, snapshot: Option<&Snapshot>) -> String {
    /// Hosts cut longer instructions.
    const BUDGET: usize = 2000;
    let tools = settings.skill_tools;
    let how = match tools {
        SkillTools::PerSkill => "call the tool of its name",
        _ => "call `load_skill` with its name",
    };
    let introduction = format!(
        "This server has skills: instructions for particular tasks. When a task fits one, first {how}, and follow what it says."
    );
    let Some(snapshot) = snapshot else {
        return format!("{introduction} `list_skills` shows them.");
    };
    let slugs = (tools == SkillTools::PerSkill).then(|| skillz::Slugs::of(snapshot, settings));
    let line = |skill| {
        let name = slugs
            .as_ref()
            .and_then(|slugs| slugs.get(skill))
            .unwrap_or_else(|| snapshot.listed_name(skill));
        IndexLine::new(name, skill.description(), None)
    };
    Index::new(
        &introduction,
        &snapshot.skills().map(line).collect::<Vec<_>>(),
        BUDGET,
        "list_skills",
    )
    .text()
    .to_owned()
}

pub(crate) async fn list(context: Context, params: PageParams) -> Result<Answer, Error> {
    let cursor = params.cursor.as_deref();
    let mut tools: Vec<_> =
        context.settings().tools.iter().map(|tool| tool.definition.clone()).collect();
    match context.settings().skill_tools {
        SkillTools::PerSkill => {
            return Ok(context.listing(skillz::list(&context, cursor, tools).await?));
        }
        SkillTools::Compact => tools.extend(compact::definitions()),
        SkillTools::None => {}
    }
    page::last_key(cursor)?;
    Ok(context.listing(json(&json!({"tools": tools}))))
}

#[derive(Deserialize)]
pub(crate) struct Call {
    name: String,
    /// Kept as text: a tree of JSON can take forty times the memory.
    arguments: Option<Box<RawValue>>,
}

pub(crate) async fn call(
    context: Context,
    Call { name, arguments }: Call,
) -> Result<Answer, Error> {
    let arguments = arguments.as_deref().map_or("{}", RawValue::get);
    if !arguments.starts_with('{') {
        return Err(Error::params("invalid params: `arguments` must be an object"));
    }
    let own = context.settings().tools.iter().find(|tool| tool.name == name);
    let outcome = match (own, context.settings().skill_tools) {
        (Some(tool), _) => Some((tool.run)(context.caller.clone(), arguments).await),
        (_, SkillTools::Compact) => compact::call(&context, &name, arguments).await,
        (_, SkillTools::PerSkill) => skillz::call(&context, &name, arguments).await,
        (_, SkillTools::None) => None,
    };
    let json = match outcome {
        None => return Err(Error::params(format!("there is no tool `{}`", shorten(&name, 100)))),
        // The model can put this right, so it must get to read it.
        Some(Err(error)) if error.code == code::INVALID_PARAMS => failure(&error.message),
        Some(outcome) => outcome?,
    };
    Ok(Answer { json, freshness: Freshness::Uncached })
}

fn arguments<A: DeserializeOwned>(json: &str) -> Result<A, Error> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(
        |error| {
            // The path says where. The model never saw the text that a column counts in.
            let place =
                format!(" at line {} column {}", error.inner().line(), error.inner().column());
            Error::params(format!("invalid arguments: {error}").trim_end_matches(&place))
        },
    )
}

/// The definition of a tool that changes nothing, and whose arguments are all strings.
fn read_only(
    name: &str,
    description: &str,
    required: &[(&str, &str)],
    optional: &[(&str, &str)],
) -> Value {
    let property = |(name, about): &(&str, &str)| {
        (name.to_string(), json!({"type": "string", "description": about}))
    };
    let properties: Object = required.iter().chain(optional).map(property).collect();
    let required: Vec<_> = required.iter().map(|(name, _)| name).collect();
    json!({
        "name": name,
        "description": description,
        "inputSchema": {"type": "object", "properties": properties, "required": required},
        "annotations": {"readOnlyHint": true, "idempotentHint": true, "openWorldHint": false},
    })
}

/// A result's one block. It borrows, since it may hold a whole file.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum Block<'a> {
    Text {
        text: &'a str,
    },
    /// Text that is written straight into the result.
    #[serde(rename = "text")]
    Json {
        text: fmt::Arguments<'a>,
    },
    Image {
        data: &'a str,
        mime_type: &'a str,
    },
    Resource {
        resource: &'a Contents,
    },
}

fn block(block: Block) -> Bytes {
    json(&BTreeMap::from([("content", [block])]))
}

fn text(text: &str) -> Bytes {
    block(Block::Text { text })
}

/// Older clients read only the text, so it repeats the object.
fn structured(value: &impl Serialize) -> Bytes {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Structured<'a, T> {
        content: [Block<'a>; 1],
        structured_content: T,
    }
    json(&Structured {
        content: [Block::Json { text: format_args!("{}", AsJson(value)) }],
        structured_content: value,
    })
}

fn failure(message: &str) -> Bytes {
    json(&json!({"content": [{"type": "text", "text": message}], "isError": true}))
}
