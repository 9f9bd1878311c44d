//! The scripted client's connection to one server, and its listing.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
};

use crate::Fault;

const EXTENSION: &str = "io.modelcontextprotocol/skills";

pub(crate) struct Link {
    pub(crate) label: String,
    pub(crate) is_extension: bool,
    pub(crate) has_skills: bool,
    pub(crate) entries: Vec<Value>,
    /// `None` if the listing is stale.
    pub(crate) fresh_until: Option<Instant>,
    url: String,
    is_modern: bool,
    is_notified: Arc<AtomicBool>,
    fault: Fault,
}

/// HTTP/1.0, so that a reply has no chunks and ends with its connection.
pub(crate) async fn http(url: &str, body: Option<&Value>) -> std::io::Result<TcpStream> {
    let (host, path) = url.trim_start_matches("http://").split_once('/').unwrap();
    let (verb, body) = body.map_or(("GET", String::new()), |body| ("POST", body.to_string()));
    let mut socket = TcpStream::connect(host).await?;
    let head = format!("{verb} /{path} HTTP/1.0\r\ncontent-length: {}\r\n\r\n", body.len());
    socket.write_all((head + &body).as_bytes()).await?;
    Ok(socket)
}

impl Link {
    pub(crate) async fn open(server: &Value, era: &Value, fault: Fault) -> Result<Self, String> {
        let mut link = Self {
            label: server["label"].as_str().unwrap().into(),
            url: server["url"].as_str().unwrap().into(),
            is_modern: era == "modern",
            is_extension: false,
            has_skills: false,
            entries: Vec::new(),
            fresh_until: None,
            is_notified: Arc::default(),
            fault,
        };
        let hello = json!({"protocolVersion": "2025-11-25", "capabilities": link.declared()});
        let opening = match link.is_modern {
            true => link.ask("server/discover", json!({})).await?,
            false => link.ask("initialize", hello).await?,
        };
        let theirs = &opening["capabilities"];
        let has_proposal = theirs["skills"].is_object();
        link.is_extension = theirs["extensions"][EXTENSION].is_object()
            && !(has_proposal && fault.is("dialect.client-chooses"));
        link.has_skills = has_proposal || link.is_extension;
        link.has_skills |= fault.is("capability.gated") || fault.is("ext.gated");
        if fault.is("client.unknown-fields") && theirs["skills"].get("x-future").is_some() {
            return Err("an unknown field".into());
        }
        if [&theirs["skills"], &theirs["resources"]].iter().any(|it| it["listChanged"] == true) {
            link.listen().await;
        }
        if !fault.is("client.lists-on-connect") {
            // The index reports a failure.
            let _ = link.freshen().await;
        }
        Ok(link)
    }

    fn declared(&self) -> Value {
        match self.fault.is("capability.client-declares") {
            true => json!({"extensions": {EXTENSION: {}}}),
            false => json!({"skills": {}, "extensions": {EXTENSION: {}}}),
        }
    }

    fn message(&self, method: &str, mut params: Value) -> Value {
        if self.is_modern {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                "io.modelcontextprotocol/clientCapabilities": self.declared(),
            });
        }
        json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
    }

    pub(crate) async fn ask(&self, method: &str, params: Value) -> Result<Value, String> {
        let (message, mut text) = (self.message(method, params), String::new());
        let read = async { http(&self.url, Some(&message)).await?.read_to_string(&mut text).await };
        read.await.map_err(|error| error.to_string())?;
        let body = text.split_once("\r\n\r\n").unwrap_or_default().1;
        let mut reply: Value = serde_json::from_str(body).map_err(|error| error.to_string())?;
        reply.get_mut("result").map(Value::take).ok_or_else(|| reply["error"].to_string())
    }

    async fn listen(&self) {
        let wanted = json!({"skillsListChanged": true, "resourcesListChanged": true});
        let request = self.message("subscriptions/listen", json!({"notifications": wanted}));
        let socket = http(&self.url, self.is_modern.then_some(&request)).await.unwrap();
        let (is_notified, is_deaf) = (self.is_notified.clone(), self.fault.is("changed.relist"));
        tokio::spawn(async move {
            let mut lines = BufReader::new(socket).lines();
            while let Ok(Some(line)) = lines.next_line().await {
                is_notified.fetch_or(line.contains("/list_changed") && !is_deaf, Ordering::Relaxed);
            }
        });
    }

    pub(crate) async fn freshen(&mut self) -> Result<(), String> {
        let fault = self.fault;
        let is_fresh = |until| Instant::now() < until || fault.is("modern.ttl-honoured");
        let is_notified = self.is_notified.swap(false, Ordering::Relaxed);
        if !self.has_skills || (!is_notified && self.fresh_until.is_some_and(is_fresh)) {
            return Ok(());
        }
        let (mut entries, mut cursors, mut params) = (Vec::new(), Vec::new(), json!({}));
        let ttl = loop {
            let page = self.ask("skills/list", params).await?;
            entries.extend(page["skills"].as_array().unwrap().clone());
            let cursor = page["nextCursor"].as_str().filter(|cursor| {
                !(fault.is("page.followed")
                    || fault.is("ext.page-followed")
                    || (cursor.is_empty() && fault.is("page.cursor-opaque: empty"))
                    || (cursor.is_empty() && fault.is("ext.cursor-opaque")))
            });
            let Some(cursor) = cursor else { break page["ttlMs"].as_u64().unwrap_or(60_000) };
            if cursors.contains(&cursor.to_owned()) && !fault.is("page.bounded") {
                return Err("a cursor repeats".into());
            }
            cursors.push(cursor.to_owned());
            let is_trimmed = fault.is("page.cursor-opaque: trimmed");
            params = json!({"cursor": if is_trimmed { cursor.trim() } else { cursor }});
        };
        let is_sound = |entry: &Value| entry["name"].is_string() || entry["uri"].is_string();
        if fault.is("client.bad-entry") && !entries.iter().all(is_sound) {
            return Err("a malformed entry".into());
        }
        entries.retain(is_sound);
        (self.entries, self.fresh_until) =
            (entries, Some(Instant::now() + Duration::from_millis(ttl)));
        Ok(())
    }

    pub(crate) async fn read(&self, uri: &str) -> Result<String, String> {
        let result = self.ask("resources/read", json!({"uri": uri})).await?;
        Ok(result["contents"][0]["text"].as_str().unwrap().to_owned())
    }
}
