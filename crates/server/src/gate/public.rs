//! The URL at which clients reach the server, which behind a proxy is not where it listens.

use axum::http::{Uri, header::HOST, request::Parts};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use skillwire_protocol::auth::split_origin;

use crate::{access::issuer::Issuer, error::BuildError};

/// What is escaped in a path, so that it is safe in a header, a page and a shell command.
const PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(crate) struct PublicUrl {
    /// What the operator gave, less the endpoint's path.
    base: Option<String>,
    /// That of the MCP endpoint, with no last slash.
    pub(crate) mcp_path: String,
}

/// The `PREFIX` of `/in/PREFIX/…`, decoded. It reaches the caller as an extension of the request.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Scope(pub(crate) std::sync::Arc<str>);

pub(crate) fn encode_path(path: &str) -> String {
    utf8_percent_encode(path, PATH).to_string()
}

/// `/in/PREFIX`, if the request came by that.
pub(crate) fn scope_path(request: &Parts) -> String {
    let scope = request.extensions.get();
    scope.map(|Scope(prefix)| format!("/in/{}", encode_path(prefix))).unwrap_or_default()
}

fn is_plain(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || "/-._~:[]%".contains(c))
}

impl PublicUrl {
    /// `given` may be the URL of the server's top or of its endpoint.
    pub(crate) fn new(given: Option<&str>, mcp_path: &str) -> Result<Self, BuildError> {
        let mut url = Self { base: None, mcp_path: mcp_path.into() };
        url.base = given.map(|it| url.base_of(it).ok_or(BuildError::PublicUrl)).transpose()?;
        Ok(url)
    }

    fn base_of(&self, url: &str) -> Option<String> {
        let is_http = matches!(url.parse::<Uri>().ok()?.scheme_str()?, "http" | "https");
        let (origin, path) = split_origin(url.trim_end_matches('/'));
        let path = path.strip_suffix(&self.mcp_path).unwrap_or(path);
        (is_http && is_plain(url)).then(|| format!("{origin}{path}"))
    }

    /// The URL of the server's top, if the operator has said it, or the audience does.
    pub(crate) fn configured(&self, issuer: Option<&Issuer>) -> Option<String> {
        self.base.clone().or_else(|| self.base_of(issuer?.audience_url()?))
    }

    /// The URL of the server's top, with no last slash. The guard has checked the request's host.
    pub(crate) fn base(&self, issuer: Option<&Issuer>, request: &Parts) -> String {
        self.configured(issuer).unwrap_or_else(|| Self::as_requested(request))
    }

    pub(crate) fn as_requested(request: &Parts) -> String {
        let header =
            |name: &str| request.headers.get(name)?.to_str().ok().filter(|it| is_plain(it));
        let scheme = header("x-forwarded-proto").filter(|it| *it == "https").unwrap_or("http");
        let prefix = header("x-forwarded-prefix").filter(|it| it.starts_with('/'));
        let host = header(HOST.as_str()).unwrap_or("localhost");
        format!("{scheme}://{host}{}", prefix.unwrap_or_default().trim_end_matches('/'))
    }

    /// The URL of the MCP endpoint, within the request's scope.
    pub(crate) fn mcp(&self, issuer: Option<&Issuer>, request: &Parts) -> String {
        let scope = scope_path(request);
        match issuer.and_then(Issuer::audience_url) {
            Some(audience) if self.base.is_none() && scope.is_empty() => audience.into(),
            _ => format!("{}{scope}{}", self.base(issuer, request), self.mcp_path),
        }
    }
}
