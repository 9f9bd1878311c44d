//! A client that stays connected: on a byte stream, or on the old SSE transport.

use std::{collections::HashMap, sync::Arc};

use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::{
    sync::{Semaphore, mpsc, watch},
    task::{AbortHandle, JoinSet},
};

use crate::{
    Caller, Server,
    listen::Listener,
    methods::LISTEN,
    peer::{Initialize, Session},
    rpc::{self, Error, Frame, Id, MAX_MESSAGE, Message, Request},
    server::Outcome,
};

/// Past this many unanswered requests, the client's next one waits.
const MAX_REQUESTS: usize = 32;
const MAX_LISTENERS: usize = 32;

/// Dropping it stops all work for the client.
pub(super) struct Connection {
    server: Server,
    caller: Caller,
    session: Session,
    outbox: mpsc::Sender<Frame>,
    requests: JoinSet<()>,
    /// Bytes that the unanswered requests may still take up.
    budget: Arc<Semaphore>,
    listeners: JoinSet<()>,
    by_id: HashMap<Id, AbortHandle>,
    is_initialized: bool,
    closing: watch::Sender<bool>,
}

impl Connection {
    /// Also gives the messages for the client, which end when the connection does.
    pub(super) fn new(server: Server, caller: Caller) -> (Self, mpsc::Receiver<Frame>) {
        let (outbox, frames) = mpsc::channel(1);
        let connection = Self {
            server,
            caller,
            session: Session { declared: None, subscriptions: Some(Default::default()) },
            outbox,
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
        let _ = self.outbox.send(frame).await;
    }

    /// Completes once nobody reads the messages for the client.
    #[cfg(feature = "http")]
    pub(super) fn gone(&self) -> impl Future<Output = ()> + use<> {
        let outbox = self.outbox.clone();
        async move { outbox.closed().await }
    }

    pub(super) async fn receive(&mut self, message: Message) {
        match message {
            Message::Request(request) => self.request(request).await,
            Message::Notification { method, params } => {
                self.notification(&method, params.as_deref())
            }
            Message::Response => {}
        }
    }

    async fn request(&mut self, request: Request) {
        while self.requests.try_join_next().is_some() || self.listeners.try_join_next().is_some() {}
        self.by_id.retain(|_, task| !task.is_finished());
        let (id, opening) = (request.id.clone(), Initialize::of(&request));
        if let Some(opening) = &opening {
            self.session.declared = opening.capabilities.declared();
        }
        // These take effect before the next message is read.
        if opening.is_some() || request.method == LISTEN || request.method.ends_with("subscribe") {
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
                    let task = self.listen(*listener);
                    self.by_id.insert(id, task);
                }
            };
        }
        if self.requests.len() >= MAX_REQUESTS {
            self.requests.join_next().await;
        }
        let size = request.size().min(MAX_MESSAGE) as u32;
        let share = self.budget.clone().acquire_many_owned(size).await;
        let (server, session, caller) =
            (self.server.clone(), self.session.clone(), self.caller.clone());
        let outbox = self.outbox.clone();
        let task = self.requests.spawn(async move {
            if let Outcome::Reply(frame, _) = server.handle(request, &session, caller).await {
                let _ = outbox.send(frame).await;
            }
            drop(share);
        });
        self.by_id.insert(id, task);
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
                id.and_then(|id| self.by_id.remove(&id)).inspect(|task| task.abort());
            }
            "notifications/initialized" if !std::mem::replace(&mut self.is_initialized, true) => {
                self.listen(Listener::legacy(&self.server, &self.session, self.caller.clone()));
            }
            _ => {}
        }
    }

    fn listen(&mut self, mut listener: Listener) -> AbortHandle {
        let (outbox, mut closing) = (self.outbox.clone(), self.closing.subscribe());
        self.listeners.spawn(async move {
            let (mut frames, mut is_open) = (Vec::from_iter(listener.acknowledgement()), true);
            loop {
                for frame in frames {
                    is_open &= outbox.send(frame).await.is_ok();
                }
                if !is_open {
                    return;
                }
                (frames, is_open) = tokio::select! {
                    frames = listener.next() => (frames, true),
                    _ = closing.changed() => (Vec::from_iter(listener.farewell()), false),
                };
            }
        })
    }

    /// Answers what has been asked, and ends the subscriptions.
    pub(super) async fn close(mut self) {
        while self.requests.join_next().await.is_some() {}
        self.closing.send_replace(true);
        while self.listeners.join_next().await.is_some() {}
    }
}
