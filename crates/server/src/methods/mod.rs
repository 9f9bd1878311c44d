//! The method table.

mod completion;
mod directory;
mod lifecycle;
pub(crate) mod resources;
pub(crate) mod skills;

use jsonrpsee::{Methods, RpcModule};
use skillwire_protocol::{Dialect, GET, LIST, extension::DIRECTORY_READ, mcp::Era};

use crate::{rpc::handler, server::Settings, tools};

/// Its answer is a stream, so the server deals with it apart from the table.
pub(crate) const LISTEN: &str = "subscriptions/listen";
pub(crate) const READ: &str = "resources/read";

pub(crate) fn table(settings: &Settings) -> Methods {
    let mut methods = vec![
        ("initialize", handler(lifecycle::initialize)),
        ("server/discover", handler(lifecycle::discover)),
        ("ping", handler(lifecycle::ping)),
        (LIST, handler(skills::list)),
        (GET, handler(skills::get)),
        ("resources/list", handler(resources::list)),
        (READ, handler(resources::read)),
        ("resources/subscribe", handler(resources::subscribe)),
        ("resources/unsubscribe", handler(resources::unsubscribe)),
        ("resources/templates/list", handler(completion::templates)),
        ("completion/complete", handler(completion::complete)),
    ];
    if settings.serves(Dialect::Extension) {
        methods.push((DIRECTORY_READ, handler(directory::read)));
    }
    if settings.has_tools() {
        methods
            .extend([("tools/list", handler(tools::list)), ("tools/call", handler(tools::call))]);
    }
    let mut table = RpcModule::new(());
    for (name, callback) in methods {
        table.verify_and_insert(name, callback).expect("each name is above once");
    }
    table.into()
}

/// The eras have the same methods, but for these.
pub(crate) fn exists_in(method: &str, era: Era) -> bool {
    match method {
        "initialize" | "ping" | "resources/subscribe" | "resources/unsubscribe" => {
            era == Era::Legacy
        }
        "server/discover" => era == Era::Modern,
        _ => true,
    }
}
