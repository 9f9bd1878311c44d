//! Tells clients of changes: on a subscription in the modern era, and on the session in the legacy one.

use std::{
    collections::HashSet,
    convert::Infallible,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use rmcp::{
    ErrorData, Peer, RoleServer,
    model::{ResourceUpdatedNotificationParam, SubscriptionFilter},
    service::SubscriptionSink,
};
use skillwire_server::{ChangeFeed, Limits};
use tokio::task::JoinSet;

use crate::skills::SCHEME;

/// The part of a requested filter that concerns skills.
pub(crate) fn our_part(requested: &SubscriptionFilter, limits: &Limits) -> SubscriptionFilter {
    let uris = requested.resource_subscriptions.iter().flatten();
    let uris: Vec<_> =
        uris.filter(|uri| uri.starts_with(SCHEME)).take(limits.followed_uris).cloned().collect();
    let mut part = SubscriptionFilter::new();
    part.resources_list_changed = requested.resources_list_changed.filter(|is_wanted| *is_wanted);
    part.resource_subscriptions = (!uris.is_empty()).then_some(uris);
    part
}

pub(crate) fn union(
    mut theirs: SubscriptionFilter,
    ours: SubscriptionFilter,
) -> SubscriptionFilter {
    theirs.resources_list_changed = theirs.resources_list_changed.max(ours.resources_list_changed);
    if let Some(uris) = ours.resource_subscriptions {
        theirs.resource_subscriptions.get_or_insert_default().extend(uris);
    }
    theirs
}

/// Feeds a modern subscription. A send fails only once that is over, and then this is dropped.
pub(crate) async fn feed(
    sink: SubscriptionSink,
    mut changes: ChangeFeed,
    limits: &Limits,
) -> Infallible {
    let wanted = our_part(sink.accepted(), limits);
    loop {
        let changed = changes.next().await;
        if wanted.resources_list_changed.is_some() {
            let _ = sink.notify_resource_list_changed().await;
        }
        for uri in wanted.resource_subscriptions.iter().flatten() {
            if changed.affects(uri) {
                let _ = sink.notify_resource_updated(uri).await;
            }
        }
    }
}

/// The legacy clients of one wrapper. There are several if it is shared by an `Arc`.
#[derive(Default)]
pub(crate) struct Sessions(Mutex<Vec<Session>>);

struct Session {
    peer: Peer<RoleServer>,
    uris: Arc<Mutex<HashSet<String>>>,
    /// Stops with the session.
    task: JoinSet<Option<()>>,
}

impl Sessions {
    /// Starts to notify a client that has finished `initialize`.
    pub(crate) fn start(&self, peer: &Peer<RoleServer>, mut changes: ChangeFeed) {
        self.with_session(peer, |session| {
            let (peer, uris) = (peer.clone(), session.uris.clone());
            session.task.abort_all();
            session.task.spawn(async move {
                loop {
                    let changed = changes.next().await;
                    let updated: Vec<_> =
                        lock(&uris).iter().filter(|uri| changed.affects(uri)).cloned().collect();
                    peer.notify_resource_list_changed().await.ok()?;
                    for uri in updated {
                        let params = ResourceUpdatedNotificationParam::new(uri);
                        peer.notify_resource_updated(params).await.ok()?;
                    }
                }
            });
        });
    }

    pub(crate) fn subscribe(
        &self,
        peer: &Peer<RoleServer>,
        uri: String,
        limits: &Limits,
    ) -> Result<(), ErrorData> {
        self.with_session(peer, |session| {
            let mut uris = lock(&session.uris);
            if uris.len() >= limits.followed_uris || uri.len() > limits.followed_uri_bytes {
                let limit = format!(
                    "a session may follow {} files of skills, by URIs of up to {} bytes",
                    limits.followed_uris, limits.followed_uri_bytes
                );
                return Err(ErrorData::invalid_params(limit, None));
            }
            uris.insert(uri);
            Ok(())
        })
    }

    pub(crate) fn unsubscribe(&self, peer: &Peer<RoleServer>, uri: &str) {
        self.with_session(peer, |session| lock(&session.uris).remove(uri));
    }

    fn with_session<T>(&self, peer: &Peer<RoleServer>, act: impl FnOnce(&mut Session) -> T) -> T {
        let mut sessions = lock(&self.0);
        sessions.retain(|session| !session.peer.is_transport_closed());
        // rmcp gives a peer no identity, but its clones share what the client said in `initialize`.
        let identity = |peer: &Peer<RoleServer>| peer.peer_info().map(|info| Arc::as_ptr(&info));
        let known = sessions.iter().position(|session| identity(&session.peer) == identity(peer));
        let at = known.unwrap_or_else(|| {
            sessions.push(Session {
                peer: peer.clone(),
                uris: Arc::default(),
                task: JoinSet::new(),
            });
            sessions.len() - 1
        });
        act(&mut sessions[at])
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
