//! A small JSON-RPC peer. Nothing here knows of skills.
//!
//! jsonrpsee's own client dies on a line of noise and ignores a server's requests, and real MCP
//! servers send both.

pub(crate) mod cleartext;
#[cfg(feature = "http")]
mod endpoint;
#[cfg(feature = "http")]
mod http;
mod inbound;
mod process;
mod stream;
#[cfg_attr(not(feature = "http"), expect(dead_code))]
mod throttle;

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use futures_util::FutureExt;
use jsonrpsee::core::{
    ClientError,
    client::{BatchResponse, ClientT},
    params::BatchRequestBuilder,
    traits::ToRpcParams,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json, value::RawValue};

use self::inbound::{Inbound, Signals};
pub(crate) use self::{stream::Stream, throttle::Throttle};
use crate::{Error, ErrorKind, Limits, source::Place};

type Reply = Result<Box<RawValue>, ClientError>;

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
    Http(Box<http::Link>),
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
            Place::Url { url, headers, throttle, .. } => {
                let endpoint =
                    endpoint::Endpoint::new(url, headers, limits.timeout, throttle.clone())?;
                Link::Http(http::Link::new(endpoint, limits.reply_bytes, signals.clone()).into())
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
        self.call_as(self.next_id(), method, params).await
    }

    /// Whether the server has asked for a pause that lasted into the last `period`.
    #[cfg_attr(not(feature = "http"), expect(unused_variables))]
    pub(crate) fn was_paused_within(&self, period: Duration) -> bool {
        match &self.link {
            Link::Stream(_) => false,
            #[cfg(feature = "http")]
            Link::Http(link) => link.endpoint.throttle.was_paused_within(period),
        }
    }

    fn next_id(&self) -> u64 {
        self.last_id.fetch_add(1, Ordering::Relaxed) + 1
    }

    async fn call_as(&self, id: u64, method: &str, params: Option<Box<RawValue>>) -> Reply {
        let mut message = message(method, params)?;
        message["id"] = id.into();
        match &self.link {
            Link::Stream(link) => link.call(id, message).await,
            #[cfg(feature = "http")]
            Link::Http(link) => link.call(&message).await,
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
        let id = self.next_id();
        let call = self.call_as(id, method, params.to_rpc_params()?);
        let reply = self.in_time(method, call.map(Ok)).await.inspect_err(|_| match &self.link {
            // MCP forbids cancelling the opening.
            Link::Stream(_) if method == "initialize" => {}
            Link::Stream(link) => link.cancel(id),
            // Dropping the response has told the server.
            #[cfg(feature = "http")]
            Link::Http(_) => {}
        })?;
        Ok(serde_json::from_str(reply?.get())?)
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
