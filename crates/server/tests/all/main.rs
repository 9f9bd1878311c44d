//! The server as a client sees it, in raw JSON.

#[cfg(feature = "http")]
mod access;
mod bounds;
mod cache;
mod changes;
mod embed;
mod envelope;
mod folders;
mod hosts;
#[cfg(feature = "http")]
mod http;
#[cfg(feature = "oidc")]
mod oidc;
#[cfg(feature = "page")]
mod page;
mod prompts;
mod sdk;
mod skills;
mod tools;

use std::{fs, path::Path, time::Duration};

use serde_json::{Value, json};
use skillwire_server::{Builder, Caller, Server};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};

/// Long enough for a loaded machine. Only a failing test waits for it.
const PATIENCE: Duration = Duration::from_secs(30);

fn write(root: &Path, path: &str, content: impl AsRef<[u8]>) {
    let path = root.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

fn skill(name: &str, extra: &str) -> String {
    format!("---\nname: {name}\ndescription: About {name}.\n{extra}---\nDo {name}.\n")
}

/// A root with a nested skill, a shared name, a repaired name and a skill for users only.
fn shop() -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for (path, content) in [
        ("api/SKILL.md", skill("api_errors", "version: 1.10\n")),
        ("billing/refunds/SKILL.md", skill("refunds", "")),
        ("billing/refunds/late fees.md", "Waive once.".into()),
        ("billing/refunds/audit/SKILL.md", skill("audit", "")),
        ("deploy/SKILL.md", skill("deploy", "disable-model-invocation: true\n")),
        ("support/refunds/SKILL.md", skill("refunds", "").replace("About", "Also about")),
    ] {
        write(root.path(), path, content);
    }
    write(root.path(), "api/logo.png", b"\x89PNG\0\xff");
    root
}

fn serve(root: &TempDir) -> Builder {
    Server::builder().root(root.path())
}

fn modern(mut params: Value, capabilities: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    });
    params
}

fn request(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

/// The value of `key` in each item of an array.
fn column<'a>(items: &'a Value, key: &str) -> Vec<&'a str> {
    let items = items.as_array().unwrap_or_else(|| panic!("no array: {items}"));
    items.iter().map(|item| item[key].as_str().unwrap()).collect()
}

/// The text of a tool's result.
fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap()
}

struct Client(BufReader<DuplexStream>);

impl Client {
    fn new(builder: Builder) -> Self {
        Self::of(&builder.build().unwrap(), Caller::default())
    }

    fn of(server: &Server, caller: Caller) -> Self {
        let (ours, theirs) = tokio::io::duplex(1 << 16);
        let (server, (reader, writer)) = (server.clone(), tokio::io::split(theirs));
        tokio::spawn(async move { server.serve_as(caller, reader, writer).await });
        Self(BufReader::new(ours))
    }

    /// A client that has given this name in `initialize`, and the result of that.
    async fn as_host(builder: Builder, name: &str) -> (Self, Value) {
        let server = builder.build().unwrap();
        server.catalog().snapshot().await;
        let mut client = Self::of(&server, Caller::default());
        let params = json!({"protocolVersion": "2025-11-25", "clientInfo": {"name": name}});
        let opening = client.ask("initialize", params).await["result"].take();
        (client, opening)
    }

    async fn send(&mut self, line: impl ToString) {
        self.0.write_all((line.to_string() + "\n").as_bytes()).await.unwrap();
    }

    async fn next(&mut self) -> Value {
        let mut line = String::new();
        tokio::time::timeout(PATIENCE, self.0.read_line(&mut line)).await.unwrap().unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// The whole reply to a request with just these parameters.
    async fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(request(method, params)).await;
        self.next().await
    }

    /// The result of a modern request.
    async fn result(&mut self, method: &str, params: Value) -> Value {
        let reply = self.ask(method, modern(params, json!({}))).await;
        reply.get("result").unwrap_or_else(|| panic!("{method}: {reply}")).clone()
    }

    /// The message of the -32602 that a modern request gets.
    async fn refusal(&mut self, method: &str, params: Value) -> String {
        let reply = self.ask(method, modern(params, json!({}))).await;
        assert_eq!(reply["error"]["code"], -32602, "{method}: {reply}");
        reply["error"]["message"].as_str().unwrap().into()
    }

    async fn tool(&mut self, name: &str, arguments: Value) -> Value {
        self.result("tools/call", json!({"name": name, "arguments": arguments})).await
    }

    /// Subscribes, and gives the acknowledgement.
    async fn listen(&mut self, notifications: Value) -> Value {
        self.result("skills/list", json!({})).await;
        self.ask("subscriptions/listen", modern(json!({"notifications": notifications}), json!({})))
            .await
    }
}
