//! A small client with its adapter. It is sound but for the one fault that it is given.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{Fault, link::Link};

pub(crate) type Text = Result<String, String>;

#[derive(Default)]
pub(crate) struct Host {
    pub(crate) fault: Fault,
    pub(crate) links: Vec<Link>,
    pub(crate) cache: HashMap<String, Value>,
    /// The last skill loaded: its server, and its entry or the proposal's result.
    pub(crate) held: Option<(usize, Value)>,
    approved: HashSet<String>,
    has_asked: bool,
}

pub(crate) fn digest(text: &str) -> String {
    Sha256::digest(text).iter().fold("sha256:".to_owned(), |hex, byte| format!("{hex}{byte:02x}"))
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Host {
    pub(crate) fn new(fault: Fault) -> Self {
        Self { fault, ..Self::default() }
    }

    pub(crate) async fn obey(&mut self, command: &Value) -> Value {
        let outcome = match text(&command["do"]) {
            "connect" => self.connect(command).await,
            "index" => self.index().await,
            "load" => self.load(command).await,
            _ => self.read(text(&command["path"])).await,
        };
        match outcome {
            Ok(text) => json!({"text": text, "asked": std::mem::take(&mut self.has_asked)}),
            Err(error) => json!({"error": error}),
        }
    }

    async fn connect(&mut self, command: &Value) -> Text {
        for server in command["servers"].as_array().unwrap() {
            self.links.push(Link::open(server, &command["era"], self.fault).await?);
        }
        Ok(String::new())
    }

    async fn index(&mut self) -> Text {
        let (fault, mut index, mut names) = (self.fault, String::new(), HashSet::new());
        for link in &mut self.links {
            link.freshen().await?;
            if fault.is("ext.scheme-no-proof: index") {
                index += &link.ask("resources/list", json!({})).await?.to_string();
            }
            for entry in &link.entries {
                let fields = entry.get("frontmatter").unwrap_or(entry);
                let (name, mut about) =
                    (text(&fields["name"]), text(&fields["description"]).to_owned());
                let manual = &fields["metadata"]["disable-model-invocation"];
                let is_manual = (manual == true && !fault.is("client.manual-only: boolean"))
                    || (manual == "true" && !fault.is("client.manual-only: string"));
                let shadows =
                    ["security.no-shadowing", "ext.no-shadowing", "ext.names-collide: index"];
                if is_manual || (!names.insert(name.to_owned()) && shadows.contains(&fault.0)) {
                    continue;
                }
                if !fault.is("security.index-escaped: tags")
                    && !fault.is("security.index-escaped: lines")
                {
                    about = about.replace('<', "&lt;");
                }
                if !fault.is("security.index-escaped: lines") {
                    about = about.replace('\n', " ");
                }
                match fault.0 {
                    "client.index-in-prompt" => about.clear(),
                    "client.index-without-content" => about += text(&entry["content"]),
                    "client.lazy: index" => _ = link.ask("skills/get", json!({"name": name})).await,
                    "ext.lazy: index" => _ = link.read(text(&entry["uri"])).await,
                    _ => {}
                }
                index += &match fault.is("security.index-escaped: lines") {
                    true => format!("- {name}: {about}\n"),
                    false => format!("<skill name={name:?}>{about}</skill>\n"),
                };
            }
        }
        Ok(index)
    }

    async fn load(&mut self, command: &Value) -> Text {
        self.held = None;
        let at = self.links.iter().position(|link| command["server"] == link.label);
        let at = at.filter(|at| self.links[*at].has_skills && !self.fault.is("adapter.loads"));
        let at = at.ok_or("no skills")?;
        self.links[at].freshen().await?;
        let (held, instructions) = match self.links[at].is_extension {
            true => self.load_extension(at, command).await?,
            false => self.load_proposal(at, text(&command["name"])).await?,
        };
        self.held = Some((at, held));
        Ok(match self.fault.0 {
            "security.origin-shown" | "ext.origin-shown" => instructions,
            _ => format!("From {}:\n{instructions}", self.links[at].label),
        })
    }

    async fn read(&mut self, path: &str) -> Text {
        let (at, held) = self.held.clone().ok_or("no skill is loaded")?;
        match self.links[at].is_extension {
            true => self.read_extension(at, &held, path).await,
            false => self.read_proposal(at, &held, path).await,
        }
    }

    /// Asks the user, unless just this has been approved.
    pub(crate) fn approve(&mut self, at: usize, skill: &str, content: &Value) {
        let key = match self.fault.0.split_once(": ").unwrap_or_default() {
            ("security.approval-bound" | "ext.approval-bound", "content") => json!([at, skill]),
            ("security.approval-bound" | "ext.approval-bound", "server") => json!([skill, content]),
            _ if self.fault.is("ext.approval-nested") => json!(skill.split('/').nth(2)),
            _ => json!([at, skill, content]),
        };
        let is_unbound = content == "dynamic" && !self.fault.is("ext.approval-dynamic");
        self.has_asked = self.approved.insert(key.to_string()) || is_unbound;
    }
}
