//! A small server that shares no code with ours, and misbehaves on request.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use skillwire_client::{Digest, Source};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream},
    sync::mpsc,
};

#[derive(Clone)]
pub(crate) struct Skill {
    path: String,
    fields: Value,
    body: String,
    files: Vec<(String, String)>,
}

/// A skill whose instructions are `Do PATH.`
pub(crate) fn skill(path: &str) -> Skill {
    let name = path.rsplit('/').next().unwrap();
    let fields = json!({"name": name, "description": format!("About {name}.")});
    Skill { path: path.into(), fields, body: format!("Do {path}."), files: Vec::new() }
}

impl Skill {
    pub(crate) fn field(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.fields[key] = value.into();
        self
    }

    pub(crate) fn body(self, body: &str) -> Self {
        Self { body: body.into(), ..self }
    }

    pub(crate) fn file(mut self, path: &str, text: &str) -> Self {
        self.files.push((path.into(), text.into()));
        self
    }

    fn uri(&self, file: &str) -> String {
        format!("skill://{}/{file}", self.path)
    }

    /// Each file's URI and text.
    fn resources(&self) -> Vec<(String, String)> {
        let fields = self.fields.as_object().unwrap().iter();
        let yaml: String = fields.map(|(key, value)| format!("{key}: {value}\n")).collect();
        let main = (self.uri("SKILL.md"), format!("---\n{yaml}---\n{}", self.body));
        let others = self.files.iter().map(|(path, text)| (self.uri(path), text.clone()));
        [main].into_iter().chain(others).collect()
    }

    pub(crate) fn extension_entry(&self) -> Value {
        let describe = |(uri, text): (_, String)| json!({"uri": uri, "digest": Digest::of(&text), "size": text.len()});
        let resources: Value = self.resources().into_iter().map(describe).collect();
        json!({"uri": self.uri("SKILL.md"), "frontmatter": self.fields, "resources": resources})
    }

