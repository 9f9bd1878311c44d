//! Streamable HTTP, with no sessions.

use std::{convert::Infallible, io};

use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, Full, Limited, StreamBody, combinators::UnsyncBoxBody};
use hyper::{
    Method, Request, StatusCode,
    body::{Bytes, Frame, Incoming},
    header::{CONTENT_TYPE, HeaderValue},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpStream;

use super::shared::{DIRECT, ENDPOINT, Notifications, REQUEST_BYTES, Reaction, Shared};
use crate::client::script::UNSUPPORTED_VERSION;

type Response = hyper::Response<UnsyncBoxBody<Bytes, Infallible>>;

pub(super) async fn serve(socket: TcpStream, shared: &Shared) -> io::Result<()> {
    let service = service_fn(|it| async { Ok::<_, Infallible>(respond(it, shared).await) });
    let connection = http1::Builder::new().serve_connection(TokioIo::new(socket), service);
    connection.await.map_err(io::Error::other)
}

async fn respond(request: Request<Incoming>, shared: &Shared) -> Response {
    if request.uri().path() != ENDPOINT {
        shared.note(json!({"method": DIRECT, "params": {"path": request.uri().path()}}));
        return empty(StatusCode::NOT_FOUND);
    }
    if request.method() != Method::POST {
        let stream = shared.unasked().filter(|_| request.method() == Method::GET);
        return stream.map_or_else(|| empty(StatusCode::METHOD_NOT_ALLOWED), events);
    }
    let body = Limited::new(request.into_body(), REQUEST_BYTES).collect().await;
    let message = body.ok().and_then(|it| serde_json::from_slice::<Value>(&it.to_bytes()).ok());
    let is_taken = |it: &Value| it.is_object() || it.is_array() && shared.takes_batches();
    match message.filter(is_taken).map(|message| shared.react(message)) {
        None => empty(StatusCode::BAD_REQUEST),
        Some(Reaction::Nothing) => empty(StatusCode::ACCEPTED),
        Some(Reaction::Subscription(stream)) => events(stream),
        Some(Reaction::Reply(reply)) => {
            let body = Full::from(reply.to_string()).boxed_unsync();
            let mut response = typed("application/json", body);
            if reply["error"]["code"] == UNSUPPORTED_VERSION {
                *response.status_mut() = StatusCode::BAD_REQUEST;
            }
            response
        }
    }
}

fn events(notifications: Notifications) -> Response {
    let events = notifications.map(|message| format!("data: {message}\n\n"));
    // Some clients take a stream for open only at its first byte.
    let events = stream::iter([": open\n\n".to_owned()]).chain(events);
    let frames = events.map(|text| Ok(Frame::data(text.into())));
    typed("text/event-stream", StreamBody::new(frames).boxed_unsync())
}

fn typed(kind: &'static str, body: UnsyncBoxBody<Bytes, Infallible>) -> Response {
    let mut response = Response::new(body);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    response
}

fn empty(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}
