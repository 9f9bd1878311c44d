//! The user's consent, bound to content.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use skillwire_protocol::Digest;

use crate::{Entry, Error, ErrorKind, fetch::Content, origin::Origin, registry::locked};

pub(crate) type Hook = Box<dyn Fn(ApprovalRequest) -> BoxFuture<'static, bool> + Send + Sync>;

/// Asks whether a skill may be loaded.
#[derive(Clone)]
pub struct ApprovalRequest {
    entry: Entry,
    has_changed: bool,
    is_bound: bool,
    origin: Arc<Origin>,
    /// In the proposal dialect, the text that the approval would be bound to.
    fetched: Option<String>,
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

    /// The skill's verified instructions, for a user who wants to read them first. This is no load.
    pub async fn inspect(&self) -> Result<String, Error> {
        match &self.fetched {
            Some(text) => Ok(text.clone()),
            None => Ok(self.origin.content(&self.entry).await?.instructions),
        }
    }
}

impl std::fmt::Debug for ApprovalRequest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ApprovalRequest").field("entry", &self.entry).finish_non_exhaustive()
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

/// The number of the stored format, of which there is one so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u64", into = "u64")]
struct Version;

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

    /// Revokes the approval of a skill whose entry has another manifest than the one approved.
    pub(crate) fn hold_to(&mut self, entry: &Entry) {
        if entry.uri().is_some() && self.of(entry).is_some() {
            self.revoke_unless(entry, entry.fingerprint());
        }
    }

    /// Revokes the approval of a skill, unless it is for the content with this `fingerprint`.
    pub(crate) fn revoke_unless(&mut self, entry: &Entry, fingerprint: Option<Digest>) {
        if let Some(approved) = self.of(entry) {
            approved.take_if(|approved| Some(*approved) != fingerprint);
        }
    }
}

impl Origin {
    /// Has the user approve the entry's manifest, or else the `fetched` content, unless they have.
    pub(crate) async fn approve(
        self: &Arc<Self>,
        entry: &Entry,
        fetched: Option<&Content>,
    ) -> Result<(), Error> {
        let Some(hook) = &self.common.settings.approve else { return Ok(()) };
        let fingerprint = fetched.map_or(entry.fingerprint(), |content| content.fingerprint);
        let before = {
            let mut approvals = locked(&self.common.approvals);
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
            origin: self.clone(),
            fetched: fetched.map(|content| content.instructions.clone()),
        };
        if !hook(request).await {
            return Err(ErrorKind::Declined.because("the user did not approve this skill"));
        }
        if fingerprint.is_some() {
            let mut approvals = locked(&self.common.approvals);
            approvals
                .approved
                .entry(entry.origin().into())
                .or_default()
                .insert(entry.key().into(), fingerprint);
        }
        Ok(())
    }
}
