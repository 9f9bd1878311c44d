//! Plays a script on a port of 127.0.0.1, and notes what the client asks.

mod http;
mod lines;
mod shared;

use std::{
    io,
    net::Ipv4Addr,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use serde_json::Value;
use tokio::{net::TcpListener, sync::watch, task::JoinSet};

pub(super) use self::shared::{DIRECT, ENDPOINT};
use self::shared::{MOST_STREAMS, Shared};
use super::{script::Script, sync::locked};

/// Dropping it closes the port and every connection.
pub(super) struct Stage {
    pub(super) port: u16,
    shared: Arc<Shared>,
    _task: JoinSet<()>,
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

#[cfg(test)]
mod tests {
    use serde_json::json;
    use skillwire_protocol::{Dialect, mcp::Era};

    use super::{shared::Reaction, *};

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
