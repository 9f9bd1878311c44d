//! Streamable HTTP, in both eras.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use jsonrpsee::{core::ClientError, types::ErrorObject};
use reqwest::{
    Method, Response, StatusCode,
    header::{CONTENT_TYPE, HeaderMap, HeaderValue},
};
use serde_json::{Value, json, value::RawValue};
use skillwire_protocol::mcp::{code, header, meta};
use tokio::sync::{Mutex, watch};

use super::{
    Inbound, Reply, Signals,
    endpoint::{Endpoint, refusal, unreachable},
    too_large,
};
use crate::{Error, ErrorKind};

/// How many new sessions one request may open.
const MAX_RENEWALS: usize = 2;

pub(super) struct Link {
    pub(super) endpoint: Endpoint,
    /// What `initialize` settled: the session's id and the version.
    session: watch::Sender<HeaderMap>,
    /// The `initialize` request, which is sent again when the server has forgotten the session.
    opening: OnceLock<Value>,
    /// Held while a session is renewed, so that requests that fail together share the new one.
    renewal: Mutex<()>,
    /// Whether the server has granted a stream of notifications.
    has_listened: AtomicBool,
    limit: usize,
    signals: Arc<Signals>,
}

fn is_forgotten(session: &HeaderMap, response: &Response) -> bool {
    response.status() == StatusCode::NOT_FOUND && session.contains_key(header::SESSION_ID)
}

impl Link {
    pub(super) fn new(endpoint: Endpoint, limit: usize, signals: Arc<Signals>) -> Self {
        Self {
            endpoint,
            session: watch::Sender::default(),
            opening: OnceLock::new(),
            renewal: Mutex::default(),
            has_listened: AtomicBool::new(false),
            limit,
            signals,
        }
    }

    fn session(&self) -> HeaderMap {
        self.session.borrow().clone()
    }

