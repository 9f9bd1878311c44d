//! The wrapper around a user's handler.

use std::{fmt, sync::Arc};

use rmcp::{
    ServerHandler,
    model::{Extensions, ServerCapabilities},
};
use skillwire_protocol::extension;
use skillwire_server::{Caller, Server};

use crate::{follow::Sessions, skills::Skills};

/// A `ServerHandler` that serves all that `H` does, and the skills of a [`Server`] beside that.
///
/// Each page of a listing has the items of both, so a host that reads one page sees some of each.
/// Where both have a skill at one URI, the `Server`'s is served. Only its skills are taken: its
/// name, instructions, tools, prompts and further methods are not.
pub struct WithSkills<H> {
    pub(crate) handler: H,
    pub(crate) skills: Server,
    pub(crate) identify: Arc<dyn Fn(&Extensions) -> Caller + Send + Sync>,
    pub(crate) sessions: Sessions,
}

impl<H: ServerHandler> WithSkills<H> {
    /// Wraps `handler`. `skills` must not be limited to the proposal dialect.
    ///
    /// Where rmcp wants a handler for each session, build `skills` once, and give each a clone.
    pub fn new(handler: H, skills: Server) -> Self {
        let identify = Arc::new(|_: &Extensions| Caller::default());
        Self { handler, skills, identify, sessions: Sessions::default() }
    }

    /// Says who a message is from, for visibility rules, providers and load hooks. Over HTTP, rmcp
    /// puts the request's `http::request::Parts` among the extensions.
    #[must_use]
    pub fn caller(self, identify: impl Fn(&Extensions) -> Caller + Send + Sync + 'static) -> Self {
        Self { identify: Arc::new(identify), ..self }
    }

    /// The handler that it wraps.
    pub fn handler(&self) -> &H {
        &self.handler
    }

    pub(crate) fn skills_for(&self, extensions: &Extensions) -> Skills<'_> {
        Skills { server: &self.skills, caller: (self.identify)(extensions) }
    }
}

/// Adds what the skills need to what the handler declared.
pub(crate) fn advertise(capabilities: &mut ServerCapabilities) {
    // The promise covers every skill, so a handler with skills of its own decides it.
    if !capabilities.supports_skills() {
        let settings = [("directoryRead".into(), true.into())].into_iter().collect();
        capabilities.extensions.get_or_insert_default().insert(extension::ID.into(), settings);
    }
    let resources = capabilities.resources.get_or_insert_default();
    resources.list_changed = Some(true);
    resources.subscribe = Some(true);
    capabilities.completions.get_or_insert_default();
}

/// A clone has no clients yet.
impl<H: Clone> Clone for WithSkills<H> {
    fn clone(&self) -> Self {
        Self {
            handler: self.handler.clone(),
            skills: self.skills.clone(),
            identify: self.identify.clone(),
            sessions: Sessions::default(),
        }
    }
}

impl<H: fmt::Debug> fmt::Debug for WithSkills<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WithSkills").field("handler", &self.handler).finish_non_exhaustive()
    }
}
