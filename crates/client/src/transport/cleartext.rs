//! Keeps credentials off a network that others can read.

use url::{Host, Url};

use crate::{Error, ErrorKind};

/// Whether a connection to the URL stays on this machine. Such a one never goes through a proxy.
pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

/// Fails if credentials would go over plain HTTP beyond loopback. A token can have any name, so
/// every header and every query counts.
pub(crate) fn refuse_credentials(url: &str, headers: &[(String, String)]) -> Result<(), Error> {
    let exposed = Url::parse(url).ok().filter(|url| url.scheme() == "http" && !is_loopback(url));
    let Some(url) = exposed else { return Ok(()) };
    let credentials = if !headers.is_empty() {
        "a header"
    } else if !url.username().is_empty() || url.password().is_some() {
        "the URL's user and password"
    } else if url.query().is_some_and(|query| !query.is_empty()) {
        "the URL's query"
    } else {
        return Ok(());
    };
    Err(ErrorKind::Setup.because(format!(
        "{credentials} may hold a secret, and plain HTTP would show it to the network and to any \
         proxy; use https://, or pass --allow-insecure-http (in code, `allow_insecure_http`)"
    )))
}
