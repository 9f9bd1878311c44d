//! The server, and the way of one request through it.

use std::sync::Arc;

use jsonrpsee::Methods;
use serde_json::Value;
use skillwire_catalog::{Catalog, Skill, Snapshot};
use skillwire_protocol::{Dialect, mcp::Era};
use tokio::sync::{Semaphore, broadcast};

use crate::{
    Builder, Caller, Load, SkillTools, Tool,
    cache::Cache,
    context::Context,
    listen::{Change, Listener},
    methods,
    peer::{Peer, Session},
    provider::Mount,
    room::Room,
    rpc::{self, Error, Frame, Request, Stamp},
};

/// An MCP server. Cheap to clone, and one can serve any number of connections.
#[derive(Clone)]
pub struct Server(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) settings: Settings,
    /// Its name and version.
    pub(crate) info: Value,
    pub(crate) stamp: Stamp,
    pub(crate) table: Methods,
    pub(crate) catalog: Catalog,
    pub(crate) cache: Cache,
    pub(crate) room: Room,
    /// Bytes that subscriptions may still take up.
    pub(crate) followed: Arc<Semaphore>,
    #[cfg(feature = "http")]
    pub(crate) metrics: crate::metrics::Metrics,
    /// Changes that do not come from the catalog.
    pub(crate) changes: broadcast::Sender<Change>,
}

/// Restricts a snapshot to what a caller may see.
type Rule = Box<dyn Fn(Snapshot, &Caller) -> Snapshot + Send + Sync>;
type LoadHook = Box<dyn Fn(Load<'_>) + Send + Sync>;

#[derive(Default)]
pub(crate) struct Settings {
    pub(crate) instructions: Option<String>,
    pub(crate) only: Option<Dialect>,
    pub(crate) skill_tools: SkillTools,
    pub(crate) tools: Vec<Tool>,
    pub(crate) mounts: Vec<Mount>,
    pub(crate) rules: Vec<Rule>,
    #[cfg(feature = "http")]
    pub(crate) authenticator: Option<Box<dyn crate::http::identity::Boxed>>,
    pub(crate) on_load: Vec<LoadHook>,
}

impl Settings {
    pub(crate) fn serves(&self, dialect: Dialect) -> bool {
        self.only.is_none_or(|only| only == dialect)
    }

    /// Whether what one caller is shown may not be for another.
    pub(crate) fn is_personal(&self) -> bool {
        #[cfg(feature = "http")]
        if self.authenticator.is_some() {
            return true;
        }
        !self.rules.is_empty() || !self.mounts.is_empty()
    }

    /// The provider that `path` lies under, and the rest of the path.
    pub(crate) fn mount<'p>(&self, path: &'p str) -> Option<(&Mount, &'p str)> {
        let (first, rest) = path.split_once('/').unwrap_or((path, ""));
        Some((self.mounts.iter().find(|mount| *mount.prefix == *first)?, rest))
    }

    pub(crate) fn has_tools(&self) -> bool {
        self.skill_tools != SkillTools::None || !self.tools.is_empty()
    }
}

/// What a transport is to do about a request.
pub(crate) enum Outcome {
    /// Send this. It comes with its error code, if it is an error.
    Reply(Frame, #[cfg_attr(not(feature = "http"), expect(dead_code))] Option<i32>),
    /// Send what this gives, until the client cancels.
    Listen(Box<Listener>),
}

impl Server {
    /// Starts to set up a server.
    pub fn builder() -> Builder {
        Builder::new(Catalog::builder())
    }

    /// The catalog that it serves.
    pub fn catalog(&self) -> &Catalog {
        &self.0.catalog
    }

    /// Each skill that [`SkillTools::PerSkill`] offers, with the name of its tool.
    #[doc(hidden)]
    pub async fn skill_tool_names(&self) -> Vec<(Skill, String)> {
        let snapshot = self.catalog().snapshot().await;
        let slugs = crate::tools::skillz::Slugs::of(&snapshot, &self.0.settings);
        snapshot
            .skills()
            .filter_map(|skill| Some((skill.clone(), slugs.get(skill)?.to_owned())))
            .collect()
    }

    /// Answers one request. `session` is what an earlier `initialize` settled.
    pub(crate) async fn handle(
        &self,
        request: Request,
        session: &Session,
        caller: Caller,
    ) -> Outcome {
        let peer = match Peer::of(&request, session) {
            Ok(peer) => peer,
            Err(error) => {
                return Outcome::Reply(Frame::error(Some(&request.id), &error), Some(error.code));
            }
        };
        let Request { id, method, params, subject, .. } = request;
        let context = Context {
            server: self.clone(),
            peer,
            caller,
            subscriptions: session.subscriptions.clone(),
        };
        let found = self
            .0
            .table
            .method_with_name(&method)
            .filter(|_| methods::exists_in(&method, peer.era));
        #[cfg(feature = "http")]
        let started = std::time::Instant::now();
        // Most requests ask for a file that was read before, and are spared the table.
        let ready = subject
            .filter(|_| method == methods::READ)
            .and_then(|uri| methods::resources::read_again(&context, uri));
        let result = match (ready, found) {
            (Some(answer), _) => Ok(answer),
            (_, Some((_, callback))) => rpc::call(callback, params, context).await,
            _ if method == methods::LISTEN && peer.era == Era::Modern => {
                match rpc::parse(params.as_deref())
                    .map(|params| Listener::modern(context, id.clone(), params))
                {
                    Ok(listener) => return Outcome::Listen(listener.into()),
                    Err(error) => Err(error),
                }
            }
            _ => Err(Error::no_method(&method)),
        };
        #[cfg(feature = "http")]
        self.0.metrics.request(&method, result.is_err(), started.elapsed());
        tracing::debug!(method = ?method, error = result.as_ref().err().map(|error| error.code), "request");
        match result {
            Ok(answer) => Outcome::Reply(Frame::result(&id, answer, peer.era, &self.0.stamp), None),
            Err(error) => Outcome::Reply(Frame::error(Some(&id), &error), Some(error.code)),
        }
    }

    /// Answers a request where there is no way to stream a subscription, as in a batch.
    pub(crate) async fn reply(&self, request: Request, session: &Session, caller: Caller) -> Frame {
        let id = request.id.clone();
        match self.handle(request, session, caller).await {
            Outcome::Reply(reply, _) => reply,
            Outcome::Listen(_) => {
                Frame::error(Some(&id), &Error::request("a subscription needs a connection"))
            }
        }
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Server").field("info", &self.0.info).finish_non_exhaustive()
    }
}
