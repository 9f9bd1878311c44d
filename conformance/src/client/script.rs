//! What a played server answers. It knows nothing of HTTP.

use serde_json::{Value, json};
use skillwire_protocol::{Dialect, mcp::Era};

use super::skill::Skill;
use crate::wire::{
    CAPABILITIES_KEY, EXTENSION, GET, INVALID_PARAMS, LEGACY_VERSION, LIST, METHOD_NOT_FOUND,
    MODERN_VERSION, READ, READ_DIRECTORY,
};

pub(super) const UNSUPPORTED_VERSION: i64 = -32022;

/// How often a cursor that leads back to itself is answered so, before the listing ends after all.
pub(super) const MOST_REPEATS: usize = 200;

/// Longer than any run.
const HOUR_MS: u64 = 3_600_000;

/// A result, or the `error` object.
type Reply = Result<Value, Value>;

pub(super) struct Script {
    pub(super) era: Era,
    /// What it advertises.
    pub(super) dialects: Vec<Dialect>,
    pub(super) skills: Vec<Skill>,
    /// Each leads to a page of one skill, and the last to the rest.
    pub(super) cursors: Vec<&'static str>,
    /// Whether the last page gives its own cursor as the next.
    pub(super) is_circular: bool,
    /// The most times on end that such a cursor has been followed.
    pub(super) most_repeats: usize,
    pub(super) listing_ttl_ms: u64,
    pub(super) content_ttl_ms: u64,
    pub(super) notifies: bool,
    pub(super) reads_directories: bool,
    /// Whether each capability and result has a field that no specification knows.
    pub(super) has_extras: bool,
    /// Whether `initialize` settled on the one version of MCP that has batches.
    pub(super) takes_batches: bool,
    repeats: usize,
    /// The capabilities that came with `initialize`.
    declared: Value,
}

fn refusal(code: i64, message: &str) -> Value {
    json!({"code": code, "message": message})
}

impl Script {
    pub(super) fn new(dialect: Dialect, era: Era, skills: Vec<Skill>) -> Self {
        Self {
            era,
            dialects: vec![dialect],
            skills,
            cursors: Vec::new(),
            is_circular: false,
            most_repeats: 0,
            listing_ttl_ms: HOUR_MS,
            content_ttl_ms: HOUR_MS,
            notifies: false,
            reads_directories: false,
            has_extras: false,
            takes_batches: false,
            repeats: 0,
            declared: Value::Null,
        }
    }