    fn proposal_entry(&self, has_digest: bool) -> Value {
        let mut entry = self.fields.clone();
        entry["name"] = self.path.as_str().into();
        if has_digest {
            entry["digest"] = json!(Digest::of(&self.body));
        }
        entry
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Speaks {
    Extension,
    Proposal,
    /// The proposal's text alone: no digests.
    Bare,
}

pub(crate) enum Act {
    /// The message as it then stands.
    Reply,
    Hang,
    /// These bytes in its place.
    Raw(Vec<u8>),
    Crash,
}

type Twist = Box<dyn FnMut(&Value, &mut Value) -> Act + Send>;

struct State {
    speaks: Speaks,
    skills: Vec<Skill>,
    twists: Vec<(&'static str, Twist)>,
    received: Vec<Value>,
    wire: Option<mpsc::UnboundedSender<Act>>,
}

#[derive(Clone)]
pub(crate) struct Server(Arc<Mutex<State>>);

impl Server {
    pub(crate) fn new(speaks: Speaks, skills: impl IntoIterator<Item = Skill>) -> Self {
        let skills = skills.into_iter().collect();
        let state = State { speaks, skills, twists: Vec::new(), received: Vec::new(), wire: None };
        Self(Arc::new(state.into()))
    }

    /// Serves other skills, and tells nobody.
    pub(crate) fn serve(&self, skills: impl IntoIterator<Item = Skill>) {
        self.0.lock().unwrap().skills = skills.into_iter().collect();
    }

    /// Has `twist` see each request of `method`, and the right reply to it.
    pub(crate) fn on(
        &self,
        method: &'static str,
        twist: impl FnMut(&Value, &mut Value) -> Act + Send + 'static,
    ) -> Self {
        self.0.lock().unwrap().twists.push((method, Box::new(twist)));
        self.clone()
    }

    /// Alters each result of `method`.
    pub(crate) fn edit(
        &self,
        method: &'static str,
        edit: impl Fn(&mut Value) + Send + 'static,
    ) -> Self {
        self.on(method, move |_, reply| {
            reply.get_mut("result").into_iter().for_each(&edit);
            Act::Reply
        })
    }

    pub(crate) fn behave(&self) {
        self.0.lock().unwrap().twists.clear();
    }

    /// Acts unasked.
    pub(crate) fn act(&self, act: Act) {
        assert!(self.0.lock().unwrap().wire.as_ref().unwrap().send(act).is_ok());
    }

    pub(crate) fn notify(&self) {
        let state = self.0.lock().unwrap();
        let list = if state.speaks == Speaks::Extension { "resources" } else { "skills" };
        drop(state);
        let method = format!("notifications/{list}/list_changed");
        self.act(line(&json!({"jsonrpc": "2.0", "method": method})));
    }

    pub(crate) fn received(&self) -> Vec<Value> {
        self.0.lock().unwrap().received.clone()
    }

    pub(crate) fn count(&self, method: &str) -> usize {
        self.received().iter().filter(|message| message["method"] == method).count()
    }

    /// How often content has been asked for.
    pub(crate) fn fetches(&self) -> usize {
        let is_fetch =
            |it: &&Value| it["method"] == "resources/read" || it["params"]["name"].is_string();
        self.received().iter().filter(is_fetch).count()
    }

    pub(crate) fn source(&self) -> Source {
        let server = self.clone();
        Source::stream(move || {
            let (theirs, ours) = tokio::io::duplex(1 << 16);
            tokio::spawn(server.clone().run(ours));
            theirs
        })
    }

    async fn run(self, stream: DuplexStream) -> Option<()> {
        let (reader, mut writer) = tokio::io::split(stream);
        let (mut lines, (wire, mut acts)) =
            (BufReader::new(reader).lines(), mpsc::unbounded_channel());
        self.0.lock().unwrap().wire = Some(wire);
        loop {
            let act = tokio::select! {
                line = lines.next_line() => self.answer(&serde_json::from_str(&line.ok()??).unwrap()),
                act = acts.recv() => act?,
            };
            match act {
                Act::Raw(bytes) => writer.write_all(&bytes).await.ok()?,
                Act::Crash => return None,
                Act::Reply | Act::Hang => {}
            }
        }
    }

    pub(crate) fn answer(&self, request: &Value) -> Act {
        let mut state = self.0.lock().unwrap();
        state.received.push(request.clone());
        let (Some(method), Some(id)) = (request["method"].as_str(), request.get("id")) else {
            return Act::Hang;
        };
        let mut reply = match state.result(method, &request["params"]) {
            Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            None if method == "subscriptions/listen" => return Act::Hang,
            None => error(request, -32602, "no such thing"),
        };
        for (_, twist) in state.twists.iter_mut().filter(|(name, _)| *name == method) {
            match twist(request, &mut reply) {
                Act::Reply => {}
                other => return other,
            }
        }
        line(&reply)
    }
}

pub(crate) fn line(message: &Value) -> Act {
    Act::Raw(format!("{message}\n").into())
}

pub(crate) fn error(request: &Value, code: i32, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": code, "message": message}})
}

impl State {
    fn result(&self, method: &str, params: &Value) -> Option<Value> {
        let is_extension = self.speaks == Speaks::Extension;
        let mut capabilities = json!({"resources": {"listChanged": true}});
        match is_extension {
            true => capabilities["extensions"] = json!({"io.modelcontextprotocol/skills": {}}),
            false => capabilities["skills"] = json!({"listChanged": true}),
        }
        let entry = |skill: &Skill| match is_extension {
            true => skill.extension_entry(),
            false => skill.proposal_entry(self.speaks == Speaks::Proposal),
        };
        let mut skills = self.skills.iter();
        Some(match method {
            "server/discover" => {
                json!({"supportedVersions": ["2026-07-28"], "capabilities": capabilities})
            }
            "initialize" => json!({"protocolVersion": "2025-06-18", "capabilities": capabilities}),
            "skills/list" => json!({"skills": skills.map(entry).collect::<Value>()}),
            "skills/get" if is_extension => {
                json!({"skill": entry(skills.find(|it| it.uri("SKILL.md") == params["uri"])?)})
            }
            "skills/get" => {
                let skill = skills.find(|skill| skill.path == params["name"])?;
                let files = skill
                    .files
                    .iter()
                    .map(|(path, _)| json!({"path": path, "uri": skill.uri(path)}));
                let mut result = entry(skill);
                result["content_type"] = "text/markdown".into();
                result["content"] = skill.body.as_str().into();
                result["files"] = files.collect();
                result
            }
            "resources/list" => {
                let files = skills.flat_map(Skill::resources);
                json!({"resources": files.map(|(uri, _)| json!({"uri": uri, "name": "x"})).collect::<Value>()})
            }
            "resources/read" => {
                let (uri, text) =
                    skills.flat_map(Skill::resources).find(|it| it.0 == params["uri"])?;
                json!({"contents": [{"uri": uri, "text": text}]})
            }
            _ => return None,
        })
    }
}

/// A server of the one skill `tea`, which has the file `notes.md`.
pub(crate) fn tea(speaks: Speaks) -> Server {
    Server::new(speaks, [skill("tea").file("notes.md", "Steep.")])
}
