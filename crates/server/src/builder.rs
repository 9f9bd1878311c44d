//! Sets up a server.

use std::sync::Arc;

use jsonrpsee::{Methods, core::RegisterMethodError};
use serde_json::json;
use skillwire_catalog::{self as catalog, Catalog, Draft, Root, Skill};
use skillwire_protocol::Dialect;

use crate::{
    Caller, Load, Server, SkillTools, methods,
    rpc::Stamp,
    server::{Settings, Shared},
};

/// A server could not be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// A root cannot be opened, or a skill that was given in code cannot be served.
    #[error(transparent)]
    Catalog(#[from] catalog::Error),
    /// Two things were given one name, or a setting is malformed.
    #[error("{0}")]
    Setting(String),
}

/// Sets up a [`Server`].
#[must_use]
pub struct Builder {
    name: String,
    version: String,
    catalog: catalog::Builder,
    methods: Vec<Methods>,
    settings: Settings,
}

impl Builder {
    pub(crate) fn new(catalog: catalog::Builder) -> Self {
        let (name, version) = ("skillwire".into(), env!("CARGO_PKG_VERSION").into());
        Self { name, version, catalog, methods: Vec::new(), settings: Settings::default() }
    }

    /// What the server calls itself.
    pub fn name(self, name: impl Into<String>, version: impl Into<String>) -> Self {
        Self { name: name.into(), version: version.into(), ..self }
    }

    /// Guidance that hosts give the model when they connect.
    pub fn instructions(mut self, text: impl Into<String>) -> Self {
        self.settings.instructions = Some(text.into());
        self
    }

    /// Serves the skills in a folder, and follows its changes.
    pub fn root(self, root: impl Into<Root>) -> Self {
        self.catalog(|catalog| catalog.root(root))
    }

    /// Serves a skill that is made in code.
    pub fn skill(self, draft: Draft) -> Self {
        self.catalog(|catalog| catalog.skill(draft))
    }

    /// Changes any other setting of the catalog: filters, limits, watching.
    pub fn catalog(self, change: impl FnOnce(catalog::Builder) -> catalog::Builder) -> Self {
        Self { catalog: change(self.catalog), ..self }
    }

    /// Serves this dialect alone, not both.
    pub fn dialect(mut self, dialect: Dialect) -> Self {
        self.settings.only = Some(dialect);
        self
    }

    /// How skills are offered as tools, for hosts that know neither dialect.
    pub fn skill_tools(mut self, tools: SkillTools) -> Self {
        self.settings.skill_tools = tools;
        self
    }

    /// Answers the methods of a jsonrpsee `RpcModule` too. Each finds the [`Caller`] in its
    /// `Extensions`. jsonrpsee's subscriptions do not fit MCP, and are refused.
    pub fn methods(mut self, module: impl Into<Methods>) -> Self {
        self.methods.push(module.into());
        self
    }

    /// Decides who sees which skill. One that a caller may not see does not exist for them, on any
    /// path. A skill that they do see includes the files of those nested in it.
    pub fn visible(
        mut self,
        rule: impl Fn(&Caller, &Skill) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.settings.rules.push(Arc::new(rule));
        self
    }

    /// Calls `hook` each time that a skill's instructions are sent. It should not block.
    pub fn on_load(mut self, hook: impl Fn(Load<'_>) + Send + Sync + 'static) -> Self {
        self.settings.on_load.push(Box::new(hook));
        self
    }

    /// Returns at once. Folders are scanned meanwhile, and listings wait for that.
    pub fn build(self) -> Result<Server, BuildError> {
        let mut table = methods::table(&self.settings);
        for module in self.methods {
            let is_call = |name: &&str| module.method(name).is_some_and(crate::rpc::is_call);
            if let Some(name) = module.method_names().find(|name| !is_call(name)) {
                return Err(BuildError::Setting(format!(
                    "`{name}` is a subscription, which MCP cannot carry"
                )));
            }
            table
                .merge(module)
                .map_err(|error: RegisterMethodError| BuildError::Setting(error.to_string()))?;
        }
        let info = json!({"name": self.name, "version": self.version});
        let catalog: Catalog = self.catalog.open()?;
        let stamp = Stamp::new(&info);
        Ok(Server(Arc::new(Shared {
            settings: self.settings,
            info,
            stamp,
            table,
            catalog,
            cache: Default::default(),
        })))
    }
}

impl std::fmt::Debug for Builder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Builder").field("name", &self.name).finish_non_exhaustive()
    }
}
