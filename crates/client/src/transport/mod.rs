//! A small JSON-RPC peer. Nothing here knows of skills.
//!
//! jsonrpsee's own client dies on a line of noise and ignores a server's requests, and real MCP
//! servers send both.

#[cfg(feature = "http")]
mod http;
mod process;
mod stream;

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use jsonrpsee::{
    core::{
        ClientError,
        client::{BatchResponse, ClientT},
        params::BatchRequestBuilder,
        traits::ToRpcParams,
    },
    types::{ErrorObject, ErrorObjectOwned},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};
use skillwire_protocol::mcp::code;
use tokio::sync::{Notify, watch};

pub(crate) use self::stream::Stream;
use crate::{Error, ErrorKind, Limits, source::Place};

type Reply = Result<Box<RawValue>, ClientError>;

/// What a server tells us unasked.
#[derive(Default)]
pub(crate) struct Signals {
    /// A listing is stale.
    pub(crate) changed: Notify,
    /// Why the connection is over.
    ended: watch::Sender<Option<Error>>,
}

impl Signals {
    fn end(&self, cause: Error) {
        self.ended.send_if_modified(|known| known.is_none() && known.replace(cause).is_none());
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.ended.borrow().is_some()
    }

    pub(crate) async fn ended(&self) -> Error {
        let cause = self
            .ended
            .subscribe()
            .wait_for(Option::is_some)
            .await
            .ok()
            .and_then(|cause| cause.clone());
        cause.expect("`self` holds the sender")
    }

    /// Sorts one message from the server. `None` if it needs nothing more, or is noise.
    fn sort(&self, bytes: &[u8]) -> Option<Inbound> {
        #[derive(Deserialize)]
        struct Message {
            id: Option<Value>,
            method: Option<String>,
            result: Option<Box<RawValue>>,
            error: Option<Failure>,
        }
        #[derive(Deserialize)]
        struct Failure {
            code: i32,
            #[serde(default)]
            message: String,
            data: Option<Box<RawValue>>,
        }
        // A program may print without a line end just before it answers.
        let start = bytes.iter().position(|byte| *byte == b'{')?;
        let Message { id, method, result, error } = serde_json::from_slice(&bytes[start..]).ok()?;
        match (method, id) {
            (Some(method), Some(id)) => Some(Inbound::Request(match method.as_str() {
                "ping" => json!({"jsonrpc": "2.0", "id": id, "result": {}}),
                _ => {
                    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code::METHOD_NOT_FOUND, "message": "this client only loads skills"}})
                }
            })),
            (Some(method), None) => {
                if matches!(
                    method.as_str(),
                    "notifications/skills/list_changed" | "notifications/resources/list_changed"
                ) {
                    self.changed.notify_one();
                }
                None
            }
            (None, id) => {
                let error = error.map(|Failure { code, message, data }| {
                    Err(ErrorObject::owned(code, message, data))
                });
                Some(Inbound::Response(id.and_then(|id| id.as_u64()), error.or(result.map(Ok))?))
            }
        }
    }
}

enum Inbound {
    /// An error may come with no id.
    Response(Option<u64>, Result<Box<RawValue>, ErrorObjectOwned>),
    /// Our answer to a request from the server.
    Request(Value),
}

fn too_large(limit: usize) -> Error {
    ErrorKind::Unavailable
        .because(format!("a reply is larger than the limit of {} MiB", limit.div_ceil(1 << 20)))
}

impl From<Error> for ClientError {
    fn from(error: Error) -> Self {
        Self::Transport(error.into())
    }
}

impl From<ClientError> for Error {
    fn from(error: ClientError) -> Self {
        match error {
            ClientError::Call(error) => {
                let mut failure = ErrorKind::Protocol.because(format!(
                    "{} (error {})",
                    error.message(),
                    error.code()
                ));
                failure.code = Some(error.code());
                failure
            }
            ClientError::Transport(error) => error
                .downcast()
                .map_or_else(|other| ErrorKind::Unavailable.because(other), |ours| *ours),
            other => ErrorKind::Protocol.because(format!("the reply is malformed: {other}")),
        }
    }
}

