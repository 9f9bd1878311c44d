//! What an upstream lists, in one form for servers and sites.

use std::time::Duration;

use skillwire_catalog::Gap;
use skillwire_protocol::{Digest, Provenance};

#[cfg(feature = "http")]
use crate::site::{Site, index::Item};
use crate::{entry::Entry, error::Error, remote::Remote, session::Session};

pub(super) struct Listing {
    /// The dialect, or the path of the index.
    pub(super) form: String,
    pub(super) skills: Vec<Listed>,
    /// The entries that are malformed.
    pub(super) gaps: Vec<Gap>,
    /// The places that the upstream itself could not read.
    pub(super) unreadable: Vec<Gap>,
    /// For how long it is fresh.
    pub(super) ttl: Duration,
}

pub(super) struct Listed {
    pub(super) folder: String,
    pub(super) revision: Option<Digest>,
    pub(super) provenance: Option<Provenance>,
    pub(super) way: Way,
}

/// How a skill's files are fetched.
pub(super) enum Way {
    Server(Session, Entry),
    #[cfg(feature = "http")]
    Site(Site, Box<Item>),
}

impl Listing {
    pub(super) async fn of(remote: &Remote) -> Result<Self, Error> {
        match remote {
            Remote::Server(session) => {
                let listing = session.list().await?;
                let listed = |entry: Entry| Listed {
                    folder: entry.skill().path().into(),
                    revision: entry.manifest().map(|_| entry.skill().fingerprint()),
                    provenance: entry.skill().provenance().cloned(),
                    way: Way::Server(session.clone(), entry),
                };
                Ok(Self {
                    form: session.dialect().map_or("resources".into(), |it| it.to_string()),
                    skills: listing.entries.into_iter().map(listed).collect(),
                    gaps: listing.dropped.iter().map(Error::to_gap).collect(),
                    unreadable: listing.unreadable,
                    ttl: listing.ttl.unwrap_or_default(),
                })
            }
            #[cfg(feature = "http")]
            Remote::Site(site) => {
                let index = site.index();
                let listed = |item: &Item| Listed {
                    folder: item.folder().into(),
                    revision: item.revision(),
                    provenance: item.provenance().cloned(),
                    way: Way::Site(site.clone(), item.clone().into()),
                };
                Ok(Self {
                    form: site.index_path().into(),
                    skills: index.items.items.iter().map(listed).collect(),
                    gaps: index.items.dropped.iter().map(Error::to_gap).collect(),
                    unreadable: Vec::new(),
                    ttl: index.ttl,
                })
            }
        }
    }

    /// Drops the skills that the gateway with this id has served itself.
    pub(super) fn drop_echoes(&mut self, id: &str) {
        let is_echo = |it: &Provenance| it.via.iter().any(|other| other == id);
        self.skills.retain(|skill| !skill.provenance.as_ref().is_some_and(is_echo));
    }
}
