//! JSON-RPC with the server in one era, on a connection that is made again when it breaks.

use std::{mem, sync::Arc, time::Duration};

use serde_json::{Value, json};
use skillwire_protocol::{Dialect, mcp::Era};
use tokio::time::timeout;

use super::{
    evidence::{Declared, Heard, Opening, Shared},
    exchange::{Exchange, Purpose, Reply},
};
use crate::{
    Error, Target,
    check::show,
    wire::{self, ACKNOWLEDGED, LIST_CHANGED, LISTEN, NoReply, READ, Transport},
};

/// What an era may cost in broken connections. This bounds the time that a bad server takes.
const PATIENCE: u32 = 24;

/// How many messages of each kind that are not replies are kept.
const HEARD_KEPT: usize = 32;

pub(super) struct Session {
    target: Target,
    pub(super) era: Era,
    pub(super) timeout: Duration,
    declared: Declared,
    transport: Option<Transport>,
    last_id: u64,
    patience: u32,
    heard: Heard,
}

impl Session {
    pub(super) fn new(target: Target, era: Era, timeout: Duration) -> Self {
        let (declared, heard) = (Declared::Both, Heard::default());
        Self {
            target,
            era,
            timeout,
            declared,
            transport: None,
            last_id: 0,
            patience: PATIENCE,
            heard,
        }
    }

    pub(super) fn is_connected(&self) -> bool {
        self.transport.is_some()
    }

    pub(super) fn has_given_up(&self) -> bool {
        self.patience == 0
    }

    /// Counts a listing with no end as it would a broken connection.
    pub(super) fn lose_patience(&mut self) {
        self.patience = self.patience.saturating_sub(PATIENCE / 2);
    }

    /// Starts a connection. It stays up only if the server speaks this era.
    pub(super) async fn open(&mut self, declared: Declared) -> Result<Opening, Error> {
        self.disconnect().await;
        (self.declared, self.transport) = (declared, Some(self.target.connect()?));
        let (method, params) = match self.era {
            Era::Legacy => {
                let (version, capabilities) = (wire::LEGACY_VERSION, self.capabilities());
                let params = json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": identity()});
                ("initialize", params)
            }
            _ => ("server/discover", json!({})),
        };
        let opening = Opening(self.exchange(Purpose::Aside, method, params).await);
        let versions = opening.0.result().and_then(|result| result["supportedVersions"].as_array());
        let is_other = versions.is_some_and(|all| !all.contains(&wire::MODERN_VERSION.into()));
        if !opening.capabilities().is_object() || (self.era == Era::Modern && is_other) {
            self.disconnect().await;
        } else if let (Era::Legacy, Some(transport)) = (self.era, &mut self.transport) {
            let done = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
            // If this fails, so does the next request, where it is reported.
            if let Ok(Ok(())) = timeout(self.timeout, transport.send(&done)).await {
                self.heard.initialized = transport.status();
                if opening.capability(Dialect::Proposal).is_some() {
                    transport.listen().await;
                }
            }
        }
        Ok(opening)
    }

    /// Ends the connection, and gives what was heard since the last call.
    pub(super) async fn close(&mut self) -> Heard {
        self.disconnect().await;
        mem::take(&mut self.heard)
    }

    async fn disconnect(&mut self) -> String {
        match self.transport.take() {
            Some(transport) => transport.close().await,
            None => String::new(),
        }
    }

    /// Sends a request, with no `params` if they are null, and waits for its reply.
    pub(super) async fn ask(
        &mut self,
        purpose: Purpose,
        method: &'static str,
        params: Value,
    ) -> Shared {
        if !self.is_connected() && !self.has_given_up() {
            let _ = self.open(self.declared).await;
            if !self.is_connected() {
                self.patience = 0;
            }
        }
        if self.has_given_up() {
            self.disconnect().await;
        }
        self.exchange(purpose, method, params).await
    }

    async fn exchange(&mut self, purpose: Purpose, method: &'static str, params: Value) -> Shared {
        self.last_id += 1;
        let (era, id, request) = (self.era, self.last_id, self.describe(method, &params));
        let mut message = json!({"jsonrpc": "2.0", "id": id, "method": method});
        if !params.is_null() {
            message["params"] = params;
        }
        if era == Era::Modern {
            message["params"]["_meta"] = json!({
                wire::VERSION_KEY: wire::MODERN_VERSION,
                wire::CAPABILITIES_KEY: self.capabilities(),
                "io.modelcontextprotocol/clientInfo": identity(),
            });
        }
        let time = self.timeout;
        let outcome = timeout(time, self.converse(&message, &request)).await;
        let (reply, bytes) = match outcome.unwrap_or(Err(NoReply::Silent(time))) {
            Ok(answer) => answer,
            Err(how) => (self.broken(how, purpose, method).await, 0),
        };
        let status = self.transport.as_ref().and_then(Transport::status);
        for bytes in self.transport.iter_mut().flat_map(Transport::overheard) {
            let message: Value = serde_json::from_slice(&bytes).unwrap_or_default();
            if message["method"] == LIST_CHANGED && self.heard.notifications.len() < HEARD_KEPT {
                self.heard.notifications.push((request.clone(), message));
            }
        }
        Arc::new(Exchange { era, purpose, id, method, request, reply, bytes, status })
    }

