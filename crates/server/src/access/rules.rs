//! The format of an access file.

use std::{collections::HashMap, sync::Arc};

use serde::Deserialize;
use skillwire_protocol::Digest;

use crate::{access::grant::Grant, error::AccessError};

/// By the digest of the token.
pub(super) type Rules = HashMap<Digest, Arc<Grant>>;

#[derive(Deserialize)]
struct Versioned {
    version: Option<i64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<i64>,
    #[serde(default)]
    caller: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Entry {
    name: String,
    token_sha256: String,
    #[serde(default)]
    allow: Vec<String>,
    #[serde(default)]
    deny: Vec<String>,
}

pub(super) fn parse(bytes: &[u8]) -> Result<Rules, AccessError> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        return Err(AccessError::Encoding);
    }
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    if text.trim().is_empty() {
        return Err(AccessError::Empty);
    }
    // The parser's own error quotes the line, so it is not kept as the source.
    let explain = |error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        AccessError::Syntax {
            line: before.matches('\n').count() + 1,
            message: error.message().into(),
        }
    };
    if let Versioned { version: Some(version @ (..=0 | 2..)) } =
        toml::from_str(&text).map_err(explain)?
    {
        return Err(AccessError::Version(version));
    }
    let mut rules = Rules::new();
    for Entry { name, token_sha256, allow, deny } in
        toml::from_str::<File>(&text).map_err(explain)?.caller
    {
        let digest = format!("sha256:{}", token_sha256.trim().to_ascii_lowercase()).parse();
        let digest = digest.map_err(|_| AccessError::TokenHash(name.as_str().into()))?;
        let grant = Grant::new(&name, &allow, &deny)?;
        if let Some(other) = rules.insert(digest, grant.into()) {
            return Err(AccessError::SharedToken(name.into(), other.name.clone()));
        }
    }
    Ok(rules)
}

/// Those of the `old` rules whose hashes are still in a file that does not parse.
///
/// The edit that broke the file may also have revoked a token, by deleting its entry or by making a
/// comment of it.
pub(super) fn still_listed(old: &Rules, bytes: &[u8]) -> Rules {
    let text = encoding_rs::UTF_8.decode(bytes).0.to_ascii_lowercase();
    let lines = text.split(['\n', '\r']).filter_map(|line| line.split('#').next());
    let words = lines.flat_map(|line| line.split(|c: char| !c.is_ascii_hexdigit()));
    let digests = words.filter_map(|hex| format!("sha256:{hex}").parse().ok());
    digests.filter_map(|digest| Some((digest, old.get(&digest)?.clone()))).collect()
}
