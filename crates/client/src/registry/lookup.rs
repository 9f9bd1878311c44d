//! Which of a registry's sources a name is looked up in.

use std::sync::Arc;

use semver::VersionReq;
use skillwire_remote::{
    Entry, Error, ErrorKind,
    lookup::{self, Caller},
};

use super::origin::Origin;

/// The one entry that `wanted` names, and the version that it asks for.
pub(crate) async fn find(
    all: &[Arc<Origin>],
    caller: Caller,
    label: Option<&str>,
    wanted: &str,
) -> Result<(Entry, Option<VersionReq>), Error> {
    let (origins, wanted) = scope(all, label, wanted)?;
    futures_util::future::join_all(origins.iter().map(|origin| origin.refresh_if_stale())).await;
    // The names of a source that is down still count, so that no other skill stands in.
    let known: Vec<_> = origins.iter().flat_map(|origin| origin.known().to_vec()).collect();
    let only = match origins {
        [origin] => Some(origin.reader().map_err(|error| error.of(&origin.label))),
        _ => None,
    };
    lookup::find(&known, only, caller, wanted, |_| ()).await
}

/// The sources to look in, and the name without any `LABEL:`.
pub(crate) fn scope<'o, 'a>(
    all: &'o [Arc<Origin>],
    label: Option<&str>,
    wanted: &'a str,
) -> Result<(&'o [Arc<Origin>], &'a str), Error> {
    let is_label = |it: &str| label.is_none_or(|label| label == it) && labelled(all, it).is_ok();
    let (prefix, name) = lookup::split_label(wanted, is_label);
    Ok(match prefix.or(label) {
        Some(label) => (std::slice::from_ref(labelled(all, label)?), name),
        None => (all, name),
    })
}

/// The source with this label.
pub(crate) fn labelled<'a>(all: &'a [Arc<Origin>], label: &str) -> Result<&'a Arc<Origin>, Error> {
    all.iter().find(|origin| *origin.label == *label).ok_or_else(|| {
        let labels = labels(all).join("`, `");
        ErrorKind::Unknown
            .because(format!("no source has the label `{label}`; use one of `{labels}`"))
    })
}

/// The labels of the sources that have skills, or may have.
pub(crate) fn labels(all: &[Arc<Origin>]) -> Vec<&str> {
    let has_none = |it: &Origin| it.reader().is_err_and(|it| it.kind() == ErrorKind::NoSkills);
    all.iter().filter(|it| !has_none(it)).map(|it| &*it.label).collect()
}
