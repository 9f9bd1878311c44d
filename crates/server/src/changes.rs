//! Follows the skills that one caller can see.

use std::{fmt, sync::Arc};

use skillwire_catalog::Snapshot;
use skillwire_protocol::mcp::Era;
use tokio::sync::broadcast;

use crate::{
    Caller, Server,
    context::{Context, path_of},
    listen::Change,
    peer::Peer,
};

/// The changes to one caller's skills, from the moment of [`Server::changes`].
pub struct Changes {
    context: Context,
    /// What the caller could see last. `None` until the first scan ends.
    seen: Option<Snapshot>,
    others: broadcast::Receiver<Change>,
}

/// Some skills were added, edited or removed, so listings are stale.
#[derive(Debug)]
pub struct Changed(Scope);

#[derive(Debug)]
enum Scope {
    Catalog { before: Snapshot, after: Snapshot },
    Provider { prefix: Arc<str> },
}

impl Server {
    /// Starts to follow what `caller` can see. The transports do this for their own clients; it is
    /// for a server that stands inside another, and answers by [`Self::call`].
    pub fn changes(&self, caller: Caller) -> Changes {
        let peer = Peer { era: Era::Modern, declared: None };
        Changes::new(Context { server: self.clone(), peer, caller, subscriptions: None })
    }
}

impl Changes {
    pub(crate) fn new(context: Context) -> Self {
        let others = context.server.0.changes.subscribe();
        let seen = context.server.catalog().current().map(|snapshot| context.view(snapshot));
        Self { context, seen, others }
    }

    /// Waits for a change that the caller can see. Safe to cancel.
    pub async fn next(&mut self) -> Changed {
        loop {
            if let Some(scope) = self.any().await {
                return Changed(scope);
            }
        }
    }

    /// Waits for any change. `None` if it is not for the caller to know.
    async fn any(&mut self) -> Option<Scope> {
        let before = match &self.seen {
            Some(seen) => seen.clone(),
            None => self.seen.insert(self.context.skills().await).clone(),
        };
        tokio::select! {
            _ = self.context.server.catalog().changed(&before) => {}
            change = self.others.recv() => {
                if let Ok(Change::Provided(prefix, audience)) = change {
                    return audience(&self.context.caller).then_some(Scope::Provider { prefix });
                }
            }
        }
        let after = self.seen.insert(self.context.skills().await).clone();
        before.skills().ne(after.skills()).then_some(Scope::Catalog { before, after })
    }
}

impl Changed {
    /// Whether the file at `uri` is among what changed. A provider's announcement covers all of its.
    pub fn affects(&self, uri: &str) -> bool {
        let Some(path) = path_of(uri) else { return false };
        let digest = |snapshot: &Snapshot| Some(snapshot.file(&path)?.1.digest());
        match &self.0 {
            Scope::Catalog { before, after } => digest(before) != digest(after),
            Scope::Provider { prefix } => path.split('/').next() == Some(prefix),
        }
    }
}

impl fmt::Debug for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Changes").field(&self.context.caller).finish()
    }
}
