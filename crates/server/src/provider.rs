//! Skills that live elsewhere, or are made on request.

use std::{
    fmt,
    panic::AssertUnwindSafe,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures_util::{FutureExt, future::BoxFuture};
use skillwire_catalog::{Draft, Skill};
use skillwire_protocol::jsonrpc::ErrorObject;
use tokio::sync::broadcast;

use crate::{caller::Caller, error::BoxError, event::Event};

/// A source of skills that is asked anew for each request, such as a database.
///
/// [`Builder::provider`](crate::Builder::provider) puts its skills at `skill://PREFIX/NAME`, and the
/// proposal dialect lists them as `PREFIX/NAME`. They go through the same checks as any other. A
/// name must be legal as it is: lower-case letters, digits and single hyphens. An error or a panic
/// fails that request alone; its cause goes to the log, and not to the client.
///
/// ```
/// use skillwire_server::{BoxError, Caller, Draft, Provider, ProviderPage, Server};
///
/// struct Runbooks;
///
/// impl Provider for Runbooks {
///     async fn list(&self, _: &Caller, _cursor: Option<&str>) -> Result<ProviderPage, BoxError> {
///         Ok(ProviderPage::new([runbook("billing")]))
///     }
///
///     // Any service has one, listed or not.
///     async fn get(&self, _: &Caller, name: &str) -> Result<Option<Draft>, BoxError> {
///         Ok(Some(runbook(name)))
///     }
/// }
///
/// fn runbook(service: &str) -> Draft {
///     Draft::new(service, format!("Use when {service} is down."), "Read its log first.")
/// }
///
/// let server = Server::builder().provider("runbooks", Runbooks).build()?;
/// # Ok::<(), BoxError>(())
/// ```
pub trait Provider: Send + Sync + 'static {
    /// One page of the skills that `caller` is to know of, within about 2 MiB of entries.
    ///
    /// `cursor` is `None` for the first page, and else what the page before
    /// [gave](ProviderPage::next). It has been through the client, so do not trust it.
    fn list(
        &self,
        caller: &Caller,
        cursor: Option<&str>,
    ) -> impl Future<Output = Result<ProviderPage, BoxError>> + Send;

    /// The skill of this name, listed or not. `None` if there is none for `caller`.
    ///
    /// It is asked for each file that is read. Unless the draft is [dynamic](Draft::dynamic),
    /// clients hold those files to the digests of the listing.
    fn get(
        &self,
        caller: &Caller,
        name: &str,
    ) -> impl Future<Output = Result<Option<Draft>, BoxError>> + Send;

    /// The announcer by which it tells clients of changes, if its skills ever change.
    fn announcer(&self) -> Option<&Announcer> {
        None
    }
}

/// One page of a [`Provider`]'s skills.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ProviderPage {
    skills: Vec<Draft>,
    next: Option<String>,
}

impl ProviderPage {
    /// The last page, or the only one.
    pub fn new(skills: impl IntoIterator<Item = Draft>) -> Self {
        Self { skills: skills.into_iter().collect(), next: None }
    }

    /// Says that there is more, to be asked for with `cursor`.
    pub fn next(self, cursor: impl Into<String>) -> Self {
        Self { next: Some(cursor.into()), ..self }
    }
}

/// Tells clients that a [`Provider`]'s skills have changed. Needs no runtime.
///
/// Make one by `Announcer::default()`, give it in [`Provider::announcer`], and hand clones to
/// whatever edits the skills.
#[derive(Clone, Default)]
pub struct Announcer(Arc<Mutex<Vec<Subscriber>>>);

/// A prefix at which the provider is served, and the way to that server's listeners.
type Subscriber = (Arc<str>, broadcast::WeakSender<Event>);

impl Announcer {
    /// Tells every client that is listening.
    pub fn announce(&self) {
        self.announce_to(|_| true);
    }

