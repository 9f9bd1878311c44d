//! One listing out of two: the handler's and the skills'. Both turn a page with each of ours.

use std::collections::HashSet;

use rmcp::{
    ErrorData,
    model::{CacheScope, ListResourceTemplatesResult, ListResourcesResult, ListSkillsResult},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use skillwire_protocol::{mcp::PageParams, resource::DirectoryParams};

use crate::skills::{Skills, is_not_found, is_unimplemented};

/// Where each side goes on. A side that has ended has no cursor.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Cursor {
    theirs: Option<String>,
    ours: Option<String>,
}

impl Cursor {
    fn is_end(&self) -> bool {
        self.theirs.is_none() && self.ours.is_none()
    }

    fn parse(text: &str) -> Result<Self, ErrorData> {
        let cursor = serde_json::from_str(text).ok().filter(|cursor: &Self| !cursor.is_end());
        let advice = "the cursor is not one that this server gave; list again without it";
        cursor.ok_or_else(|| ErrorData::invalid_params(advice, None))
    }
}

/// rmcp's paginated results, which have the same fields but no trait for a server.
pub(crate) trait Page: DeserializeOwned {
    fn cursor(&mut self) -> &mut Option<String>;
    fn uris(&self) -> Vec<String>;
    fn leave_out(&mut self, uris: &HashSet<String>);
    fn append(&mut self, other: Self);
}

macro_rules! page {
    ($result:ty, $items:ident, $uri:ident) => {
        impl Page for $result {
            fn cursor(&mut self) -> &mut Option<String> {
                &mut self.next_cursor
            }

            fn uris(&self) -> Vec<String> {
                self.$items.iter().map(|item| item.$uri.clone()).collect()
            }

            fn leave_out(&mut self, uris: &HashSet<String>) {
                self.$items.retain(|item| !uris.contains(&item.$uri));
            }

            /// The whole keeps as long, and may be shared as widely, as the stricter part.
            fn append(&mut self, other: Self) {
                self.$items.extend(other.$items);
                self.ttl_ms = self.ttl_ms.min(other.ttl_ms);
                if self.cache_scope != other.cache_scope {
                    self.cache_scope = Some(CacheScope::Private);
                }
            }
        }
    };
}

page!(ListSkillsResult, skills, uri);
page!(ListResourcesResult, resources, uri);
page!(ListResourceTemplatesResult, resource_templates, uri_template);

impl Skills<'_> {
    /// The page at `cursor` of our `method` and of `theirs`, which is given the handler's own cursor.
    pub(crate) async fn merged<T: Page, F: Future<Output = Result<T, ErrorData>>>(
        &self,
        method: &str,
        directory: Option<String>,
        cursor: Option<String>,
        theirs: impl FnOnce(Option<String>) -> F,
    ) -> Result<T, ErrorData> {
        let cursor = cursor.filter(|cursor| !cursor.is_empty());
        let is_first = cursor.is_none();
        let at = cursor.as_deref().map(Cursor::parse).transpose()?.unwrap_or_default();
        // A directory may be on one side alone.
        let names_directory = directory.is_some();
        let is_absent = |error: &ErrorData| {
            is_first && (is_unimplemented(error) || names_directory && is_not_found(error))
        };

        let ours = match directory {
            _ if !is_first && at.ours.is_none() => None,
            Some(uri) => {
                Some(self.ask::<T>(method, DirectoryParams { uri, cursor: at.ours }).await)
            }
            None => {
                let mut params = PageParams::default();
                params.cursor = at.ours;
                Some(self.ask::<T>(method, params).await)
            }
        };
        let theirs =
            if is_first || at.theirs.is_some() { Some(theirs(at.theirs).await) } else { None };
        let (mut ours, mut theirs) = match (ours, theirs) {
            (Some(Err(ours)), Some(Err(theirs))) if is_absent(&theirs) => return Err(ours),
            (Some(Err(ours)), theirs) if is_absent(&ours) => (None, theirs.transpose()?),
            (ours, Some(Err(theirs))) if is_absent(&theirs) => (ours.transpose()?, None),
            (ours, theirs) => (ours.transpose()?, theirs.transpose()?),
        };

        let next = |side: &mut Option<T>| side.as_mut()?.cursor().take();
        let next = Cursor { theirs: next(&mut theirs), ours: next(&mut ours) };
        let mut page = match theirs {
            Some(theirs) => self.join(theirs, ours).await,
            None => {
                ours.expect("a cursor names a side, and a side that is absent leaves the other")
            }
        };
        *page.cursor() =
            (!next.is_end()).then(|| serde_json::to_string(&next).expect("a cursor is JSON"));
        Ok(page)
    }

    /// A URI is listed once, by the side that answers for it. Clients refuse a listing otherwise.
    async fn join<T: Page>(&self, mut theirs: T, ours: Option<T>) -> T {
        let listed: HashSet<_> = ours.iter().flat_map(T::uris).collect();
        let mut contested = HashSet::new();
        for uri in theirs.uris() {
            if listed.contains(&uri) || self.covers(&uri).await {
                contested.insert(uri);
            }
        }
        theirs.leave_out(&contested);
        ours.into_iter().for_each(|ours| theirs.append(ours));
        theirs
    }
}
