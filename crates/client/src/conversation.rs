//! The model's tools, and what one conversation has loaded with them.

use std::fmt::Write;

use serde::Serialize;
use serde_json::{Value, json};
use skillwire_catalog::IndexLine;
use skillwire_protocol::{Object, text::one_line};

use crate::{
    Entry, Error, ErrorKind, Loaded, Registry,
    lookup::{Asker, handles},
};

pub(crate) const LOAD: &str = "load_skill";
const READ: &str = "read_skill_file";
pub(crate) const SEARCH: &str = "search_skills";

/// The definition of a tool, for any provider's API.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Tool {
    name: &'static str,
    description: &'static str,
    input_schema: Value,
}

impl Tool {
    /// Its name.
    pub fn name(&self) -> &str {
        self.name
    }

    /// What the model is told of it.
    pub fn description(&self) -> &str {
        self.description
    }

    /// The JSON Schema of its arguments.
    pub fn input_schema(&self) -> &Value {
        &self.input_schema
    }
}

pub(crate) fn tools(shows_origin: bool) -> Vec<Tool> {
    let tool = |name, description, required: &[&str], arguments: &[(&str, &str)]| {
        let offered = arguments.iter().filter(|(name, _)| shows_origin || *name != "origin");
        let properties: Object = offered
            .map(|(name, about)| {
                (name.to_string(), json!({"type": "string", "description": about}))
            })
            .collect();
        Tool {
            name,
            description,
            input_schema: json!({"type": "object", "properties": properties, "required": required}),
        }
    };
    let (name, origin) = (
        ("name", "The skill's name, as it is listed."),
        ("origin", "The skill's origin. Needed only with a URI."),
    );
    let path = ("path", "The file's path inside the skill, or its URI.");
    vec![
        tool(
            LOAD,
            "Loads a skill's instructions. Call it when a task fits the skill's description.",
            &["name"],
            &[name, origin],
        ),
        tool(
            READ,
            "Reads a file of a skill that you have loaded.",
            &["path"],
            &[name, path, origin],
        ),
        tool(
            SEARCH,
            "Finds skills that are not listed.",
            &["query"],
            &[("query", "The task, in plain words.")],
        ),
    ]
}

/// What to give the model as the result of its tool call.
#[derive(Clone, Debug)]
pub struct ToolOutput {
    text: String,
    error: Option<Error>,
}

impl ToolOutput {
    /// The result. If the call failed, it tells the model why.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Why the call failed, if it did.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }
}

/// The skills that are in one model's context.
#[derive(Debug)]
pub struct Conversation {
    registry: Registry,
    loaded: Vec<Loaded>,
}

impl Conversation {
    pub(crate) fn new(registry: Registry) -> Self {
        Self { registry, loaded: Vec::new() }
    }

    /// Carries out a tool call of the model's. `None` if the tool is not one of ours.
    pub async fn call(&mut self, tool: &str, arguments: &Value) -> Option<ToolOutput> {
        let optional = |key: &str| arguments[key].as_str().filter(|text| !text.is_empty());
        let required = |key| {
            optional(key)
                .ok_or_else(|| ErrorKind::Setup.because(format!("give `{key}`, as a string")))
        };
        let outcome = match tool {
            LOAD => {
                async { self.load_for(Asker::Model, optional("origin"), required("name")?).await }
                    .await
            }
            READ => {
                async { self.read(optional("origin"), optional("name"), required("path")?).await }
                    .await
            }
            SEARCH => async { Ok(self.search(required("query")?).await) }.await,
            _ => return None,
        };
        Some(match outcome {
            Ok(text) => ToolOutput { text, error: None },
            // The message may quote a server.
            Err(error) => ToolOutput {
                text: format!("Error: {}", escape(&error.to_string())),
                error: Some(error),
            },
        })
    }

    /// Loads a skill that the user chose, as [`Registry::load`] does, and gives the text for the model.
    pub async fn load(&mut self, skill: &str) -> Result<String, Error> {
        self.load_for(Asker::Host, None, skill).await
    }

    /// The skills that the model is acting on. While one from a server is among them, have the user
    /// approve any code that the model wants to run.
    pub fn loaded(&self) -> &[Loaded] {
        &self.loaded
    }

    /// Forgets what was loaded. Call it when the instructions have left the model's context.
    pub fn clear(&mut self) {
        self.loaded.clear();
    }

