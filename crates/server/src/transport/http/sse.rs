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
use tokio::sync::{Semaphore, mpsc};

use super::{Endpoint, Refusal, Reply, body, headers};
use crate::{
    Caller,
    rpc::Payload,
    transport::connection::{Connection, Permits},
};

pub(super) const MESSAGES: &str = "/messages/";

/// The most unanswered requests of all sessions together. A POST is over before its request is
/// answered, so the limit on connections does not bound them as it does for Streamable HTTP.
const MAX_UNANSWERED: usize = 2048;

pub(super) struct Sessions {
    /// The way in to each open stream, and whose it is.
    inboxes: Mutex<HashMap<String, Inbox>>,
    unanswered: Arc<Semaphore>,
}

type Inbox = (Caller, mpsc::Sender<(Payload, Permits)>);

impl Default for Sessions {
    fn default() -> Self {
        Self { inboxes: Mutex::default(), unanswered: Semaphore::new(MAX_UNANSWERED).into() }
    }
}

impl Sessions {
    fn all(&self) -> MutexGuard<'_, HashMap<String, Inbox>> {
        self.inboxes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) async fn open(
    State(endpoint): State<Arc<Endpoint>>,
    OriginalUri(uri): OriginalUri,
    request: Request,
) -> Reply {
    let (caller, ..) = endpoint.admit(request).await?;
    let permit = endpoint.streams.open(&caller, None)?;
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
                    Some((payload, permits)) = messages.recv() => connection.receive(payload, permits).await,
                    () = endpoint.closing() => return connection.close().await,
                }
            }
        };
        tokio::select! { () = serve => {}, () = gone => {} }
        endpoint.sessions.all().remove(&id);
        drop(permit);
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
    let (payload, share) = endpoint.message(&parts, body).await?;
    let place = endpoint.sessions.unanswered.clone().try_acquire_owned();
    let place = place.map_err(|_| Refusal::busy("too many requests are unanswered"))?;
    room.send((payload, share.into_iter().chain([place]).collect()));
    Ok(StatusCode::ACCEPTED.into_response())
}
