//! How a client of the modern era [asks to be told of changes].
//!
//! [asks to be told of changes]: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/subscriptions

use serde::{Deserialize, Serialize};

use crate::jsonrpc::Id;

/// The parameters of `subscriptions/listen`, and of its acknowledgement.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ListenParams {
    /// What the client asks for, or what the server grants of that.
    pub notifications: NotificationFilter,
}

/// The notifications of one subscription.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NotificationFilter {
    /// `notifications/skills/list_changed`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub skills_list_changed: bool,
    /// `notifications/resources/list_changed`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub resources_list_changed: bool,
    /// `notifications/tools/list_changed`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tools_list_changed: bool,
    /// `notifications/prompts/list_changed`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub prompts_list_changed: bool,
    /// The URIs of which `notifications/resources/updated` is to tell.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resource_subscriptions: Vec<String>,
}

/// The `_meta` of each message of a subscription.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SubscriptionMeta {
    /// That of the `subscriptions/listen` request.
    #[serde(rename = "io.modelcontextprotocol/subscriptionId")]
    pub id: Id,
}
