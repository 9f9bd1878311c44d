//! Stands in for the cache of scans without the feature `fast-scan`.

use std::{path::Path, sync::Arc};

use skillwire_skill::skill::Content;

use super::root_folder::RootFolder;
use crate::base::settings::Settings;

pub(super) enum ScanCache {}

impl ScanCache {
    pub(super) fn open(_: &RootFolder, _: &[Arc<RootFolder>], _: &Settings) -> Option<Self> {
        None
    }

    pub(super) fn get(&self, _: &Path) -> Option<Arc<Content>> {
        match *self {}
    }

    pub(super) fn update<'a>(self, _: impl Iterator<Item = &'a Content>, _: usize) {
        match self {}
    }
}
