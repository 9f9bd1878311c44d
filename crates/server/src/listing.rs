//! Listings with some items for each skill: the catalog's first, and then each provider's.

use bytes::Bytes;
use skillwire_catalog::{Skill, Snapshot};

use crate::{
    context::{Context, blocking},
    page::{self, Page},
    rpc::Error,
    view::for_model,
};

/// A key in a provider's part of a listing is `\nPREFIX` or `\nPREFIX\nCURSOR`. No path looks so.
const PROVIDED: char = '\n';
/// The most pages that providers are asked for, to fill one of ours.
const MOST_CALLS: usize = 1000;

#[derive(Clone, Copy)]
pub(crate) struct Listing {
    /// Its name in the cache.
    pub(crate) kind: &'static str,
    pub(crate) field: &'static str,
    pub(crate) size: usize,
    pub(crate) is_for_model: bool,
    pub(crate) has_provided: bool,
}

impl Listing {
    /// One for a host, with every skill that the caller may see.
    pub(crate) fn full(kind: &'static str, field: &'static str) -> Self {
        Self { kind, field, size: page::FULL, is_for_model: false, has_provided: true }
    }

    fn narrow(&self, snapshot: Snapshot) -> Snapshot {
        if self.is_for_model { for_model(snapshot) } else { snapshot }
    }
}

impl Context {
    /// The page of `listing` at `cursor`. `writer` makes what pushes the items of each skill of a
    /// snapshot, and may push some of its own first.
    pub(crate) async fn page<W: FnMut(&mut Page, &Skill)>(
        &self,
        listing: Listing,
        cursor: Option<&str>,
        writer: impl Fn(&mut Page, Snapshot) -> W + Clone + Send + 'static,
    ) -> Result<Bytes, Error> {
        let (last, own) = (page::last_key(cursor)?, self.skills().await);
        let cache = Some(&self.server.0.cache).filter(|_| !self.settings().is_personal());
        let key = (listing.kind, last.clone());
        if let Some(page) = cache.and_then(|cache| cache.get(&own, &key)) {
            return Ok(page.json);
        }
        let room = self.server.0.room.take(listing.size).await;
        let (mut page, mut next) = (Page::new(listing.field), None);
        if !last.starts_with(PROVIDED) {
            let (skills, writer, last) =
                (listing.narrow(own.clone()), writer.clone(), last.clone());
            let fill = move || {
                let write = writer(&mut page, skills.clone());
                let rest = skills.skills_from(&last).filter(|skill| skill.path() != last);
                let next = page.fill(listing.size, rest.map(|skill| (skill.path(), skill)), write);
                (page, next)
            };
            (page, next) = blocking(fill).await?;
        }
        if next.is_none() && listing.has_provided {
            let add = move |page: &mut Page, skills: Snapshot| {
                let mut write = writer(page, skills.clone());
                skills.skills().for_each(|skill| write(page, skill));
            };
            next = self.add_provided(&mut page, listing, &last, &own, add).await?;
        }
        let page = page.finish(next);
        if let Some(cache) = cache {
            cache.put(&own, key, page.clone().into());
        }
        Ok(room.hold(page))
    }

    /// Adds providers' pages, each whole. If there are more, gives the key to go on from.
    async fn add_provided(
        &self,
        page: &mut Page,
        listing: Listing,
        last: &str,
        own: &Snapshot,
        add: impl Fn(&mut Page, Snapshot),
    ) -> Result<Option<String>, Error> {
        let (mut mounts, mut cursor) = (&self.settings().mounts[..], None);
        if let Some(position) = last.strip_prefix(PROVIDED) {
            let mut parts = position.splitn(2, PROVIDED);
            let prefix = parts.next();
            let at = mounts.iter().position(|mount| Some(&*mount.prefix) == prefix);
            (mounts, cursor) =
                (&mounts[at.ok_or_else(page::foreign_cursor)?..], parts.next().map(str::to_owned));
        }
        let mut calls = 0;
        while let [mount, others @ ..] = mounts {
            if page.size() > listing.size / 2 || calls == MOST_CALLS {
                let parts = ["", &mount.prefix].into_iter().chain(cursor.as_deref());
                return Ok(Some(parts.collect::<Vec<_>>().join(&PROVIDED.to_string())));
            }
            let skills;
            (skills, cursor) = mount.list(&self.caller, cursor.as_deref()).await?;
            add(page, listing.narrow(self.provided(skills, own)));
            (mounts, calls) = (if cursor.is_some() { mounts } else { others }, calls + 1);
        }
        Ok(None)
    }
}
