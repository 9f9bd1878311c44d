//! Reading Directories.

use std::collections::HashSet;

use serde_json::Value;

use super::common;
use crate::{
    Check,
    check::{Verdict, each, given, must, some},
    server::{evidence::Directory, uri},
};

const NO_CHILDREN: &str = "no directory gave any children";

pub(super) fn checks() -> Vec<Check> {
    vec![
        must(
            "ext.directory-read",
            "With `directoryRead`, answer `resources/directory/read` for every directory of a skill, to the last page.",
            read,
        ),
        must("ext.directory-complete", "List every direct child of a directory.", complete),
        must(
            "ext.directory-direct",
            "List only direct children, each once and with no trailing slash.",
            direct,
        ),
        must(
            "ext.directory-metadata",
            "Give each child a `uri` and a `name`, and just the directories the type `inode/directory`.",
            metadata,
        ),
    ]
}

fn read(Directory { pages, .. }: &Directory) -> Verdict {
    common::ends(pages)?;
    let verdicts = pages.all.iter().map(|page| {
        page.succeeds()?;
        page.field(page.given_result()?, "resources", "an array", Value::is_array)
    });
    each(verdicts.chain([common::cursors_accepted(pages)]), NO_CHILDREN)
}

fn complete(Directory { pages, implied, .. }: &Directory) -> Verdict {
    given(pages.is_whole(), NO_CHILDREN)?;
    let children = pages.items("resources").filter_map(|(_, child)| child["uri"].as_str());
    let children: HashSet<_> =
        children.map(|child| uri::decoded(child.trim_end_matches('/'))).collect();
    match implied.keys().filter(|child| !children.contains(child.as_str())).min() {
        Some(child) => {
            pages.first()?.wrong(format!("{child}, which the entry implies"), "children without it")
        }
        None => Ok(()),
    }
}

fn direct(Directory { uri: parent, pages, .. }: &Directory) -> Verdict {
    let mut seen = HashSet::new();
    let verdicts = pages.items("resources").map(|(page, child)| {
        let at = some(child["uri"].as_str(), NO_CHILDREN)?;
        match uri::below(parent, at) {
            _ if !seen.insert(uri::decoded(at)) => {
                page.wrong("each child once", format!("{at} again"))
            }
            Some(name) if !name.contains('/') && uri::is_plain_path(name) => Ok(()),
            _ => page.wrong(format!("{parent}/ and one more segment"), at),
        }
    });
    each(verdicts, NO_CHILDREN)
}

fn metadata(Directory { pages, implied, .. }: &Directory) -> Verdict {
    let verdicts = pages.items("resources").map(|(page, child)| {
        page.field(child, "uri", "a string", Value::is_string)?;
        page.field(child, "name", "a string", Value::is_string)?;
        let is_marked = child["mimeType"] == "inode/directory";
        match implied.get(&*uri::decoded(child["uri"].as_str().unwrap_or_default())) {
            Some(true) => page.field(child, "mimeType", "inode/directory", |_| is_marked),
            Some(false) if is_marked => page.field(child, "mimeType", "that of a file", |_| false),
            _ => Ok(()),
        }
    });
    each(verdicts, NO_CHILDREN)
}