    /// Tells only the callers that `audience` accepts, so that the others learn nothing.
    pub fn announce_to(&self, audience: impl Fn(&Caller) -> bool + Send + Sync + 'static) {
        let audience = Arc::new(audience);
        self.subscribers().retain(|(prefix, server)| {
            let Some(server) = server.upgrade() else { return false };
            // This fails only if nobody listens.
            let _ = server
                .send(Event::Announced { prefix: prefix.clone(), audience: audience.clone() });
            true
        });
    }

    fn subscribers(&self) -> MutexGuard<'_, Vec<Subscriber>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Announcer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Announcer").finish_non_exhaustive()
    }
}

type Pending<'a, T> = BoxFuture<'a, Result<T, BoxError>>;

/// [`Provider`] in a form that can be boxed.
trait DynProvider: Send + Sync {
    fn list<'a>(&'a self, caller: &'a Caller, cursor: Option<&'a str>)
    -> Pending<'a, ProviderPage>;
    fn get<'a>(&'a self, caller: &'a Caller, name: &'a str) -> Pending<'a, Option<Draft>>;
}

impl<P: Provider> DynProvider for P {
    fn list<'a>(
        &'a self,
        caller: &'a Caller,
        cursor: Option<&'a str>,
    ) -> Pending<'a, ProviderPage> {
        async move { Provider::list(self, caller, cursor).await }.boxed()
    }

    fn get<'a>(&'a self, caller: &'a Caller, name: &'a str) -> Pending<'a, Option<Draft>> {
        async move { Provider::get(self, caller, name).await }.boxed()
    }
}

/// A provider at its prefix.
pub(crate) struct PrefixedProvider {
    pub(crate) prefix: Arc<str>,
    provider: Box<dyn DynProvider>,
}

impl PrefixedProvider {
    pub(crate) fn new(
        prefix: Arc<str>,
        provider: impl Provider,
        events: broadcast::Sender<Event>,
    ) -> Self {
        if let Some(announcer) = provider.announcer() {
            announcer.subscribers().push((prefix.clone(), events.downgrade()));
        }
        Self { prefix, provider: Box::new(provider) }
    }

    /// One page, and the cursor of the next. A skill that cannot be served costs only itself.
    pub(crate) async fn list(
        &self,
        caller: &Caller,
        cursor: Option<&str>,
    ) -> Result<(Vec<Skill>, Option<String>), ErrorObject> {
        let ProviderPage { skills, next } =
            self.catch_failure(self.provider.list(caller, cursor)).await?;
        if next.is_some() && next.as_deref() == cursor {
            return Err(self.failure("it gave the cursor that it was asked with"));
        }
        Ok((skills.into_iter().filter_map(|draft| self.build(draft).ok()).collect(), next))
    }

    pub(crate) async fn get(
        &self,
        caller: &Caller,
        name: &str,
    ) -> Result<Option<Skill>, ErrorObject> {
        if !skillwire_protocol::extension::is_legal_name(name) {
            return Ok(None);
        }
        let draft = self.catch_failure(self.provider.get(caller, name)).await?;
        draft.map(|draft| self.build(draft)).transpose()
    }

    async fn catch_failure<T>(&self, work: Pending<'_, T>) -> Result<T, ErrorObject> {
        let outcome = AssertUnwindSafe(work).catch_unwind().await;
        outcome.map_err(|_| self.failure("it panicked"))?.map_err(|error| self.failure(error))
    }

    /// A skill is asked for by the last segment of its URI, so that must be the provider's name for it.
    fn build(&self, draft: Draft) -> Result<Skill, ErrorObject> {
        let skill = draft.prefix(&self.prefix).build().map_err(|fault| self.failure(fault))?;
        let name = skill.written_name();
        if skill.path() != format!("{}/{name}", self.prefix) {
            return Err(
                self.failure(format!("{name:?} is not a legal name, or has a prefix of its own"))
            );
        }
        Ok(skill)
    }

    fn failure(&self, cause: impl fmt::Display) -> ErrorObject {
        tracing::error!("the provider of `{}` failed: {cause}", self.prefix);
        ErrorObject::internal(format!(
            "the skills of `{}` are unavailable; the server's log says why",
            self.prefix
        ))
    }
}
