//! The URIs of skills, their files and their folders.

use std::{borrow::Cow, fmt, str::FromStr};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// All but RFC 3986's unreserved characters, so that no URL library rewrites what we send.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The URI of a skill's file or folder, such as `skill://billing/refunds/SKILL.md`.
///
/// No segment is empty, `.` or `..`, or hides a separator or a control character, even once
/// decoded. So a [path](Self::path) never climbs out of the folder that it is joined to. The
/// extension lets a server use any scheme, so any is accepted. The spelling is kept as it came.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SkillUri(String);

/// The text was not a [`SkillUri`], or a path could not be part of one.
#[derive(Debug, thiserror::Error)]
#[error("{text:?} is not a skill's address: {reason}")]
pub struct UriError {
    text: String,
    reason: &'static str,
}

impl SkillUri {
    /// The `skill://` URI of a `/`-separated path that is not yet percent-encoded.
    pub fn from_path(path: &str) -> Result<Self, UriError> {
        extend("skill:/", path)
    }

    /// The URI of `path`, not yet percent-encoded, inside this folder.
    pub fn join(&self, path: &str) -> Result<Self, UriError> {
        extend(&self.0, path)
    }

    /// The URI as it goes on the wire.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The scheme, usually `skill`.
    pub fn scheme(&self) -> &str {
        self.parts().0
    }

    /// All that follows the scheme, decoded: `billing/refunds/SKILL.md`.
    pub fn path(&self) -> Cow<'_, str> {
        percent_decode_str(self.parts().1).decode_utf8_lossy()
    }

    /// The last segment, decoded.
    pub fn name(&self) -> Cow<'_, str> {
        percent_decode_str(self.0.rsplit('/').next().unwrap_or_default()).decode_utf8_lossy()
    }

    /// The folder that holds this, unless there is only one segment.
    pub fn parent(&self) -> Option<Self> {
        let (_, last) = self.parts().1.rsplit_once('/')?;
        Some(Self(self.0[..self.0.len() - last.len() - 1].to_owned()))
    }

    /// The decoded path that leads from `folder` to this, if this is inside it.
    pub fn relative_to(&self, folder: &Self) -> Option<String> {
        let path = self.path();
        let rest = path.strip_prefix(&*folder.path())?.strip_prefix('/')?;
        (self.scheme() == folder.scheme()).then(|| rest.to_owned())
    }

    fn parts(&self) -> (&str, &str) {
        split(&self.0).unwrap_or_default()
    }
}

/// Splits off the scheme. Schemes such as `file:///` have an empty authority; `skill://` does not.
fn split(text: &str) -> Option<(&str, &str)> {
    Some(match text.split_once("://")? {
        ("skill", path) => ("skill", path),
        (scheme, path) => (scheme, path.strip_prefix('/').unwrap_or(path)),
    })
}

fn extend(base: &str, path: &str) -> Result<SkillUri, UriError> {
    let mut uri = String::with_capacity(base.len() + 1 + path.len());
    uri.push_str(base);
    for segment in path.split('/') {
        check_segment(segment).map_err(|reason| UriError { text: path.to_owned(), reason })?;
        uri.push('/');
        uri.extend(utf8_percent_encode(segment, ENCODED));
    }
    Ok(SkillUri(uri))
}

fn check_segment(decoded: &str) -> Result<(), &'static str> {
    match decoded {
        "" => Err("a segment is empty"),
        "." | ".." => Err("a segment is `.` or `..`"),
        _ if decoded.contains(['/', '\\']) => Err("a segment holds a slash or a backslash"),
        _ if decoded.contains(char::is_control) => Err("it holds a control character"),
        _ => Ok(()),
    }
}

fn check(text: &str) -> Result<(), &'static str> {
    let (scheme, path) = split(text).ok_or("it does not start with a scheme such as `skill://`")?;
    if !scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        || !scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    {
        return Err("its scheme is malformed");
    }
    if path.contains([' ', '?', '#']) {
        return Err("a space, `?` or `#` must be percent-encoded");
    }
    let is_escape =
        |rest: &str| rest.get(..2).is_some_and(|hex| hex.bytes().all(|b| b.is_ascii_hexdigit()));
    if !path.split('%').skip(1).all(is_escape) {
        return Err("a `%` is not followed by two hexadecimal digits");
    }
    path.split('/').try_for_each(|segment| {
        check_segment(&percent_decode_str(segment).decode_utf8().map_err(|_| "it is not UTF-8")?)
    })
}

impl TryFrom<String> for SkillUri {
    type Error = UriError;

    fn try_from(text: String) -> Result<Self, UriError> {
        match check(&text) {
            Ok(()) => Ok(Self(text)),
            Err(reason) => Err(UriError { text, reason }),
        }
    }
}

impl FromStr for SkillUri {
    type Err = UriError;

    fn from_str(text: &str) -> Result<Self, UriError> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for SkillUri {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for SkillUri {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}

impl JsonSchema for SkillUri {
    fn schema_name() -> Cow<'static, str> {
        "SkillUri".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "The URI of a skill's file or folder, usually under `skill://`.",
            "type": "string",
            "pattern": "^[A-Za-z][A-Za-z0-9+.-]*:[^ ]+$",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encodes_once_and_decodes_once() {
        let uri = SkillUri::from_path("tea/100%20 #1 茶.md").unwrap();
        assert_eq!(uri.as_str(), "skill://tea/100%2520%20%231%20%E8%8C%B6.md");
        assert_eq!(uri.as_str().parse::<SkillUri>().unwrap().path(), "tea/100%20 #1 茶.md");
        assert_eq!(uri.name(), "100%20 #1 茶.md");
    }

    #[test]
    fn refuses_what_could_leave_a_folder() {
        let bad = ["", "/a", "a/", "a//b", "a/../b", "a/%2e%2E/b", "a/..%2Fb", "a/..%5Cb", "a/%00"];
        for path in bad.into_iter().chain(["a/%ff", "a/%2", "a/b?c", "a/b#c", "a b", "a\n"]) {
            assert!(format!("skill://{path}").parse::<SkillUri>().is_err(), "{path}");
        }
        assert!("tea/SKILL.md".parse::<SkillUri>().is_err());
        assert!(SkillUri::from_path("tea").unwrap().join("../coffee").is_err());
    }

    #[test]
    fn containment_is_by_whole_segments_of_one_scheme() {
        let inside = |uri: &str, folder: &str| {
            uri.parse::<SkillUri>().unwrap().relative_to(&folder.parse().unwrap())
        };
        assert_eq!(inside("skill://t%65a/a/b%20c", "skill://tea").as_deref(), Some("a/b c"));
        assert_eq!(inside("file:///x/tea/a", "file:///x/tea").as_deref(), Some("a"));
        assert_eq!(inside("skill://teapot/a", "skill://tea"), None);
        assert_eq!(inside("other://tea/a", "skill://tea"), None);
        assert_eq!(SkillUri::from_path("tea").unwrap().parent(), None);
    }
}
