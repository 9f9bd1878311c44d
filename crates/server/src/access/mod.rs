//! An access file: who the callers are, and which skills each may see.

mod rules;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, PoisonError, RwLock, Weak},
    time::Duration,
};

use axum::http::request::Parts;
use skillwire_catalog::Snapshot;
use skillwire_protocol::Digest;
use tokio::sync::broadcast;

use self::rules::{Grant, Rules};
use crate::{
    Caller,
    http::{Authenticator, Denied, bearer_token},
    listen::Change,
};

/// Reading the file also notices a link that is swapped, which is how Kubernetes updates a secret.
const POLL: Duration = Duration::from_millis(100);

/// The rules that are in force.
#[derive(Clone)]
pub(crate) struct Access(Arc<RwLock<Rules>>);

/// What a caller came in with. A grant is looked up by it each time, so that a stream that is open
/// loses its skills when its token is revoked.
struct Token(Digest);

impl Access {
    /// Reads the file, and follows it for as long as the server lives.
    pub(crate) fn open(path: &Path, changes: broadcast::Sender<Change>) -> Result<Self, String> {
        let content = read(path);
        let access = Self(Arc::new(RwLock::new(parse(path, &content)?)));
        let (path, rules) = (path.to_owned(), Arc::downgrade(&access.0));
        std::thread::spawn(move || follow(path, content, &rules, &changes));
        Ok(access)
    }

    fn grant(&self, token: &Token) -> Option<Arc<Grant>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).get(&token.0).cloned()
    }

    pub(crate) fn restrict(&self, snapshot: Snapshot, caller: &Caller) -> Snapshot {
        let (grant, all) = (caller.data().and_then(|token| self.grant(token)), snapshot.clone());
        snapshot
            .restrict(move |skill| grant.as_ref().is_some_and(|grant| grant.covers(skill, &all)))
    }
}

impl Authenticator for Access {
    async fn authenticate(&self, request: &Parts) -> Result<Caller, Denied> {
        let token = Token(Digest::of(bearer_token(request).ok_or_else(Denied::unauthorized)?));
        let grant = self.grant(&token).ok_or_else(Denied::unauthorized)?;
        Ok(Caller::named(grant.name.clone()).with(token))
    }
}

type Content = Result<Vec<u8>, String>;

fn read(path: &Path) -> Content {
    std::fs::read(path).map_err(|error| error.to_string())
}

fn parse(path: &Path, content: &Content) -> Result<Rules, String> {
    let rules = content.as_deref().map_err(String::clone).and_then(rules::parse);
    rules.map_err(|cause| format!("the access file {}: {cause}", path.display()))
}

fn follow(
    path: PathBuf,
    mut known: Content,
    rules: &Weak<RwLock<Rules>>,
    changes: &broadcast::Sender<Change>,
) {
    let mut before = known.clone();
    loop {
        std::thread::sleep(POLL);
        let (Some(rules), now) = (rules.upgrade(), read(&path)) else { return };
        // A file that is being written is not yet what its author means.
        if now != known && now == before {
            known.clone_from(&now);
            match parse(&path, &now) {
                Ok(new) => {
                    *rules.write().unwrap_or_else(PoisonError::into_inner) = new;
                    let _ = changes.send(Change::Rules);
                    tracing::info!("the access file {} is reloaded", path.display());
                }
                Err(cause) => tracing::error!("{cause}; the old rules stay"),
            }
        }
        before = now;
    }
}
