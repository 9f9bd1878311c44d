//! An access file: who the callers are, and which skills each may see.

mod grant;
mod rules;

use std::{
    collections::HashMap,
    io,
    path::Path,
    sync::{Arc, Mutex, PoisonError, RwLock, Weak},
    time::Duration,
};

use axum::http::request::Parts;
use skillwire_catalog::Snapshot;
use skillwire_protocol::Digest;
use tokio::sync::broadcast;

use self::{grant::Grant, rules::Rules};
use crate::{
    authenticator::{Authenticator, Denied, bearer_token},
    caller::Caller,
    error::{AccessError, BuildError},
    event::Event,
    view::SnapshotKind,
};

/// Reading the file also notices a link that is swapped, which is how Kubernetes updates a secret.
const POLL: Duration = Duration::from_millis(100);

/// The rules that are in force.
#[derive(Clone)]
pub(crate) struct AccessFile(Arc<RwLock<InForce>>);

struct InForce {
    rules: Rules,
    /// What each token sees of the latest snapshot. Keeping it also keeps its fingerprint.
    views: Mutex<HashMap<Digest, Snapshot>>,
}

impl From<Rules> for InForce {
    fn from(rules: Rules) -> Self {
        Self { rules, views: Mutex::default() }
    }
}

/// What a caller came in with. A grant is looked up by it each time, so that a stream that is open
/// loses its skills when its token is revoked.
struct Token(Digest);

impl AccessFile {
    /// Reads the file, and follows it for as long as the server lives.
    pub(crate) fn open(path: &Path, events: broadcast::Sender<Event>) -> Result<Self, BuildError> {
        let content = read(path);
        let first = parse(path, &content)?;
        let access = Self(Arc::new(RwLock::new(first.clone().into())));
        let (path, rules) = (path.to_owned(), Arc::downgrade(&access.0));
        std::thread::spawn(move || follow(&path, content, first, &rules, &events));
        Ok(access)
    }

    fn grant(&self, token: &Token) -> Option<Arc<Grant>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).rules.get(&token.0).cloned()
    }

    pub(crate) fn restrict(
        &self,
        snapshot: Snapshot,
        kind: SnapshotKind,
        caller: &Caller,
    ) -> Snapshot {
        let in_force = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let granted = caller.data().and_then(|Token(token)| in_force.rules.get_key_value(token));
        let Some((token, grant)) = granted else { return snapshot.restrict(|_| false) };
        if kind == SnapshotKind::ThisRequest {
            return grant.restrict(&snapshot);
        }
        let mut views = in_force.views.lock().unwrap_or_else(PoisonError::into_inner);
        if views.values().next().is_some_and(|view| !view.is_same_scan(&snapshot)) {
            views.clear();
        }
        views.entry(*token).or_insert_with(|| grant.restrict(&snapshot)).clone()
    }
}

impl Authenticator for AccessFile {
    async fn authenticate(&self, request: &Parts) -> Result<Caller, Denied> {
        let token = Token(Digest::of(bearer_token(request).ok_or_else(Denied::unauthorized)?));
        let grant = self.grant(&token).ok_or_else(Denied::unauthorized)?;
        Ok(Caller::named(grant.name.clone()).with(token))
    }
}

/// The file's bytes, or why there are none.
#[derive(Clone)]
struct Content(Result<Vec<u8>, Arc<io::Error>>);

impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_ref().map_err(|it| it.kind()) == other.0.as_ref().map_err(|it| it.kind())
    }
}

fn read(path: &Path) -> Content {
    Content(std::fs::read(path).map_err(Arc::new))
}

fn parse(path: &Path, content: &Content) -> Result<Rules, BuildError> {
    let rules = match &content.0 {
        Ok(bytes) => rules::parse(bytes),
        Err(error) => Err(AccessError::Read(io::Error::new(error.kind(), error.clone()))),
    };
    rules.map_err(|source| BuildError::AccessFile { path: path.into(), source })
}

fn follow(
    path: &Path,
    mut known: Content,
    mut last_good: Rules,
    in_force: &Weak<RwLock<InForce>>,
    events: &broadcast::Sender<Event>,
) {
    use io::ErrorKind::{IsADirectory, NotADirectory, NotFound, PermissionDenied};
    let mut before = known.clone();
    loop {
        std::thread::sleep(POLL);
        let (Some(in_force), now) = (in_force.upgrade(), read(path)) else { return };
        // A file that is being written is not yet what its author means.
        let is_settled = std::mem::replace(&mut before, now.clone()) == now;
        if !is_settled || now == known {
            continue;
        }
        known = now;
        let rules = match (parse(path, &known), known.0.as_ref().map_err(|error| error.kind())) {
            (Ok(rules), _) => {
                tracing::info!("the access file {} is reloaded", path.display());
                last_good.clone_from(&rules);
                rules
            }
            (
                Err(cause),
                Ok(_) | Err(IsADirectory | NotADirectory | NotFound | PermissionDenied),
            ) => {
                let kept = rules::still_listed(&last_good, known.0.as_deref().unwrap_or_default());
                let (kept_count, count) = (kept.len(), last_good.len());
                tracing::error!(
                    "{cause}; the old rules stay for the {kept_count} of {count} callers whose hashes are still in it"
                );
                kept
            }
            // Nobody has edited the file: the server is short of something, such as open files.
            (Err(cause), Err(_)) => {
                tracing::error!("{cause}; the rules in force stay");
                continue;
            }
        };
        *in_force.write().unwrap_or_else(PoisonError::into_inner) = rules.into();
        let _ = events.send(Event::RulesChanged);
    }
}