    pub(super) fn changed(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    /// It tells of a change in every way that it can, and lets nothing be kept for long.
    pub(super) fn restless(self) -> Self {
        Self { notifies: true, listing_ttl_ms: 100, ..self }
    }

    pub(super) fn answer(&mut self, method: &str, params: &Value) -> Reply {
        let has = |dialect| self.dialects.contains(&dialect);
        let (mut ttl, modern) = (self.content_ttl_ms, self.era == Era::Modern);
        let mut result = match method {
            "initialize" if modern => {
                let data =
                    json!({"supported": [MODERN_VERSION], "requested": params["protocolVersion"]});
                let message = "Unsupported protocol version";
                return Err(json!({"code": UNSUPPORTED_VERSION, "message": message, "data": data}));
            }
            "initialize" => self.initialize(params),
            "server/discover" if modern => json!({
                "supportedVersions": [MODERN_VERSION],
                "capabilities": self.capabilities(),
                "_meta": {"io.modelcontextprotocol/serverInfo": server_info()},
            }),
            "ping" if !modern => json!({}),
            LIST if !self.dialects.is_empty() => {
                ttl = self.listing_ttl_ms;
                self.list(params)?
            }
            GET if has(Dialect::Extension) && params.get("uri").is_some() => {
                ttl = self.listing_ttl_ms;
                let skill = self.find(|skill| params["uri"] == skill.uri())?;
                json!({"skill": skill.described})
            }
            GET if has(Dialect::Proposal) => {
                self.find(|skill| params["name"] == skill.name)?.result.clone()
            }
            GET if has(Dialect::Extension) => return Err(refusal(INVALID_PARAMS, "Give a `uri`")),
            READ => {
                let file = self.files().find(|(uri, _)| params["uri"] == **uri);
                let (uri, text) = file.ok_or(refusal(INVALID_PARAMS, "No such resource"))?;
                json!({"contents": [{"uri": uri, "mimeType": "text/markdown", "text": text}]})
            }
            READ_DIRECTORY if self.reads_directories => self.directory(params)?,
            "resources/list" => self.resources(),
            "resources/templates/list" => json!({"resourceTemplates": []}),
            _ => return Err(refusal(METHOD_NOT_FOUND, "Method not found")),
        };
        if modern {
            result["resultType"] = "complete".into();
            result["ttlMs"] = ttl.into();
            result["cacheScope"] = "private".into();
        }
        if self.has_extras && method.starts_with("skills/") {
            result["x-future"] = json!({"level": 1});
        }
        Ok(result)
    }

    fn initialize(&mut self, params: &Value) -> Value {
        self.declared = params["capabilities"].clone();
        self.takes_batches = params["protocolVersion"] == "2025-03-26";
        let older =
            ["2025-03-26", "2025-06-18"].into_iter().find(|it| params["protocolVersion"] == *it);
        json!({
            "protocolVersion": older.unwrap_or(LEGACY_VERSION),
            "capabilities": self.capabilities(),
            "serverInfo": server_info(),
        })
    }

    fn capabilities(&self) -> Value {
        let flag = |key: &str, on: bool| if on { json!({key: true}) } else { json!({}) };
        let has = |dialect| self.dialects.contains(&dialect);
        let mut all =
            json!({"resources": flag("listChanged", self.notifies && has(Dialect::Extension))});
        if has(Dialect::Proposal) {
            all["skills"] = flag("listChanged", self.notifies);
            if self.has_extras {
                all["skills"]["x-future"] = true.into();
            }
        }
        if has(Dialect::Extension) {
            all["extensions"] = json!({EXTENSION: flag("directoryRead", self.reads_directories)});
        }
        all
    }

    fn list(&mut self, params: &Value) -> Reply {
        let page = match params.get("cursor").filter(|cursor| !cursor.is_null()) {
            None => 0,
            Some(cursor) => {
                let known = self.cursors.iter().position(|known| cursor == known);
                1 + known.ok_or(refusal(INVALID_PARAMS, "No such cursor"))?
            }
        };
        self.repeats = if page == 0 { 0 } else { self.repeats + 1 };
        self.most_repeats = self.most_repeats.max(self.repeats);
        let count = if page < self.cursors.len() { 1 } else { usize::MAX };
        let skills = self.skills.iter().filter(|skill| skill.is_listed).skip(page).take(count);
        let declared = params["_meta"].get(CAPABILITIES_KEY).unwrap_or(&self.declared);
        let mut result =
            json!({"skills": Value::from_iter(skills.map(|it| self.entry(it, declared)))});
        let again = self.cursors.last().filter(|_| self.is_circular && self.repeats < MOST_REPEATS);
        if let Some(cursor) = self.cursors.get(page).or(again) {
            result["nextCursor"] = (*cursor).into();
        }
        Ok(result)
    }

    fn entry(&self, skill: &Skill, declared: &Value) -> Value {
        match self.dialects[..] {
            [Dialect::Proposal] => skill.entry.clone(),
            [_] => skill.described.clone(),
            _ if declared["extensions"].get(EXTENSION).is_some() => skill.described.clone(),
            _ if declared.get("skills").is_some() => skill.entry.clone(),
            _ => {
                let both =
                    [&skill.entry, &skill.described].into_iter().filter_map(Value::as_object);
                Value::Object(both.flatten().map(|(key, it)| (key.clone(), it.clone())).collect())
            }
        }
    }

    fn find(&self, is_it: impl Fn(&Skill) -> bool) -> Result<&Skill, Value> {
        let found = self.skills.iter().find(|skill| is_it(skill));
        found.ok_or(refusal(INVALID_PARAMS, "No such skill"))
    }

    fn files(&self) -> impl Iterator<Item = &(String, String)> {
        self.skills.iter().flat_map(|skill| &skill.served)
    }

    /// Each `SKILL.md` that it serves, of a skill or not.
    fn resources(&self) -> Value {
        let resource = |(uri, text): &(String, String)| {
            let field = |key| text.lines().find_map(|line| line.strip_prefix(key));
            let (name, description) = (field("name: ")?, field("description: ")?);
            Some(
                json!({"uri": uri, "name": name, "description": description, "mimeType": "text/markdown"}),
            )
        };
        json!({"resources": Value::from_iter(self.files().filter_map(resource))})
    }

    fn directory(&self, params: &Value) -> Reply {
        let folder = format!("{}/", params["uri"].as_str().unwrap_or_default());
        let mut children = Vec::new();
        for path in self.files().filter_map(|(uri, _)| uri.strip_prefix(&folder)) {
            let (name, kind) = match path.split_once('/') {
                Some((name, _)) => (name, "inode/directory"),
                None => (path, "text/markdown"),
            };
            let child = json!({"uri": format!("{folder}{name}"), "name": name, "mimeType": kind});
            if !children.contains(&child) {
                children.push(child);
            }
        }
        match children.is_empty() {
            true => Err(refusal(INVALID_PARAMS, "No such directory")),
            false => Ok(json!({"resources": children})),
        }
    }
}

/// The same for every server, and never its label.
fn server_info() -> Value {
    json!({"name": "skillwire-conformance", "version": env!("CARGO_PKG_VERSION")})
}
