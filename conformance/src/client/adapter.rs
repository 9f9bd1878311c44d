//! The program around the client under test, and the contract that it keeps.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use serde_json::{Value, json};
use skillwire_protocol::{Dialect, mcp::Era};

use super::sync::locked;
use crate::{
    Check, Error, Level, Target,
    check::{Unmet, Verdict, given, show, violated},
    ledger::Ledger,
    wire::{Lines, NoReply},
};

const ID: &str = "adapter.answers";

/// Each may cost a whole timeout, so after this many no more cases are begun.
const MOST_BREACHES: usize = 4;

pub(super) fn check() -> Check {
    let requirement = "Answer each command in time, with one line of JSON as the contract has it.";
    Check::new(ID, Level::Must, requirement).vital()
}

/// Something that a client may say it lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trait {
    Proposal,
    Extension,
    Legacy,
    Modern,
    Prompt,
    Listing,
    Servers,
    Files,
    Cache,
    Approval,
}

impl Trait {
    pub(super) const ALL: [Self; 10] = [
        Self::Proposal,
        Self::Extension,
        Self::Legacy,
        Self::Modern,
        Self::Prompt,
        Self::Listing,
        Self::Servers,
        Self::Files,
        Self::Cache,
        Self::Approval,
    ];

    pub(super) fn name(self) -> &'static str {
        self.words().0
    }

    /// Its name in the contract, and the reason for a skip.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Proposal => ("proposal", "the client lacks the proposal's dialect"),
            Self::Extension => ("extension", "the client lacks the extension's dialect"),
            Self::Legacy => ("legacy", "the client lacks the legacy era"),
            Self::Modern => ("modern", "the client lacks the modern era"),
            Self::Prompt => ("prompt", "the client writes no text for a model"),
            Self::Listing => ("listing", "the client keeps no listing of its own"),
            Self::Servers => ("servers", "the client takes one server only"),
            Self::Files => ("files", "the client reads no supporting files"),
            Self::Cache => ("cache", "the client has no cache"),
            Self::Approval => ("approval", "the client asks for no approval"),
        }
    }
}

pub(super) struct Adapter {
    target: Target,
    pub(super) timeout: Duration,
    lacks: Vec<Trait>,
    breaches: AtomicUsize,
    /// How it has kept the contract.
    ledger: Mutex<Ledger>,
    /// Why the runner could not do its own part.
    error: Mutex<Option<Error>>,
}

impl Adapter {
    pub(super) fn new(target: Target, timeout: Duration, ledger: Ledger) -> Self {
        let (breaches, ledger, error) = (AtomicUsize::new(0), ledger.into(), Mutex::default());
        Self { target, timeout, lacks: Vec::new(), breaches, ledger, error }
    }

    pub(super) async fn describe(&mut self) -> Verdict {
        let expected = format!(
            "`lacks`, an array that leaves a dialect and an era, of any of {}",
            Trait::ALL.map(Trait::name).join(", ")
        );
        let read = |answer: &Value| {
            let named = |name: &Value| Trait::ALL.into_iter().find(|it| name == it.name());
            let lacks: Vec<_> =
                answer["lacks"].as_array()?.iter().map(named).collect::<Option<_>>()?;
            let has_one = |pair: [Trait; 2]| pair.iter().any(|it| !lacks.contains(it));
            (has_one([Trait::Proposal, Trait::Extension])
                && has_one([Trait::Legacy, Trait::Modern]))
            .then_some(lacks)
        };
        let (mut process, command) = (Some(self.start()?), json!({"do": "describe"}));
        self.lacks = self.ask(&mut process, &command, "describe", &expected, read).await?;
        Ok(())
    }

    pub(super) fn needs(&self, wanted: Trait) -> Verdict {
        given(!self.lacks.contains(&wanted), wanted.words().1)
    }

    pub(super) fn speaks(&self, dialect: Dialect, era: Era) -> Verdict {
        self.needs(if dialect == Dialect::Proposal { Trait::Proposal } else { Trait::Extension })?;
        self.needs(if era == Era::Legacy { Trait::Legacy } else { Trait::Modern })
    }

    pub(super) fn start(&self) -> Verdict<Lines> {
        let is_usable = self.breaches.load(Ordering::Relaxed) < MOST_BREACHES;
        given(is_usable, "the adapter had failed to answer too often")?;
        self.target.lines().map_err(|error| self.give_up(error))
    }

    /// Ends the run with an error, in place of a report.
    pub(super) fn give_up(&self, error: Error) -> Unmet {
        locked(&self.error).get_or_insert(error);
        Unmet::Skipped("the runner could not go on")
    }

    /// Gives a command, and takes the answer by `read`. A breach of the contract ends the process.
    pub(super) async fn ask<T>(
        &self,
        process: &mut Option<Lines>,
        command: &Value,
        title: &str,
        expected: &str,
        read: impl FnOnce(&Value) -> Option<T>,
    ) -> Verdict<T> {
        let unanswered = || Unmet::Skipped("the adapter did not answer: see `adapter.answers`");
        let mut lines = process.take().ok_or_else(unanswered)?;
        let exchange = async {
            lines.send(command).await?;
            lines.receive().await
        };
        let line = tokio::time::timeout(self.timeout, exchange).await;
        let actual = match line.unwrap_or(Err(NoReply::Silent(self.timeout))) {
            Ok(line) => match serde_json::from_slice::<Value>(&line) {
                Ok(answer) => match read(&answer) {
                    Some(value) => {
                        locked(&self.ledger).record(ID, Ok(()));
                        *process = Some(lines);
                        return Ok(value);
                    }
                    None => show(Some(&answer)),
                },
                Err(_) => {
                    let start = String::from_utf8_lossy(&line[..line.len().min(200)]);
                    format!("a line that is not JSON (logs belong on standard error): {start}")
                }
            },
            Err(cause) => cause.to_string(),
        };
        self.breaches.fetch_add(1, Ordering::Relaxed);
        let actual = actual + &lines.close().await;
        locked(&self.ledger).record(ID, violated(title, expected, actual));
        Err(unanswered())
    }

    /// The verdicts on the contract.
    pub(super) fn finish(&self) -> Result<Ledger, Error> {
        let mut ledger = locked(&self.ledger);
        let empty = ledger.draft();
        locked(&self.error).take().map_or(Ok(std::mem::replace(&mut ledger, empty)), Err)
    }
}