    async fn broken(&mut self, how: NoReply, purpose: Purpose, method: &str) -> Reply {
        self.patience = self.patience.saturating_sub(match (&how, purpose) {
            (NoReply::Silent(_), Purpose::Ordinary) => PATIENCE / 2,
            (NoReply::Silent(_) | NoReply::Flood, _) => PATIENCE / 4,
            _ => 1,
        });
        self.heard.was_cut = true;
        let last_words = self.disconnect().await;
        match how {
            NoReply::Closed(how) => Reply::Missing(NoReply::Closed(how + &last_words)),
            NoReply::Refused(_) if !matches!(method, "initialize" | "server/discover") => {
                Reply::Void("the server limits the rate of requests")
            }
            how => Reply::Missing(how),
        }
    }

    async fn converse(&mut self, sent: &Value, request: &str) -> Result<(Reply, usize), NoReply> {
        let Some(transport) = &mut self.transport else {
            return Ok((Reply::Void("the server had stopped answering"), 0));
        };
        transport.send(sent).await?;
        loop {
            // A flood is always ready to be read, and the timeout must get its turn.
            tokio::task::coop::consume_budget().await;
            let bytes = transport.receive().await?;
            if bytes.trim_ascii().is_empty() {
                continue;
            }
            let mut message = serde_json::from_slice(&bytes).unwrap_or(Value::Null);
            if let Some(flaw) = flaw(&message, sent, self.era)
                && self.heard.malformed.len() < HEARD_KEPT
            {
                let start = String::from_utf8_lossy(&bytes[..bytes.len().min(200)]);
                self.heard.malformed.push((request.into(), format!("{flaw}: {start}")));
            }
            match (message["method"].as_str(), message.get("id")) {
                (None, Some(id)) if answers(id, sent) => {
                    return Ok((reply(message, sent), bytes.len()));
                }
                (Some(method), Some(id)) if self.era == Era::Legacy => {
                    let mut answer = json!({"jsonrpc": "2.0", "id": id});
                    match method {
                        "ping" => answer["result"] = json!({}),
                        _ => {
                            answer["error"] = json!({"code": wire::METHOD_NOT_FOUND, "message": "Method not found"})
                        }
                    }
                    transport.send(&answer).await?;
                }
                (Some(method @ (ACKNOWLEDGED | LIST_CHANGED)), None) => {
                    let opens = method == ACKNOWLEDGED && sent["method"] == LISTEN;
                    if self.heard.notifications.len() < HEARD_KEPT && bytes.len() < wire::MIB {
                        self.heard.notifications.push((request.into(), message.clone()));
                    }
                    if opens {
                        return Ok((Reply::Result(message["params"].take()), bytes.len()));
                    }
                }
                _ => {}
            }
        }
    }

    fn capabilities(&self) -> Value {
        match self.declared {
            Declared::Both => json!({"skills": {}, "extensions": {wire::EXTENSION: {}}}),
            Declared::Proposal => json!({"skills": {}}),
            Declared::Extension => json!({"extensions": {wire::EXTENSION: {}}}),
            Declared::Neither => json!({}),
        }
    }

    fn describe(&self, method: &str, params: &Value) -> String {
        let declared = match self.declared {
            Declared::Both => "both dialects",
            Declared::Proposal => "`skills`",
            Declared::Extension => "the extension",
            Declared::Neither => "nothing",
        };
        let params = match params {
            Value::Null => " with no params".to_owned(),
            _ if method == "initialize" => String::new(),
            params => format!(" {}", show(Some(params))),
        };
        format!("{method}{params} ({} era, declaring {declared})", self.era)
    }
}

fn identity() -> Value {
    json!({"name": "skillwire-conformance", "version": env!("CARGO_PKG_VERSION")})
}

/// An id of the wrong type is a flaw, but is no reason to wait for another reply.
fn answers(id: &Value, sent: &Value) -> bool {
    id.as_f64().or_else(|| id.as_str()?.parse().ok()) == sent["id"].as_f64()
}

fn reply(mut message: Value, sent: &Value) -> Reply {
    match (message["result"].take(), message["error"].take()) {
        (result, _) if sent["method"] == READ && result["resultType"] == "input_required" => {
            Reply::Void("the server asks for a user's input before it gives a file")
        }
        (result, Value::Null) => Reply::Result(result),
        (_, error) => Reply::Error(error),
    }
}

/// Why `message` is not one that a server may send while `sent` awaits its reply.
fn flaw(message: &Value, sent: &Value, era: Era) -> Option<&'static str> {
    let (id, error) = (message.get("id"), message.get("error"));
    let ends_subscription = message["result"]["_meta"].get(wire::SUBSCRIPTION_KEY).is_some();
    Some(match (message.get("method"), message.get("result")) {
        _ if !message.is_object() => "not a JSON object in UTF-8",
        _ if message["jsonrpc"] != "2.0" => "`jsonrpc` is not \"2.0\"",
        (Some(method), _) if !method.is_string() => "`method` is not a string",
        (Some(_), _) if id.is_some() && era == Era::Modern => "a request in the modern era",
        (Some(_), _) => return None,
        (None, result) if result.is_some() == error.is_some() => {
            "not just one of `result` and `error`"
        }
        (None, Some(result)) if !result.is_object() => "`result` is not an object",
        _ if error
            .is_some_and(|error| !error["code"].is_i64() || !error["message"].is_string()) =>
        {
            "an error without an integer `code` and a string `message`"
        }
        _ if id.and_then(Value::as_f64) != sent["id"].as_f64() && !ends_subscription => {
            "a response whose `id` is not that of the request"
        }
        _ => return None,
    })
}
