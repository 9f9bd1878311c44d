//! Skill Entries: frontmatter, names, resources and limits.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::common::{DIGEST_FORM, is_count, is_digest};
use crate::{
    Check,
    check::{Verdict, each, given, must, should, some},
    server::{
        evidence::{Document, Entry, Listing, Unlisted},
        uri,
    },
    wire::MIB,
};

const NO_FILES: &str = "no manifest has a file";

pub(super) fn checks() -> Vec<Check> {
    vec![
        must(
            "ext.frontmatter-required",
            "Give each entry `frontmatter`, an object.",
            frontmatter_required,
        ),
        must(
            "ext.frontmatter-identical",
            "Make `frontmatter` identical in content to that of the `SKILL.md`.",
            frontmatter_identical,
        ),
        should("ext.name-unique", "Give no two skills in a listing the same name.", name_unique),
        must(
            "ext.resources-required",
            "Give each entry `resources`: an array, or \"dynamic\".",
            resources_required,
        ),
        must(
            "ext.manifest-items",
            "Give each item of `resources` a `uri`, a well-formed `digest` and a `size`.",
            items,
        ),
        must("ext.manifest-self", "List the skill's own `SKILL.md` in `resources`.", has_self),
        must("ext.manifest-once", "List each file once.", once),
        must("ext.manifest-inside", "List only files within the skill's directory.", inside),
        must("ext.manifest-complete", "List every file of the skill.", complete),
        must(
            "ext.manifest-nested",
            "List the files of a nested skill in the enclosing skill's `resources` too.",
            nested,
        ),
        should("ext.limits", "Keep a skill within 512 files and 16 MiB.", limits),
    ]
}

fn frontmatter_required(Entry { from, value }: &Entry) -> Verdict {
    from.field(value, "frontmatter", "an object", Value::is_object)
}

fn frontmatter_identical(Document { entry, frontmatter, .. }: &Document) -> Verdict {
    let written = some(frontmatter.as_ref().ok(), "no frontmatter could be read")?;
    let Some((path, in_file, in_entry)) = written.difference(&entry.value["frontmatter"]) else {
        return Ok(());
    };
    let is_core = ["frontmatter.name", "frontmatter.description"].contains(&path.as_str());
    given(
        !written.is_open_to_reading || (is_core && in_file != "absent"),
        "the frontmatter has no one rendering in JSON",
    )?;
    entry.from.wrong(format!("`{path}` to be {in_file}, as in {}", entry.uri()?), in_entry)
}

fn name_unique(listing: &Listing) -> Verdict {
    let mut seen = HashMap::new();
    for (page, entry) in listing.pages.items("skills") {
        if let Some(name) = entry["frontmatter"]["name"].as_str()
            && let Some(other) =
                seen.insert(name, &entry["uri"]).filter(|other| **other != entry["uri"])
        {
            return page.wrong(
                format!("one skill named {name:?}"),
                format!("{other} and {}", entry["uri"]),
            );
        }
    }
    given(!seen.is_empty(), "the listing is empty")
}

fn resources_required(Entry { from, value }: &Entry) -> Verdict {
    from.field(value, "resources", "an array or \"dynamic\"", |it| it.is_array() || it == "dynamic")
}

fn items(entry: &Entry) -> Verdict {
    let verdicts = entry.manifest()?.iter().map(|item| {
        entry.from.field(item, "uri", "a string", Value::is_string)?;
        entry.from.field(item, "digest", DIGEST_FORM, is_digest)?;
        entry.from.field(item, "size", "a number of bytes", is_count)
    });
    each(verdicts, NO_FILES)
}

fn has_self(entry: &Entry) -> Verdict {
    let (own, _) = (entry.uri()?, entry.manifest()?);
    entry.from.field(&entry.value, "resources", "a list that has that URI", |_| {
        entry.files().any(|it| it == own)
    })
}

fn once(entry: &Entry) -> Verdict {
    let mut seen = HashSet::new();
    match entry.files().find(|file| !seen.insert(uri::decoded(file))) {
        Some(file) => {
            entry.from.wrong(format!("each file of {} once", entry.uri()?), format!("{file} again"))
        }
        None => given(!seen.is_empty(), NO_FILES),
    }
}

fn inside(entry: &Entry) -> Verdict {
    let root = entry.root()?;
    let verdicts = entry.files().map(|file| match uri::below(root, file) {
        Some(path) if uri::is_plain_path(&uri::decoded(path)) => Ok(()),
        _ => entry.from.wrong(format!("a file within {root}"), file),
    });
    each(verdicts, NO_FILES)
}

fn complete(Unlisted { entry, served, .. }: &Unlisted) -> Verdict {
    match served.first() {
        Some(file) => entry.from.wrong(
            format!(
                "`resources` of {} to have {file}, which `resources/read` serves",
                entry.uri()?
            ),
            "a manifest without it",
        ),
        None => Ok(()),
    }
}

fn nested(listing: &Listing) -> Verdict {
    fn files(entry: &Value) -> impl Iterator<Item = &str> {
        let manifest = entry["resources"].as_array().into_iter().flatten();
        manifest.chain([entry]).filter_map(|item| item["uri"].as_str())
    }
    let entries = || {
        listing
            .pages
            .items("skills")
            .filter_map(|(page, entry)| Some((uri::root(entry["uri"].as_str()?)?, page, entry)))
    };
    let fixed = entries().filter(|(_, _, entry)| entry["resources"].is_array());
    let manifests: HashMap<_, (_, HashSet<_>)> = fixed
        .map(|(root, page, entry)| (root, (page, files(entry).map(uri::decoded).collect())))
        .collect();
    let mut verdicts = Vec::new();
    for (root, _, entry) in entries() {
        for outer in root.match_indices('/').map(|(at, _)| &root[..at]) {
            let Some((page, listed)) = manifests.get(outer) else { continue };
            verdicts.push(match files(entry).find(|file| !listed.contains(&uri::decoded(file))) {
                Some(file) => page.wrong(
                    format!("`resources` of {outer}/SKILL.md to have {file}"),
                    "a manifest without it",
                ),
                None => Ok(()),
            });
        }
    }
    each(verdicts, "no listed skill is inside another")
}

fn limits(entry: &Entry) -> Verdict {
    let manifest = entry.manifest()?;
    let bytes: f64 = manifest.iter().filter_map(|item| item["size"].as_f64()).sum();
    if manifest.len() <= 512 && bytes <= (16 * MIB) as f64 {
        return Ok(());
    }
    let actual = format!("{} files of {bytes} bytes", manifest.len());
    entry.from.wrong(format!("{} to be within the limits", entry.uri()?), actual)
}
