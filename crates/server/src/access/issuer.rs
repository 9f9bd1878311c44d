//! The `[oidc]` table of an access file: whose tokens are taken, and how they are read.

use axum::http::Uri;
use serde::Deserialize;

use crate::error::AccessError;

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[cfg_attr(not(feature = "oidc"), allow(dead_code))]
pub(crate) struct Issuer {
    #[serde(rename = "issuer")]
    pub(crate) url: String,
    pub(crate) audience: String,
    #[serde(default = "groups")]
    pub(crate) groups_claim: String,
    #[serde(default = "subject")]
    pub(crate) name_claim: String,
    /// What a client is told to ask for.
    #[serde(default)]
    pub(crate) scopes: Vec<String>,
    /// The public client under which the web page signs people in.
    pub(crate) client_id: Option<String>,
}

fn groups() -> String {
    "groups".into()
}

fn subject() -> String {
    "sub".into()
}

/// Whether nobody on the network can read or change what goes to this URL.
pub(crate) fn is_secure(url: &str) -> bool {
    let Ok(uri) = url.parse::<Uri>() else { return false };
    let is_local = uri.host().is_some_and(skillwire_protocol::address::is_loopback);
    let is_plain =
        !url.contains('\\') && uri.authority().is_some_and(|it| !it.as_str().contains('@'));
    is_plain && (uri.scheme_str() == Some("https") || uri.scheme_str() == Some("http") && is_local)
}

impl Issuer {
    pub(super) fn check(&self) -> Result<(), AccessError> {
        let is_word = |text: &str| {
            !text.is_empty()
                && text.bytes().all(|it| it.is_ascii_graphic() && !b"\"\\".contains(&it))
        };
        Err(AccessError::Oidc(if !cfg!(feature = "oidc") {
            "`[oidc]` needs a server that is built with the feature `oidc`"
        } else if !is_secure(&self.url) || self.url.contains(['?', '#']) {
            "`issuer` must be an https:// URL, or an http:// one on loopback, with no query"
        } else if !is_word(&self.audience) {
            "`audience` must be one word, such as the server's public URL"
        } else if !self.scopes.iter().all(|scope| is_word(scope)) {
            "each of `scopes` must be one word"
        } else {
            return Ok(());
        }))
    }

    /// The audience, if it is a URL. It then says where clients reach the server.
    pub(crate) fn audience_url(&self) -> Option<&str> {
        let is_url = ["https://", "http://"].iter().any(|it| self.audience.starts_with(it));
        is_url.then_some(&self.audience)
    }

    /// Whether a token for `audience` is meant for a request to `path`.
    ///
    /// A client asks for a token for the very URL that it uses, which may be one under `/in/PREFIX`.
    #[cfg(feature = "oidc")]
    pub(super) fn accepts(&self, audience: &str, path: &str) -> bool {
        let own_path =
            audience.strip_suffix(path).and_then(|base| self.audience.strip_prefix(base));
        audience == self.audience
            || path.starts_with("/in/")
                && own_path.is_some_and(|own| own.starts_with('/') && path.ends_with(own))
    }
}
