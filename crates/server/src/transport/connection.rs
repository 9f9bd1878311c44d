//! A client that stays connected: on a byte stream, or on the old SSE transport.

use std::{collections::HashMap, sync::Arc};

use bytes::Bytes;
use futures_util::{
    FutureExt, StreamExt,
    future::ready,
    stream::{self, BoxStream},
};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::{
    sync::{OwnedSemaphorePermit, RwLock, Semaphore, mpsc, oneshot, watch},
    task::JoinSet,
};

use crate::{
    Caller, Server,
    listen::Listener,
    methods::LISTEN,
    peer::{Initialize, Session},
    rpc::{self, BATCH_VERSION, Batch, Error, Frame, Id, MAX_MESSAGE, Message, Payload, Request},
    server::Outcome,
};

/// Past this many unanswered requests, the client's next one waits.
const MAX_REQUESTS: usize = 32;
const MAX_LISTENERS: usize = 32;

/// One line or one event for the client.
pub(super) enum Outgoing {
    Message(Frame),
    /// The reply to a batch, which is made as it is read.
    Batch(BoxStream<'static, Bytes>),
}

impl From<Frame> for Outgoing {
    fn from(frame: Frame) -> Self {
        Self::Message(frame)
    }
}

/// A message's shares of the limits on memory, which it keeps until it has been answered.
pub(super) type Permits = Vec<OwnedSemaphorePermit>;

/// Dropping it stops all work for the client.
pub(super) struct Connection {
    server: Server,
    caller: Caller,
    session: Session,
    /// The version of MCP that `initialize` settled.
    version: Option<&'static str>,
    outbox: mpsc::Sender<Outgoing>,
    /// Requests share this, and a batch takes it alone. Nothing can be sent in the middle of a
    /// batch's reply, so another reply could wait there holding the room that the batch needs.
    turn: Arc<RwLock<()>>,
    requests: JoinSet<()>,
    /// Bytes that the unanswered requests may still take up.
    budget: Arc<Semaphore>,
    listeners: JoinSet<()>,
    /// Cancels each open request or subscription.
    by_id: HashMap<Id, oneshot::Sender<()>>,
    is_initialized: bool,
    closing: watch::Sender<bool>,
}

impl Connection {
    /// Also gives the messages for the client, which end when the connection does.
    pub(super) fn new(server: Server, caller: Caller) -> (Self, mpsc::Receiver<Outgoing>) {
        let (outbox, frames) = mpsc::channel(1);
        let connection = Self {
            server,
            caller,
            session: Session { declared: None, subscriptions: Some(Default::default()) },
            version: None,
            outbox,
            turn: Arc::default(),
            requests: JoinSet::new(),
            budget: Semaphore::new(MAX_MESSAGE).into(),
            listeners: JoinSet::new(),
            by_id: HashMap::new(),
            is_initialized: false,
            closing: watch::Sender::new(false),
        };
        (connection, frames)
    }

    pub(super) async fn send(&self, frame: Frame) {
        // If the client has gone, the transport is about to drop us.
        let _ = self.outbox.send(frame.into()).await;
    }

    /// Completes once nobody reads the messages for the client.
    #[cfg(feature = "http")]
    pub(super) fn gone(&self) -> impl Future<Output = ()> + use<> {
        let outbox = self.outbox.clone();
        async move { outbox.closed().await }
    }

    pub(super) async fn receive(&mut self, payload: Payload, permits: Permits) {
        while self.requests.try_join_next().is_some() || self.listeners.try_join_next().is_some() {}
        self.by_id.retain(|_, cancel| !cancel.is_closed());
        match payload {
            Payload::Single(Message::Request(request)) => self.request(request, permits).await,
            Payload::Single(Message::Notification { method, params }) => {
                self.notification(&method, params.as_deref())
            }
            Payload::Single(Message::Response) => {}
            Payload::Batch(batch) if self.version == Some(BATCH_VERSION) => {
                self.batch(batch, permits).await
            }
            Payload::Batch(_) => self.send(Batch::refusal()).await,
        }
    }

