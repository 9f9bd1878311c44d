//! One source over time: connecting, listing again, and coming back after a failure.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures_util::FutureExt;
use skillwire_catalog::{self as catalog, Catalog};
use skillwire_protocol::{Dialect, mcp::Era};
use tokio::{
    sync::{Notify, watch},
    time::Instant,
};
use tracing::Instrument;

use crate::{
    Entry, Error, ErrorKind, Event, Source,
    connection::{Backoff, Connection},
    entry::Kind,
    listing::{self, Listing},
    registry::{Common, locked},
    source::Place,
};

/// The wait between a notification and the listing, so that a burst of them costs one listing. It
/// grows for a server that never stops notifying.
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub(crate) struct Origin {
    pub(crate) label: Arc<str>,
    pub(crate) source: Source,
    pub(crate) common: Arc<Common>,
    state: watch::Sender<State>,
    is_wanted: Notify,
}

#[derive(Clone)]
pub(crate) enum Access {
    Local(Catalog),
    Remote(Arc<Connection>),
}

#[derive(Clone, Default)]
struct State {
    /// In order of name. They outlast a failure, to tell afterwards what has changed.
    entries: Arc<[Entry]>,
    /// Why entries of the last listing were dropped.
    dropped: Vec<Error>,
    access: Option<Access>,
    error: Option<Error>,
    fresh_until: Option<Instant>,
    /// When the listing that is now under way began.
    busy_since: Option<Instant>,
}

/// How one source stands.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Status {
    /// Its label.
    pub origin: String,
    /// How many skills it has.
    pub skills: usize,
    /// The era that was agreed, if it is a connected server.
    pub era: Option<Era>,
    /// The dialect that was agreed, if any.
    pub dialect: Option<Dialect>,
    /// Why it cannot be used, if it cannot.
    pub error: Option<Error>,
}

impl Origin {
    pub(crate) fn new(source: Source, common: Arc<Common>) -> Self {
        let state =
            watch::Sender::new(State { busy_since: Some(Instant::now()), ..State::default() });
        Self {
            label: source.label.as_str().into(),
            source,
            common,
            state,
            is_wanted: Notify::new(),
        }
    }

    /// Its skills. It has none while it is down.
    pub(crate) fn entries(&self) -> Arc<[Entry]> {
        if self.access().is_ok() { self.known() } else { Arc::default() }
    }

    /// The skills of its last listing.
    pub(crate) fn known(&self) -> Arc<[Entry]> {
        self.state.borrow().entries.clone()
    }

    /// Why entries of a server's last listing were dropped.
    pub(crate) fn dropped(&self) -> Vec<Error> {
        self.state.borrow().dropped.clone()
    }

    /// Waits until no listing is under way, however long that takes.
    pub(crate) async fn settled(&self) {
        let _ = self.state.subscribe().wait_for(|state| state.busy_since.is_none()).await;
    }

    pub(crate) fn access(&self) -> Result<Access, Error> {
        let state = self.state.borrow();
        let waiting = || ErrorKind::Unavailable.because("the server has not answered yet");
        state.access.clone().ok_or_else(|| state.error.clone().unwrap_or_else(waiting))
    }

    pub(crate) fn status(&self) -> Status {
        let (era, dialect) = match self.access() {
            Ok(Access::Remote(connection)) => (Some(connection.era), connection.dialect),
            _ => (None, None),
        };
        Status {
            origin: self.label.to_string(),
            skills: self.entries().len(),
            era,
            dialect,
            error: self.access().err(),
        }
    }

    /// Lists again if the listing is stale, and waits for that as long as the host's patience lasts.
    pub(crate) async fn freshen(&self) {
        if self.state.borrow().fresh_until.is_some_and(|until| until <= Instant::now()) {
            self.invalidate();
        }
        let Some(since) = self.state.borrow().busy_since else { return };
        let mut state = self.state.subscribe();
        let patience = self.common.settings.patience.saturating_sub(since.elapsed());
        let _ =
            tokio::time::timeout(patience, state.wait_for(|state| state.busy_since != Some(since)))
                .await;
    }

    pub(crate) fn invalidate(&self) {
        if self.state.send_if_modified(|state| {
            state.access.is_some() && state.busy_since.is_none() && state.begin()
        }) {
            self.is_wanted.notify_one();
        }
    }

    /// Keeps the source listed, until the task is aborted.
    pub(crate) async fn run(self: Arc<Self>) {
        let mut backoff = Backoff::default();
        loop {
            let error = match &self.source.place {
                Place::Local(builder) => self.follow_folder((**builder).clone()).await,
                _ => self.follow_server(&self.source).await,
            };
            let is_final = matches!(error.kind(), ErrorKind::NoSkills | ErrorKind::Setup);
            if self
                .state
                .borrow()
                .error
                .as_ref()
                .is_none_or(|known| known.to_string() != error.to_string())
            {
                self.common.emit(Event::Unavailable { origin: &self.label, error: &error });
            }
            let entries = self.known();
            self.state.send_replace(State { entries, error: Some(error), ..State::default() });
            if is_final || !self.common.settings.follows {
                return;
            }
            backoff.wait().await;
        }
    }

