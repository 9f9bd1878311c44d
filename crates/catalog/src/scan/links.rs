//! Which symbolic links are followed.
//!
//! Whoever can write a skill must not be able to publish other files of the server through it.

use std::path::{Path, PathBuf};

use super::{
    Kind, Site, disk,
    ignores::{self, Ignores},
    names,
    walk::{At, Scan, skill_file},
};
use crate::{
    diagnostic::{Fault, code},
    document::{self, layout},
};

/// A link, and where it led when it was scanned.
#[derive(Debug, PartialEq)]
pub(super) struct Link {
    path: PathBuf,
    target: Option<PathBuf>,
    /// Of the folder that is watched for it, which is another if one above it was replaced.
    identity: Option<(u64, u64)>,
}

impl Link {
    fn at(path: &Path) -> Self {
        let target = path.canonicalize().ok();
        let folder = target.iter().flat_map(|real| real.ancestors()).find(|real| real.is_dir());
        Self { path: path.into(), identity: folder.and_then(disk::identity), target }
    }

    #[cfg(feature = "watch")]
    pub(super) fn has_moved(&self) -> bool {
        Self::at(&self.path) != *self
    }
}

fn refusal(cause: &str) -> Fault {
    let fix = "copy what it leads to into the skill, or pass --allow-link-target DIR";
    code::LINK_LEFT_OUT.fault(format!("this link is left out: it leads {cause}"), fix)
}

fn is_skill(real: &Path) -> bool {
    disk::open_dir(real)
        .and_then(|dir| disk::list(&dir))
        .is_ok_and(|entries| skill_file(&entries).is_some())
}

/// The last folder that both paths go through.
fn fork(a: &Path, b: &Path) -> PathBuf {
    a.iter().zip(b).take_while(|(a, b)| a == b).map(|(a, _)| a).collect()
}

