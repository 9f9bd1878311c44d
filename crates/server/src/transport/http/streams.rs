//! Limits the streams of events, which keep their connections for as long as the clients like.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use axum::http::{
    HeaderValue, StatusCode,
    header::{CONNECTION, RETRY_AFTER},
};
use skillwire_protocol::jsonrpc::{ErrorObject, Id};

use crate::{caller::Caller, gate::response::Refusal, rpc::reply::EncodedMessage};

/// Counts the open streams, in all and for each caller.
pub(super) struct Streams(Arc<Mutex<Counts>>);

struct Counts {
    free: usize,
    by_caller: HashMap<String, usize>,
}

/// The right to one stream, until it is dropped.
pub(super) struct StreamPermit {
    counts: Arc<Mutex<Counts>>,
    caller: Option<String>,
}

fn lock(counts: &Mutex<Counts>) -> MutexGuard<'_, Counts> {
    counts.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Streams {
    /// Streams may take three quarters of the connections. The rest are for requests and probes.
    pub(super) fn within(connections: usize) -> Self {
        let free = connections - connections.div_ceil(4);
        Self(Arc::new(Mutex::new(Counts { free, by_caller: HashMap::new() })))
    }

    /// Counts one more stream for `caller`. `id` is that of the request that asks for it, if any.
    ///
    /// A named caller may have three quarters of what the others leave, so some are always left for
    /// the next. Callers with no name cannot be told apart, and only the total limits them.
    pub(super) fn open(&self, caller: &Caller, id: Option<&Id>) -> Result<StreamPermit, Refusal> {
        let refuse = |status, why| {
            Refusal::of(status, EncodedMessage::error(id, ErrorObject::invalid_request(why)))
                .with(RETRY_AFTER, HeaderValue::from_static("5"))
                // Otherwise the refused client would keep the connection all the same.
                .with(CONNECTION, HeaderValue::from_static("close"))
        };
        let mut counts = lock(&self.0);
        let Some(free) = counts.free.checked_sub(1) else {
            let why = "the server has too many open streams; try again later";
            return Err(refuse(StatusCode::SERVICE_UNAVAILABLE, why));
        };
        if let Some(name) = caller.name() {
            let held = counts.by_caller.entry(name.into()).or_default();
            if *held > 0 && *held >= free.saturating_mul(3) {
                let why = "this caller has too many open streams; close one, or try again later";
                return Err(refuse(StatusCode::TOO_MANY_REQUESTS, why));
            }
            *held += 1;
        }
        counts.free = free;
        Ok(StreamPermit { counts: self.0.clone(), caller: caller.name().map(Into::into) })
    }
}

impl Drop for StreamPermit {
    fn drop(&mut self) {
        let mut counts = lock(&self.counts);
        counts.free += 1;
        if let Some(name) = self.caller.take()
            && let Some(held @ 2..) = counts.by_caller.remove(&name)
        {
            counts.by_caller.insert(name, held - 1);
        }
    }
}