    async fn post(&self, session: &HeaderMap, message: &Value) -> Result<Response, Error> {
        let mut headers = session.clone();
        let mut set = |name: &'static str, value: &str| {
            HeaderValue::try_from(value).map(|value| headers.insert(name, value)).ok();
        };
        set("content-type", "application/json");
        let (method, params) = (message["method"].as_str().unwrap_or_default(), &message["params"]);
        if let Some(version) = params["_meta"][meta::PROTOCOL_VERSION].as_str() {
            set(header::PROTOCOL_VERSION, version);
            set(header::METHOD, method);
            if let Some(name) = header::named_parameter(method).and_then(|key| params[key].as_str())
            {
                set(header::NAME, &header::encode(name));
            }
        }
        self.endpoint.send(Method::POST, headers, Some(message.to_string())).await
    }

    pub(super) async fn send(&self, message: &Value) -> Result<(), ClientError> {
        Ok(self.post(&self.session(), message).await.map(drop)?)
    }

    pub(super) async fn call(&self, message: &Value) -> Reply {
        if message["method"] == "initialize" {
            let (result, session) = self.initialize(message).await?;
            self.opening.get_or_init(|| message.clone());
            self.session.send_replace(session);
            return Ok(result);
        }
        for renewals in 0..=MAX_RENEWALS {
            let session = self.session();
            let response = self.post(&session, message).await?;
            if !is_forgotten(&session, &response) {
                return self.reply(response, message).await;
            }
            if renewals < MAX_RENEWALS {
                self.renew(&session).await?;
            }
        }
        let cause = ErrorKind::Unavailable
            .because("the server has forgotten the session, and each new one too (HTTP 404)");
        self.signals.end(cause.clone());
        Err(cause.into())
    }

    /// Returns the result, and the headers of the session that it opens.
    async fn initialize(&self, message: &Value) -> Result<(Box<RawValue>, HeaderMap), ClientError> {
        let mut session = HeaderMap::new();
        let response = self.post(&session, message).await?;
        if let Some(id) = response.headers().get(header::SESSION_ID) {
            session.insert(header::SESSION_ID, id.clone());
        }
        let result = self.reply(response, message).await?;
        let settled: Value = serde_json::from_str(result.get())?;
        if let Some(Ok(version)) = settled["protocolVersion"].as_str().map(HeaderValue::try_from) {
            session.insert(header::PROTOCOL_VERSION, version);
        }
        Ok((result, session))
    }

    /// Opens a session in place of `forgotten`, unless another request has done so.
    async fn renew(&self, forgotten: &HeaderMap) -> Result<(), ClientError> {
        let _renewal = self.renewal.lock().await;
        let opening = self.opening.get().filter(|_| self.session() == *forgotten);
        let Some(opening) = opening else { return Ok(()) };
        let (_, session) = self.initialize(opening).await?;
        let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        self.post(&session, &initialized).await?;
        self.session.send_replace(session);
        // A server that has restarted may have other skills.
        self.signals.changed.notify_one();
        Ok(())
    }

    async fn reply(&self, response: Response, request: &Value) -> Reply {
        if let Some(error) = refusal(&response) {
            return Err(error.into());
        }
        let status = response.status();
        self.receive(response, request["id"].as_u64()).await?.unwrap_or_else(|| {
            Err(ErrorKind::Protocol
                .because(format!("the server answered HTTP {status} with no JSON-RPC reply"))
                .into())
        })
    }

    pub(super) async fn listen(&self) -> Result<(), ClientError> {
        let mut sessions = self.session.subscribe();
        let session = sessions.borrow_and_update().clone();
        let response = self.endpoint.send(Method::GET, session.clone(), None).await?;
        let status = response.status();
        // A server that has no such stream may answer 404 in any session.
        if is_forgotten(&session, &response) && self.has_listened.load(Ordering::Relaxed) {
            self.renew(&session).await?;
            self.has_listened.store(false, Ordering::Relaxed);
            return Ok(());
        }
        if status.is_client_error() && status != StatusCode::TOO_MANY_REQUESTS {
            return Err(ErrorObject::owned(
                code::METHOD_NOT_FOUND,
                "the server has no stream of notifications",
                None::<()>,
            )
            .into());
        }
        self.has_listened.fetch_or(status.is_success(), Ordering::Relaxed);
        tokio::select! {
            received = self.receive(response, None) => Ok(received.map(drop)?),
            // A new session needs a stream of its own.
            _ = sessions.changed() => Ok(()),
        }
    }

    pub(super) async fn close(&self) {
        let session = self.session();
        if session.contains_key(header::SESSION_ID) {
            let delete = self.endpoint.send(Method::DELETE, session, None);
            let _ = tokio::time::timeout(Duration::from_secs(1), delete).await;
        }
    }

    /// Reads a body, plain or a stream of events, up to the reply to `id`.
    async fn receive(
        &self,
        mut response: Response,
        id: Option<u64>,
    ) -> Result<Option<Reply>, Error> {
        let content_type = response.headers().get(CONTENT_TYPE);
        let is_stream =
            content_type.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
        let mut events = Events::default();
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            if events.line.len() + events.data.len() + chunk.len() > self.limit {
                return Err(too_large(self.limit));
            }
            if !is_stream {
                events.data.extend(chunk);
                continue;
            }
            for data in events.push(&chunk) {
                if let Some(reply) = self.take(&data, id).await {
                    return Ok(Some(reply));
                }
            }
        }
        Ok(self.take(&events.data, id).await)
    }

    async fn take(&self, message: &[u8], wanted: Option<u64>) -> Option<Reply> {
        match self.signals.sort(message)? {
            Inbound::Response(id, outcome) => (id == wanted || outcome.is_err()).then_some(outcome),
            Inbound::Request(answer) => self.send(&answer).await.ok().and(None),
        }
    }
}

/// Server-sent events, of which MCP uses only the data.
#[derive(Default)]
struct Events {
    line: Vec<u8>,
    data: Vec<u8>,
}

impl Events {
    /// The data of each event that `chunk` completes.
    fn push(&mut self, chunk: &[u8]) -> Vec<Vec<u8>> {
        let mut complete = Vec::new();
        for part in chunk.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend(part);
            if part.ends_with(b"\n") {
                match self.line.strip_prefix(b"data:") {
                    Some(data) => self.data.extend(data),
                    None if self.line.trim_ascii().is_empty() => {
                        complete.push(std::mem::take(&mut self.data))
                    }
                    None => {}
                }
                self.line.clear();
            }
        }
        complete
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn events_are_whole_however_they_are_cut() {
        let stream =
            b": hello\r\n\r\nevent: message\r\ndata: {\"a\":\r\ndata:1}\r\n\r\ndata: 2\n\n";
        for size in 1..stream.len() {
            let mut events = super::Events::default();
            let data = stream.chunks(size).flat_map(|chunk| events.push(chunk));
            let values: Vec<serde_json::Value> =
                data.filter_map(|data| serde_json::from_slice(&data).ok()).collect();
            assert_eq!(values, [serde_json::json!({"a": 1}), 2.into()]);
        }
    }
}
