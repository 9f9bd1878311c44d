//! Finds out what is at a source's address: an MCP server, or a site with a well-known index.

use crate::{error::Error, limits::Limits, session::Session, source::Source};
#[cfg(feature = "http")]
use crate::{
    error::ErrorKind,
    site::{Site, is_index_url},
    source::{DialectChoice, Location},
};

#[derive(Clone)]
pub(crate) enum Remote {
    Server(Session),
    #[cfg(feature = "http")]
    Site(Site),
}

impl Remote {
    /// Tries MCP first. If neither is there, the error says what each attempt met.
    pub(crate) async fn connect(source: &Source, limits: &Limits) -> Result<Self, Error> {
        let as_server = Session::connect_with(source, limits.clone());
        #[cfg(feature = "http")]
        if let (Location::Url(address), DialectChoice::Either, None) =
            (&source.location, source.dialects, source.era)
        {
            if is_index_url(&address.url) {
                return Site::find(address, limits).await.map(Self::Site);
            }
            return match as_server.await {
                Err(error) if may_be_a_site(&error) => match Site::find(address, limits).await {
                    Ok(site) => Ok(Self::Site(site)),
                    Err(other) => {
                        Err(error.of("as an MCP server").followed_by(other.of("as a site")))
                    }
                },
                outcome => outcome.map(Self::Server),
            };
        }
        as_server.await.map(Self::Server)
    }

    pub(crate) async fn close(&self) {
        match self {
            Self::Server(session) => session.close().await,
            #[cfg(feature = "http")]
            Self::Site(_) => {}
        }
    }
}

/// Whether something answered, and not as an MCP server or as a server that is down or closed to us.
#[cfg(feature = "http")]
fn may_be_a_site(error: &Error) -> bool {
    match error.http_status() {
        Some(status) => !matches!(status, 401 | 407 | 429 | 500 | 502..),
        None => error.kind() == ErrorKind::Protocol && error.code().is_none(),
    }
}
