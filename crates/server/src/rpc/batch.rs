//! JSON-RPC batches: an array of messages in, and an array of replies out.

use bytes::Bytes;
use futures_util::{
    Stream, StreamExt,
    stream::{self, BoxStream},
};
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use skillwire_protocol::{
    jsonrpc::ErrorObject,
    method::{Initialize, Method},
};

use super::{reply::EncodedMessage, request::Incoming};
use crate::limits::Limits;

/// The only version of MCP that has batches. The next one removed them.
pub(crate) const BATCH_VERSION: &str = "2025-03-26";

/// What one line or one HTTP body holds.
pub(crate) enum Payload {
    Single(Incoming),
    Batch(Batch),
}

/// The members of a batch. They are kept as text, which takes less memory than parsed messages.
pub(crate) struct Batch(Vec<Box<RawValue>>);

impl Payload {
    /// The error is the reply to send.
    pub(crate) fn parse(bytes: &[u8], limits: &Limits) -> Result<Self, EncodedMessage> {
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
        if text.starts_with(b"[")
            // Counting allocates nothing, however many members there are.
            && let Ok(members) = serde_json::from_slice::<Vec<IgnoredAny>>(text)
        {
            if !(1..=limits.batch_messages).contains(&members.len()) {
                let why = format!("a batch must have from 1 to {} messages", limits.batch_messages);
                return Err(EncodedMessage::error(None, ErrorObject::invalid_request(why)));
            }
            if let Ok(members) = serde_json::from_slice(text) {
                return Ok(Self::Batch(Batch(members)));
            }
        }
        // This also words the error for an array that is not valid JSON.
        Incoming::parse(bytes).map(Self::Single)
    }
}

impl Batch {
    /// The reply to a batch from a client that does not use [`BATCH_VERSION`].
    pub(crate) fn refusal() -> EncodedMessage {
        let why = format!("only MCP {BATCH_VERSION} has batches; send each message by itself");
        EncodedMessage::error(None, ErrorObject::invalid_request(why))
    }

    /// About how many bytes it holds once its members are parsed.
    pub(crate) fn size(&self) -> usize {
        const OVERHEAD: usize = 1 << 10;
        self.0.iter().map(|member| member.get().len() + OVERHEAD).sum()
    }

    /// Each member in order, or the reply that refuses it.
    pub(crate) fn members(self) -> impl Iterator<Item = Result<Incoming, EncodedMessage>> {
        self.0.into_iter().map(|member| {
            let message = Incoming::parse(member.get().as_bytes())?;
            let Incoming::Request(request) = &message else { return Ok(message) };
            let why = if request.method == Initialize::NAME {
                "`initialize` cannot be part of a batch; send it by itself"
            } else if request.meta.protocol_version.as_ref().is_some_and(|it| it != BATCH_VERSION) {
                "the version of MCP in `_meta` has no batches; send the request by itself"
            } else {
                return Ok(message);
            };
            Err(EncodedMessage::error(Some(&request.id), ErrorObject::invalid_request(why)))
        })
    }
}

/// The bytes of a JSON array of `replies`, or `None` if there are none: JSON-RPC forbids `[]`.
///
/// A reply is made only when the one before has been taken. To collect them first would hold them
/// all in memory, and would wait for ever for the reply budget that the earlier ones take up.
pub(crate) async fn json_array(
    replies: impl Stream<Item = EncodedMessage> + Send + 'static,
) -> Option<BoxStream<'static, Bytes>> {
    let element = |separator: &'static str, EncodedMessage([head, body, end])| {
        stream::iter([separator.into(), head, body, end])
    };
    let mut replies = replies.boxed();
    let first = element("[", replies.next().await?);
    let rest = replies.flat_map(move |reply| element(",", reply));
    Some(first.chain(rest).chain(stream::iter(["]".into()])).boxed())
}
