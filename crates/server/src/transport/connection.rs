//! A client that stays connected: on a byte stream, or on the old SSE transport.

use std::{collections::HashMap, sync::Arc};

use bytes::Bytes;
use futures_util::{
    FutureExt, StreamExt,
    future::ready,
    stream::{self, BoxStream},
};
use serde_json::value::RawValue;
use skillwire_catalog::CopyStore;
use skillwire_protocol::{
    jsonrpc::{self, ErrorObject, Id},
    lifecycle::CancelledParams,
    method::{Cancelled, Initialized, Listen, Method, Notification, Subscribe, Unsubscribe},
};
use tokio::{
    sync::{OwnedSemaphorePermit, RwLock, Semaphore, mpsc, oneshot, watch},
    task::JoinSet,
};

use crate::{
    caller::Caller,
    methods::listen::Listener,
    rpc::{
        batch::{BATCH_VERSION, Batch, Payload, json_array},
        client::{ClientProfile, agreed_version, initialize_params},
        reply::EncodedMessage,
        request::{Incoming, Request, parse_params},
    },
    server::{Outcome, Server},
};

/// One line or one event for the client.
pub(super) enum Outgoing {
    Message(EncodedMessage),
    /// The reply to a batch, which is made as it is read.
    Batch(BoxStream<'static, Bytes>),
}

impl From<EncodedMessage> for Outgoing {
    fn from(message: EncodedMessage) -> Self {
        Self::Message(message)
    }
}

/// A message's shares of the limits on memory, which it keeps until it has been answered.
pub(super) type Permits = Vec<OwnedSemaphorePermit>;

/// Dropping it stops all work for the client.
pub(super) struct Connection {
    server: Server,
    caller: Caller,
    /// What `initialize` has said of the client.
    session: ClientProfile,
    /// The version of MCP that `initialize` settled.
    version: Option<&'static str>,
    outbox: mpsc::Sender<Outgoing>,
    /// Requests share this, and a batch takes it alone. Nothing can be sent in the middle of a
    /// batch's reply, so another reply could wait there holding the reply budget that the batch needs.
    batch_lock: Arc<RwLock<()>>,
    requests: JoinSet<()>,
    /// Bytes that the unanswered requests may still take up.
    budget: Arc<Semaphore>,
    listeners: JoinSet<()>,
    /// Cancels each open request or subscription.
    cancellers: HashMap<Id, oneshot::Sender<()>>,
    is_initialized: bool,
    closing: watch::Sender<bool>,
}

impl Connection {
    /// Also gives the messages for the client, which end when the connection does. Local paths are
    /// sent only if there is a store for `copies`.
    pub(super) fn new(
        server: Server,
        caller: Caller,
        copies: Option<Arc<CopyStore>>,
    ) -> (Self, mpsc::Receiver<Outgoing>) {
        let (outbox, messages) = mpsc::channel(1);
        let connection = Self {
            budget: Semaphore::new(server.limits().message_bytes).into(),
            server,
            caller,
            session: ClientProfile {
                copies,
                followed_uris: Some(Arc::default()),
                ..ClientProfile::UNKNOWN
            },
            version: None,
            outbox,
            batch_lock: Arc::default(),
            requests: JoinSet::new(),
            listeners: JoinSet::new(),
            cancellers: HashMap::new(),
            is_initialized: false,
            closing: watch::Sender::new(false),
        };
        (connection, messages)
    }

    pub(super) async fn send(&self, message: EncodedMessage) {
        // If the client has gone, the transport is about to drop us.
        let _ = self.outbox.send(message.into()).await;
    }

    /// Completes once nobody reads the messages for the client.
    #[cfg(feature = "http")]
    pub(super) fn gone(&self) -> impl Future<Output = ()> + use<> {
        let outbox = self.outbox.clone();
        async move { outbox.closed().await }
    }

    pub(super) async fn receive(&mut self, payload: Payload, permits: Permits) {
        while self.requests.try_join_next().is_some() || self.listeners.try_join_next().is_some() {}
        self.cancellers.retain(|_, cancel| !cancel.is_closed());
        match payload {
            Payload::Single(Incoming::Request(request)) => self.request(request, permits).await,
            Payload::Single(Incoming::Notification(notification)) => {
                self.notification(&notification)
            }
            Payload::Single(Incoming::Response) => {}
            Payload::Batch(batch) if self.version == Some(BATCH_VERSION) => {
                self.batch(batch, permits).await
            }
            Payload::Batch(_) => self.send(Batch::refusal()).await,
        }
    }

