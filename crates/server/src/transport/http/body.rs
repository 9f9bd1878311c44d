//! Bodies: one message in, and one message or a stream of them out.

use std::{
    convert::Infallible,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use axum::{
    body::{Body, HttpBody},
    http::{
        HeaderName, HeaderValue, StatusCode,
        header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER},
        request::Parts,
    },
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http_body::SizeHint;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Endpoint;
use crate::{
    rpc::{Error, Frame, MAX_MESSAGE, Payload},
    transport::connection::Outgoing,
};

/// Bytes that large bodies may take up together, from their arrival until they are answered.
const BUDGET: usize = 2 * MAX_MESSAGE;
/// How many more may wait for that. Each holds its connection's buffers full.
const MAX_WAITING: usize = 128;
/// A body this small is never kept waiting by large ones.
const SMALL: usize = 8 << 10;

/// Bounds the memory of large requests.
pub(super) struct Budget {
    bytes: Arc<Semaphore>,
    queue: Semaphore,
}

/// A request's part of the [`Budget`], if it needs any.
pub(super) type Share = Option<OwnedSemaphorePermit>;

impl Default for Budget {
    fn default() -> Self {
        Self { bytes: Semaphore::new(BUDGET).into(), queue: Semaphore::new(MAX_WAITING) }
    }
}

impl Budget {
    async fn take(&self, bytes: usize) -> Result<Share, Refusal> {
        let _place = self
            .queue
            .try_acquire()
            .map_err(|_| Refusal::busy("too many large requests are waiting"))?;
        Ok(self.bytes.clone().acquire_many_owned(bytes.min(MAX_MESSAGE) as u32).await.ok())
    }
}

/// A request that gets no further. Boxed, since it is rare.
pub(super) struct Refusal(Box<Response>);

impl Refusal {
    pub(super) fn new(status: StatusCode, why: &str) -> Self {
        Self::of(status, Frame::error(None, &Error::request(why)))
    }

    /// 503, for a limit that will have room again in a moment.
    pub(super) fn busy(why: &str) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, why)
            .with(RETRY_AFTER, HeaderValue::from_static("1"))
    }

    pub(super) fn of(status: StatusCode, reply: Frame) -> Self {
        Self(json(status, reply).into())
    }

    pub(super) fn with(mut self, name: HeaderName, value: HeaderValue) -> Self {
        self.0.headers_mut().insert(name, value);
        self
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        *self.0
    }
}

impl Endpoint {
    /// Reads the message of a POST. Keep the share for as long as the message.
    pub(super) async fn message(
        &self,
        request: &Parts,
        body: Body,
    ) -> Result<(Payload, Share), Refusal> {
        let is_json = |kind: &HeaderValue| {
            kind.as_bytes()
                .get(..16)
                .is_some_and(|start| start.eq_ignore_ascii_case(b"application/json"))
        };
        if !request.headers.get(CONTENT_TYPE).is_none_or(is_json) {
            return Err(Refusal::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "send Content-Type: application/json",
            ));
        }
        let late =
            |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "the request took too long to arrive");
        tokio::time::timeout(self.timeout, self.read(body)).await.map_err(late)?
    }

    async fn read(&self, body: Body) -> Result<(Payload, Share), Refusal> {
        let too_large =
            || Refusal::of(StatusCode::PAYLOAD_TOO_LARGE, Frame::error(None, &Error::too_large()));
        if body.size_hint().lower() > MAX_MESSAGE as u64 {
            return Err(too_large());
        }
        let expected = body.size_hint().upper().map_or(MAX_MESSAGE, |size| size as usize);
        let (mut chunks, mut bytes, mut room) = (body.into_data_stream(), Vec::new(), None);
        while let Some(chunk) = chunks.next().await {
            let cut = |_| Refusal::new(StatusCode::BAD_REQUEST, "the body is cut short");
            bytes.extend_from_slice(&chunk.map_err(cut)?);
            if bytes.len() > MAX_MESSAGE {
                return Err(too_large());
            }
            if bytes.len() > SMALL && room.is_none() {
                room = self.bodies.take(expected).await?;
                bytes.reserve_exact(expected.saturating_sub(bytes.len()));
            }
        }
        let message = Payload::parse(&bytes);
        let room = room.and_then(|mut room| room.split(bytes.len()));
        Ok((message.map_err(|reply| Refusal::of(StatusCode::BAD_REQUEST, reply))?, room))
    }
}

pub(super) fn json(status: StatusCode, message: Frame) -> Response {
    let mut response = Response::new(Body::new(message));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// A JSON body that is sent as it is made.
pub(super) fn json_stream(parts: impl Stream<Item = Bytes> + Send + 'static) -> Response {
    let body = Body::from_stream(parts.map(Ok::<Bytes, Infallible>));
    ([(CONTENT_TYPE, "application/json")], body).into_response()
}

/// The parts go to the socket as they are, with no copy.
impl HttpBody for Frame {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<http_body::Frame<Bytes>, Infallible>>> {
        let next = self.0.iter_mut().find(|part| !part.is_empty());
        Poll::Ready(next.map(|part| Ok(http_body::Frame::data(std::mem::take(part)))))
    }

    fn is_end_stream(&self) -> bool {
        self.0.iter().all(Bytes::is_empty)
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.0.iter().map(|part| part.len() as u64).sum())
    }
}

/// Server-sent events: `opening` as it is, and then one event for each message.
pub(super) fn events(
    opening: Bytes,
    messages: impl Stream<Item = Outgoing> + Send + 'static,
) -> Response {
    /// Proxies close a stream that is silent for long.
    const KEEP_ALIVE: Duration = Duration::from_secs(15);
    fn text(text: &'static str) -> impl Stream<Item = Bytes> {
        stream::iter([text.into()])
    }
    let events = stream::unfold(messages.boxed(), async |mut messages| {
        let parts = match tokio::time::timeout(KEEP_ALIVE, messages.next()).await {
            Ok(message) => {
                let data = match message? {
                    Outgoing::Message(Frame(parts)) => stream::iter(parts).boxed(),
                    Outgoing::Batch(parts) => parts,
                };
                text("event: message\ndata: ").chain(data).chain(text("\n\n")).boxed()
            }
            Err(_) => text(":\n\n").boxed(),
        };
        Some((parts, messages))
    });
    let body = stream::iter([opening]).chain(events.flatten()).map(Ok::<Bytes, Infallible>);
    let unbuffered = HeaderName::from_static("x-accel-buffering");
    let headers =
        [(CONTENT_TYPE, "text/event-stream"), (CACHE_CONTROL, "no-cache"), (unbuffered, "no")];
    (headers, Body::from_stream(body)).into_response()
}
