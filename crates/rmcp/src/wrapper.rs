//! The wrapper, and how it asks the skills' server.

use std::{fmt, sync::Arc};

use rmcp::{
    ErrorData, ServerHandler,
    model::{ErrorCode, Extensions, ServerCapabilities},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use skillwire_protocol::{
    GET, SKILL_FILE, extension,
    mcp::{MODERN_VERSION, meta},
};
use skillwire_server::{Caller, Server};

use crate::follow::Sessions;

pub(crate) const SCHEME: &str = "skill://";

/// A `ServerHandler` that serves all that `H` does, and the skills of a [`Server`] beside that.
///
/// Each page of a listing has the items of both, so a host that reads one page sees some of each.
/// Where both have a skill at one URI, the `Server`'s is served. Only its skills are taken: its
/// name, instructions, tools and further methods are not.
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

    pub(crate) fn ours(&self, extensions: &Extensions) -> Ours<'_> {
        Ours { skills: &self.skills, caller: (self.identify)(extensions) }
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
    (resources.list_changed, resources.subscribe) = (Some(true), Some(true));
    capabilities.completions.get_or_insert_default();
}

/// The skills' server, as one caller sees it.
pub(crate) struct Ours<'a> {
    skills: &'a Server,
    caller: Caller,
}

impl Ours<'_> {
    /// Always in the modern era, for its cache hints. rmcp strips them for a legacy client.
    pub(crate) async fn ask<T: DeserializeOwned>(
        &self,
        method: &str,
        mut params: Value,
    ) -> Result<T, ErrorData> {
        params["_meta"] = json!({
            meta::PROTOCOL_VERSION: MODERN_VERSION,
            meta::CLIENT_CAPABILITIES: {"extensions": {extension::ID: {}}},
        });
        let answer = self.skills.call(self.caller.clone(), method, params).await;
        let mut result = answer.map_err(|error| {
            ErrorData::new(ErrorCode(error.code()), error.to_string(), error.data().cloned())
        })?;
        // It names the skills' server, and the client is talking to the handler.
        result.as_object_mut().and_then(|result| result.remove("_meta"));
        serde_json::from_value(result).map_err(|error| {
            ErrorData::internal_error(format!("rmcp cannot carry the result: {error}"), None)
        })
    }

    /// Whether `uri` is in one of our skills, where the manifest says all that there is.
    pub(crate) async fn covers(&self, uri: &str) -> bool {
        let mut folder = uri.strip_prefix(SCHEME);
        while let Some(path) = folder {
            let params = json!({"uri": format!("{SCHEME}{path}/{SKILL_FILE}")});
            if self.ask::<Value>(GET, params).await.is_ok() {
                return true;
            }
            folder = path.rsplit_once('/').map(|(above, _)| above);
        }
        false
    }

    /// Answers a request about `uri`, or leaves it to the handler if that is not among our skills.
    pub(crate) async fn or_theirs<T, F: Future<Output = Result<T, ErrorData>>>(
        &self,
        uri: &str,
        ours: impl Future<Output = Result<T, ErrorData>>,
        theirs: impl FnOnce() -> F,
    ) -> Result<T, ErrorData> {
        match ours.await {
            Err(unknown) if is_unknown(&unknown) && !self.covers(uri).await => {
                theirs().await.map_err(|error| if is_unserved(&error) { unknown } else { error })
            }
            answer => answer,
        }
    }
}

/// The method is not implemented, as by rmcp's defaults.
pub(crate) fn is_unserved(error: &ErrorData) -> bool {
    error.code == ErrorCode::METHOD_NOT_FOUND
}

/// There is nothing at the URI that was asked for.
pub(crate) fn is_unknown(error: &ErrorData) -> bool {
    [ErrorCode::INVALID_PARAMS, ErrorCode::RESOURCE_NOT_FOUND].contains(&error.code)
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
