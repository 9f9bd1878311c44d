//! The skills that exist for one caller. Every path to a skill starts here.

use skillwire_catalog::{Skill, Snapshot};

use crate::{Caller, context::Context, rpc::Error, server::Settings};

/// How many skills of each provider are searched, completed and put into `instructions`.
const SAMPLE: usize = 1000;

impl Settings {
    /// The part of a snapshot that `caller` may see. Access is enforced here and nowhere else.
    pub(crate) fn view(&self, snapshot: Snapshot, caller: &Caller) -> Snapshot {
        self.rules.iter().fold(snapshot, |snapshot, rule| rule(snapshot, caller))
    }
}

impl Context {
    pub(crate) fn view(&self, snapshot: Snapshot) -> Snapshot {
        self.settings().view(snapshot, &self.caller)
    }

    /// The catalog's skills, once the first scan has ended.
    pub(crate) async fn skills(&self) -> Snapshot {
        self.view(self.server.catalog().snapshot().await)
    }

    /// The catalog's skills, if they have been scanned and every caller may see them all.
    pub(crate) fn skills_of_all(&self) -> Option<Snapshot> {
        self.server.catalog().current().filter(|_| self.settings().rules.is_empty())
    }

    /// The skills among which `path` is to be looked up: the catalog's, or one from a provider.
    pub(crate) async fn skills_at(&self, path: &str) -> Result<Snapshot, Error> {
        let own = self.skills().await;
        match self.settings().mount(path).filter(|_| own.enclosing(path).next().is_none()) {
            None => Ok(own),
            // Boxed, so that the far more common way above has a small future.
            Some((_, "")) => Box::pin(self.skills_and_sample()).await,
            Some((mount, rest)) => {
                let name = rest.split('/').next().unwrap_or_default();
                Ok(self.provided(Box::pin(mount.get(&self.caller, name)).await?, &own))
            }
        }
    }

    /// Those of a provider's skills that the caller may see. The catalog keeps a contested URI.
    pub(crate) fn provided(
        &self,
        skills: impl IntoIterator<Item = Skill>,
        own: &Snapshot,
    ) -> Snapshot {
        let is_free = |skill: &Skill| own.enclosing(skill.path()).next().is_none();
        self.view(Snapshot::default().with(skills.into_iter().filter(is_free)))
    }

    /// The catalog's skills and the first of each provider's, for what cannot go page by page.
    pub(crate) async fn skills_and_sample(&self) -> Result<Snapshot, Error> {
        let (own, mut sample) = (self.skills().await, Vec::new());
        for mount in &self.settings().mounts {
            let (mut cursor, start) = (None, sample.len());
            for _ in 0..SAMPLE {
                let skills;
                (skills, cursor) = mount.list(&self.caller, cursor.as_deref()).await?;
                sample.extend(self.provided(skills, &own).skills().cloned());
                if cursor.is_none() || sample.len() - start >= SAMPLE {
                    break;
                }
            }
        }
        Ok(if sample.is_empty() { own } else { own.with(sample) })
    }
}

/// The same skills, less those that a model is not to choose.
pub(crate) fn for_model(snapshot: Snapshot) -> Snapshot {
    snapshot.for_model()
}
