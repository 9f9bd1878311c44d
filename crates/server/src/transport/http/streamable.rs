//! The one endpoint of Streamable HTTP. It keeps no state for a client.
//!
//! A client cancels by closing its connection, which drops the work for it.

use std::sync::Arc;

use axum::{
    extract::State,
    http::{HeaderMap, HeaderValue, Method, StatusCode, header::ALLOW},
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, future::ready, stream};
use skillwire_protocol::mcp::{Era, code, header};

use super::{Endpoint, Refusal, Reply, body, headers, streams::StreamPermit};
use crate::{
    Caller,
    listen::Listener,
    peer::{Initialize, Peer, Session},
    rpc::{self, Batch, Frame, Message, Payload, Request},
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
        let (payload, share) = endpoint.message(&parts, body).await?;
        return match payload {
            Payload::Single(Message::Request(request)) => {
                call(endpoint, &parts.headers, request, caller).await
            }
            Payload::Single(_) => Ok(StatusCode::ACCEPTED.into_response()),
            Payload::Batch(batch) => {
                Box::pin(call_batch(endpoint, &parts.headers, batch, caller, share)).await
            }
        };
    }
    let session =
        if parts.method == Method::GET { headers::session(&parts.headers)? } else { None };
    let Some(session) = session else {
        let why = "send MCP requests here by POST; GET is for the stream of a legacy session";
        let allowed = HeaderValue::from_static("GET, POST");
        return Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, why).with(ALLOW, allowed));
    };
    let permit = endpoint.streams.open(&caller, None)?;
    let listener = Listener::legacy(&endpoint.server, &session, caller);
    Ok(notifications(endpoint.clone(), listener, permit))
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
    let id = request.id.clone();
    let mut response = match endpoint.server.handle(request, &session, caller.clone()).await {
        Outcome::Listen(listener) => {
            let permit = endpoint.streams.open(&caller, Some(&id))?;
            return Ok(notifications(endpoint.clone(), *listener, permit));
        }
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

/// Answers the members one after another, in an array that is sent as it grows.
async fn call_batch(
    endpoint: &Endpoint,
    headers: &HeaderMap,
    batch: Batch,
    caller: Caller,
    share: body::Share,
) -> Reply {
    let session = headers::session(headers)?.unwrap_or_default();
    if !headers::allow_batch(headers) {
        return Err(Refusal::of(StatusCode::BAD_REQUEST, Batch::refusal()));
    }
    let state = (batch.members(), endpoint.server.clone(), session, caller, share);
    let replies = stream::unfold(state, async |mut state| {
        let (members, server, session, caller, _share) = &mut state;
        let reply = match members.next()? {
            Ok(Message::Request(request)) => {
                Some(server.reply(request, session, caller.clone()).await)
            }
            Ok(Message::Notification { .. } | Message::Response) => None,
            Err(refusal) => Some(refusal),
        };
        Some((reply, state))
    });
    Ok(match rpc::json_array(replies.filter_map(ready)).await {
        Some(array) => body::json_stream(array),
        None => StatusCode::ACCEPTED.into_response(),
    })
}

fn notifications(endpoint: Arc<Endpoint>, listener: Listener, permit: StreamPermit) -> Response {
    let acknowledgement = stream::iter(listener.acknowledgement());
    let changes = stream::unfold(Some((endpoint, listener, permit)), async |state| {
        let (endpoint, mut listener, permit) = state?;
        Some(tokio::select! {
            frames = listener.next() => (stream::iter(frames), Some((endpoint, listener, permit))),
            () = endpoint.closing() => (stream::iter(Vec::from_iter(listener.farewell())), None),
        })
    });
    // A comment, so that the client sees the stream open at once.
    body::events(":\n\n".into(), acknowledgement.chain(changes.flatten()).map(Into::into))
}
