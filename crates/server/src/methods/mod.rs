//! The handler of each method.

mod completion;
pub(crate) mod context;
mod directory;
pub(crate) mod index;
mod index_resource;
#[cfg(feature = "jsonrpsee")]
pub(crate) mod jsonrpsee;
mod lifecycle;
pub(crate) mod listen;
pub(crate) mod notices;
mod prompts;
mod resources;
mod skills;
mod tools;

use futures_util::FutureExt;
use serde::de::DeserializeOwned;
use skillwire_protocol::{
    Dialect,
    jsonrpc::ErrorObject,
    mcp::Era,
    method::{self, Discover, Initialize, Method, Ping, Subscribe, Unsubscribe},
};

use self::context::{Context, Handler, HandlerResult, Settings, Table};
pub(crate) use self::prompts::SHARED_METHODS;
use crate::rpc::request::Params;

pub(crate) fn table(settings: &Settings) -> Table {
    let mut table = Table::from_iter([
        (Initialize::NAME, handler(lifecycle::initialize)),
        (Discover::NAME, handler(lifecycle::discover)),
        (Ping::NAME, handler(lifecycle::ping)),
        (method::MergedList::NAME, handler(skills::list)),
        (method::MergedGet::NAME, handler_with(Params::into_name_or_uri, skills::get)),
        (method::ListResources::NAME, handler(resources::list)),
        (method::ReadResource::NAME, handler_with(Params::into_uri, resources::read)),
        (Subscribe::NAME, handler_with(Params::into_uri, resources::subscribe)),
        (Unsubscribe::NAME, handler_with(Params::into_uri, resources::unsubscribe)),
        (method::ListTemplates::NAME, handler(completion::templates)),
        (method::Complete::NAME, handler(completion::complete)),
    ]);
    if settings.serves(Dialect::Extension) {
        table.insert(method::ReadDirectory::NAME, handler(directory::read));
    }
    if settings.has_tools() {
        table.insert(method::ListTools::NAME, handler(tools::list));
        table.insert(method::CallTool::NAME, handler(tools::call));
    }
    if settings.has_prompts {
        table.insert(method::ListPrompts::NAME, handler(prompts::list));
        table.insert(method::GetPrompt::NAME, handler(prompts::get));
    }
    table
}

fn handler<P, F>(answer: fn(Context, P) -> F) -> Handler
where
    P: DeserializeOwned + 'static,
    F: Future<Output = HandlerResult> + Send + 'static,
{
    handler_with(|params| params.parse(), answer)
}

/// The parameters' text is dropped at once: it may be large, and the reply may have to wait.
fn handler_with<P: 'static, F: Future<Output = HandlerResult> + Send + 'static>(
    read: fn(Params) -> Result<P, ErrorObject>,
    answer: fn(Context, P) -> F,
) -> Handler {
    Box::new(move |context, params| match read(params) {
        Ok(params) => answer(context, params).boxed(),
        Err(error) => std::future::ready(Err(error)).boxed(),
    })
}

/// The eras have the same methods, but for these.
pub(crate) fn exists_in(method: &str, era: Era) -> bool {
    match method {
        Initialize::NAME | Ping::NAME | Subscribe::NAME | Unsubscribe::NAME => era == Era::Legacy,
        Discover::NAME => era == Era::Modern,
        _ => true,
    }
}
