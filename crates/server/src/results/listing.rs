//! Listings that have some items for each skill of a view.

use bytes::Bytes;
use skillwire_catalog::{Skill, Snapshot};
use skillwire_protocol::jsonrpc::ErrorObject;

use crate::{
    rpc::{
        blocking,
        pagination::{self, Page},
    },
    view::{View, budget::Reservation, cache::Key},
};

pub(crate) struct Listing {
    /// Its name in the cache. No two ways of writing the items may share one.
    pub(crate) kind: &'static str,
    /// The field of the result that holds the items.
    pub(crate) field: &'static str,
    pub(crate) page_bytes: usize,
    /// Leaves out the skills that a model is not to choose.
    pub(crate) is_for_model: bool,
    /// Ends with the catalog's skills.
    pub(crate) is_catalog_only: bool,
}

impl Listing {
    /// A listing for a host, with every skill that the caller may see.
    pub(crate) fn new(view: &View, kind: &'static str, field: &'static str) -> Self {
        let page_bytes = view.limits().page_bytes;
        Self { kind, field, page_bytes, is_for_model: false, is_catalog_only: false }
    }

    /// The page at `cursor`.
    ///
    /// `writer` is called for each snapshot that is not in the cache. It may push some items of its
    /// own, and returns what pushes the items of one skill.
    pub(crate) async fn page<W: FnMut(&mut Page, &Skill)>(
        self,
        view: &View,
        cursor: Option<&str>,
        writer: impl Fn(&mut Page, Snapshot) -> W + Clone + Send + Sync + 'static,
    ) -> Result<Bytes, ErrorObject> {
        let last_key = pagination::last_key(cursor)?;
        let catalog = view.skills().await;
        let mut reservation = Reservation::default();
        let mut page = Page::new(self.field);
        let mut position = Some(last_key.clone());
        if self.is_catalog_only || !View::is_after_catalog(&last_key) {
            let part =
                self.part(view, &catalog, Some(&last_key), &writer, &mut reservation).await?;
            position = view.after_catalog();
            if position.is_none() || self.is_catalog_only || pagination::has_next(&part) {
                return Ok(reservation.attach(part));
            }
            view.reply_budget().reserve(&mut reservation, self.page_bytes).await;
            page.append(&part);
        }

        // The rest come in batches that cannot be split, so half of the page is left for the last.
        view.reply_budget().reserve(&mut reservation, self.page_bytes).await;
        for _ in 0..view.limits().provider_calls {
            let Some(here) = &position else { break };
            if !page.is_empty() && page.size() > self.page_bytes / 2 {
                break;
            }
            let (batch, next) = view.more_skills(here, &catalog).await?;
            page.append(&self.part(view, &batch, None, &writer, &mut reservation).await?);
            position = next;
        }
        Ok(reservation.attach(page.finish(position)))
    }

    /// The items of one snapshot: a page of those after `last_key`, or all if there is no key.
    async fn part<W: FnMut(&mut Page, &Skill)>(
        &self,
        view: &View,
        snapshot: &Snapshot,
        last_key: Option<&str>,
        writer: &(impl Fn(&mut Page, Snapshot) -> W + Clone + Send + Sync + 'static),
        reservation: &mut Reservation,
    ) -> Result<Bytes, ErrorObject> {
        let variant = last_key.map_or(String::new(), |key| format!("after {key}"));
        if let Some(part) = view.cache().get(&Key::of_snapshot(self.kind, snapshot, &variant)) {
            return Ok(part);
        }
        view.reply_budget().reserve(reservation, self.page_bytes).await;
        let Self { kind, field, page_bytes, is_for_model, .. } = *self;
        let size = if last_key.is_some() { page_bytes } else { usize::MAX };
        let last_key = last_key.unwrap_or_default().to_owned();
        let (view, snapshot, writer) = (view.clone(), snapshot.clone(), writer.clone());
        blocking::run(move || {
            let snapshot = view.freeze(&snapshot);
            let key = Key::of_snapshot(kind, &snapshot, &variant);
            let snapshot = if is_for_model { snapshot.for_model() } else { snapshot };
            let mut page = Page::new(field);
            let write = writer(&mut page, snapshot.clone());
            let rest = snapshot.skills_from(&last_key).filter(|skill| skill.path() != last_key);
            let next = page.fill(size, rest.map(|skill| (skill.path(), skill)), write);
            let part = page.finish(next);
            view.cache().put(key, &part);
            part
        })
        .await
    }
}
