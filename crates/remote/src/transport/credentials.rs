//! Credentials that the host supplies on demand.

use std::sync::{Arc, Mutex};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};

use crate::{
    base::sync::locked,
    error::{BoxError, Error, ErrorKind},
};

/// Why the hook of [`Source::credentials`](crate::Source::credentials) is called.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CredentialRequest {
    /// A request is about to be sent, and no credentials are cached.
    Initial,
    /// The server has answered 401 to what the hook gave last.
    #[non_exhaustive]
    Rejected {
        /// The response's `WWW-Authenticate` header. Several are joined with commas.
        challenge: Option<String>,
    },
    /// The server has answered 403, and asks for a token with more scopes.
    #[non_exhaustive]
    InsufficientScope {
        /// The response's `WWW-Authenticate` header.
        challenge: String,
    },
}

/// One call of the hook. Every request that needs its answer awaits a clone.
pub(crate) type Authorization = Shared<BoxFuture<'static, Result<Option<String>, Error>>>;

/// A hook, and its latest answer.
pub(crate) struct Credentials {
    call_hook: Box<dyn Fn(CredentialRequest) -> Authorization + Send + Sync>,
    latest: Mutex<Option<Authorization>>,
    /// Tells whose credentials the hook would give now. A new token for the same login is no change.
    pub(crate) identify: Box<dyn Fn() -> String + Send + Sync>,
}

impl Credentials {
    pub(crate) fn new<F>(hook: impl Fn(CredentialRequest) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Option<String>, BoxError>> + Send + 'static,
    {
        let hook = Arc::new(hook);
        let call_hook = move |request| {
            let hook = hook.clone();
            let failed = |error| ErrorKind::Unavailable.caused_by(error).of("no credentials");
            async move { hook(request).await.map_err(failed) }.boxed().shared()
        };
        // Nothing is known of a host's own hook, so it shares no cache with any other.
        let unique = fastrand::u128(..);
        let identify = Box::new(move || unique.to_string());
        Self { call_hook: Box::new(call_hook), latest: Mutex::default(), identify }
    }

    /// Drops the cached answer, so that the hook is asked again.
    pub(crate) fn forget(&self) {
        *locked(&self.latest) = None;
    }

    /// The cached answer. The hook is asked if there is none, or if it failed last time.
    pub(crate) fn current(&self) -> Authorization {
        let mut latest = locked(&self.latest);
        latest.take_if(|call| call.peek().is_some_and(Result::is_err));
        latest.get_or_insert_with(|| (self.call_hook)(CredentialRequest::Initial)).clone()
    }

    /// The answer that replaces `rejected`. Requests that were rejected together share one call.
    pub(crate) fn refresh(
        &self,
        rejected: &Authorization,
        request: CredentialRequest,
    ) -> Authorization {
        let mut latest = locked(&self.latest);
        latest.take_if(|call| call.ptr_eq(rejected));
        latest.get_or_insert_with(|| (self.call_hook)(request)).clone()
    }

    /// Whether the hook has been called and has not answered yet.
    pub(crate) fn is_pending(&self) -> bool {
        locked(&self.latest).as_ref().is_some_and(|call| call.peek().is_none())
    }
}
