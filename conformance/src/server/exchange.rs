//! One request and what came of it: the unit of evidence.

use std::fmt::Display;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;
use skillwire_protocol::mcp::Era;

use super::uri;
use crate::{
    check::{Unmet, Verdict, given, show, some, violated},
    wire::NoReply,
};

/// What a request is owed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// Any client would send it.
    Ordinary,
    /// It is owed a response, which may be an error.
    Refusable,
    /// It may go unanswered, unless the check that reads it says otherwise.
    Aside,
}

pub(super) enum Reply {
    Result(Value),
    Error(Value),
    Missing(NoReply),
    /// There is nothing to judge, for this reason.
    Void(&'static str),
}

pub(super) struct Exchange {
    pub(super) era: Era,
    pub(super) purpose: Purpose,
    pub(super) id: u64,
    pub(super) method: &'static str,
    /// The request, as a report shows it.
    pub(super) request: String,
    pub(super) reply: Reply,
    /// The length of the reply.
    pub(super) bytes: usize,
    /// The status under which it came over HTTP.
    pub(super) status: Option<u16>,
}

impl Exchange {
    pub(super) fn result(&self) -> Option<&Value> {
        if let Reply::Result(result) = &self.reply { Some(result) } else { None }
    }

    pub(super) fn error(&self) -> Option<&Value> {
        if let Reply::Error(error) = &self.reply { Some(error) } else { None }
    }

    pub(super) fn code(&self) -> Option<i64> {
        self.error()?["code"].as_i64()
    }

    /// The array under `key` of the result, or none of it.
    pub(super) fn items(&self, key: &str) -> &[Value] {
        self.result().and_then(|result| result[key].as_array()).map_or(&[], Vec::as_slice)
    }

    /// The result, for a check that has nothing to say without one.
    pub(super) fn given_result(&self) -> Verdict<&Value> {
        some(self.result(), "the request had no result")
    }

    /// The result, for a check that concerns the modern era and `methods` alone.
    pub(super) fn modern_result(&self, methods: &[&str]) -> Verdict<&Value> {
        let applies = self.era == Era::Modern && methods.contains(&self.method);
        let reason = "the modern era gave no such result";
        given(applies && self.purpose == Purpose::Ordinary, reason)?;
        some(self.result(), reason)
    }

    pub(super) fn wrong<T>(&self, expected: impl Display, actual: impl Display) -> Verdict<T> {
        violated(&self.request, expected, actual)
    }

    /// A violation that the reply as a whole shows.
    pub(super) fn wrong_reply<T>(&self, expected: impl Display) -> Verdict<T> {
        match &self.reply {
            Reply::Result(result) => {
                self.wrong(expected, format!("the result {}", show(Some(result))))
            }
            Reply::Error(error) => self.wrong(expected, format!("the error {}", show(Some(error)))),
            Reply::Missing(NoReply::Refused(_)) => Err(Unmet::Skipped("the runner was not let in")),
            Reply::Missing(how) => self.wrong(expected, how),
            Reply::Void(reason) => Err(Unmet::Skipped(reason)),
        }
    }

    pub(super) fn succeeds(&self) -> Verdict {
        if self.result().is_some() { Ok(()) } else { self.wrong_reply("a result") }
    }

    pub(super) fn fails_with(&self, code: i64) -> Verdict {
        if self.code() == Some(code) { Ok(()) } else { self.wrong_reply(format!("error {code}")) }
    }

    /// Requires that `object`, a part of the reply, has a `key` of the kind described.
    pub(super) fn field(
        &self,
        object: &Value,
        key: &str,
        kind: impl Display,
        is_right: impl FnOnce(&Value) -> bool,
    ) -> Verdict {
        if object.get(key).is_some_and(is_right) {
            return Ok(());
        }
        let owner = ["uri", "name"].iter().find_map(|key| object[key].as_str());
        let owner = owner.map(|owner| format!(" of {owner:?}")).unwrap_or_default();
        let actual = match object.get(key) {
            None => format!("no `{key}` in {}", show(Some(object))),
            value => show(value),
        };
        self.wrong(format!("`{key}`{owner} to be {kind}"), actual)
    }

    /// As `field`, for a key that may be absent.
    pub(super) fn optional_field(
        &self,
        object: &Value,
        key: &str,
        kind: impl Display,
        is_right: impl FnOnce(&Value) -> bool,
    ) -> Verdict {
        given(object.get(key).is_some(), "the server does not send this optional field")?;
        self.field(object, key, kind, is_right)
    }

    /// The item of a `resources/read` result that stands for `uri`.
    pub(super) fn content(&self, uri: &str) -> Option<&Value> {
        let contents = self.items("contents");
        let named = |item: &&Value| item["uri"].as_str().is_some_and(|it| uri::same(it, uri));
        contents.iter().find(named).or(contents.first())
    }

    /// The bytes of `uri` in a `resources/read` result.
    pub(super) fn file(&self, uri: &str) -> Option<Vec<u8>> {
        let item = self.content(uri).filter(|item| item["uri"].is_string())?;
        match (item["text"].as_str(), item["blob"].as_str()) {
            (Some(text), _) => Some(text.into()),
            (None, blob) => BASE64_STANDARD.decode(blob?.replace(['\r', '\n'], "")).ok(),
        }
    }
}
