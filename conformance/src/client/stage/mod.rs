//! Plays a script on a port of 127.0.0.1, and notes what the client asks.

mod http;
mod lines;

use std::{
    io,
    net::Ipv4Addr,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use serde_json::{Value, json};
use skillwire_protocol::{Dialect, mcp::Era};
use tokio::{net::TcpListener, sync::watch, task::JoinSet};

use super::{locked, script::Script};
use crate::wire::{ACKNOWLEDGED, LIST_CHANGED, LISTEN, SUBSCRIPTION_KEY};

/// The `method` under which a request for a file's URL is noted, as no MCP message carried it.
pub(super) const DIRECT: &str = "HTTP";

pub(super) const ENDPOINT: &str = "/mcp";

/// These three bound what a client that floods can cost.
const MOST_REQUESTS: usize = 2000;
const MOST_STREAMS: usize = 64;
const REQUEST_BYTES: usize = 16 << 10;

type Notifications = BoxStream<'static, Value>;

/// Dropping it closes the port and every connection.
pub(super) struct Stage {
    pub(super) port: u16,
    shared: Arc<Shared>,
    _task: JoinSet<()>,
}

struct Shared {
    script: Mutex<Script>,
    requests: Mutex<Vec<Value>>,
    /// Whether the skills have changed. Each stream of notifications holds a receiver.
    changed: watch::Sender<bool>,
}

/// What a message from the client calls for.
enum Reaction {
    Nothing,
    Reply(Value),
    Subscription(Notifications),
}

impl Stage {
    pub(super) async fn open(script: Script) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let port = listener.local_addr()?.port();
        let changed = watch::Sender::new(false);
        let shared =
            Arc::new(Shared { script: script.into(), requests: Mutex::default(), changed });
        let mut task = JoinSet::new();
        task.spawn(accept(listener, shared.clone()));
        Ok(Self { port, shared, _task: task })
    }

    pub(super) fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub(super) fn script(&self) -> MutexGuard<'_, Script> {
        locked(&self.shared.script)
    }

    /// The `params` of each request so far with this method.
    pub(super) fn asked(&self, method: &str) -> Vec<Value> {
        let requests = locked(&self.shared.requests);
        requests.iter().filter(|it| it["method"] == method).map(|it| it["params"].clone()).collect()
    }

    /// Whether the client has a stream open on which it hears of changes.
    pub(super) fn is_heard(&self) -> bool {
        self.shared.changed.receiver_count() > 0
    }

    /// Tells of a change on each such stream, and on any that opens later.
    pub(super) fn notify(&self) {
        self.shared.changed.send_replace(true);
    }
}

async fn accept(listener: TcpListener, shared: Arc<Shared>) {
    let mut connections = JoinSet::new();
    loop {
        while connections.len() >= MOST_STREAMS {
            connections.join_next().await;
        }
        let Ok((socket, _)) = listener.accept().await else {
            // Out of descriptors, most likely, which passes as cases end.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        let shared = shared.clone();
        connections.spawn(async move {
            let mut first = [0];
            socket.set_nodelay(true)?;
            socket.peek(&mut first).await?;
            match &first {
                b"{" | b"[" => lines::serve(socket, &shared).await,
                _ => http::serve(socket, &shared).await,
            }
        });
    }
}

impl Shared {
    fn takes_batches(&self) -> bool {
        locked(&self.script).takes_batches
    }

    fn react(&self, message: Value) -> Reaction {
        let members = match message {
            Value::Array(members) if self.takes_batches() => members,
            single => return self.react_to_one(single),
        };
        let replies = members.into_iter().filter_map(|member| match self.react_to_one(member) {
            Reaction::Reply(reply) => Some(reply),
            _ => None,
        });
        match Vec::from_iter(replies) {
            replies if replies.is_empty() => Reaction::Nothing,
            replies => Reaction::Reply(replies.into()),
        }
    }

    fn react_to_one(&self, message: Value) -> Reaction {
        let (Some(method), Some(id)) = (message["method"].as_str(), message.get("id")) else {
            return Reaction::Nothing;
        };
        self.note(message.clone());
        if method == LISTEN && locked(&self.script).era == Era::Modern {
            return Reaction::Subscription(self.notifications(Some(&message)));
        }
        Reaction::Reply(match locked(&self.script).answer(method, &message["params"]) {
            Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            Err(error) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
        })
    }

    fn note(&self, request: Value) {
        let mut requests = locked(&self.requests);
        if requests.len() < MOST_REQUESTS {
            requests.push(request);
        }
    }

    /// What a client of the legacy era gets with no subscription, if the server notifies.
    fn unasked(&self) -> Option<Notifications> {
        let script = locked(&self.script);
        let is_sent = script.era == Era::Legacy && script.notifies;
        drop(script);
        is_sent.then(|| self.notifications(None))
    }

    /// It never ends.
    fn notifications(&self, subscription: Option<&Value>) -> Notifications {
        let script = locked(&self.script);
        let (key, method) = match script.dialects[..] {
            [Dialect::Proposal] => ("skillsListChanged", LIST_CHANGED),
            _ => ("resourcesListChanged", "notifications/resources/list_changed"),
        };
        let is_wanted = script.notifies
            && subscription.is_none_or(|it| it["params"]["notifications"][key] == true);
        let mut notification = json!({"jsonrpc": "2.0", "method": method});
        let first = subscription.map(|request| {
            let meta = json!({SUBSCRIPTION_KEY: request["id"]});
            notification["params"] = json!({"_meta": meta});
            let granted = if is_wanted { json!({key: true}) } else { json!({}) };
            let params = json!({"notifications": granted, "_meta": meta});
            json!({"jsonrpc": "2.0", "method": ACKNOWLEDGED, "params": params})
        });
        let changed = is_wanted.then(|| self.changed.subscribe());
        let later = stream::once(async move {
            changed?.wait_for(|changed| *changed).await.ok().map(|_| notification)
        });
        let later = later.filter_map(std::future::ready);
        stream::iter(first).chain(later).chain(stream::pending()).boxed()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_batch_is_answered_in_the_version_that_has_batches() {
        let request = |method, params| json!({"id": 1, "method": method, "params": params});
        for (version, count) in [("2025-03-26", Some(2)), ("2025-06-18", None)] {
            let script = Script::new(Dialect::Proposal, Era::Legacy, Vec::new());
            let Stage { shared, .. } = Stage::open(script).await.unwrap();
            shared.react(request("initialize", json!({"protocolVersion": version})));
            let list = request("skills/list", json!({}));
            let answered = match shared.react(json!([list, {"method": "notifications/x"}, list])) {
                Reaction::Reply(replies) => replies.as_array().map(Vec::len),
                _ => None,
            };
            assert_eq!(answered, count, "{version}");
        }
    }
}
