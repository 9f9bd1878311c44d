//! The protocol's names and numbers. The runner spells them itself, so that a slip in ours shows.

pub(crate) const MODERN_VERSION: &str = "2026-07-28";
pub(crate) const LEGACY_VERSION: &str = "2025-11-25";
pub(crate) const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub(crate) const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
pub(crate) const SUBSCRIPTION_KEY: &str = "io.modelcontextprotocol/subscriptionId";
pub(crate) const EXTENSION: &str = "io.modelcontextprotocol/skills";
pub(crate) const LIST: &str = "skills/list";
pub(crate) const GET: &str = "skills/get";
pub(crate) const READ: &str = "resources/read";
pub(crate) const READ_DIRECTORY: &str = "resources/directory/read";
pub(crate) const LISTEN: &str = "subscriptions/listen";
pub(crate) const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
pub(crate) const LIST_CHANGED: &str = "notifications/skills/list_changed";
pub(crate) const METHOD_NOT_FOUND: i64 = -32601;
pub(crate) const INVALID_PARAMS: i64 = -32602;
