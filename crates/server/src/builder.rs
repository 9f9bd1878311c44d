//! Sets up a server.

use std::{collections::HashSet, sync::Arc};

use jsonrpsee::{Methods, core::RegisterMethodError};
use serde_json::json;
use skillwire_catalog::{self as catalog, Catalog, Draft, Root, Skill};
use skillwire_protocol::{Dialect, extension::is_legal_name};
use tokio::sync::{Semaphore, broadcast};

use crate::{
    Caller, Load, Provider, Server, SkillTools, Tool,
    listen::{Change, MAX_FOLLOWED},
    methods,
    provider::Mount,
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
    changes: broadcast::Sender<Change>,
    settings: Settings,
}

impl Builder {
    pub(crate) fn new(catalog: catalog::Builder) -> Self {
        let (name, version) = ("skillwire".into(), env!("CARGO_PKG_VERSION").into());
        let changes = broadcast::Sender::new(64);
        Self { name, version, catalog, changes, methods: Vec::new(), settings: Settings::default() }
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

    /// Serves several, such as those that [`embed!`](crate::embed) builds into the program.
    pub fn skills(self, drafts: impl IntoIterator<Item = Draft>) -> Self {
        self.catalog(|catalog| catalog.skills(drafts))
    }

    /// Serves a provider's skills under `skill://PREFIX/`. The prefix is spelt as a skill's name is.
    pub fn provider(mut self, prefix: &str, provider: impl Provider) -> Self {
        self.settings.mounts.push(Mount::new(prefix.into(), provider, self.changes.clone()));
        self
    }

    /// Offers a tool.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.settings.tools.push(tool);
        self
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
    ///
    /// This [confines links](catalog::Builder::confine_links) to their skills.
    pub fn visible(
        mut self,
        rule: impl Fn(&Caller, &Skill) -> bool + Send + Sync + 'static,
    ) -> Self {
        let rule = Arc::new(rule);
        self.settings.rules.push(Box::new(move |snapshot, caller| {
            let (rule, caller) = (rule.clone(), caller.clone());
            snapshot.restrict(move |skill| rule(&caller, skill))
        }));
        self.catalog(|catalog| catalog.confine_links(true))
    }

    /// Decides who each HTTP request comes from, in place of any authenticator before it.
    #[cfg(feature = "http")]
    pub fn authenticator(mut self, authenticator: impl crate::http::Authenticator) -> Self {
        self.settings.authenticator = Some(Box::new(authenticator));
        self
    }

    /// Takes callers and what they may see from a TOML file, and follows its changes. After an edit
    /// that breaks it, the old rules hold for the callers whose hashes are still in its text. A
    /// client that comes by no HTTP sees nothing.
    ///
    /// This [confines links](catalog::Builder::confine_links) to their skills.
    ///
    /// ```toml
    /// [[caller]]
    /// name = "support"
    /// token-sha256 = "<hex>"
    /// allow = ["billing/**"]
    /// deny = ["billing/fraud/**"]
    /// ```
    #[cfg(feature = "http")]
    pub fn access_file(mut self, path: impl AsRef<std::path::Path>) -> Result<Self, BuildError> {
        let access = crate::access::Access::open(path.as_ref(), self.changes.clone())
            .map_err(BuildError::Setting)?;
        let rule = access.clone();
        self.settings.rules.push(Box::new(move |snapshot, caller| rule.restrict(snapshot, caller)));
        Ok(self.authenticator(access).catalog(|catalog| catalog.confine_links(true)))
    }

    /// Calls `hook` each time that a skill's instructions are sent. It should not block.
    pub fn on_load(mut self, hook: impl Fn(Load<'_>) + Send + Sync + 'static) -> Self {
        self.settings.on_load.push(Box::new(hook));
        self
    }

    /// Returns at once. Folders are scanned meanwhile, and listings wait for that.
    pub fn build(self) -> Result<Server, BuildError> {
        check_names(&self.settings).map_err(BuildError::Setting)?;
        let mut table = methods::table(&self.settings);
        for module in self.methods {
            let is_call = |name: &&str| {
                *name != methods::LISTEN && module.method(name).is_some_and(crate::rpc::is_call)
            };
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
            catalog,
            cache: Default::default(),
            room: Default::default(),
            followed: Semaphore::new(MAX_FOLLOWED).into(),
            #[cfg(feature = "http")]
            metrics: crate::metrics::Metrics::new(table.method_names()),
            table,
            changes: self.changes,
        })))
    }
}

fn check_names(settings: &Settings) -> Result<(), String> {
    let mut taken: HashSet<&str> = settings.skill_tools.names().iter().copied().collect();
    for tool in &settings.tools {
        let clash = (!taken.insert(&tool.name)).then_some("another tool has its name");
        if let Some(fault) = tool.fault().or(clash) {
            return Err(format!("the tool {:?} cannot be offered: {fault}", tool.name));
        }
    }
    let mut taken = HashSet::new();
    let mut prefixes = settings.mounts.iter().map(|mount| &*mount.prefix);
    match prefixes.find(|prefix| !is_legal_name(prefix) || !taken.insert(*prefix)) {
        Some(prefix) => Err(format!("the prefix {prefix:?} is taken, or is not a legal name")),
        None => Ok(()),
    }
}

impl std::fmt::Debug for Builder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Builder").field("name", &self.name).finish_non_exhaustive()
    }
}
