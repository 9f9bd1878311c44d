//! One case under way: its servers, its adapter, and the steps that it is written in.

use std::{fmt::Display, sync::Arc, time::Duration};

use serde_json::{Value, json};
use skillwire_protocol::{Dialect, mcp::Era};
use tokio::time::{Instant, sleep};

use super::{
    adapter::Adapter,
    script::Script,
    skill::Skill,
    stage::{ENDPOINT, Stage},
};
use crate::{
    Error,
    check::{Verdict, given, show, violated},
    wire::Lines,
};

/// The host's labels for the first server and the second. No skill and no server holds these words.
pub(super) const LABELS: [&str; 2] = ["quarry", "harbour"];

/// The wait between two looks at something that is still to happen.
const PAUSE: Duration = Duration::from_millis(25);

/// The longest wait for what a client need not do at all.
const BRIEF: Duration = Duration::from_secs(3);

pub(super) struct Run {
    pub(super) adapter: Arc<Adapter>,
    pub(super) dialect: Dialect,
    pub(super) era: Era,
    /// Before the servers, so that it ends first and never sees them go.
    process: Option<Lines>,
    pub(super) servers: Vec<Stage>,
    /// The error that `connect` gave, which may explain the later ones.
    trouble: Option<String>,
}

/// What the client gave for one command.
pub(super) struct Answer {
    /// The command, in words.
    title: String,
    /// The text for the model, or the error.
    outcome: Result<String, String>,
    /// Whether the user was asked to approve.
    pub(super) has_asked: bool,
}

impl Run {
    pub(super) fn new(adapter: Arc<Adapter>, dialect: Dialect, era: Era) -> Self {
        Self { adapter, dialect, era, process: None, servers: Vec::new(), trouble: None }
    }

