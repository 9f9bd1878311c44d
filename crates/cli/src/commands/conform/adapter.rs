//! `skillwire conform adapter`: our client under the contract of `conform client`.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use anyhow::{Context, bail};
use serde_json::{Value, json};
use skillwire_client::{Conversation, Registry, Source};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::TcpStream,
};

use crate::{answer::Answer, output};

/// Put Skillwire's own client under test: the adapter that `conform client` can run
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skillwire conform client --command 'skillwire conform adapter'
  skillwire conform client --command 'skillwire conform adapter --lines'

It reads one JSON command on each line of standard input, and approves every skill.")]
pub(super) struct Args {
    /// Reach each server by one message on each line, as on stdio, and not by HTTP
    #[arg(long)]
    lines: bool,
}

#[derive(Default)]
struct Host {
    uses_lines: bool,
    connected: Option<(Registry, Conversation)>,
    has_asked: Arc<AtomicBool>,
}

pub(super) async fn run(args: Args) -> anyhow::Result<Answer> {
    let mut host = Host { uses_lines: args.lines, ..Host::default() };
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    while let Some(line) = lines.next_line().await? {
        let mut answer =
            host.execute(&line).await.unwrap_or_else(|it| json!({"error": it.to_string()}));
        if host.has_asked.swap(false, Ordering::Relaxed) {
            answer["asked"] = true.into();
        }
        output::bytes(format!("{answer}\n").as_bytes())?;
    }
    Ok(Answer::Yes)
}

impl Host {
    async fn execute(&mut self, line: &str) -> anyhow::Result<Value> {
        let command: Value = serde_json::from_str(line).context("a command is one line of JSON")?;
        let (tool, arguments) = match command["do"].as_str().unwrap_or_default() {
            "describe" => return Ok(json!({"lacks": []})),
            "connect" => return self.connect(&command["servers"]),
            "index" => return Ok(json!({"text": self.connected()?.0.prompt().await.text()})),
            "load" => {
                self.connected()?.1.clear();
                let name = command.get("uri").unwrap_or(&command["name"]);
                ("load_skill", json!({"name": name, "origin": command["server"]}))
            }
            "read" => ("read_skill_file", json!({"path": command["path"]})),
            _ => bail!("`do` is one of describe, connect, index, load and read"),
        };
        let output = self.connected()?.1.call(tool, &arguments).await.context("no such tool")?;
        Ok(json!({if output.error().is_some() { "error" } else { "text" }: output.text()}))
    }

    /// The client is left to find out each server's era and dialect.
    fn connect(&mut self, servers: &Value) -> anyhow::Result<Value> {
        let source = |server: &Value| {
            let source = if self.uses_lines {
                lines(server["port"].as_u64()?.try_into().ok()?)
            } else {
                Source::url(server["url"].as_str()?)
            };
            Some(source.label(server["label"].as_str()?))
        };
        let sources = servers.as_array().and_then(|all| all.iter().map(source).collect());
        let sources: Vec<_> = sources.context("`servers` is an array of {label, url, port}")?;
        let has_asked = self.has_asked.clone();
        let approve = move |_| {
            has_asked.store(true, Ordering::Relaxed);
            std::future::ready(true)
        };
        let registry = Registry::builder().sources(sources).approve(approve).start()?;
        self.connected = Some((registry.clone(), registry.conversation()));
        Ok(json!({}))
    }

    fn connected(&mut self) -> anyhow::Result<&mut (Registry, Conversation)> {
        self.connected.as_mut().context("`connect` comes first")
    }
}

/// If the port is closed, the client finds its stream closed.
fn lines(port: u16) -> Source {
    Source::stream(move || {
        let (theirs, mut ours) = tokio::io::duplex(1 << 16);
        tokio::spawn(async move {
            let mut socket = TcpStream::connect(("127.0.0.1", port)).await?;
            tokio::io::copy_bidirectional(&mut socket, &mut ours).await
        });
        theirs
    })
}
