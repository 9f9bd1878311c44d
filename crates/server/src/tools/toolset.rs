//! What the rest of the server knows of a set of tools over skills.

use std::collections::HashMap;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use skillwire_catalog::{Skill, Snapshot};
use skillwire_protocol::{jsonrpc::ErrorObject, resource::Resource, tool::Tool};

use crate::{
    results::local::LocalFolders,
    rpc::{client::ClientProfile, uri::path_of},
    view::View,
};

/// The encoded result of a call or a read.
pub(crate) type ToolResult = Result<Bytes, ErrorObject>;

/// One call of a tool.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub(crate) view: &'a View,
    pub(crate) client: &'a ClientProfile,
    /// A JSON object.
    pub(crate) arguments: &'a str,
}

impl Call<'_> {
    /// The way to the folder of the skill of this name, if the client may be told.
    pub(crate) async fn local_folders(&self, name: &str) -> Option<LocalFolders> {
        let path = path_of(name).unwrap_or(name.into());
        LocalFolders::new(self.client.copies.as_ref(), self.view, &path).await
    }
}

/// A way to offer skills as tools. The methods that have defaults are for a set that gives each
/// skill a tool of its own.
pub(crate) trait Toolset: Send + Sync {
    /// The tools that do not depend on the skills. `list_skills` must be among them.
    fn definitions(&self) -> Vec<Tool>;

    /// Ends the sentence "If a skill fits, first …".
    fn how_to_load(&self) -> &'static str;

    /// `None` if the set has no such tool.
    fn call<'a>(&'a self, tool: &'a str, call: Call<'a>) -> BoxFuture<'a, Option<ToolResult>>;

    fn has_tool_per_skill(&self) -> bool {
        false
    }

    /// The name of each skill's tool, by the skill's path. The index uses these names too.
    fn tool_names(&self, _snapshot: &Snapshot) -> HashMap<String, String> {
        HashMap::new()
    }

    /// The definition of a skill's tool.
    fn skill_tool(&self, _skill: &Skill, _tool_name: &str) -> Option<Tool> {
        None
    }

    /// Resources to list beside the files of a skill that has a tool.
    fn extra_resources(&self, _skill: &Skill, _tool_name: &str) -> Vec<Resource> {
        Vec::new()
    }

    /// Reads one of those. `None` if the URI is not of their form.
    fn read_extra<'a>(&'a self, _: &'a View, _uri: &'a str) -> Option<BoxFuture<'a, ToolResult>> {
        None
    }
}
