//! How a stage reacts to a client's messages, whichever transport carries them.

use std::sync::Mutex;

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use serde_json::{Value, json};
use skillwire_protocol::{Dialect, mcp::Era};
use tokio::sync::watch;

use crate::{
    client::{script::Script, sync::locked},
    wire::{ACKNOWLEDGED, LIST_CHANGED, LISTEN, SUBSCRIPTION_KEY},
};

/// The `method` under which a request for a file's URL is noted, as no MCP message carried it.
pub(crate) const DIRECT: &str = "HTTP";

pub(crate) const ENDPOINT: &str = "/mcp";

/// These three bound what a client that floods can cost.
const MOST_REQUESTS: usize = 2000;
pub(super) const MOST_STREAMS: usize = 64;
pub(super) const REQUEST_BYTES: usize = 16 << 10;

pub(super) type Notifications = BoxStream<'static, Value>;

/// What all connections to one stage share.
pub(super) struct Shared {
    pub(super) script: Mutex<Script>,
    pub(super) requests: Mutex<Vec<Value>>,
    /// Whether the skills have changed. Each stream of notifications holds a receiver.
    pub(super) changed: watch::Sender<bool>,
}

/// What a message from the client calls for.
pub(super) enum Reaction {
    Nothing,
    Reply(Value),
    Subscription(Notifications),
}

impl Shared {
    pub(super) fn takes_batches(&self) -> bool {
        locked(&self.script).takes_batches
    }

    pub(super) fn react(&self, message: Value) -> Reaction {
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

    pub(super) fn note(&self, request: Value) {
        let mut requests = locked(&self.requests);
        if requests.len() < MOST_REQUESTS {
            requests.push(request);
        }
    }

    /// What a client of the legacy era gets with no subscription, if the server notifies.
    pub(super) fn unasked(&self) -> Option<Notifications> {
        let script = locked(&self.script);
        let is_sent = script.era == Era::Legacy && script.notifies;
        drop(script);
        is_sent.then(|| self.notifications(None))
    }

    /// It never ends.
    pub(super) fn notifications(&self, subscription: Option<&Value>) -> Notifications {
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
