//! Warns the server's owner of a set-up in which a client's model would miss skills.

use std::sync::atomic::{AtomicBool, Ordering};

use skillwire_catalog::Snapshot;

/// Some hosts that speak the extension take this many skills of a server, and drop the rest.
const MOST_SKILLS_TAKEN: usize = 100;

/// Each warning is logged once, however many clients come.
#[derive(Default)]
pub(crate) struct Notices {
    no_tools: AtomicBool,
    many_skills: AtomicBool,
}

impl Notices {
    /// A client with no dialect has connected, and skills are not offered as tools.
    pub(crate) fn no_tools(&self) {
        if !self.no_tools.swap(true, Ordering::Relaxed) {
            tracing::warn!(
                "the client declares no support for skills, and with --tools none its model may have no way to find or load one; use --tools compact"
            );
        }
    }

    /// A client that speaks the extension is offered `skills`.
    pub(crate) fn offered(&self, skills: &Snapshot) {
        if !self.many_skills.load(Ordering::Relaxed)
            && skills.skills().nth(MOST_SKILLS_TAKEN).is_some()
            && !self.many_skills.swap(true, Ordering::Relaxed)
        {
            tracing::warn!(
                "a client that speaks the skills extension is offered {} skills, and some hosts take only {MOST_SKILLS_TAKEN}; narrow the catalog with --include or --exclude",
                skills.skills().count()
            );
        }
    }
}
