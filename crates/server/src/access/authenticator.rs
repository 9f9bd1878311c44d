//! Who an HTTP request comes from.

use std::sync::Arc;

use axum::http::{HeaderValue, StatusCode, header::AUTHORIZATION, request::Parts};
use futures_util::{FutureExt, future::BoxFuture};

use crate::caller::Caller;

/// Says who an HTTP request comes from. Give one to [`Builder::authenticator`](crate::Builder::authenticator).
///
/// ```
/// use axum::http::request::Parts;
/// use skillwire_server::{Caller, Server, http::{Authenticator, Denied, bearer_token}};
///
/// struct Teams;
///
/// impl Authenticator for Teams {
///     async fn authenticate(&self, request: &Parts) -> Result<Caller, Denied> {
///         let token = bearer_token(request).ok_or_else(Denied::unauthorized)?;
///         look_up(token).await.map(Caller::named).ok_or_else(Denied::unauthorized)
///     }
/// }
/// # async fn look_up(_: &str) -> Option<String> { None }
///
/// // Each team sees the folder of its name.
/// let builder = Server::builder()
///     .authenticator(Teams)
///     .visible(|caller, skill| skill.folder().split('/').next() == caller.name());
/// ```
pub trait Authenticator: Send + Sync + 'static {
    /// Called for each request, before its body is read.
    fn authenticate(&self, request: &Parts) -> impl Future<Output = Result<Caller, Denied>> + Send;
}

/// [`Authenticator`] in a form that can be boxed.
pub(crate) trait DynAuthenticator: Send + Sync {
    fn caller<'a>(&'a self, request: &'a Parts) -> BoxFuture<'a, Result<Caller, Denied>>;
}

impl<A: Authenticator> DynAuthenticator for A {
    fn caller<'a>(&'a self, request: &'a Parts) -> BoxFuture<'a, Result<Caller, Denied>> {
        self.authenticate(request).boxed()
    }
}

/// The token of an `Authorization: Bearer` header.
pub fn bearer_token(request: &Parts) -> Option<&str> {
    let (scheme, token) = request.headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    Some(token.trim()).filter(|token| scheme.eq_ignore_ascii_case("bearer") && !token.is_empty())
}

/// Why an [`Authenticator`] lets a request no further.
#[derive(Clone, Debug)]
#[must_use]
pub struct Denied {
    pub(crate) status: StatusCode,
    pub(crate) why: &'static str,
    /// `None` for the server's own.
    pub(crate) challenge: Option<HeaderValue>,
    /// Who it was, if that is known all the same.
    pub(crate) caller: Option<Arc<str>>,
}

impl Denied {
    fn new(status: StatusCode, why: &'static str) -> Self {
        Self { status, why, challenge: None, caller: None }
    }

    /// Writes it into the audit trail.
    pub(crate) fn log(&self) {
        let (status, caller) = (self.status.as_u16(), self.caller.as_deref());
        tracing::info!(target: "skillwire::load", status, caller, reason = self.why, "refused");
    }

    /// The reason, for the caller and for the log.
    pub fn because(self, why: &'static str) -> Self {
        Self { why, ..self }
    }

    /// Names the caller in the log.
    pub fn of(self, caller: impl Into<Arc<str>>) -> Self {
        Self { caller: Some(caller.into()), ..self }
    }

    /// 401: the credentials are missing or wrong.
    pub fn unauthorized() -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "the bearer token is missing or wrong")
    }

    /// 403: the caller is known, and may not use the server.
    pub fn forbidden() -> Self {
        Self::new(StatusCode::FORBIDDEN, "this caller may not use the server")
    }

    /// 503: the credentials cannot be checked just now.
    pub fn unavailable() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "credentials cannot be checked just now")
    }

    /// The `WWW-Authenticate` header, in place of `Bearer`. OAuth names its metadata there.
    pub fn challenge(self, challenge: HeaderValue) -> Self {
        Self { challenge: Some(challenge), ..self }
    }
}
