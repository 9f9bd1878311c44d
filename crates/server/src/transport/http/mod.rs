//! Streamable HTTP in both eras, and the old SSE transport. Needs the `http` feature.
//!
//! ```no_run
//! # async fn example(server: skillwire_server::Server) -> Result<(), Box<dyn std::error::Error>> {
//! // Inside an application of your own:
//! let app = axum::Router::new().merge(server.http().allow_host("example.com").router()?);
//!
//! // Or alone:
//! let listener = tokio::net::TcpListener::bind("127.0.0.1:8000").await?;
//! server.http().serve(listener, std::future::pending())?.await;
//! # Ok(()) }
//! ```

mod accept;
mod body;
mod guard;
mod headers;
pub(crate) mod identity;
mod operations;
mod sse;
mod streamable;
mod streams;

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    extract::Request,
    http::request::Parts,
    response::Response,
    routing::{any, get, post},
};
use tokio::{net::TcpListener, sync::watch};

pub use self::identity::{Authenticator, Denied, bearer_token};
use self::{body::Refusal, guard::Guard, streams::Streams};
use crate::{BuildError, Caller, Server};

/// Sets up the HTTP side of a [`Server`].
///
/// By default it answers only requests that name a loopback host and come from no foreign page,
/// which keeps web sites from reaching a local server.
#[derive(Debug)]
#[must_use]
pub struct Http {
    server: Server,
    path: String,
    is_sse: bool,
    timeout: Duration,
    max_connections: Option<usize>,
    guard: Guard,
}

/// What every request shares.
struct Endpoint {
    server: Server,
    guard: Guard,
    timeout: Duration,
    bodies: body::Budget,
    /// The path at which a request needs nothing of the router, and so is spared its cost.
    direct: Option<String>,
    /// Set when the server drains, to end the streams.
    is_closing: watch::Sender<bool>,
    sessions: sse::Sessions,
    streams: Streams,
}

impl Server {
    /// Starts to set up serving over HTTP.
    pub fn http(&self) -> Http {
        let (path, timeout) = ("/mcp".into(), Duration::from_secs(20));
        Http {
            server: self.clone(),
            path,
            is_sse: false,
            timeout,
            max_connections: None,
            guard: Guard::default(),
        }
    }
}

impl Http {
    /// How many connections [`Self::serve`] keeps open at most, unless it is told otherwise.
    pub const DEFAULT_MAX_CONNECTIONS: usize = 2048;

    /// The path of the endpoint. `/mcp` by default.
    pub fn path(self, path: impl Into<String>) -> Self {
        Self { path: path.into(), ..self }
    }

    /// Speaks the HTTP+SSE transport of 2024-11-05 instead, at `/sse` and `/messages/`. It keeps
    /// state for each client, so it is for one replica.
    pub fn sse(self, on: bool) -> Self {
        Self { is_sse: on, ..self }
    }

    /// How long a client may take over a request, or stay idle, or not read. 20 s by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The most open connections, at least 2. Streams of events may take three quarters of them.
    ///
    /// Each takes a file descriptor, so keep this well under the process's limit on those. A
    /// [router](Self::router) leaves connections to your application, and limits its streams only
    /// if this is set.
    pub fn max_connections(self, connections: usize) -> Self {
        Self { max_connections: Some(connections.clamp(2, accept::MAX_CONNECTIONS)), ..self }
    }

    /// Answers requests for this host name too, as behind a proxy. `*` is any.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.guard.hosts.push(host.into());
        self
    }

    /// Lets pages of this origin call the server, such as `https://chat.example.com`. `*` is any.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.guard.origins.push(origin.into());
        self
    }

    /// Lets the allowed origins send cookies and other credentials. Not with `*`.
    pub fn allow_credentials(mut self, on: bool) -> Self {
        self.guard.allows_credentials = on;
        self
    }

    /// Lets the allowed origins pass Chrome's private-network preflight. Not with `*`.
    pub fn allow_private_network(mut self, on: bool) -> Self {
        self.guard.allows_private_network = on;
        self
    }

    /// The endpoint, to merge into an axum application.
    pub fn router(self) -> Result<Router, BuildError> {
        Ok(self.build()?.0)
    }

    /// Checks the settings, and gives the work of serving on `listener` until `stop` completes.
    /// It then takes no more connections, and answers the requests that it has.
    ///
    /// Beside the endpoint it serves `/healthz`, `/readyz` and `/metrics`.
    pub fn serve(
        mut self,
        listener: TcpListener,
        stop: impl Future<Output = ()>,
    ) -> Result<impl Future<Output = ()>, BuildError> {
        let is_local = listener.local_addr().is_ok_and(|address| address.ip().is_loopback());
        self.guard.allows_addresses = !is_local;
        if operations::PATHS.contains(&self.path.trim_end_matches('/')) {
            return Err(BuildError::Setting(format!("the path {} is taken", self.path)));
        }
        let connections = *self.max_connections.get_or_insert(Self::DEFAULT_MAX_CONNECTIONS);
        let (router, endpoint) = self.build()?;
        let router = router.merge(operations::router().with_state(endpoint.clone()));
        Ok(async move { accept::run(listener, connections, router, &endpoint, stop).await })
    }

    fn build(self) -> Result<(Router, Arc<Endpoint>), BuildError> {
        let Self { server, path, is_sse, timeout, max_connections, mut guard } = self;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "/-._~".contains(c);
        if !path.starts_with('/') || !path.chars().all(is_plain) {
            let rule = "start it with `/`, and use letters, digits and `/-._~`";
            return Err(BuildError::Setting(format!("{path:?} cannot be the path: {rule}")));
        }
        let cors = guard.prepare().map_err(BuildError::Setting)?;
        let endpoint = Arc::new(Endpoint {
            server,
            guard,
            timeout,
            bodies: Default::default(),
            direct: Some(path.clone()).filter(|_| !is_sse && cors.is_none()),
            is_closing: watch::Sender::new(false),
            sessions: Default::default(),
            streams: Streams::within(max_connections.unwrap_or(usize::MAX)),
        });
        let routes = match is_sse {
            true => vec![("/sse", get(sse::open)), (sse::MESSAGES, post(sse::receive))],
            false => vec![(path.as_str(), any(streamable::handle))],
        };
        let mut router = Router::new();
        for (path, route) in routes {
            let route =
                cors.iter().fold(route, |route, cors| guard::with_cors(route, cors, &endpoint));
            // People write the URL with a last slash and without.
            let bare = path.trim_end_matches('/');
            router = router.route(&format!("{bare}/"), route.clone());
            if !bare.is_empty() {
                router = router.route(bare, route);
            }
        }
        Ok((router.with_state(endpoint.clone()), endpoint))
    }
}

type Reply = Result<Response, Refusal>;

impl Endpoint {
    /// Lets a request in, and says whose it is.
    async fn admit(&self, request: Request) -> Result<(Caller, Parts, axum::body::Body), Refusal> {
        let (parts, body) = request.into_parts();
        self.guard.check(&parts)?;
        Ok((self.caller(&parts).await?, parts, body))
    }

    async fn caller(&self, request: &Parts) -> Result<Caller, Refusal> {
        match &self.server.0.settings.authenticator {
            Some(authenticator) => Ok(authenticator.caller(request).await?),
            None => Ok(Caller::default()),
        }
    }

    async fn closing(&self) {
        let _ = self.is_closing.subscribe().wait_for(|is_closing| *is_closing).await;
    }
}