    async fn load_for(
        &mut self,
        asker: Asker,
        origin: Option<&str>,
        name: &str,
    ) -> Result<String, Error> {
        let skill = self.registry.load_for(asker, origin, name).await?;
        let identity =
            |skill: &Loaded| (skill.entry().origin().to_owned(), skill.entry().key().to_owned());
        let before = self.loaded.extract_if(.., |known| identity(known) == identity(&skill)).next();
        let is_same = |known: &Loaded| {
            known.content.fingerprint == skill.content.fingerprint
                && known.instructions() == skill.instructions()
        };
        let text = match before.filter(is_same) {
            Some(_) => "That skill is already loaded. Follow its instructions above.".to_owned(),
            None => self.present(&skill),
        };
        self.loaded.push(skill);
        Ok(text)
    }

    fn present(&self, skill: &Loaded) -> String {
        const MOST_FILES: usize = 100;
        let mut text = self.wrap("skill_instructions", skill, skill.instructions());
        if skill.files().next().is_some() {
            let files: Vec<_> = skill.files().take(MOST_FILES).map(escape).collect();
            let more = if skill.files().nth(MOST_FILES).is_some() { ", and more" } else { "" };
            let _ = write!(text, "\nIts files, which `{READ}` reads: {}{more}", files.join(", "));
        }
        text
    }

    /// Tags content with where it is from. The content cannot close the tag, nor open another.
    fn wrap(&self, tag: &str, skill: &Loaded, content: &str) -> String {
        let mut attributes = format!("name=\"{}\"", escape(skill.entry().name()));
        if self.registry.0.common.settings.shows_origin {
            let _ = write!(attributes, " origin=\"{}\"", escape(skill.entry().origin()));
        }
        let mut text = format!("<{tag} {attributes}>\n");
        for (at, part) in content.split('<').enumerate() {
            let name = part.trim_start_matches(['/', ' ']).get(..6);
            let bracket = if name.is_some_and(|name| name.eq_ignore_ascii_case("skill_")) {
                "&lt;"
            } else {
                "<"
            };
            text.extend([if at == 0 { "" } else { bracket }, part]);
        }
        format!("{text}\n</{tag}>")
    }

    /// Only a loaded skill's files are read, and only from that skill's own source.
    async fn read(
        &self,
        origin: Option<&str>,
        name: Option<&str>,
        path: &str,
    ) -> Result<String, Error> {
        let is_named = |entry: &Entry, name: &str| {
            let name = name
                .strip_prefix(entry.origin())
                .and_then(|rest| rest.strip_prefix(':'))
                .unwrap_or(name);
            name == one_line(entry.name()) || name == entry.key()
        };
        let mut skills: Vec<_> = self.loaded.iter().collect();
        skills.retain(|skill| {
            origin.is_none_or(|origin| origin == skill.entry().origin())
                && name.is_none_or(|name| is_named(skill.entry(), name))
        });
        if skills.iter().any(|skill| skill.locate(path).is_some()) {
            skills.retain(|skill| skill.locate(path).is_some());
            skills.dedup_by_key(|skill| (skill.entry().origin(), skill.locate(path)));
        }
        let skill = match skills[..] {
            [skill] => skill,
            [] => {
                return Err(ErrorKind::Unknown
                    .because(format!("no such skill is loaded; call `{LOAD}` first")));
            }
            _ => {
                return Err(ErrorKind::Ambiguous
                    .because("several loaded skills fit; give `name` as it is listed"));
            }
        };
        Ok(match String::from_utf8(skill.read(path).await?) {
            Ok(text) => self.wrap("skill_file", skill, &text),
            Err(error) => {
                format!("That file is not text. It has {} bytes.", error.as_bytes().len())
            }
        })
    }

    async fn search(&self, query: &str) -> String {
        const HITS: usize = 10;
        let mut offered = self.registry.skills().await;
        offered.retain(Entry::is_model_invocable);
        let (handles, shows_origin) =
            (handles(&offered), self.registry.0.common.settings.shows_origin);
        let line = |hit: Entry| {
            let at = offered
                .binary_search_by_key(&(hit.origin(), hit.name()), |entry| {
                    (entry.origin(), entry.name())
                })
                .ok()?;
            Some(
                IndexLine::new(
                    &handles[at],
                    hit.description(),
                    shows_origin.then_some(hit.origin()),
                )
                .to_string(),
            )
        };
        let lines: String =
            self.registry.search(query).await.into_iter().filter_map(line).take(HITS).collect();
        if lines.is_empty() { "No skill fits those words.".to_owned() } else { lines }
    }
}

fn escape(text: &str) -> String {
    one_line(text).replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
