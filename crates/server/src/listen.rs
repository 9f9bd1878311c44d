//! Tells one client what has changed among the skills that it can see.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use skillwire_protocol::{
    Dialect,
    mcp::{Era, meta},
    proposal,
};
use tokio::sync::OwnedSemaphorePermit;

use crate::{
    Caller, Changes, Server, SkillTools,
    context::Context,
    methods::skills::shape,
    peer::{Peer, Session},
    rpc::{Frame, Id},
};

/// How many URIs one client may follow, and how long each may be.
pub(crate) const MAX_URIS: usize = 1024;
pub(crate) const MAX_URI_BYTES: usize = 4096;
/// Bytes that the URIs of all modern subscriptions may take up together.
pub(crate) const MAX_FOLLOWED: usize = 16 << 20;

/// A change that does not come from the catalog.
#[derive(Clone)]
pub(crate) enum Change {
    /// To who may see what.
    #[cfg(feature = "http")]
    Rules,
    /// To the skills of the provider at this prefix, for these callers to know.
    Provided(Arc<str>, Arc<dyn Fn(&Caller) -> bool + Send + Sync>),
}

#[derive(Deserialize)]
pub(crate) struct ListenParams {
    notifications: Interest,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Interest {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    skills_list_changed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    resources_list_changed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    tools_list_changed: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resource_subscriptions: Vec<String>,
}

pub(crate) struct Listener {
    context: Context,
    /// Of the `subscriptions/listen` request. The legacy era has none.
    id: Option<Id>,
    interest: Interest,
    changes: Changes,
    /// Its part of [`MAX_FOLLOWED`].
    _share: Option<OwnedSemaphorePermit>,
}

impl Listener {
    /// A modern client gets what it asks for, of what there is.
    pub(crate) fn modern(mut context: Context, id: Id, params: ListenParams) -> Self {
        let mut interest = params.notifications;
        interest.skills_list_changed &= context.settings().serves(Dialect::Proposal);
        interest.resource_subscriptions.retain(|uri| uri.len() <= MAX_URI_BYTES);
        interest.resource_subscriptions.truncate(MAX_URIS);
        // Each is held twice. With no room the client follows none, as its acknowledgement says.
        let size = interest.resource_subscriptions.iter().map(|uri| 2 * (uri.len() + 64) as u32);
        let _share = context.server.0.followed.clone().try_acquire_many_owned(size.sum()).ok();
        interest.resource_subscriptions.retain(|_| _share.is_some());
        interest.resource_subscriptions.shrink_to_fit();
        let uris: HashSet<_> = interest.resource_subscriptions.iter().cloned().collect();
        context.subscriptions = Some(Arc::new(Mutex::new(uris)));
        Self { _share, ..Self::new(context, Some(id), interest) }
    }

    /// A legacy client gets all that it can understand.
    pub(crate) fn legacy(server: &Server, session: &Session, caller: Caller) -> Self {
        let Session { declared, subscriptions } = session.clone();
        let peer = Peer { era: Era::Legacy, declared };
        let context = Context { server: server.clone(), peer, caller, subscriptions };
        let skills_list_changed = shape(&context) != Some(Dialect::Extension);
        let interest = Interest {
            skills_list_changed,
            resources_list_changed: true,
            tools_list_changed: true,
            ..Interest::default()
        };
        Self::new(context, None, interest)
    }

    fn new(context: Context, id: Option<Id>, mut interest: Interest) -> Self {
        interest.tools_list_changed &= context.settings().skill_tools == SkillTools::PerSkill;
        Self { changes: Changes::new(context.clone()), context, id, interest, _share: None }
    }

    /// What must come first on a modern subscription.
    pub(crate) fn acknowledgement(&self) -> Option<Frame> {
        let params = json!({"notifications": self.interest});
        self.id
            .is_some()
            .then(|| self.notification("notifications/subscriptions/acknowledged", params))
    }

    /// What says that a modern subscription ends on purpose.
    pub(crate) fn farewell(&self) -> Option<Frame> {
        let id = self.id.as_ref()?;
        let result = json!({"resultType": "complete", "_meta": {meta::SUBSCRIPTION_ID: id}});
        Some(Frame::whole(&json!({"jsonrpc": "2.0", "id": id, "result": result})))
    }

    /// Waits for a change, and says that the listings are stale, and which of the followed files
    /// are. Safe to cancel.
    pub(crate) async fn next(&mut self) -> Vec<Frame> {
        let changed = self.changes.next().await;
        let lists = [
            (self.interest.skills_list_changed, proposal::LIST_CHANGED),
            (self.interest.resources_list_changed, "notifications/resources/list_changed"),
            (self.interest.tools_list_changed, "notifications/tools/list_changed"),
        ];
        let wanted = lists.into_iter().filter(|(is_wanted, _)| *is_wanted);
        let mut frames: Vec<_> =
            wanted.map(|(_, method)| self.notification(method, json!({}))).collect();
        if let Some(Ok(uris)) = self.context.subscriptions.as_ref().map(|uris| uris.lock()) {
            let updated = uris.iter().filter(|uri| changed.affects(uri));
            frames.extend(updated.map(|uri| {
                self.notification("notifications/resources/updated", json!({"uri": uri}))
            }));
        }
        frames
    }

    fn notification(&self, method: &str, mut params: Value) -> Frame {
        if let Some(id) = &self.id {
            params["_meta"] = json!({meta::SUBSCRIPTION_ID: id});
        }
        Frame::whole(&json!({"jsonrpc": "2.0", "method": method, "params": params}))
    }
}