impl Scan<'_> {
    fn resolve(&self, link: &At, links: &mut Vec<Link>) -> Result<PathBuf, Fault> {
        let found = Link::at(&link.real);
        let target = found.target.clone();
        links.push(found);
        let dangling = || {
            code::LINK_LEFT_OUT
                .fault("this link is left out: it leads nowhere", "mend it, or remove it")
        };
        let target = target.ok_or_else(dangling)?;
        if self.site.is_checkout && !target.starts_with(&self.site.real) {
            return Err(code::LINK_LEFT_OUT.fault(
                "this link is left out: it leaves the repository",
                "commit what it leads to",
            ));
        }
        if link.real.starts_with(&target) {
            return Err(code::LINK_LEFT_OUT
                .fault("this link is left out: it leads to a folder above it", "remove it"));
        }
        Ok(target)
    }

    /// Gives the target back, and has it watched if it is a file.
    fn followed(&self, target: PathBuf) -> PathBuf {
        if let Some(folder) = target.parent().filter(|_| !target.is_dir()) {
            self.visit(folder);
        }
        target
    }

    fn root_of(&self, target: &Path) -> Option<&Site> {
        let is_ours = |site: &&Site| site.only.is_none() && target.starts_with(&site.real);
        self.sites.iter().flatten().filter(is_ours).min_by_key(|site| site.real.as_os_str().len())
    }

    /// Whether `--allow-link-target` covers `target`.
    fn is_allowed(&self, target: &Path) -> bool {
        let mut below =
            self.settings.link_targets.iter().filter_map(|folder| target.strip_prefix(folder).ok());
        below.any(|rest| !rest.iter().any(|name| names::is_hidden(&name.to_string_lossy())))
    }

    /// A link outside any skill. `None` if what it leads to is served at its real place.
    pub(super) fn follow_outside(
        &self,
        link: &At,
        links: &mut Vec<Link>,
    ) -> Result<Option<At>, Fault> {
        let target = self.resolve(link, links)?;
        let is_named = self.site.only.is_some();
        let is_followed = if target.is_dir() {
            // Only the first link on a path may lead to a folder of skills, so no walk can loop.
            is_skill(&target)
                || (!link.is_linked && self.is_allowed(&target) && self.root_of(&target).is_none())
        } else {
            is_named || self.is_allowed(&target) || self.check_shared(&link.real, &target).is_ok()
        };
        match self.root_of(&target) {
            _ if is_followed => Ok(Some(link.leading_to(self.followed(target)))),
            Some(_) if target.is_dir() => Ok(None),
            _ => Err(self
                .check_shared(&link.real, &target)
                .err()
                .unwrap_or_else(|| refusal("out of the roots"))),
        }
    }

    /// A link that stands for the `SKILL.md` of the skill at `home`.
    pub(super) fn follow_skill_file(
        &self,
        link: &At,
        home: &At,
        links: &mut Vec<Link>,
    ) -> Result<PathBuf, Fault> {
        let skipped = |fault: Fault| Fault { code: code::UNREADABLE, ..fault };
        let target = self.followed(self.resolve(link, links).map_err(skipped)?);
        if !target.starts_with(&home.real)
            && !self.is_allowed(&target)
            && self.root_of(&target).is_none()
        {
            return Err(skipped(refusal("out of the roots")));
        }
        let limits = &self.settings.limits;
        let bytes = disk::open(&target).and_then(|file| file.read(limits.file_bytes));
        let has_frontmatter = |bytes: Vec<u8>| {
            document::decode(&bytes).is_ok_and(|(text, _)| layout::has_frontmatter(&text, limits))
        };
        match bytes.is_ok_and(has_frontmatter) {
            true => Ok(target),
            false => Err(code::UNREADABLE.fault(
                "this link leads to a file with no frontmatter",
                "give that file frontmatter",
            )),
        }
    }

    /// A link among the files of the skill at `home`, reached through the links `followed`.
    pub(super) fn follow_in_skill(
        &self,
        link: &At,
        home: &At,
        followed: &[PathBuf],
        links: &mut Vec<Link>,
    ) -> Result<PathBuf, Fault> {
        let target = self.resolve(link, links)?;
        if followed.iter().any(|above| above.starts_with(&target) || *above == link.real) {
            return Err(code::LINK_LEFT_OUT
                .fault("this link is left out: it leads in a circle", "remove it"));
        }
        if target.starts_with(&home.real) {
            self.check_visible(&home.real, &home.real, &target)?;
        } else if !self.is_allowed(&target) {
            let site = self.check_shared(&home.real, &target)?;
            if self.is_in_a_skill(site, &target) {
                return Err(refusal("into another skill"));
            }
        }
        Ok(self.followed(target))
    }

    /// The root in which `target` is a visible place, as seen from `origin`.
    fn check_shared(&self, origin: &Path, target: &Path) -> Result<&Site, Fault> {
        let site = self.root_of(target).ok_or_else(|| refusal("out of the roots"))?;
        self.check_visible(&site.real, &fork(origin, target), target).map(|()| site)
    }

    /// Refuses a target that is hidden or ignored after `fork`, by the rules from `top` down.
    fn check_visible(&self, top: &Path, fork: &Path, target: &Path) -> Result<(), Fault> {
        let (mut ignores, mut real, mut path) = (Ignores::default(), top.to_owned(), String::new());
        for name in target.strip_prefix(top).unwrap_or(target) {
            let is_ruled = !self.settings.keeps_ignored && real.join(ignores::FILE).exists();
            let has_rules = !is_ruled
                || disk::open_dir(&real).and_then(|dir| ignores.read(&dir, &path)).is_ok();
            real.push(name);
            let name = name.to_string_lossy();
            path.push_str(&name);
            let is_private = names::is_hidden(&name)
                || names::is_passed_over(&name)
                || ignores.excludes(&path, real.is_dir());
            if !has_rules || (is_private && !fork.starts_with(&real)) {
                return Err(refusal("to a hidden or ignored file"));
            }
            path.push('/');
        }
        Ok(())
    }

    fn is_in_a_skill(&self, site: &Site, target: &Path) -> bool {
        let path = target.strip_prefix(&site.real).unwrap_or(target);
        let at = At { path: path.into(), real: target.into(), is_linked: false };
        let name = target.file_name().unwrap_or_default().to_string_lossy();
        let is_one = match self.kind_of(&name, &at).filter(|_| target.is_file()) {
            Some((Kind::Markdown, stem)) => !names::is_paper(stem),
            other => other.is_some(),
        };
        is_one || target.ancestors().take_while(|above| above.starts_with(&site.real)).any(is_skill)
    }
}
