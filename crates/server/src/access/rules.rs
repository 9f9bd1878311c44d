//! The format of an access file, and what a grant covers.

use std::{collections::HashMap, sync::Arc};

use globset::{GlobBuilder, GlobSet};
use serde::Deserialize;
use skillwire_catalog::{Skill, Snapshot};
use skillwire_protocol::Digest;

/// By the digest of the token.
pub(super) type Rules = HashMap<Digest, Arc<Grant>>;

pub(super) struct Grant {
    pub(super) name: Arc<str>,
    allow: GlobSet,
}

impl Grant {
    /// A skill lists the files of those nested in it, so its grant covers them.
    pub(super) fn covers(&self, skill: &Skill, all: &Snapshot) -> bool {
        self.allow.is_match(skill.folder())
            || all.around(skill).any(|outer| self.allow.is_match(outer.folder()))
    }
}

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
}

/// No error quotes a line, where someone may have put a token.
pub(super) fn parse(bytes: &[u8]) -> Result<Rules, String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        return Err("it is not UTF-8".into());
    }
    // A program that fails to write the file leaves it so, and would lock everybody out.
    if text.trim().is_empty() {
        return Err("it is empty; to let nobody in, write `version = 1`".into());
    }
    let explain = |error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("line {}: {}", before.matches('\n').count() + 1, error.message())
    };
    if let Versioned { version: Some(version @ (..=0 | 2..)) } =
        toml::from_str(&text).map_err(explain)?
    {
        return Err(format!("this Skillwire reads format version 1, not {version}"));
    }
    let mut rules = Rules::new();
    for Entry { name, token_sha256, allow } in
        toml::from_str::<File>(&text).map_err(explain)?.caller
    {
        let fault = |cause: &str| format!("caller {name:?}: {cause}");
        let digest = format!("sha256:{}", token_sha256.trim().to_ascii_lowercase()).parse();
        let digest = digest.map_err(|_| {
            fault("`token-sha256` must be the 64 hexadecimal digits of the token's SHA-256")
        })?;
        let grant = Grant {
            name: name.as_str().into(),
            allow: globs(&allow).map_err(|error| fault(&error.to_string()))?,
        };
        if let Some(other) = rules.insert(digest, grant.into()) {
            return Err(fault(&format!("{:?} has the same token", other.name)));
        }
    }
    Ok(rules)
}

fn globs(patterns: &[String]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSet::builder();
    for pattern in patterns {
        let pattern = pattern.trim_start_matches("./").trim_matches('/');
        // `billing/**` is meant to cover a skill at `billing` too.
        for pattern in [pattern].into_iter().chain(pattern.strip_suffix("/**")) {
            set.add(
                GlobBuilder::new(pattern).literal_separator(true).backslash_escape(true).build()?,
            );
        }
    }
    set.build()
}
