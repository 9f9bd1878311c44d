//! Every method and notification, as a type that names its parameters and its result.
//!
//! A result is decoded by the method that was called, and never by guessing from its shape.

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    GET, LIST, Object, extension,
    lifecycle::{CancelledParams, DiscoverResult, Empty, InitializeParams, InitializeResult},
    mcp::PageParams,
    merged, prompt, proposal,
    resource::{self, UriParams},
    subscription::ListenParams,
    tool,
};

/// A request and its answer.
pub trait Method {
    /// The request's `method`.
    const NAME: &'static str;
    /// Its `params`, less `_meta`.
    type Params: Serialize + DeserializeOwned + Send + 'static;
    /// The response's `result`, less what the modern era adds to every one.
    type Result: Serialize + DeserializeOwned + Send + 'static;
}

/// A message that gets no answer.
pub trait Notification {
    /// Its `method`.
    const NAME: &'static str;
    /// Its `params`, less `_meta`.
    type Params: Serialize + DeserializeOwned;
}

macro_rules! declare {
    ($kind:ident: $($(#[$doc:meta])* $type:ident = $name:expr, $params:ty $(=> $result:ty)?;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub enum $type {}

        impl $kind for $type {
            const NAME: &'static str = $name;
            type Params = $params;
            $(type Result = $result;)?
        }
    )*};
}

declare! { Method:
    /// `skills/list` in the proposal dialect.
    ProposalList = LIST, PageParams => proposal::ListResult;
    /// `skills/get` in the proposal dialect.
    ProposalGet = GET, proposal::GetParams => proposal::GetResult;
    /// `skills/list` in the extension dialect.
    ExtensionList = LIST, PageParams => extension::ListResult;
    /// `skills/get` in the extension dialect.
    ExtensionGet = GET, extension::GetParams => extension::GetResult;
    /// `skills/list` as a server of both dialects answers it. The client's capabilities choose the
    /// type of the entries, and one that declared neither dialect gets [`merged::Entry`].
    MergedList = LIST, PageParams => Object;
    /// `skills/get` as a server of both dialects answers it. The parameters choose the result.
    MergedGet = GET, merged::GetParams => Object;
    /// Lists the children of a skill's folder, in the extension dialect.
    ReadDirectory = extension::DIRECTORY_READ, resource::DirectoryParams => resource::ListResult;

    /// Opens a session of the legacy era.
    Initialize = "initialize", InitializeParams => InitializeResult;
    /// Asks a server of the modern era what it offers.
    Discover = "server/discover", Empty => DiscoverResult;
    /// Asks whether the peer is there, in the legacy era.
    Ping = "ping", Empty => Empty;
    /// Opens a stream of notifications, in the modern era. The result ends it.
    Listen = "subscriptions/listen", ListenParams => Empty;

    /// Lists the files of every skill.
    ListResources = "resources/list", PageParams => resource::ListResult;
    /// Reads one file.
    ReadResource = "resources/read", UriParams => resource::ReadResult;
    /// Follows one file, in the legacy era.
    Subscribe = "resources/subscribe", UriParams => Empty;
    /// Undoes [`Subscribe`].
    Unsubscribe = "resources/unsubscribe", UriParams => Empty;
    /// Lists the patterns of URIs.
    ListTemplates = "resources/templates/list", PageParams => resource::TemplatesResult;
    /// Completes an argument of such a pattern.
    Complete = "completion/complete", resource::CompleteParams => resource::CompleteResult;

    /// Lists the tools.
    ListTools = "tools/list", PageParams => tool::ListResult;
    /// Calls a tool.
    CallTool = "tools/call", tool::CallParams => tool::CallResult;

    /// Lists the prompts.
    ListPrompts = "prompts/list", PageParams => prompt::ListResult;
    /// Gets the messages of one prompt.
    GetPrompt = "prompts/get", prompt::GetParams => prompt::GetResult;
}

declare! { Notification:
    /// The client has read the result of [`Initialize`].
    Initialized = "notifications/initialized", Empty;
    /// The sender no longer waits for the answer to a request.
    Cancelled = "notifications/cancelled", CancelledParams;
    /// The first message of the stream that [`Listen`] opens.
    Acknowledged = "notifications/subscriptions/acknowledged", ListenParams;
    /// The listing of the proposal dialect is stale.
    SkillsChanged = proposal::LIST_CHANGED, Empty;
    /// The list of resources is stale, and with it the listing of the extension dialect.
    ResourcesChanged = "notifications/resources/list_changed", Empty;
    /// The list of tools is stale.
    ToolsChanged = "notifications/tools/list_changed", Empty;
    /// The list of prompts is stale.
    PromptsChanged = "notifications/prompts/list_changed", Empty;
    /// A file that the client follows has changed.
    ResourceUpdated = "notifications/resources/updated", UriParams;
}
