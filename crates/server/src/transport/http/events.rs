//! Server-sent events.

use std::{convert::Infallible, time::Duration};

use axum::{
    body::Body,
    http::{
        HeaderName,
        header::{CACHE_CONTROL, CONTENT_TYPE},
    },
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};

use crate::{rpc::reply::EncodedMessage, transport::connection::Outgoing};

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
                    Outgoing::Message(EncodedMessage(parts)) => stream::iter(parts).boxed(),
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