    /// A sound server of this run's dialect and era.
    pub(super) fn script<'a>(&self, skills: impl IntoIterator<Item = &'a Skill>) -> Script {
        Script::new(self.dialect, self.era, skills.into_iter().cloned().collect())
    }

    pub(super) fn server(&self) -> &Stage {
        &self.servers[0]
    }

    /// Starts a new client with a sound server of these skills.
    pub(super) async fn serve(&mut self, skills: &[&Skill]) -> Verdict {
        self.connect([self.script(skills.iter().copied())]).await
    }

    /// Starts a new client with these servers.
    pub(super) async fn connect<const N: usize>(&mut self, scripts: [Script; N]) -> Verdict {
        self.open(scripts).await?;
        self.start().await
    }

    pub(super) async fn open<const N: usize>(&mut self, scripts: [Script; N]) -> Verdict {
        (self.process, self.servers) = (None, Vec::new());
        for script in scripts {
            self.servers.push(Stage::open(script).await.map_err(|error| {
                self.adapter.give_up(Error::Setup(format!("cannot listen on 127.0.0.1: {error}")))
            })?);
        }
        Ok(())
    }

    /// An error is no breach: a client may well call a server with no skills one.
    pub(super) async fn start(&mut self) -> Verdict {
        self.process = Some(self.adapter.start()?);
        let servers = self.servers.iter().zip(LABELS);
        let servers = servers.map(|(server, label)| { json!({"label": label, "url": server.url(ENDPOINT), "port": server.port}) });
        let servers = Value::from_iter(servers);
        let command = json!({"do": "connect", "era": self.era.to_string(), "servers": servers});
        let read = |it: &Value| it.is_object().then(|| it["error"].as_str().map(str::to_owned));
        let title = self.title("connect");
        self.trouble =
            self.adapter.ask(&mut self.process, &command, &title, "an object", read).await?;
        Ok(())
    }

    pub(super) async fn index(&mut self) -> Verdict<Answer> {
        self.ask(json!({"do": "index"}), "index").await
    }

    /// The index, if it has this skill. One that does not would prove nothing by lacking another.
    pub(super) async fn index_with(&mut self, skill: &Skill) -> Verdict<Answer> {
        let index = self.index().await?;
        given(index.has(&skill.description()), "the index lacks a sound skill's description")?;
        Ok(index)
    }

    pub(super) async fn load(&mut self, skill: &Skill) -> Verdict<Answer> {
        self.load_from(0, skill).await
    }

    pub(super) async fn load_from(&mut self, server: usize, skill: &Skill) -> Verdict<Answer> {
        let mut command = json!({"do": "load", "server": LABELS[server], "name": skill.name});
        let mut wanted = skill.name.clone();
        if self.dialect == Dialect::Extension {
            wanted = skill.uri();
            command["uri"] = wanted.clone().into();
        }
        self.ask(command, format!("load {wanted} from {}", LABELS[server])).await
    }

    /// Loads a skill on the way to what is being tested.
    pub(super) async fn enter(&mut self, skill: &Skill) -> Verdict<Answer> {
        let answer = self.load(skill).await?;
        given(answer.has(&skill.body()), "the client did not load the skill that the case needs")?;
        Ok(answer)
    }

    pub(super) async fn read(&mut self, path: &str) -> Verdict<Answer> {
        self.ask(json!({"do": "read", "path": path}), format!("read {path}")).await
    }

    async fn ask(&mut self, command: Value, title: impl Display) -> Verdict<Answer> {
        let title = self.title(title);
        let read = |answer: &Value| {
            let outcome = match (answer["text"].as_str(), answer["error"].as_str()) {
                (Some(text), None) => Ok(text.to_owned()),
                (None, Some(error)) => Err(match &self.trouble {
                    Some(trouble) => format!("{error} (after `connect` gave: {trouble})"),
                    None => error.to_owned(),
                }),
                _ => return None,
            };
            Some(Answer { title: title.clone(), outcome, has_asked: answer["asked"] == true })
        };
        let expected = "an object with either `text` or `error`, a string";
        self.adapter.ask(&mut self.process, &command, &title, expected, read).await
    }

    /// Has the server serve these skills from now on, and say so if it notifies.
    pub(super) fn replace(&self, skills: &[&Skill]) {
        self.server().script().skills = skills.iter().copied().cloned().collect();
        self.server().notify();
    }

    /// Asks for the index until it has this skill, and gives the last.
    pub(super) async fn await_index(&mut self, skill: &Skill, most: Duration) -> Verdict<Answer> {
        let start = Instant::now();
        loop {
            let is_last = start.elapsed() >= most;
            let index = self.index().await?;
            if is_last || index.has(&skill.description()) {
                return Ok(index);
            }
            sleep(PAUSE).await;
        }
    }

    /// Replaces the skill of a restless server, and goes on once the client has seen that. The
    /// index need not show the change itself, so a second skill comes along with it.
    pub(super) async fn update(&mut self, skill: &Skill) -> Verdict {
        let witness = Skill::new("witness");
        self.replace(&[skill, &witness]);
        let index = self.await_index(&witness, self.brief()).await?;
        given(index.has(&witness.description()), "the client's index never showed the change")
    }

    /// Whether the first server comes to that state in time.
    pub(super) async fn comes(&mut self, most: Duration, state: impl Fn(&Stage) -> bool) -> bool {
        let start = Instant::now();
        while !state(self.server()) && start.elapsed() < most {
            sleep(PAUSE).await;
        }
        state(self.server())
    }

    pub(super) fn brief(&self) -> Duration {
        self.adapter.timeout.min(BRIEF)
    }

    /// No request that `is_wrong` has come to that server. It waits for any made in the background.
    pub(super) async fn never(
        &mut self,
        server: usize,
        method: &str,
        is_wrong: impl Fn(&Value) -> bool,
        (steps, expected): (&str, &str),
    ) -> Verdict {
        sleep(PAUSE * 8).await;
        let Some(mut params) = self.servers[server].asked(method).into_iter().find(is_wrong) else {
            return Ok(());
        };
        params.as_object_mut().map(|params| params.remove("_meta"));
        let params = if params.is_null() { String::new() } else { params.to_string() };
        self.violated(steps, expected, format!("the request {method} {params}"))
    }

    pub(super) fn violated(
        &self,
        steps: &str,
        expected: impl Display,
        actual: impl Display,
    ) -> Verdict {
        violated(&self.title(steps), expected, actual)
    }

    fn title(&self, steps: impl Display) -> String {
        format!("{steps} ({}, {} era)", self.dialect, self.era)
    }
}

impl Answer {
    pub(super) fn text(&self) -> &str {
        self.outcome.as_deref().unwrap_or_default()
    }

    pub(super) fn has(&self, word: &str) -> bool {
        self.text().contains(word)
    }

    /// The text has `word`, which stands for `what`.
    pub(super) fn gives(&self, word: &str, what: &str) -> Verdict {
        self.unless(self.has(word), format!("{what}, with `{word}` in it"))
    }

    /// Neither the text nor the error has `word`: a model may be shown either.
    pub(super) fn withholds(&self, word: &str, why: &str) -> Verdict {
        let (Ok(text) | Err(text)) = &self.outcome;
        self.unless(!text.contains(word), format!("no `{word}`, as {why}"))
    }

    pub(super) fn unless(&self, holds: bool, expected: impl Display) -> Verdict {
        let quoted = |text: &String| show(Some(&text.as_str().into()));
        match &self.outcome {
            _ if holds => Ok(()),
            Ok(text) => violated(&self.title, expected, format!("the text {}", quoted(text))),
            Err(error) => violated(&self.title, expected, format!("the error {}", quoted(error))),
        }
    }
}