enum Link {
    Stream(stream::Link),
    #[cfg(feature = "http")]
    Http(http::Link),
}

pub(crate) struct Peer {
    link: Link,
    last_id: AtomicU64,
    timeout: Duration,
    pub(crate) signals: Arc<Signals>,
}

impl Peer {
    pub(crate) fn open(place: &Place, limits: &Limits) -> Result<Self, Error> {
        let signals = Arc::new(Signals::default());
        let over = |stream, process| {
            Link::Stream(stream::Link::new(stream, process, limits.reply_bytes, signals.clone()))
        };
        let link = match place {
            Place::Stream(connect) => over(connect(), None),
            Place::Command(command) => {
                process::spawn(command).map(|(stream, process)| over(stream, Some(process)))?
            }
            #[cfg(feature = "http")]
            Place::Url { url, headers } => {
                Link::Http(http::Link::new(url, headers, limits.reply_bytes, signals.clone())?)
            }
            #[cfg(not(feature = "http"))]
            Place::Url { .. } => {
                return Err(
                    ErrorKind::Setup.because("a URL needs the `http` feature of skillwire-client")
                );
            }
            Place::Unusable(error) => return Err(error.clone()),
            Place::Local(_) => unreachable!("a folder is read, not connected to"),
        };
        Ok(Self { link, last_id: AtomicU64::new(0), timeout: limits.timeout, signals })
    }

    /// Sends a request, and waits for as long as it takes.
    pub(crate) async fn call(&self, method: &str, params: Option<Box<RawValue>>) -> Reply {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let mut message = message(method, params)?;
        message["id"] = id.into();
        match &self.link {
            Link::Stream(link) => link.call(id, message).await,
            #[cfg(feature = "http")]
            Link::Http(link) => link.call(id, &message).await,
        }
    }

    /// In the legacy era, takes notifications until there are no more. An error means that there
    /// never will be.
    pub(crate) async fn listen(&self) -> Result<(), ClientError> {
        match &self.link {
            Link::Stream(_) => std::future::pending().await,
            #[cfg(feature = "http")]
            Link::Http(link) => link.listen().await,
        }
    }

    /// Gives a child process a moment to end by itself, and then ends it.
    pub(crate) async fn close(&self) {
        match &self.link {
            Link::Stream(link) => link.close().await,
            #[cfg(feature = "http")]
            Link::Http(link) => link.close().await,
        }
    }

    async fn in_time<T>(
        &self,
        method: &str,
        work: impl Future<Output = Result<T, ClientError>>,
    ) -> Result<T, ClientError> {
        let late = || {
            ErrorKind::Unavailable
                .because(format!("timed out: no reply to {method} within {:?}", self.timeout))
        };
        tokio::time::timeout(self.timeout, work).await.map_err(|_| late())?
    }
}

fn message(method: &str, params: Option<Box<RawValue>>) -> Result<Value, ClientError> {
    let mut message = json!({"jsonrpc": "2.0", "method": method});
    if let Some(params) = params {
        message["params"] = serde_json::from_str(params.get())?;
    }
    Ok(message)
}

impl ClientT for Peer {
    async fn notification<P: ToRpcParams + Send>(
        &self,
        method: &str,
        params: P,
    ) -> Result<(), ClientError> {
        let message = message(method, params.to_rpc_params()?)?;
        let send = async {
            match &self.link {
                Link::Stream(link) => link.send(message).await,
                #[cfg(feature = "http")]
                Link::Http(link) => link.send(&message).await,
            }
        };
        self.in_time(method, send).await
    }

    async fn request<R: DeserializeOwned, P: ToRpcParams + Send>(
        &self,
        method: &str,
        params: P,
    ) -> Result<R, ClientError> {
        let result = self.in_time(method, self.call(method, params.to_rpc_params()?)).await?;
        Ok(serde_json::from_str(result.get())?)
    }

    async fn batch_request<'a, R>(
        &self,
        _: BatchRequestBuilder<'a>,
    ) -> Result<BatchResponse<'a, R>, ClientError>
    where
        R: DeserializeOwned + std::fmt::Debug + 'a,
    {
        Err(ClientError::Custom("MCP has no batches".into()))
    }
}