    async fn request(&mut self, request: Request, permits: Permits) {
        let id = request.id.clone();
        let initialize = initialize_params(&request);
        if let Some(params) = &initialize {
            self.session.initialize(params);
            self.version = Some(agreed_version(params));
        }
        let client = self.session.for_request(&request);
        // These take effect before the next message is read.
        if initialize.is_some() || changes_subscriptions(&request) {
            let limit = self.server.limits().subscriptions;
            return match self.server.dispatch(request, client, self.caller.clone()).await {
                Outcome::Reply(message, _) => self.send(message).await,
                Outcome::Listen(_) if self.listeners.len() >= limit => {
                    let why = format!("a connection may have {limit} subscriptions");
                    let error = ErrorObject::invalid_request(why);
                    self.send(EncodedMessage::error(Some(&id), error)).await;
                }
                Outcome::Listen(listener) => {
                    let work = self.listen(*listener);
                    let work = self.cancellable(id, work);
                    self.listeners.spawn(work.map(drop));
                }
            };
        }
        let permit = self.admit(request.size()).await;
        let (server, caller) = (self.server.clone(), self.caller.clone());
        let (outbox, batch_lock) = (self.outbox.clone(), self.batch_lock.clone());
        let work = self.cancellable(id, async move {
            let _held = (permit, permits, batch_lock.read().await);
            if let Outcome::Reply(message, _) = server.dispatch(request, client, caller).await {
                let _ = outbox.send(message.into()).await;
            }
        });
        self.requests.spawn(work.map(drop));
    }

    /// Notifications take effect now. Requests are answered one after another, in one array.
    async fn batch(&mut self, batch: Batch, permits: Permits) {
        let (size, mut replies) = (batch.size(), Vec::new());
        for member in batch.members() {
            match member {
                Ok(Incoming::Request(request)) => {
                    let (id, is_immediate) = (request.id.clone(), changes_subscriptions(&request));
                    let (server, session, caller) =
                        (self.server.clone(), self.session.clone(), self.caller.clone());
                    // Boxed when it starts, so that a member that waits takes little memory.
                    let reply =
                        async move { Box::pin(server.reply(request, &session, caller)).await };
                    replies.push(if is_immediate {
                        ready(Some(reply.await)).boxed()
                    } else {
                        self.cancellable(id, reply).boxed()
                    });
                }
                Ok(Incoming::Notification(notification)) => self.notification(&notification),
                Ok(Incoming::Response) => {}
                Err(refusal) => replies.push(ready(Some(refusal)).boxed()),
            }
        }
        if replies.is_empty() {
            return;
        }
        let permit = self.admit(size).await;
        let (outbox, batch_lock) = (self.outbox.clone(), self.batch_lock.clone());
        self.requests.spawn(async move {
            let held = (permit, permits, batch_lock.write_owned().await);
            let replies = stream::unfold((replies.into_iter(), held), async |(mut rest, held)| {
                Some((rest.next()?.await, (rest, held)))
            });
            if let Some(array) = json_array(replies.filter_map(ready)).await {
                let _ = outbox.send(Outgoing::Batch(array)).await;
            }
        });
    }

    /// Waits until one more request of `size` bytes is within the connection's limits.
    async fn admit(&mut self, size: usize) -> Option<OwnedSemaphorePermit> {
        if self.requests.len() >= self.server.limits().open_requests {
            self.requests.join_next().await;
        }
        let size = size.min(self.server.limits().message_bytes);
        self.budget.clone().acquire_many_owned(size as u32).await.ok()
    }

    /// `work`, which ends with `None` if the client cancels `id`.
    fn cancellable<F: Future>(
        &mut self,
        id: Id,
        work: F,
    ) -> impl Future<Output = Option<F::Output>> + use<F> {
        let (cancel, cancelled) = oneshot::channel();
        self.cancellers.insert(id, cancel);
        let work = Box::pin(work);
        async move {
            tokio::select! {
                biased;
                Ok(()) = cancelled => None,
                output = work => Some(output),
            }
        }
    }

    fn notification(&mut self, notification: &jsonrpc::Notification) {
        match notification.method.as_str() {
            Cancelled::NAME => {
                let params = parse_params(notification.params.as_deref().map(RawValue::get));
                if let Ok(CancelledParams { request_id, .. }) = params
                    && let Some(cancel) = self.cancellers.remove(&request_id)
                {
                    let _ = cancel.send(());
                }
            }
            Initialized::NAME if !self.is_initialized => {
                self.is_initialized = true;
                let context = self.server.context(self.session.clone(), self.caller.clone());
                self.listeners.spawn(self.listen(Listener::legacy(context)));
            }
            _ => {}
        }
    }

    /// Sends a subscription's messages until the connection closes.
    fn listen(&self, listener: Listener) -> impl Future<Output = ()> + use<> {
        let (outbox, mut closing) = (self.outbox.clone(), self.closing.subscribe());
        let mut messages = listener.into_stream(async move { _ = closing.changed().await });
        async move {
            while let Some(message) = messages.next().await
                && outbox.send(message.into()).await.is_ok()
            {}
        }
    }

    /// Answers what has been asked, and ends the subscriptions.
    pub(super) async fn close(mut self) {
        while self.requests.join_next().await.is_some() {}
        self.closing.send_replace(true);
        while self.listeners.join_next().await.is_some() {}
    }
}

fn changes_subscriptions(request: &Request) -> bool {
    matches!(request.method.as_str(), Listen::NAME | Subscribe::NAME | Unsubscribe::NAME)
}
