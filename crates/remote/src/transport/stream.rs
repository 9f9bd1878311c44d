//! One message on each line of a byte stream.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use skillwire_protocol::{
    jsonrpc::{Id, Message, Request},
    lifecycle::CancelledParams,
    method::Cancelled,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    sync::{mpsc, oneshot},
    task::AbortHandle,
};

use super::{
    address::Stream,
    inbox::{Inbound, Inbox, Reply, encode, notification, too_large},
    process::Process,
};
use crate::{
    base::sync::locked,
    error::{Error, ErrorKind},
};

/// The requests that have no reply yet.
type Waiting = Mutex<HashMap<Id, oneshot::Sender<Reply>>>;

pub(super) struct StreamTransport {
    outbox: mpsc::Sender<Message>,
    waiting: Arc<Waiting>,
    inbox: Arc<Inbox>,
    hang_up: Arc<tokio::sync::Notify>,
    process: Option<Arc<Process>>,
    /// It owns the stream.
    task: AbortHandle,
}

impl StreamTransport {
    pub(super) fn new(
        stream: Box<dyn Stream>,
        process: Option<Process>,
        limit: usize,
        inbox: Arc<Inbox>,
    ) -> Self {
        let (outbox, messages) = mpsc::channel(64);
        let (waiting, hang_up) = (Arc::<Waiting>::default(), Arc::<tokio::sync::Notify>::default());
        let process = process.map(Arc::new);
        let shared =
            (outbox.clone(), waiting.clone(), inbox.clone(), hang_up.clone(), process.clone());
        let task = tokio::spawn(async move {
            let (outbox, waiting, inbox, hang_up, process) = shared;
            let (reader, writer) = tokio::io::split(stream);
            let fault = tokio::select! {
                fault = read(reader, limit, &inbox, &waiting, &outbox) => fault,
                () = write(writer, messages) => None,
                () = hang_up.notified() => None,
            };
            // The stream is closed by now, which asks the process to end.
            let ending = match process {
                Some(process) => process.end().await,
                None => "the server closed the connection".to_owned(),
            };
            inbox.end(fault.unwrap_or_else(|| ErrorKind::Unavailable.because(ending)));
        });
        Self { outbox, waiting, inbox, hang_up, process, task: task.abort_handle() }
    }

    pub(super) async fn send(&self, message: Message) -> Result<(), Error> {
        match self.outbox.send(message).await {
            Ok(()) => Ok(()),
            Err(_) => Err(self.inbox.ended().await),
        }
    }

    pub(super) async fn call(&self, request: Request) -> Reply {
        let (sender, reply) = oneshot::channel();
        {
            let mut waiting = locked(&self.waiting);
            waiting.retain(|_, sender| !sender.is_closed());
            waiting.insert(request.id.clone(), sender);
        }
        self.send(Message::Request(request)).await?;
        tokio::select! {
            biased;
            Ok(reply) = reply => reply,
            cause = self.inbox.ended() => Err(cause),
        }
    }

    /// Tells the server that we no longer wait, if it still reads.
    pub(super) fn cancel(&self, request_id: Id) {
        let params = CancelledParams { request_id, reason: Some("timed out".into()) };
        let _ = self.outbox.try_send(notification::<Cancelled>(params));
    }

    pub(super) async fn close(&self) {
        self.hang_up.notify_one();
        self.inbox.ended().await;
    }
}

impl Drop for StreamTransport {
    fn drop(&mut self) {
        // Not left to the task: the program may exit before that runs again.
        if let Some(process) = self.process.as_ref().filter(|_| !self.inbox.has_ended()) {
            process.kill();
        }
        self.task.abort();
    }
}

/// Reads to the end of the stream, or to a fault.
async fn read(
    reader: impl AsyncRead + Unpin,
    limit: usize,
    inbox: &Inbox,
    waiting: &Waiting,
    outbox: &mpsc::Sender<Message>,
) -> Option<Error> {
    let mut reader = BufReader::with_capacity(64 << 10, reader);
    loop {
        let mut line = Vec::new();
        match (&mut reader).take(limit as u64 + 1).read_until(b'\n', &mut line).await {
            Ok(0) | Err(_) => return None,
            Ok(length) if length > limit => return Some(too_large(limit)),
            Ok(_) => {}
        }
        match inbox.receive(&line) {
            Some(Inbound::Reply(mut id, outcome)) => {
                let mut waiting = locked(waiting);
                // An error with no id can only be for the one request that is waiting.
                if id.is_none() && outcome.is_err() && waiting.len() == 1 {
                    id = waiting.keys().next().cloned();
                }
                if let Some(sender) = id.and_then(|id| waiting.remove(&id)) {
                    let _ = sender.send(outcome);
                }
            }
            // A server that asks and never reads gets no more answers.
            Some(Inbound::Answer(answer)) => _ = outbox.try_send(answer),
            None => {}
        }
        // Endless noise must not keep the timers from running.
        tokio::task::consume_budget().await;
    }
}

/// Never returns: once writing fails, reading finds the end, after any last replies.
async fn write(mut writer: impl AsyncWrite + Unpin, mut messages: mpsc::Receiver<Message>) {
    while let Some(message) = messages.recv().await {
        let _ = writer.write_all((encode(&message) + "\n").as_bytes()).await;
        let _ = writer.flush().await;
    }
}
