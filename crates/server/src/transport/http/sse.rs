//! The HTTP+SSE transport of 2024-11-05: replies go down one stream, and requests come by POST.

use std::{
    collections::HashMap,
    sync::{Arc, MutexGuard, PoisonError},
};

use axum::{
    extract::{OriginalUri, Request},
    http::{Method, StatusCode, header::ALLOW},
    response::IntoResponse,
};
use futures_util::stream;
use tokio::sync::mpsc;

use super::{
    endpoint::{Endpoint, SseSession},
    headers,
    routes::SSE_MESSAGES,
};
use crate::{
    gate::response::{HttpResult, Refusal},
    transport::connection::Connection,
};

fn sessions(endpoint: &Endpoint) -> MutexGuard<'_, HashMap<String, SseSession>> {
    endpoint.sse_sessions.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Opens a session, whose first event says where to post its requests.
pub(super) async fn open(endpoint: &Arc<Endpoint>, request: Request) -> HttpResult {
    let (parts, _) = request.into_parts();
    if !matches!(parts.method, Method::GET | Method::HEAD) {
        return Ok((StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "GET,HEAD")]).into_response());
    }
    let caller = endpoint.gate.authenticate(&parts).await?;
    let permit = endpoint.streams.open(&caller, None)?;
    let (mut connection, mut replies) =
        Connection::new(endpoint.server.clone(), caller.clone(), None);
    let (id, (inbox, mut messages)) = (headers::random(), mpsc::channel(1));
    sessions(endpoint).insert(id.clone(), SseSession { owner: caller.clone(), inbox });
    // The router may be nested in an application's.
    let uri = parts.extensions.get().map_or(&parts.uri, |OriginalUri(uri)| uri);
    let base = uri.path().trim_end_matches('/').trim_end_matches("/sse");
    let opening = format!("event: endpoint\ndata: {base}{SSE_MESSAGES}?session_id={id}\n\n");
    let endpoint = endpoint.clone();
    tokio::spawn(async move {
        let gone = connection.gone();
        let serve = async {
            loop {
                tokio::select! {
                    Some((payload, permits)) = messages.recv() => connection.receive(payload, permits).await,
                    () = endpoint.ending(&caller) => return connection.close().await,
                }
            }
        };
        tokio::select! { () = serve => {}, () = gone => {} }
        sessions(&endpoint).remove(&id);
        drop(permit);
    });
    Ok(super::events::events(
        opening.into(),
        stream::poll_fn(move |context| replies.poll_recv(context)),
    ))
}

/// Takes one message for a session. Its reply goes down the session's stream.
pub(super) async fn receive(endpoint: &Endpoint, request: Request) -> HttpResult {
    let (parts, body) = request.into_parts();
    if parts.method != Method::POST {
        return Ok((StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "POST")]).into_response());
    }
    let caller = endpoint.gate.authenticate(&parts).await?;
    let unknown = || Refusal::new(StatusCode::NOT_FOUND, "there is no such session");
    let id = parts.uri.query().and_then(|query| query.strip_prefix("session_id="));
    let session = id.and_then(|id| sessions(endpoint).get(id).cloned());
    let session = session.filter(|it| it.owner.name() == caller.name()).ok_or_else(unknown)?;
    // Wait for a slot in the inbox first, so that messages cannot pile up here.
    let slot = session.inbox.reserve().await.map_err(|_| unknown())?;
    let (payload, permit) = endpoint.bodies.message(&parts, body).await?;
    let place = endpoint.sse_requests.clone().try_acquire_owned();
    let place = place.map_err(|_| Refusal::busy("too many requests are unanswered"))?;
    slot.send((payload, permit.into_iter().chain([place]).collect()));
    Ok(StatusCode::ACCEPTED.into_response())
}
