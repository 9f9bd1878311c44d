//! The way to a skill's folder, for a client on the same machine.

use std::sync::Arc;

use skillwire_catalog::{CopyStore, Skill, Snapshot};

use crate::view::View;

/// Gives the folders of one caller's skills. Only a transport that may send paths has a store to
/// make one from.
#[derive(Clone)]
pub(crate) struct LocalFolders {
    store: Arc<CopyStore>,
    /// The skills that may be put beside a copy.
    visible: Snapshot,
}

impl LocalFolders {
    /// For the skill that has this name or path.
    pub(crate) async fn new(
        store: Option<&Arc<CopyStore>>,
        view: &View,
        path: &str,
    ) -> Option<Self> {
        Some(Self { store: store?.clone(), visible: view.skills_beside(path).await })
    }

    /// The skill's folder, blocking. Without one the skill can still be used, so a failure is only
    /// logged.
    pub(crate) fn of(&self, skill: &Skill) -> Option<String> {
        match self.store.folder(skill, &self.visible) {
            Ok(folder) => folder.into_os_string().into_string().ok(),
            Err(error) => {
                tracing::warn!(
                    "cannot make a copy of `{}` for its scripts to run in: {error}; if the cache is at fault, set SKILLWIRE_CACHE_DIR to a writable folder",
                    skill.path()
                );
                None
            }
        }
    }
}
