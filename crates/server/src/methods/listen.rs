//! Tells one client what has changed among the skills that it can see.

use std::sync::{Arc, Mutex};

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use serde_json::value::to_raw_value;
use skillwire_protocol::{
    Dialect,
    jsonrpc::{self, Id, Message, Response},
    lifecycle::{Empty, ResultFields, WithMeta},
    method::{
        Acknowledged, Notification, PromptsChanged, ResourceUpdated, ResourcesChanged,
        SkillsChanged, ToolsChanged,
    },
    resource::UriParams,
    subscription::{ListenParams, NotificationFilter, SubscriptionMeta},
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::context::Context;
use crate::{
    rpc::{client::FollowedUris, reply::EncodedMessage},
    view::changes::ChangeFeed,
};

pub(crate) struct Listener {
    /// Of the `subscriptions/listen` request. The legacy era has none.
    id: Option<Id>,
    filter: NotificationFilter,
    followed_uris: Option<FollowedUris>,
    changes: ChangeFeed,
    /// Its part of the memory that all subscriptions share.
    _permit: Option<OwnedSemaphorePermit>,
}

impl Listener {
    /// A modern client gets what it asks for, as far as the server has it and the limits allow.
    pub(crate) fn modern(
        mut context: Context,
        id: Id,
        params: ListenParams,
        budget: &Arc<Semaphore>,
    ) -> Self {
        let mut filter = params.notifications;
        filter.skills_list_changed &= context.settings.serves(Dialect::Proposal);
        let uris = &mut filter.resource_subscriptions;
        uris.retain(|uri| uri.len() <= context.view.limits().followed_uri_bytes);
        uris.truncate(context.view.limits().followed_uris);
        // Each is held twice: in the filter, and in the set.
        let bytes: usize = uris.iter().map(|uri| 2 * (uri.len() + 64)).sum();
        let permit = budget.clone().try_acquire_many_owned(bytes.try_into().unwrap_or(u32::MAX));
        if permit.is_err() {
            // The acknowledgement tells the client that it follows none.
            uris.clear();
        }
        uris.shrink_to_fit();
        context.client.followed_uris = Some(Arc::new(Mutex::new(uris.iter().cloned().collect())));
        Self { id: Some(id), _permit: permit.ok(), ..Self::new(context, filter) }
    }

    /// A legacy client gets all that it can understand.
    pub(crate) fn legacy(context: Context) -> Self {
        let filter = NotificationFilter {
            skills_list_changed: context.dialect() != Some(Dialect::Extension),
            resources_list_changed: true,
            tools_list_changed: true,
            prompts_list_changed: true,
            resource_subscriptions: Vec::new(),
        };
        Self::new(context, filter)
    }

    fn new(context: Context, mut filter: NotificationFilter) -> Self {
        filter.tools_list_changed &= context.settings.per_skill_toolset().is_some();
        filter.prompts_list_changed &= context.settings.has_prompts;
        let followed_uris = context.client.followed_uris;
        Self {
            id: None,
            filter,
            followed_uris,
            changes: ChangeFeed::new(context.view),
            _permit: None,
        }
    }

    /// All the messages of the subscription, which ends when `closing` completes.
    pub(crate) fn into_stream(
        self,
        closing: impl Future<Output = ()> + Send + 'static,
    ) -> BoxStream<'static, EncodedMessage> {
        let (first, last) = (self.acknowledgement(), self.final_result());
        let changes = stream::unfold(self, async |mut listener| {
            Some((stream::iter(listener.next().await), listener))
        });
        let changes = changes.take_until(closing).flatten();
        stream::iter(first).chain(changes).chain(stream::iter(last)).boxed()
    }

    /// The message that must come first on a modern subscription.
    fn acknowledgement(&self) -> Option<EncodedMessage> {
        self.id.as_ref()?;
        Some(self.notification::<Acknowledged>(ListenParams { notifications: self.filter.clone() }))
    }

    /// The result that says that a modern subscription ends on purpose.
    fn final_result(&self) -> Option<EncodedMessage> {
        let result = ResultFields::complete(SubscriptionMeta { id: self.id.clone()? });
        let outcome = Ok(to_raw_value(&result).expect("our types are JSON"));
        Some(EncodedMessage::new(&Message::Response(Response { id: self.id.clone(), outcome })))
    }

    /// Waits for a change, and says that the listings are stale, and which of the followed files
    /// are.
    async fn next(&mut self) -> Vec<EncodedMessage> {
        let changed = self.changes.next().await;
        let mut messages = Vec::new();
        if self.filter.skills_list_changed {
            messages.push(self.notification::<SkillsChanged>(Empty));
        }
        if self.filter.resources_list_changed {
            messages.push(self.notification::<ResourcesChanged>(Empty));
        }
        if self.filter.tools_list_changed {
            messages.push(self.notification::<ToolsChanged>(Empty));
        }
        if self.filter.prompts_list_changed {
            messages.push(self.notification::<PromptsChanged>(Empty));
        }
        if let Some(Ok(uris)) = self.followed_uris.as_ref().map(|uris| uris.lock()) {
            for uri in uris.iter().filter(|uri| changed.affects(uri)) {
                messages.push(self.notification::<ResourceUpdated>(UriParams { uri: uri.clone() }));
            }
        }
        messages
    }

    fn notification<N: Notification>(&self, params: N::Params) -> EncodedMessage {
        let meta = self.id.clone().map(|id| SubscriptionMeta { id });
        let params = Some(to_raw_value(&WithMeta { params, meta }).expect("our types are JSON"));
        let notification = jsonrpc::Notification { method: N::NAME.into(), params };
        EncodedMessage::new(&Message::Notification(notification))
    }
}
