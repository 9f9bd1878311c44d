//! Streamable HTTP, in both eras.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use jsonrpsee::{core::ClientError, types::ErrorObject};
use reqwest::{
    Client, Method, RequestBuilder, Response, StatusCode, Url,
    header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue},
    redirect,
};
use serde_json::Value;
use skillwire_protocol::mcp::{code, header, meta};

use super::{Inbound, Reply, Signals, too_large};
use crate::{Error, ErrorKind, registry::locked};

pub(super) struct Link {
    client: Client,
    url: Url,
    /// What `initialize` settled: the session's id and the version.
    session: Mutex<HeaderMap>,
    limit: usize,
    signals: Arc<Signals>,
}

/// Names every cause, but not the URL, which may hold a token.
fn unreachable(error: reqwest::Error) -> Error {
    let error = error.without_url();
    let causes =
        std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    ErrorKind::Unavailable.because(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
}

impl Link {
    pub(super) fn new(
        url: &str,
        headers: &[(String, String)],
        limit: usize,
        signals: Arc<Signals>,
    ) -> Result<Self, Error> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            ErrorKind::Setup.because("the source is not a valid http:// or https:// URL")
        })?;
        let mut fixed = HeaderMap::new();
        for (name, value) in headers {
            let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            let (name, mut value) = parsed.ok_or_else(|| {
                ErrorKind::Setup
                    .because("a header's name or value has a character that HTTP forbids")
            })?;
            value.set_sensitive(true);
            fixed.append(name, value);
        }
        // This fails only if the host has chosen a provider already, which is as good.
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // A redirect could carry the headers to another host.
        let mut client =
            Client::builder().default_headers(fixed).redirect(redirect::Policy::none());
        if url.scheme() == "http" {
            client = client.tls_certs_only([]);
        }
        if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            client = client.no_proxy();
        }
        Ok(Self {
            client: client.build().map_err(unreachable)?,
            url,
            session: Mutex::default(),
            limit,
            signals,
        })
    }

    fn request(&self, method: Method) -> RequestBuilder {
        let request =
            self.client.request(method, self.url.clone()).headers(locked(&self.session).clone());
        request.header(ACCEPT, "application/json, text/event-stream")
    }

    async fn post(&self, message: &Value) -> Result<Response, Error> {
        let mut request = self.request(Method::POST).header(CONTENT_TYPE, "application/json");
        let (method, params) = (message["method"].as_str().unwrap_or_default(), &message["params"]);
        if let Some(version) = params["_meta"][meta::PROTOCOL_VERSION].as_str() {
            request =
                request.header(header::PROTOCOL_VERSION, version).header(header::METHOD, method);
            if let Some(name) = header::named_parameter(method).and_then(|key| params[key].as_str())
            {
                request = request.header(header::NAME, header::encode(name));
            }
        }
        request.body(message.to_string()).send().await.map_err(unreachable)
    }

    pub(super) async fn send(&self, message: &Value) -> Result<(), ClientError> {
        Ok(self.post(message).await.map(drop)?)
    }

    pub(super) async fn call(&self, id: u64, message: &Value) -> Reply {
        let response = self.post(message).await?;
        let (status, session_id) =
            (response.status(), response.headers().get(header::SESSION_ID).cloned());
        if status == StatusCode::NOT_FOUND && locked(&self.session).contains_key(header::SESSION_ID)
        {
            let cause = ErrorKind::Unavailable.because("the server has forgotten the session");
            self.signals.end(cause.clone());
            return Err(cause.into());
        }
        if matches!(status.as_u16(), 300..=399 | 401 | 403 | 407 | 429 | 502..) {
            let hint = if status == StatusCode::UNAUTHORIZED {
                "; it needs an Authorization header that it accepts"
            } else {
                ""
            };
            return Err(ErrorKind::Unavailable
                .because(format!("the server answered HTTP {status}{hint}"))
                .into());
        }
        let result = self.receive(response, Some(id)).await?.unwrap_or_else(|| {
            Err(ErrorKind::Protocol
                .because(format!("the server answered HTTP {status} with no JSON-RPC reply"))
                .into())
        })?;
        if message["method"] == "initialize" {
            let result: Value = serde_json::from_str(result.get())?;
            let version = result["protocolVersion"]
                .as_str()
                .and_then(|version| HeaderValue::try_from(version).ok());
            let settled = [(header::SESSION_ID, session_id), (header::PROTOCOL_VERSION, version)];
            locked(&self.session).extend(
                settled
                    .into_iter()
                    .filter_map(|(name, value)| Some((HeaderName::from_static(name), value?))),
            );
        }
        Ok(result)
    }

    pub(super) async fn listen(&self) -> Result<(), ClientError> {
        let response = self.request(Method::GET).send().await.map_err(unreachable)?;
        if response.status().is_client_error() {
            return Err(ErrorObject::owned(
                code::METHOD_NOT_FOUND,
                "the server has no stream of notifications",
                None::<()>,
            )
            .into());
        }
        Ok(self.receive(response, None).await.map(drop)?)
    }

    pub(super) async fn close(&self) {
        if locked(&self.session).contains_key(header::SESSION_ID) {
            let _ = self.request(Method::DELETE).timeout(Duration::from_secs(1)).send().await;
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
