//! Section 4: supporting files.

use std::collections::HashSet;

use serde_json::Value;

use super::common;
use crate::{
    Check,
    check::{Verdict, each, must, some},
    server::{
        evidence::{File, Skill},
        uri,
    },
};

const NO_FILES: &str = "the server sends no `files`";

pub(super) fn checks() -> Vec<Check> {
    vec![
        must(
            "files.shape",
            "Make each item of `files` an object with the strings `path` and `uri`, and give no path twice.",
            shape,
        ),
        must(
            "files.path-relative",
            "Write each `path` from the skill's root, with `/` between plain segments and no percent-encoding.",
            path_relative,
        ),
        must(
            "files.supporting-only",
            "Leave the skill's own `SKILL.md` out of `files`, and send no empty `files`.",
            supporting_only,
        ),
        must(
            "files.readable",
            "Advertise `resources`, and answer `resources/read` for each `uri` in `files`.",
            readable,
        ),
    ]
}

fn shape(Skill { get, .. }: &Skill) -> Verdict {
    get.optional_field(get.given_result()?, "files", "an array", Value::is_array)?;
    let mut paths = HashSet::new();
    for item in get.items("files") {
        get.field(item, "uri", "a string", Value::is_string)?;
        get.field(item, "path", "a string", Value::is_string)?;
        get.field(item, "path", "given once", |_| paths.insert(&item["path"]))?;
    }
    Ok(())
}

fn path_relative(Skill { get, .. }: &Skill) -> Verdict {
    let item = |item: &Value| {
        let (path, uri) = some(item["path"].as_str().zip(item["uri"].as_str()), NO_FILES)?;
        // A file may have `%20` or `\` in its name. The URI tells that from an encoding or a separator.
        let meant = uri::decoded(path).replace('\\', "/");
        let is_misspelt = meant != path && uri::decoded(uri).ends_with(&meant);
        get.field(item, "path", "a plain relative path", |_| {
            uri::is_plain_path(path) && !is_misspelt
        })
    };
    each(get.items("files").iter().map(item), NO_FILES)
}

fn supporting_only(Skill { get, .. }: &Skill) -> Verdict {
    let result = get.given_result()?;
    let files = some(result["files"].as_array(), NO_FILES)?;
    get.field(result, "files", "absent if there are none", |_| !files.is_empty())?;
    get.field(result, "files", "without SKILL.md", |_| {
        files.iter().all(|it| it["path"] != "SKILL.md")
    })
}

fn readable(file: &File) -> Verdict {
    file.opening.0.field(
        file.opening.capabilities(),
        "resources",
        "an object",
        Value::is_object,
    )?;
    common::readable(file)
}
