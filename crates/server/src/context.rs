//! What a handler works with.

use bytes::Bytes;
use percent_encoding::percent_decode_str;
use serde_json::json;
use skillwire_protocol::text::shorten;

use crate::{
    Caller, Server,
    peer::{Peer, Subscriptions},
    rpc::{Answer, Error, Freshness},
    server::Settings,
};

#[derive(Clone)]
pub(crate) struct Context {
    pub(crate) server: Server,
    pub(crate) peer: Peer,
    pub(crate) caller: Caller,
    pub(crate) subscriptions: Option<Subscriptions>,
}

/// The key that a `skill://` URI stands for. It is only ever looked up, never opened, so any
/// spelling will do: a template's expansion, for one, encodes the `/` of a nested skill.
pub(crate) fn path_of(uri: &str) -> Option<std::borrow::Cow<'_, str>> {
    percent_decode_str(uri.strip_prefix("skill://")?).decode_utf8().ok()
}

pub(crate) fn not_served(what: &str, uri: &str) -> Error {
    let uri = shorten(uri, 1000);
    Error::params(format!("no {what} is served at {uri}")).with(json!({"uri": uri}))
}

impl Context {
    pub(crate) fn settings(&self) -> &Settings {
        &self.server.0.settings
    }

    pub(crate) fn content(&self, json: Bytes) -> Answer {
        Answer { json, freshness: Freshness::Content { is_private: self.settings().is_personal() } }
    }

    pub(crate) fn listing(&self, json: Bytes) -> Answer {
        Answer { json, freshness: Freshness::Listing { is_private: self.settings().is_personal() } }
    }
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|_| Error::internal("the server failed on this request"))
}
