//! How the wrapper asks the skills' server.

use rmcp::{ErrorData, model::ErrorCode};
use serde::{Serialize, de::DeserializeOwned};
use skillwire_protocol::{
    Dialect, GET, SKILL_FILE,
    lifecycle::{ClientCapabilities, Empty, RequestMeta, WithMeta},
    mcp::MODERN_VERSION,
    resource::UriParams,
};
use skillwire_server::{Caller, Server};

pub(crate) const SCHEME: &str = "skill://";

/// The skills' server, as one caller sees it.
pub(crate) struct Skills<'a> {
    pub(crate) server: &'a Server,
    pub(crate) caller: Caller,
}

impl Skills<'_> {
    /// Always in the modern era, for its cache hints. rmcp strips them for a legacy client.
    pub(crate) async fn ask<T: DeserializeOwned>(
        &self,
        method: &str,
        params: impl Serialize + Send,
    ) -> Result<T, ErrorData> {
        let meta = RequestMeta {
            protocol_version: Some(MODERN_VERSION.into()),
            capabilities: Some(ClientCapabilities::speaking(&[Dialect::Extension])),
            client_info: None,
        };
        let params = serde_json::to_value(WithMeta { params, meta: Some(meta) })
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        let answer = self.server.call(self.caller.clone(), method, params).await;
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
            let params = UriParams { uri: format!("{SCHEME}{path}/{SKILL_FILE}") };
            if self.ask::<Empty>(GET, params).await.is_ok() {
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
            Err(unknown) if is_not_found(&unknown) && !self.covers(uri).await => theirs()
                .await
                .map_err(|error| if is_unimplemented(&error) { unknown } else { error }),
            answer => answer,
        }
    }
}

/// The method is not implemented, as by rmcp's defaults.
pub(crate) fn is_unimplemented(error: &ErrorData) -> bool {
    error.code == ErrorCode::METHOD_NOT_FOUND
}

/// There is nothing at the URI that was asked for.
pub(crate) fn is_not_found(error: &ErrorData) -> bool {
    [ErrorCode::INVALID_PARAMS, ErrorCode::RESOURCE_NOT_FOUND].contains(&error.code)
}
