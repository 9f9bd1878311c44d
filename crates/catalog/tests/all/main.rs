//! The catalog, through its public interface and real folders.

#[cfg(feature = "archives")]
mod archives;
mod check;
mod dialects;
mod discovery;
mod filters;
mod git;
mod limits;
#[cfg(unix)]
mod links;
mod lints;
mod private;
mod properties;
mod published;
#[cfg(feature = "watch")]
mod reload;
mod repair;
#[cfg(unix)]
mod restart;
#[cfg(feature = "search")]
mod search;
mod sources;

use std::{collections::HashMap, fs, path::PathBuf};

use skillwire_catalog::{Builder, Catalog, Snapshot};
use skillwire_protocol::Digest;
use skillwire_skill::document::parse_frontmatter;

const BODY: &str = "# Tea\n\nBoil the water.\n";

fn skill(name: &str) -> String {
    format!("---\nname: {name}\ndescription: Brews tea.\n---\n{BODY}")
}

/// A root in a folder of its own, so that `../` is ours too.
struct Fixture(tempfile::TempDir);

impl Fixture {
    fn new() -> Self {
        let fixture = Self(tempfile::tempdir().unwrap());
        fs::create_dir(fixture.path("")).unwrap();
        fixture
    }

    /// Each folder gets a regular skill of its own name.
    fn of(folders: &[&str]) -> Self {
        let fixture = Self::new();
        folders.iter().for_each(|folder| _ = fixture.skill(folder));
        fixture
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join("root").join(path)
    }

    fn prepare(&self, path: &str) -> PathBuf {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        self.path(path)
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::write(self.prepare(path), content).unwrap();
        self
    }

    fn skill(&self, folder: &str) -> &Self {
        self.write(&format!("{folder}/SKILL.md"), skill(folder.rsplit('/').next().unwrap()))
    }

    #[cfg(unix)]
    fn link(&self, path: &str, target: impl AsRef<std::path::Path>) -> &Self {
        std::os::unix::fs::symlink(target, self.prepare(path)).unwrap();
        self
    }

    fn builder(&self) -> Builder {
        Catalog::builder().root(self.path(""))
    }

    fn scan(&self) -> Snapshot {
        sound(self.builder())
    }
}

/// Scans, and holds the result to all that the extension asks of a listing.
fn sound(builder: Builder) -> Snapshot {
    let snapshot = builder.scan().unwrap();
    let mut digests = HashMap::new();
    for skill in snapshot.skills() {
        let entry = skill.extension_entry();
        entry.check().unwrap_or_else(|error| panic!("{}: {error}", skill.path()));
        assert_eq!(snapshot.find(snapshot.listed_name(skill)).unwrap().path(), skill.path());
        for file in skill.files() {
            let path = skill.uri_of(file).path().into_owned();
            let bytes = snapshot.file(&path).unwrap().1.read().unwrap();
            assert_eq!(
                (Digest::of(&bytes), bytes.len() as u64),
                (file.digest(), file.size()),
                "{path}"
            );
            assert_eq!(*digests.entry(path).or_insert(file.digest()), file.digest());
        }
        let served = String::from_utf8(skill.file("SKILL.md").unwrap().read().unwrap()).unwrap();
        let (frontmatter, body) = parse_frontmatter(&served).unwrap();
        assert_eq!((frontmatter, body), (entry.frontmatter, &*skill.instructions().unwrap()));
    }
    for path in digests.keys() {
        for (skill, rest) in snapshot.enclosing(path) {
            assert!(skill.file(rest).is_some(), "{} does not list {path}", skill.path());
        }
    }
    snapshot
}

fn paths(snapshot: &Snapshot) -> Vec<&str> {
    snapshot.skills().map(|skill| skill.path()).collect()
}

fn files<'a>(snapshot: &'a Snapshot, skill: &str) -> Vec<&'a str> {
    snapshot.get(skill).unwrap().files().iter().map(|file| file.path()).collect()
}

fn codes(snapshot: &Snapshot) -> Vec<&str> {
    snapshot.diagnostics().iter().map(|found| found.code()).collect()
}
