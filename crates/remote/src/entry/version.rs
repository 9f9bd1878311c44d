//! Checks an author's version against a semver requirement.

use semver::{Version, VersionReq};

use crate::error::{Error, ErrorKind};

/// Fails if there is a requirement and the version does not meet it.
pub fn check(version: Option<&str>, requirement: Option<&VersionReq>) -> Result<(), Error> {
    let Some(requirement) = requirement else { return Ok(()) };
    // Authors often write `v1.2.0` or `1.2`.
    let parse = |text: &str| {
        let text = text.strip_prefix('v').unwrap_or(text);
        Version::parse(text).or_else(|_| Version::parse(&format!("{text}.0")))
    };
    let cause = match version.map(|text| (text, parse(text))) {
        Some((_, Ok(version))) if requirement.matches(&version) => return Ok(()),
        Some((text, Ok(_))) => format!("its version is {text}"),
        Some((text, Err(_))) => format!("its version `{text}` is not semver"),
        None => "it has no version".to_owned(),
    };
    Err(ErrorKind::Version.because(format!("{cause}, so it does not match {requirement}")))
}
