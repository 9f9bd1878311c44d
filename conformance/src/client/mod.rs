//! The suite for clients. Each case plays a server, sound or faulty, and gives commands to an adapter.

mod adapter;
mod case;
mod cases;
mod run;
mod script;
mod skill;
mod stage;
mod sync;

use std::{fmt, sync::Arc, time::Duration};

use futures_util::future::join_all;
use skillwire_protocol::{Dialect, mcp::Era};
use tokio::sync::Semaphore;

use self::{
    adapter::{Adapter, Trait},
    case::Case,
    run::Run,
    sync::locked,
};
use crate::{Check, Error, Report, Target, check::Unmet, ledger::Ledger};

/// How many adapters run at once. Most of a case is waiting.
const AT_ONCE: usize = 4;

/// Tests a client in each era and dialect that it speaks, against servers on 127.0.0.1.
///
/// The target is an adapter: a small program around the client, which takes one JSON command on each
/// line and answers on one line. `docs/conformance-client.md` has the contract.
///
/// ```no_run
/// use skillwire_conformance::{ClientSuite, Target};
///
/// # #[tokio::main] async fn main() -> Result<(), skillwire_conformance::Error> {
/// let report = ClientSuite::new(Target::command("python", ["adapter.py"])).run().await?;
/// assert!(report.is_success(), "{report}");
/// # Ok(()) }
/// ```
#[must_use]
pub struct ClientSuite {
    target: Target,
    timeout: Duration,
    only: Vec<String>,
    progress: Box<dyn Fn(u64, u64) + Send + Sync>,
}

/// One case in one dialect and era.
type Round<'a> = (&'a Case, Dialect, Era);

impl ClientSuite {
    /// A suite of every check.
    pub fn new(adapter: Target) -> Self {
        let (timeout, progress) = (Duration::from_secs(10), Box::new(|_, _| {}));
        Self { target: adapter, timeout, only: Vec::new(), progress }
    }

    /// Every check of this suite.
    pub fn checks() -> Vec<Check> {
        let cases = [cases::sound()].into_iter().chain(cases::all());
        [adapter::check()].into_iter().chain(cases.map(|case| case.check)).collect()
    }

    /// How long to wait for one answer, or for the client to notice a change. The default is 10 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Runs and reports the checks that [match](Check::matches) this pattern or an earlier one.
    pub fn only(mut self, pattern: impl Into<String>) -> Self {
        self.only.push(pattern.into());
        self
    }

    /// Calls `progress` after each case, with the count so far and the total of the current pass.
    pub fn on_progress(self, progress: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    /// Runs the suite. Dropping the future ends any process that it has started.
    ///
    /// # Errors
    /// If a pattern matches no check, the adapter cannot be started, or no port can be opened.
    pub async fn run(self) -> Result<Report, Error> {
        let mut ledger = Ledger::new(Self::checks(), &self.only)?;
        let mut adapter = Adapter::new(self.target.clone(), self.timeout, ledger.draft());
        let is_described = adapter.describe().await.is_ok();
        let adapter = Arc::new(adapter);
        if is_described {
            // A refusal shows nothing unless the same client loads a sound skill.
            let (sound, mut cases) = (cases::sound(), cases::all());
            let rounds: Vec<_> = sound.rounds().collect();
            let broken = self.play(&adapter, rounds, &[], &mut ledger).await;
            cases.retain(|case| {
                self.only.is_empty() || self.only.iter().any(|only| case.check.matches(only))
            });
            let rounds: Vec<_> = cases.iter().flat_map(Case::rounds).collect();
            self.play(&adapter, rounds, &broken, &mut ledger).await;
        }
        ledger.merge(adapter.finish()?);
        let scope = match is_described {
            true => scope(&adapter),
            false => "The adapter did not describe its client.".to_owned(),
        };
        Ok(ledger.report(scope, |_| "the adapter did not describe its client"))
    }

    /// Gives the dialects and eras in which a round did not pass.
    async fn play(
        &self,
        adapter: &Arc<Adapter>,
        rounds: Vec<Round<'_>>,
        broken: &[(Dialect, Era)],
        ledger: &mut Ledger,
    ) -> Vec<(Dialect, Era)> {
        let (turns, done) = (Semaphore::new(AT_ONCE), std::sync::Mutex::new(0));
        let (turns, done, total) = (&turns, &done, rounds.len() as u64);
        let mut plays = Vec::new();
        for &(case, dialect, era) in &rounds {
            plays.push(async move {
                let _turn = turns.acquire().await;
                let run = Run::new(adapter.clone(), dialect, era);
                let verdict = case.play(run, !broken.contains(&(dialect, era))).await;
                let mut done = locked(done);
                *done += 1;
                (self.progress)(*done, total);
                verdict
            });
        }
        let mut verdicts: Vec<_> = rounds.iter().zip(join_all(plays).await).collect();
        // The first reason for a skip stands, so one from what the client speaks goes first.
        verdicts.sort_by_key(|((_, dialect, era), verdict)| {
            matches!(verdict, Err(Unmet::Skipped(_))) && adapter.speaks(*dialect, *era).is_err()
        });
        let mut unmet = Vec::new();
        for ((case, dialect, era), verdict) in verdicts {
            unmet.extend(verdict.is_err().then_some((*dialect, *era)));
            ledger.record(case.check.id(), verdict);
        }
        unmet
    }
}

fn scope(adapter: &Adapter) -> String {
    let lacks = Trait::ALL.into_iter().filter(|it| adapter.needs(*it).is_err()).map(Trait::name);
    match lacks.collect::<Vec<_>>().join(", ").as_str() {
        "" => "A client with both dialects, both eras and every feature.".to_owned(),
        lacks => format!("A client that lacks: {lacks}."),
    }
}

impl fmt::Debug for ClientSuite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientSuite").field("timeout", &self.timeout).finish_non_exhaustive()
    }
}
