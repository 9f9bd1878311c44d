//! Resource Mapping.

use super::common;
use crate::{
    Check,
    check::{Verdict, each, must, should, some},
    server::{
        evidence::{Document, Entry},
        uri,
    },
};

pub(super) fn checks() -> Vec<Check> {
    vec![
        must(
            "ext.uri-form",
            "Give each entry the `uri` of its `SKILL.md`, with a scheme and a skill path.",
            form,
        ),
        must("ext.uri-name", "End the skill path in the skill's `name`.", name),
        must(
            "ext.uri-encoding",
            "Percent-encode the path of each file as RFC 3986 requires.",
            encoding,
        ),
        should(
            "ext.uri-prefix",
            "Make the skill path a valid authority and valid path segments.",
            prefix,
        ),
        should(
            "ext.resource-metadata",
            "Give the resource of a `SKILL.md` the type `text/markdown`, and the skill's name and description.",
            metadata,
        ),
        should(
            "ext.resource-meta-prefix",
            "Start with `io.modelcontextprotocol.skills/` each key that puts a field of the frontmatter in a resource's `_meta`.",
            meta_prefix,
        ),
    ]
}

fn form(Entry { from, value }: &Entry) -> Verdict {
    from.field(value, "uri", "SCHEME://SKILL-PATH/SKILL.md", |it| {
        let parts = it.as_str().and_then(uri::root).and_then(|root| root.split_once(':'));
        parts.is_some_and(|(scheme, path)| {
            uri::is_valid(&format!("{scheme}:")) && !uri::last(path).is_empty()
        })
    })
}

fn name(entry: &Entry) -> Verdict {
    let name = some(entry.value["frontmatter"]["name"].as_str(), "no entry has a name")?;
    let last = uri::decoded(uri::last(entry.root()?));
    entry
        .from
        .field(&entry.value, "uri", format!("one that ends in /{name}/SKILL.md"), |_| last == name)
}

fn encoding(entry: &Entry) -> Verdict {
    let root = entry.root()?;
    let verdicts = entry.files().map(|file| {
        let path = some(uri::below(root, file), "no file is inside its skill")?;
        match uri::is_valid(&format!("skill://any/{path}")) {
            true => Ok(()),
            false => {
                entry.from.wrong("a URI with its reserved characters encoded", format!("{file:?}"))
            }
        }
    });
    each(verdicts, "no skill has an array of `resources`")
}

fn prefix(entry: &Entry) -> Verdict {
    let root = entry.root()?;
    entry.from.field(&entry.value, "uri", "valid by RFC 3986", |_| uri::is_valid(root))
}

fn metadata(Document { entry, read, resource, .. }: &Document) -> Verdict {
    let content = some(read.content(entry.uri()?), "no SKILL.md was read")?;
    read.field(content, "mimeType", "text/markdown", common::is_markdown)?;
    let Some(Entry { from, value }) = resource else { return Ok(()) };
    from.field(value, "mimeType", "text/markdown", common::is_markdown)?;
    ["name", "description"].into_iter().try_for_each(|key| {
        from.field(value, key, "as in the frontmatter", |it| *it == entry.value["frontmatter"][key])
    })
}

/// An SDK or an intermediary may have keys of its own there, under any prefix.
fn meta_prefix(Document { entry, resource, .. }: &Document) -> Verdict {
    const NONE: &str = "no resource repeats its frontmatter in `_meta`";
    let Entry { from, value } = some(resource.as_ref(), NONE)?;
    let meta = some(value["_meta"].as_object(), NONE)?;
    let copies =
        meta.iter().filter(|(key, it)| entry.value["frontmatter"].get(uri::last(key)) == Some(it));
    let verdicts =
        copies.map(|(key, _)| match format!("io.modelcontextprotocol.skills/{}", uri::last(key)) {
            due if due == *key => Ok(()),
            due => from.wrong(format!("the key `{due}` in {}", value["uri"]), format!("`{key}`")),
        });
    each(verdicts, NONE)
}
