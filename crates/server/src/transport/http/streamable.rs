//! The one endpoint of Streamable HTTP. It keeps no state for a client.
//!
//! A client cancels by closing its connection, which drops the work for it.

use std::sync::Arc;

use axum::{
    extract::State,
    http::{HeaderMap, HeaderValue, Method, StatusCode, header::ALLOW},
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use skillwire_protocol::mcp::{Era, code, header};

use super::{Endpoint, Refusal, Reply, body, headers};
use crate::{
    Caller,
    listen::Listener,
    peer::{Initialize, Peer, Session},
    rpc::{Frame, Message, Request},
    server::Outcome,
};

pub(super) async fn handle(
    State(endpoint): State<Arc<Endpoint>>,
    request: axum::extract::Request,
) -> Reply {
    answer(&endpoint, request).await
}

pub(super) async fn answer(endpoint: &Arc<Endpoint>, request: axum::extract::Request) -> Reply {
    let (caller, parts, body) = endpoint.admit(request).await?;
    if parts.method == Method::POST {
        let (message, _share) = endpoint.message(&parts, body).await?;
        return match message {
            Message::Request(request) => call(endpoint, &parts.headers, request, caller).await,
            _ => Ok(StatusCode::ACCEPTED.into_response()),
        };
    }
    let session =
        if parts.method == Method::GET { headers::session(&parts.headers)? } else { None };
    let Some(session) = session else {
        let why = "send MCP requests here by POST; GET is for the stream of a legacy session";
        let allowed = HeaderValue::from_static("GET, POST");
        return Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, why).with(ALLOW, allowed));
    };
    let listener = Listener::legacy(&endpoint.server, &session, caller);
    Ok(notifications(endpoint.clone(), listener))
}

async fn call(
    endpoint: &Arc<Endpoint>,
    headers: &HeaderMap,
    request: Request,
    caller: Caller,
) -> Reply {
    let opening = Initialize::of(&request);
    let session = match opening {
        Some(_) => Session::default(),
        None => headers::session(headers)?.unwrap_or_default(),
    };
    let peer = headers::check(headers, &request).and_then(|()| Peer::of(&request, &session));
    let malformed =
        |error| Refusal::of(StatusCode::BAD_REQUEST, Frame::error(Some(&request.id), &error));
    let era = peer.map_err(malformed)?.era;
    let mut response = match endpoint.server.handle(request, &session, caller).await {
        Outcome::Listen(listener) => return Ok(notifications(endpoint.clone(), *listener)),
        // To a legacy client a 404 would mean that its session is gone.
        Outcome::Reply(reply, Some(code::METHOD_NOT_FOUND)) if era == Era::Modern => {
            body::json(StatusCode::NOT_FOUND, reply)
        }
        Outcome::Reply(reply, _) => body::json(StatusCode::OK, reply),
    };
    if let Some(id) = opening.as_ref().and_then(headers::session_id) {
        response.headers_mut().insert(header::SESSION_ID, id);
    }
    Ok(response)
}

fn notifications(endpoint: Arc<Endpoint>, listener: Listener) -> Response {
    let acknowledgement = stream::iter(listener.acknowledgement());
    let changes = stream::unfold(Some((endpoint, listener)), async |state| {
        let (endpoint, mut listener) = state?;
        Some(tokio::select! {
            frames = listener.next() => (stream::iter(frames), Some((endpoint, listener))),
            () = endpoint.closing() => (stream::iter(Vec::from_iter(listener.farewell())), None),
        })
    });
    // A comment, so that the client sees the stream open at once.
    body::events(":\n\n".into(), acknowledgement.chain(changes.flatten()))
}
