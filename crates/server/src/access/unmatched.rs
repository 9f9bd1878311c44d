//! Warns of a `deny` that matches nothing. It is misspelt, or its folder has moved and is now open.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::{Duration, Instant},
};

use skillwire_catalog::{Catalog, Snapshot};

use super::{grant::denies_anything, rules::Rules};

const POLL: Duration = Duration::from_millis(500);
/// After a look at every skill, we rest this many times as long.
const REST: u32 = 30;

/// Each glob of a `deny`, with the name of an entry that has it.
pub(super) type Denials = BTreeMap<String, Arc<str>>;

pub(super) fn denials(rules: &Rules) -> Denials {
    let entries = rules.entries.iter();
    entries.flat_map(|it| it.deny.iter().map(|glob| (glob.clone(), it.name.clone()))).collect()
}

/// Looks again whenever the skills or the rules change, until `denials` gives `None`.
pub(super) fn follow(catalog: &Catalog, denials: impl Fn() -> Option<Denials>) {
    let (mut seen, mut warned) = (None::<(Snapshot, Denials)>, BTreeSet::new());
    while let Some(denials) = denials() {
        let started = Instant::now();
        let is_complete = !denials.is_empty() && catalog.status().iter().all(|it| !it.is_fetching);
        let is_new = |skills: &Snapshot| {
            seen.as_ref().is_none_or(|seen| !seen.0.is_same_scan(skills) || seen.1 != denials)
        };
        if let Some(skills) = catalog.current().filter(|skills| is_complete && is_new(skills)) {
            for (glob, name) in &denials {
                if denies_anything(glob, &skills) {
                    warned.remove(glob);
                } else if warned.insert(glob.clone()) {
                    tracing::warn!(
                        "in the access file, the `deny` of {name:?} has {glob:?}, which matches nothing"
                    );
                }
            }
            seen = Some((skills, denials));
        }
        std::thread::sleep(POLL.max(started.elapsed() * REST));
    }
}
