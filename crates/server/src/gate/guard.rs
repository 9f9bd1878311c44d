//! Which hosts and which web pages are answered.
//!
//! A hostile page can point its own host name at 127.0.0.1, so both are checked.

use std::{net::IpAddr, time::Duration};

use axum::http::{
    HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Uri,
    header::{HOST, ORIGIN, WWW_AUTHENTICATE},
};
use skillwire_protocol::{address::is_loopback, mcp::header};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use super::response::Refusal;
use crate::error::BuildError;

#[derive(Debug, Default)]
pub(crate) struct Guard {
    pub(crate) hosts: Vec<String>,
    /// Whether any IP address will do as a host. No page can rebind one.
    pub(crate) allows_addresses: bool,
    pub(crate) origins: Vec<String>,
    /// That of the server's own page, if a proxy may hide it by changing the `Host`.
    pub(crate) own_origin: Option<String>,
    pub(crate) allows_credentials: bool,
    pub(crate) allows_private_network: bool,
}

/// Splits `HOST[:PORT]`.
fn split(authority: &str) -> (&str, &str) {
    let parts =
        authority.rsplit_once(':').filter(|(_, port)| port.bytes().all(|b| b.is_ascii_digit()));
    parts.unwrap_or((authority, ""))
}

fn address(name: &str) -> Option<IpAddr> {
    name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name).parse().ok()
}

/// Whether nothing suggests that a request has come through a proxy from another machine.
#[cfg(feature = "page")]
pub(crate) fn is_direct(headers: &HeaderMap) -> bool {
    let is_forwarded = |name: &HeaderName| {
        name.as_str().starts_with("x-forwarded-")
            || ["forwarded", "via", "x-real-ip"].contains(&name.as_str())
    };
    let host = headers.get(HOST).and_then(|host| host.to_str().ok());
    host.is_some_and(|host| is_loopback(split(host).0)) && !headers.keys().any(is_forwarded)
}

/// An origin as a browser writes it: in lower case, with no default port and no last slash.
pub(crate) fn normalise(origin: &str) -> Option<String> {
    let uri: Uri = origin.trim().to_ascii_lowercase().parse().ok()?;
    let (scheme, authority) = (uri.scheme_str()?, uri.authority()?.as_str());
    let authority = match (scheme, split(authority)) {
        ("http", (name, "80")) | ("https", (name, "443")) => name,
        _ => authority,
    };
    let is_bare = uri.path() == "/" && uri.query().is_none() && !authority.contains(['*', '@']);
    is_bare.then(|| format!("{scheme}://{authority}"))
}

impl Guard {
    /// Checks the settings, and gives the CORS layer if any origin is allowed.
    pub(crate) fn prepare(&mut self) -> Result<Option<CorsLayer>, BuildError> {
        if let Some(host) =
            self.hosts.iter().find(|host| host.is_empty() || host.contains(['/', ' ']))
        {
            return Err(BuildError::Host(host.clone()));
        }
        for origin in self.origins.iter_mut().filter(|origin| *origin != "*") {
            *origin = normalise(origin).ok_or_else(|| BuildError::Origin(origin.clone()))?;
        }
        let is_open = self.origins.iter().any(|origin| origin == "*");
        if is_open && (self.allows_credentials || self.allows_private_network) {
            return Err(BuildError::WildcardOrigin);
        }
        let listed = self.origins.iter().filter_map(|origin| HeaderValue::try_from(origin).ok());
        let exposed = [header::SESSION_ID, header::PROTOCOL_VERSION].map(HeaderName::from_static);
        let cors = CorsLayer::new()
            .allow_origin(if is_open { AllowOrigin::any() } else { AllowOrigin::list(listed) })
            .allow_methods([Method::GET, Method::POST, Method::DELETE, Method::OPTIONS])
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers([&exposed[..], &[WWW_AUTHENTICATE]].concat())
            .allow_credentials(self.allows_credentials)
            .allow_private_network(self.allows_private_network)
            .max_age(Duration::from_secs(600));
        Ok(Some(cors).filter(|_| !self.origins.is_empty()))
    }

    pub(crate) fn check(&self, headers: &HeaderMap, uri: &Uri) -> Result<(), Refusal> {
        let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let host = text(HOST).or(uri.authority().map(|host| host.as_str())).unwrap_or_default();
        let (name, port) = split(host);
        let is_listed = |known: &String| {
            known == "*" || known.eq_ignore_ascii_case(name) || known.eq_ignore_ascii_case(host)
        };
        let is_address = self.allows_addresses && address(name).is_some();
        if !is_loopback(name) && !is_address && !self.hosts.iter().any(is_listed) {
            return Err(Refusal::new(
                StatusCode::FORBIDDEN,
                "this Host is not among the allowed hosts",
            ));
        }
        let Some(origin) = text(ORIGIN) else { return Ok(()) };
        let page = origin.split_once("://").map(|(_, authority)| split(authority));
        let is_own = page.is_some_and(|(its_name, its_port)| {
            its_port == port && (its_name == name || is_loopback(its_name) && is_loopback(name))
        });
        let is_own = is_own || self.own_origin.as_deref() == Some(origin);
        if is_own || self.origins.iter().any(|known| known == "*" || known == origin) {
            return Ok(());
        }
        Err(Refusal::new(StatusCode::FORBIDDEN, "this Origin is not among the allowed origins"))
    }
}