    async fn request(&mut self, request: Request, permits: Permits) {
        let (id, opening) = (request.id.clone(), Initialize::of(&request));
        if let Some(opening) = &opening {
            self.session.declared = opening.capabilities.declared();
            self.version = Some(opening.version());
        }
        // These take effect before the next message is read.
        if opening.is_some() || changes_subscriptions(&request) {
            return match self.server.handle(request, &self.session, self.caller.clone()).await {
                Outcome::Reply(frame, _) => self.send(frame).await,
                Outcome::Listen(_) if self.listeners.len() >= MAX_LISTENERS => {
                    self.send(Frame::error(
                        Some(&id),
                        &Error::request("a connection may have 32 subscriptions"),
                    ))
                    .await;
                }
                Outcome::Listen(listener) => {
                    let work = self.listen(*listener);
                    let work = self.cancellable(id, work);
                    self.listeners.spawn(work.map(drop));
                }
            };
        }
        let share = self.admit(request.size()).await;
        let (server, session, caller) =
            (self.server.clone(), self.session.clone(), self.caller.clone());
        let (outbox, turn) = (self.outbox.clone(), self.turn.clone());
        let work = self.cancellable(id, async move {
            let _held = (share, permits, turn.read().await);
            if let Outcome::Reply(frame, _) = server.handle(request, &session, caller).await {
                let _ = outbox.send(frame.into()).await;
            }
        });
        self.requests.spawn(work.map(drop));
    }

    /// Notifications take effect now. Requests are answered one after another, in one array.
    async fn batch(&mut self, batch: Batch, permits: Permits) {
        let (size, mut replies) = (batch.size(), Vec::new());
        for member in batch.members() {
            match member {
                Ok(Message::Request(request)) => {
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
                Ok(Message::Notification { method, params }) => {
                    self.notification(&method, params.as_deref())
                }
                Ok(Message::Response) => {}
                Err(refusal) => replies.push(ready(Some(refusal)).boxed()),
            }
        }
        if replies.is_empty() {
            return;
        }
        let share = self.admit(size).await;
        let (outbox, turn) = (self.outbox.clone(), self.turn.clone());
        self.requests.spawn(async move {
            let held = (share, permits, turn.write_owned().await);
            let replies = stream::unfold((replies.into_iter(), held), async |(mut rest, held)| {
                Some((rest.next()?.await, (rest, held)))
            });
            if let Some(array) = rpc::json_array(replies.filter_map(ready)).await {
                let _ = outbox.send(Outgoing::Batch(array)).await;
            }
        });
    }

    /// Waits until one more request of `size` bytes is within the connection's limits.
    async fn admit(&mut self, size: usize) -> Option<OwnedSemaphorePermit> {
        if self.requests.len() >= MAX_REQUESTS {
            self.requests.join_next().await;
        }
        self.budget.clone().acquire_many_owned(size.min(MAX_MESSAGE) as u32).await.ok()
    }

    /// `work`, which ends with `None` if the client cancels `id`.
    fn cancellable<F: Future>(
        &mut self,
        id: Id,
        work: F,
    ) -> impl Future<Output = Option<F::Output>> + use<F> {
        let (cancel, cancelled) = oneshot::channel();
        self.by_id.insert(id, cancel);
        let work = Box::pin(work);
        async move {
            tokio::select! {
                biased;
                Ok(()) = cancelled => None,
                output = work => Some(output),
            }
        }
    }

    fn notification(&mut self, method: &str, params: Option<&str>) {
        #[derive(Deserialize)]
        struct Cancelled {
            #[serde(rename = "requestId")]
            id: Box<RawValue>,
        }
        match method {
            "notifications/cancelled" => {
                let id = rpc::parse(params).ok().and_then(|Cancelled { id }| Id::parse(&id));
                if let Some(cancel) = id.and_then(|id| self.by_id.remove(&id)) {
                    let _ = cancel.send(());
                }
            }
            "notifications/initialized" if !std::mem::replace(&mut self.is_initialized, true) => {
                let listener = Listener::legacy(&self.server, &self.session, self.caller.clone());
                self.listeners.spawn(self.listen(listener));
            }
            _ => {}
        }
    }

    fn listen(&self, mut listener: Listener) -> impl Future<Output = ()> + use<> {
        let (outbox, mut closing) = (self.outbox.clone(), self.closing.subscribe());
        async move {
            let (mut frames, mut is_open) = (Vec::from_iter(listener.acknowledgement()), true);
            loop {
                for frame in frames {
                    is_open &= outbox.send(frame.into()).await.is_ok();
                }
                if !is_open {
                    return;
                }
                (frames, is_open) = tokio::select! {
                    frames = listener.next() => (frames, true),
                    _ = closing.changed() => (Vec::from_iter(listener.farewell()), false),
                };
            }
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
    request.method == LISTEN || request.method.ends_with("subscribe")
}
