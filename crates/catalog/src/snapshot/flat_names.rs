//! One name for each skill, for places that have no folders.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use skillwire_protocol::Digest;
use skillwire_skill::Skill;

/// The first of each set of copies, by its flat name. Cheap to clone.
#[derive(Clone, Debug)]
pub struct FlatNames(Arc<(BTreeMap<String, Skill>, OnceLock<Digest>)>);

impl FlatNames {
    pub(crate) fn new<'a>(named: impl IntoIterator<Item = (&'a Skill, String)>) -> Self {
        let by_name = named.into_iter().map(|(skill, name)| (name, skill.clone()));
        Self(Arc::new((by_name.collect(), OnceLock::new())))
    }

    /// The skill with this flat name.
    pub fn get(&self, name: &str) -> Option<&Skill> {
        self.0.0.get(name)
    }

    /// Each name with its skill, in order of name.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Skill)> {
        self.0.0.iter().map(|(name, skill)| (name.as_str(), skill))
    }

    /// Where a site of these skills keeps its version, which takes a look at every file.
    #[cfg(feature = "publish")]
    pub(crate) fn published_version(&self) -> &OnceLock<Digest> {
        &self.0.1
    }
}
