//! The little that the checks need to know of URIs. No scheme is special.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

/// One spelling for URIs that differ only in what they percent-encode.
pub(super) fn decoded(uri: &str) -> Cow<'_, str> {
    percent_decode_str(uri).decode_utf8_lossy()
}

pub(super) fn same(one: &str, other: &str) -> bool {
    decoded(one) == decoded(other)
}

/// The directory of the skill whose `SKILL.md` is at `uri`.
pub(super) fn root(uri: &str) -> Option<&str> {
    uri.strip_suffix("/SKILL.md")
}

/// The last segment, which may be the authority.
pub(super) fn last(uri: &str) -> &str {
    uri.rsplit_once('/').or(uri.split_once(':')).map_or(uri, |(_, last)| last)
}

/// The rest of `uri`, as written, if it starts with `directory` and a slash.
pub(super) fn below<'a>(directory: &str, uri: &'a str) -> Option<&'a str> {
    let (at, _) = uri.match_indices('/').nth(directory.matches('/').count())?;
    same(&uri[..at], directory).then(|| &uri[at + 1..])
}

/// Whether `path` leads to something under the directory that it starts from, by a direct way.
pub(super) fn is_plain_path(path: &str) -> bool {
    path.split('/').all(|segment| !matches!(segment, "" | "." | ".."))
}

/// Whether `uri` is one by RFC 3986, with no query or fragment.
pub(super) fn is_valid(uri: &str) -> bool {
    fluent_uri::Uri::parse(uri).is_ok_and(|uri| !uri.has_query() && !uri.has_fragment())
}
