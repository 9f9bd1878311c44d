//! Hands evidence to the checks, and sums up their verdicts.

use std::{any::Any, sync::Arc};

use skillwire_protocol::Dialect;

use crate::{Check, Checked, Error, Report, check::Verdict, tally::Tally};

pub(crate) struct Ledger {
    checks: Arc<[Check]>,
    tallies: Vec<Tally>,
    only: Vec<String>,
}

impl Ledger {
    pub(crate) fn new(checks: Vec<Check>, only: &[String]) -> Result<Self, Error> {
        if let Some(odd) = only.iter().find(|only| !checks.iter().any(|check| check.matches(only)))
        {
            return Err(Error::Setup(format!("no check has the id or the group {odd:?}")));
        }
        let tallies = vec![Tally::default(); checks.len()];
        Ok(Self { checks: checks.into(), tallies, only: only.to_vec() })
    }

    /// An empty ledger, for verdicts that may not stand.
    pub(crate) fn draft(&self) -> Self {
        let tallies = vec![Tally::default(); self.checks.len()];
        Self { checks: self.checks.clone(), tallies, only: Vec::new() }
    }

    pub(crate) fn merge(&mut self, draft: Self) {
        self.tallies.iter_mut().zip(draft.tallies).for_each(|(tally, other)| tally.merge(other));
    }

    pub(crate) fn is_clean(&self) -> bool {
        self.tallies.iter().all(|tally| tally.violated == 0)
    }

    /// Puts evidence that belongs to `dialects` before each check that takes its type.
    pub(crate) fn judge(&mut self, dialects: &[Dialect], evidence: &dyn Any) {
        for (check, tally) in self.checks.iter().zip(&mut self.tallies) {
            if check.dialect.is_none_or(|dialect| dialects.contains(&dialect))
                && let Some(verdict) = (check.judge)(evidence)
            {
                tally.add(verdict);
            }
        }
    }

    pub(crate) fn record(&mut self, id: &str, verdict: Verdict) {
        let at = self.checks.iter().position(|check| check.id() == id);
        self.tallies[at.expect("a suite records only its own checks")].add(verdict);
    }

    /// `unseen` says why a check was given no evidence.
    pub(crate) fn report(self, scope: String, unseen: impl Fn(&Check) -> &'static str) -> Report {
        let is_wanted = |check: &Check, tally: &Tally| {
            self.only.is_empty()
                || self.only.iter().any(|only| check.matches(only))
                || (check.is_vital && tally.violated > 0)
        };
        let rows = self.checks.iter().zip(self.tallies).filter(|(c, tally)| is_wanted(c, tally));
        let rows = rows.map(|(check, mut tally)| {
            tally.skipped.get_or_insert_with(|| unseen(check));
            Checked::new(check.clone(), tally)
        });
        Report::new(scope, rows.collect())
    }
}
