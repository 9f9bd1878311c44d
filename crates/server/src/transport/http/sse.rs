//! The HTTP+SSE transport of 2024-11-05: replies go down one stream, and requests come by POST.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use axum::{
    extract::{OriginalUri, Request, State},
    http::StatusCode,
    response::IntoResponse,
};
use futures_util::stream;
use tokio::sync::mpsc;

use super::{Endpoint, Refusal, Reply, body, headers};
use crate::{Caller, rpc::Message, transport::connection::Connection};

pub(super) const MESSAGES: &str = "/messages/";

/// The way in to each open stream, and whose it is.
#[derive(Default)]
pub(super) struct Sessions(Mutex<HashMap<String, Inbox>>);

type Inbox = (Caller, mpsc::Sender<Message>);

impl Sessions {
    fn all(&self) -> MutexGuard<'_, HashMap<String, Inbox>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) async fn open(
    State(endpoint): State<Arc<Endpoint>>,
    OriginalUri(uri): OriginalUri,
    request: Request,
) -> Reply {
    let (caller, ..) = endpoint.admit(request).await?;
    let (mut connection, mut frames) = Connection::new(endpoint.server.clone(), caller.clone());
    let (id, (inbox, mut messages)) = (headers::random(), mpsc::channel(1));
    endpoint.sessions.all().insert(id.clone(), (caller, inbox));
    // The router may be nested in an application's.
    let base = uri.path().trim_end_matches('/').trim_end_matches("/sse");
    let opening = format!("event: endpoint\ndata: {base}{MESSAGES}?session_id={id}\n\n");
    tokio::spawn(async move {
        let gone = connection.gone();
        let serve = async {
            loop {
                tokio::select! {
                    Some(message) = messages.recv() => connection.receive(message).await,
                    () = endpoint.closing() => return connection.close().await,
                }
            }
        };
        tokio::select! { () = serve => {}, () = gone => {} }
        endpoint.sessions.all().remove(&id);
    });
    Ok(body::events(opening.into(), stream::poll_fn(move |context| frames.poll_recv(context))))
}

pub(super) async fn receive(State(endpoint): State<Arc<Endpoint>>, request: Request) -> Reply {
    let (caller, parts, body) = endpoint.admit(request).await?;
    let unknown = || Refusal::new(StatusCode::NOT_FOUND, "there is no such session");
    let id = parts.uri.query().and_then(|query| query.strip_prefix("session_id="));
    let session = id.and_then(|id| endpoint.sessions.all().get(id).cloned());
    let (_, inbox) =
        session.filter(|(owner, _)| owner.name() == caller.name()).ok_or_else(unknown)?;
    // Wait for room first, so that messages cannot pile up here.
    let room = inbox.reserve().await.map_err(|_| unknown())?;
    room.send(endpoint.message(&parts, body).await?.0);
    Ok(StatusCode::ACCEPTED.into_response())
}
