//! One message on each line of a byte stream.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use jsonrpsee::core::ClientError;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    sync::{mpsc, oneshot},
    task::AbortHandle,
};

use super::{Inbound, Reply, Signals, process::Process, too_large};
use crate::{Error, ErrorKind, registry::locked};

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

type Waiting = Mutex<HashMap<u64, oneshot::Sender<Reply>>>;

pub(super) struct Link {
    outbox: mpsc::Sender<Value>,
    waiting: Arc<Waiting>,
    signals: Arc<Signals>,
    hang_up: Arc<tokio::sync::Notify>,
    process: Option<Arc<Process>>,
    /// It owns the stream.
    task: AbortHandle,
}

impl Link {
    pub(super) fn new(
        stream: Box<dyn Stream>,
        process: Option<Process>,
        limit: usize,
        signals: Arc<Signals>,
    ) -> Self {
        let (outbox, messages) = mpsc::channel(64);
        let (waiting, hang_up) = (Arc::<Waiting>::default(), Arc::<tokio::sync::Notify>::default());
        let process = process.map(Arc::new);
        let shared =
            (outbox.clone(), waiting.clone(), signals.clone(), hang_up.clone(), process.clone());
        let task = tokio::spawn(async move {
            let (outbox, waiting, signals, hang_up, process) = shared;
            let (reader, writer) = tokio::io::split(stream);
            let fault = tokio::select! {
                fault = read(reader, limit, &signals, &waiting, &outbox) => fault,
                () = write(writer, messages) => None,
                () = hang_up.notified() => None,
            };
            // The stream is closed by now, which asks the process to end.
            let ending = match process {
                Some(process) => process.end().await,
                None => "the server closed the connection".to_owned(),
            };
            signals.end(fault.unwrap_or_else(|| ErrorKind::Unavailable.because(ending)));
        });
        Self { outbox, waiting, signals, hang_up, process, task: task.abort_handle() }
    }

    pub(super) async fn send(&self, message: Value) -> Result<(), ClientError> {
        match self.outbox.send(message).await {
            Ok(()) => Ok(()),
            Err(_) => Err(self.signals.ended().await.into()),
        }
    }

    pub(super) async fn call(&self, id: u64, message: Value) -> Reply {
        let (sender, reply) = oneshot::channel();
        {
            let mut waiting = locked(&self.waiting);
            waiting.retain(|_, sender| !sender.is_closed());
            waiting.insert(id, sender);
        }
        self.send(message).await?;
        tokio::select! {
            biased;
            Ok(reply) = reply => reply,
            cause = self.signals.ended() => Err(cause.into()),
        }
    }

    /// Tells the server that we no longer wait, if it still reads.
    pub(super) fn cancel(&self, id: u64) {
        let params = json!({"requestId": id, "reason": "timed out"});
        let message =
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params});
        let _ = self.outbox.try_send(message);
    }

    pub(super) async fn close(&self) {
        self.hang_up.notify_one();
        self.signals.ended().await;
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // Not left to the task: the program may exit before that runs again.
        if let Some(process) = self.process.as_ref().filter(|_| !self.signals.has_ended()) {
            process.kill();
        }
        self.task.abort();
    }
}

/// Reads to the end of the stream, or to a fault.
async fn read(
    reader: impl AsyncRead + Unpin,
    limit: usize,
    signals: &Signals,
    waiting: &Waiting,
    outbox: &mpsc::Sender<Value>,
) -> Option<Error> {
    let mut reader = BufReader::with_capacity(64 << 10, reader);
    loop {
        let mut line = Vec::new();
        match (&mut reader).take(limit as u64 + 1).read_until(b'\n', &mut line).await {
            Ok(0) | Err(_) => return None,
            Ok(length) if length > limit => return Some(too_large(limit)),
            Ok(_) => {}
        }
        match signals.sort(&line) {
            Some(Inbound::Response(id, outcome)) => {
                let mut waiting = locked(waiting);
                let only = waiting
                    .keys()
                    .next()
                    .copied()
                    .filter(|_| waiting.len() == 1 && outcome.is_err());
                if let Some(sender) = id.or(only).and_then(|id| waiting.remove(&id)) {
                    let _ = sender.send(outcome);
                }
            }
            // A server that asks and never reads gets no more answers.
            Some(Inbound::Request(answer)) => _ = outbox.try_send(answer),
            None => {}
        }
        // Endless noise must not keep the timers from running.
        tokio::task::consume_budget().await;
    }
}

/// Never returns: once writing fails, reading finds the end, after any last replies.
async fn write(mut writer: impl AsyncWrite + Unpin, mut messages: mpsc::Receiver<Value>) {
    while let Some(message) = messages.recv().await {
        let _ = writer.write_all(format!("{message}\n").as_bytes()).await;
        let _ = writer.flush().await;
    }
}
