//! The verdicts of one check, summed up.

use crate::check::{Finding, Unmet, Verdict};

/// One fault often repeats in every skill, and a few examples say as much as all of them.
const FINDINGS_KEPT: usize = 3;

#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    pub(crate) passed: usize,
    pub(crate) violated: usize,
    pub(crate) findings: Vec<Finding>,
    pub(crate) skipped: Option<&'static str>,
}

impl Tally {
    pub(crate) fn add(&mut self, verdict: Verdict) {
        match verdict {
            Ok(()) => self.passed += 1,
            Err(Unmet::Skipped(reason)) => self.skipped = self.skipped.or(Some(reason)),
            Err(Unmet::Violated(finding)) => {
                self.merge(Self { violated: 1, findings: vec![finding], ..Self::default() });
            }
        }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.passed += other.passed;
        self.violated += other.violated;
        self.skipped = self.skipped.or(other.skipped);
        for finding in other.findings {
            if self.findings.len() < FINDINGS_KEPT && !self.findings.contains(&finding) {
                self.findings.push(finding);
            }
        }
    }
}
