//! Keeps each label in the lock file to one source.

use std::{collections::BTreeSet, path::Path};

use crate::error::Error;
use crate::install::{
    identity,
    lock::{LOCK_FILE, Lock, Record},
    offer::Offer,
    request::{Request, refusal},
};

/// Skills are recorded by label, so under another label all would seem to have drifted.
///
/// A locked pull needs no more than this: it writes only the recorded bytes, wherever they are from.
pub(super) fn check_any_is_known(lock: &Lock, offers: &[Offer]) -> Result<(), Error> {
    let known = labels(lock);
    if offers.iter().any(|offer| known.contains(offer.label())) {
        return Ok(());
    }
    Err(refusal(format!(
        "the lock file has nothing from `{}`; its labels are `{}`",
        offers.iter().map(Offer::label).collect::<Vec<_>>().join("`, `"),
        Vec::from_iter(known).join("`, `")
    )))
}

/// Records what each label stands for, and refuses one that stands for another source already.
pub(super) fn bind(
    lock: &mut Lock,
    offers: &[Offer],
    request: &Request,
    target: &Path,
) -> Result<(), Error> {
    for offer in offers {
        let (label, spellings) = (offer.label(), identity::spellings(&offer.origin.source, target));
        if records(lock, label).next().is_none() {
            lock.sources.remove(label);
            // The same source under a new label keeps its skills.
            let is_former = |other: &String| {
                let is_same = match lock.sources.get(other) {
                    Some(recorded) => spellings.contains(recorded),
                    None => is_all_unchanged(lock, other, offer),
                };
                is_same && offers.iter().all(|offer| offer.label() != other)
            };
            if let Some(former) = labels(lock).into_iter().find(is_former) {
                relabel(lock, &former, label, |_| true);
            }
        } else if let Some(recorded) = other_source(lock, offer, &spellings) {
            if !request.is_forced {
                return Err(refusal(format!(
                    "in {}, the label `{label}` belongs to another source ({recorded}); give this \
                     one a label of its own, as in `LABEL=SOURCE`, or pass --force if it replaces \
                     that one",
                    request.into.join(LOCK_FILE).display()
                )));
            }
            // What the new source does not replace still came from the old one, and is not gone.
            let known = labels(lock);
            let spare = (2_u32..).map(|count| format!("{label}-{count}")).find(|spare| {
                !known.contains(spare) && offers.iter().all(|offer| offer.label() != spare)
            });
            let spare = spare.expect("the numbers do not run out");
            relabel(lock, label, &spare, |record| offer.position_of(record).is_none());
        }
        if let Some(identity) = spellings.into_iter().next() {
            lock.sources.entry(label.into()).or_insert(identity);
        }
    }
    Ok(())
}

/// The source that the offer's label is recorded for, if that is another one.
fn other_source<'a>(lock: &'a Lock, offer: &Offer, spellings: &[String]) -> Option<&'a str> {
    match lock.sources.get(offer.label()) {
        Some(recorded) => (!spellings.contains(recorded)).then_some(recorded),
        // Version 1 recorded only the label, so the skills themselves are all the evidence.
        None => {
            let names: BTreeSet<_> = offer.skills.iter().map(|skill| &*skill.name).collect();
            let is_foreign = |record: &Record| {
                let own_name = record.skill.rsplit('/').next().unwrap_or_default();
                record.is_version_1
                    && offer.position_of(record).is_none()
                    && !names.contains(own_name)
            };
            (!names.is_empty() && records(lock, offer.label()).all(is_foreign))
                .then_some("none of its skills is in this one")
        }
    }
}

/// Whether the offer has every skill of that label, with the recorded files.
fn is_all_unchanged(lock: &Lock, label: &str, offer: &Offer) -> bool {
    let is_unchanged = |record: &Record| {
        let manifest = offer.position_of(record).and_then(|at| offer.skills[at].entry.manifest());
        let digests: BTreeSet<_> = manifest.into_iter().flatten().map(|it| it.digest).collect();
        record.files.values().all(|digest| digests.contains(digest))
    };
    records(lock, label).next().is_some() && records(lock, label).all(is_unchanged)
}

/// Gives the source of the label `from`, and the `chosen` of its skills, the label `to`.
fn relabel(lock: &mut Lock, from: &str, to: &str, chosen: impl Fn(&Record) -> bool) {
    let skills = lock.skills.values_mut().filter(|record| record.origin == from && chosen(record));
    let count = skills.map(|record| record.origin = to.into()).count();
    if let Some(identity) = lock.sources.remove(from) {
        lock.sources.insert(to.into(), identity);
    }
    if lock.whole.remove(from) && count > 0 && records(lock, from).next().is_none() {
        lock.whole.insert(to.into());
    }
}

fn labels(lock: &Lock) -> BTreeSet<String> {
    lock.skills.values().map(|record| &record.origin).chain(&lock.whole).cloned().collect()
}

fn records<'a>(lock: &'a Lock, label: &'a str) -> impl Iterator<Item = &'a Record> {
    lock.skills.values().filter(move |record| record.origin == label)
}