    async fn follow_folder(&self, builder: catalog::Builder) -> Error {
        let builder = if self.common.settings.follows { builder } else { builder.watch(false) };
        // An old commit must not pass for the present state of a remote that is down.
        let catalog = match builder.cache_fallback(false).open() {
            Ok(catalog) => catalog,
            Err(error) => return ErrorKind::Unavailable.because(error),
        };
        if let Err(error) = catalog.ready().await {
            return ErrorKind::Unavailable.because(error);
        }
        loop {
            let snapshot = catalog.snapshot().await;
            let entries = snapshot.skills().map(|skill| {
                Entry::new(&self.label, Kind::Local(skill.clone(), skill.extension_entry()))
            });
            let listing = Listing { entries: entries.collect(), dropped: Vec::new(), ttl: None };
            self.publish(listing, Access::Local(catalog.clone()));
            tokio::select! {
                _ = catalog.changed(&snapshot) => {}
                () = self.is_wanted.notified() => {}
            }
        }
    }

    async fn follow_server(&self, source: &Source) -> Error {
        let settings = &self.common.settings;
        let connection = match Connection::open(source, &settings.limits).await {
            Ok(connection) => Arc::new(connection),
            Err(error) => return error,
        };
        let signals = &connection.peer.signals;
        let listen = async {
            if settings.follows {
                connection.listen().await;
            }
            std::future::pending().await
        };
        let list = async {
            let mut pause = SHORTEST_PAUSE;
            loop {
                let span = tracing::info_span!("list", origin = &*self.label);
                match listing::list(&connection, &self.label, &self.common).instrument(span).await {
                    Ok(listing) => self.publish(listing, Access::Remote(connection.clone())),
                    Err(error) => return error,
                }
                let listed = Instant::now();
                tokio::select! {
                    () = self.is_wanted.notified() => {}
                    () = signals.changed.notified(), if settings.follows => {
                        self.state.send_if_modified(State::begin);
                        let is_restless = listed.elapsed() < LONGEST_PAUSE;
                        pause = if is_restless { LONGEST_PAUSE.min(pause * 2) } else { SHORTEST_PAUSE };
                        tokio::time::sleep(pause).await;
                        // The listing that follows covers those that came meanwhile.
                        signals.changed.notified().now_or_never();
                    }
                    cause = signals.ended() => return cause,
                }
            }
        };
        let error = tokio::select! { biased; never = listen => never, error = list => error };
        connection.peer.close().await;
        error
    }

    fn publish(&self, Listing { entries, dropped, ttl }: Listing, access: Access) {
        let entries = listing::arrange(entries);
        let now: HashMap<_, _> = entries.iter().map(|entry| (entry.key(), entry)).collect();
        for old in self.known().iter() {
            self.compare(old, now.get(old.key()).copied());
        }
        // Approvals may be older than any listing that we have seen.
        entries.iter().for_each(|entry| locked(&self.common.approvals).hold_to(entry));
        self.common.emit(Event::Listed { origin: &self.label, count: entries.len() });
        let fresh_until = ttl.map(|ttl| Instant::now() + ttl);
        self.state.send_replace(State {
            entries: entries.into(),
            dropped,
            access: Some(access),
            fresh_until,
            ..State::default()
        });
    }

    /// Takes a newer entry for one skill into the listing.
    pub(crate) fn replace(&self, old: &Entry, new: &Entry) {
        let entries = self.known();
        let listed = entries.iter().find(|entry| entry.key() == old.key());
        self.compare(listed.unwrap_or(old), Some(new));
        self.state.send_modify(|state| {
            state.entries = state
                .entries
                .iter()
                .map(|entry| if entry.key() == old.key() { new } else { entry })
                .cloned()
                .collect();
        });
    }

    fn compare(&self, old: &Entry, new: Option<&Entry>) {
        if new.is_none_or(|new| new.kind != old.kind) {
            locked(&self.common.approvals).revoke_unless(old, new.and_then(Entry::fingerprint));
            self.common.emit(Event::Changed(old));
        }
        // A server that keeps inventing names must not fill our memory with their counts.
        if new.is_none() {
            let (mut counts, gone) = (locked(&self.common.counts), old.identity());
            if counts.get(&gone).is_some_and(|counts| counts.loaded + counts.refused == 0) {
                counts.remove(&gone);
            }
        }
    }

    pub(crate) async fn close(&self) {
        let closed = State {
            error: Some(ErrorKind::Unavailable.because("the registry is closed")),
            ..State::default()
        };
        if let Some(Access::Remote(connection)) = self.state.send_replace(closed).access {
            connection.peer.close().await;
        }
    }
}

impl State {
    fn begin(&mut self) -> bool {
        self.busy_since.get_or_insert_with(Instant::now);
        true
    }
}
