//! What a handler works with. Only its view leads to skills.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use skillwire_protocol::{
    Dialect, jsonrpc::ErrorObject, lifecycle::Implementation, mcp::CacheScope,
};
use skillwire_skill::listing::Selection;

use super::notices::Notices;
use crate::{
    rpc::{
        client::ClientProfile,
        reply::{EncodedResult, Freshness},
        request::Params,
    },
    tools::{custom::Tool, toolset::Toolset},
    view::View,
};

pub(crate) type HandlerResult = Result<EncodedResult, ErrorObject>;
pub(crate) type Handler =
    Box<dyn Fn(Context, Params) -> BoxFuture<'static, HandlerResult> + Send + Sync>;
/// The handler of each method, by its name.
pub(crate) type Table = foldhash::HashMap<&'static str, Handler>;

#[derive(Clone)]
pub(crate) struct Context {
    pub(crate) view: View,
    pub(crate) client: ClientProfile,
    pub(crate) settings: Arc<Settings>,
}

/// What the server offers. It is the same for every caller.
pub(crate) struct Settings {
    pub(crate) info: Implementation,
    pub(crate) instructions: Option<String>,
    pub(crate) only_dialect: Option<Dialect>,
    pub(crate) tools: Vec<Tool>,
    pub(crate) toolset: Option<Box<dyn Toolset>>,
    /// `None` leaves it to the host.
    pub(crate) index_budget: Option<usize>,
    pub(crate) pinned: Selection,
    /// Whether each skill is a prompt.
    pub(crate) has_prompts: bool,
    /// The author's methods for prompts, which ours call.
    pub(crate) own_prompts: Table,
    /// Whether the author has registered `prompts/list`.
    pub(crate) has_own_prompts: bool,
    pub(crate) notices: Notices,
    /// Private if what one caller is shown may not be for another.
    pub(crate) cache_scope: CacheScope,
}

impl Settings {
    pub(crate) fn serves(&self, dialect: Dialect) -> bool {
        self.only_dialect.is_none_or(|only| only == dialect)
    }

    pub(crate) fn has_tools(&self) -> bool {
        self.toolset.is_some() || !self.tools.is_empty()
    }

    /// The toolset, if its list of tools changes with the skills.
    pub(crate) fn per_skill_toolset(&self) -> Option<&dyn Toolset> {
        self.toolset.as_deref().filter(|toolset| toolset.has_tool_per_skill())
    }
}

impl Context {
    /// The dialect of this client's entries. `None` is both in one object, which suits the official
    /// SDKs, since they declare nothing and ignore extra keys.
    pub(crate) fn dialect(&self) -> Option<Dialect> {
        self.settings.only_dialect.or(self.client.dialect)
    }

    pub(crate) fn content(&self, json: Bytes) -> HandlerResult {
        Ok(EncodedResult { json, freshness: Freshness::Content(self.settings.cache_scope) })
    }

    pub(crate) fn listing(&self, json: Bytes) -> HandlerResult {
        Ok(EncodedResult { json, freshness: Freshness::Listing(self.settings.cache_scope) })
    }
}
