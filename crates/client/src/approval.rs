//! The user's consent, bound to content.

use std::collections::BTreeMap;

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use skillwire_protocol::Digest;

use crate::{
    Entry, Error, ErrorKind,
    registry::{Common, locked},
};

pub(crate) type Hook = Box<dyn Fn(ApprovalRequest) -> BoxFuture<'static, bool> + Send + Sync>;

/// Asks whether a skill may be loaded. [`Registry::inspect`](crate::Registry::inspect) shows its text.
#[derive(Clone, Debug)]
pub struct ApprovalRequest {
    entry: Entry,
    has_changed: bool,
    is_bound: bool,
}

impl ApprovalRequest {
    /// The skill, and where it comes from.
    pub fn entry(&self) -> &Entry {
        &self.entry
    }

    /// Whether the user approved it before, when it had other content.
    pub fn has_changed(&self) -> bool {
        self.has_changed
    }

    /// Whether a yes is remembered. It is not for a `dynamic` skill, whose content is not fixed.
    pub fn is_remembered(&self) -> bool {
        self.is_bound
    }
}

/// What the user has approved. To keep it between runs, serialise it.
///
/// The form is `{"version": 1, "approved": {LABEL: {URI or name: DIGEST or null}}}`, where `null`
/// is an approval that a change has revoked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approvals {
    version: Version,
    approved: BTreeMap<String, BTreeMap<String, Option<Digest>>>,
}

/// The number of a stored format, of which there is one so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u64", into = "u64")]
pub(crate) struct Version;

impl TryFrom<u64> for Version {
    type Error = String;

    fn try_from(number: u64) -> Result<Self, String> {
        if number == 1 {
            Ok(Self)
        } else {
            Err(format!("format version {number} needs a newer Skillwire"))
        }
    }
}

impl From<Version> for u64 {
    fn from(_: Version) -> Self {
        1
    }
}

impl Approvals {
    fn of(&mut self, entry: &Entry) -> Option<&mut Option<Digest>> {
        self.approved.get_mut(entry.origin())?.get_mut(entry.key())
    }

    /// Revokes the approval of a skill, unless it is for the content with this `fingerprint`.
    pub(crate) fn revoke_unless(&mut self, entry: &Entry, fingerprint: Option<Digest>) {
        if let Some(approved) = self.of(entry) {
            approved.take_if(|approved| Some(*approved) != fingerprint);
        }
    }
}

impl Common {
    /// Has the user approve the content with this `fingerprint`, unless they have.
    pub(crate) async fn approve(
        &self,
        entry: &Entry,
        fingerprint: Option<Digest>,
    ) -> Result<(), Error> {
        let Some(hook) = &self.settings.approve else { return Ok(()) };
        let before = {
            let mut approvals = locked(&self.approvals);
            approvals.revoke_unless(entry, fingerprint);
            approvals.of(entry).copied()
        };
        if before.flatten().is_some() {
            return Ok(());
        }
        let request = ApprovalRequest {
            entry: entry.clone(),
            has_changed: before.is_some(),
            is_bound: fingerprint.is_some(),
        };
        if !hook(request).await {
            return Err(ErrorKind::Declined.because("the user did not approve this skill"));
        }
        if fingerprint.is_some() {
            let mut approvals = locked(&self.approvals);
            approvals
                .approved
                .entry(entry.origin().into())
                .or_default()
                .insert(entry.key().into(), fingerprint);
        }
        Ok(())
    }
}
