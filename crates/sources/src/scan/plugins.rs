//! Reads the plugin and marketplace manifests of a root, for the skills that they list.
//!
//! Claude Code's format is the model. Codex, Copilot, Cursor and others use it under other names.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use skillwire_skill::files::names;

use super::disk;
use crate::base::author_intent::Listing;

const MAX_MANIFEST_BYTES: u64 = 8 << 20;

/// Where manifests are, besides each host's `.HOST-plugin`.
const MANIFEST_FOLDERS: [&str; 4] = ["", ".agents/plugins", ".github/plugin", ".plugin"];

/// What the manifests in `root`, a real path, list. One that cannot be read lists nothing.
///
/// `found` has the paths under the root at which the scan found something.
pub(super) fn read<'a>(root: &Path, found: impl Iterator<Item = &'a Path>) -> Listing {
    let mut reader = Reader { root, listing: Listing::default() };
    if !reader.plugin_manifests(root).is_empty() {
        reader.add_plugin(root, &Value::Null);
    }
    for marketplace in reader.manifests(root, "marketplace.json") {
        for entry in marketplace["plugins"].as_array().into_iter().flatten() {
            if let Some(folder) = reader.plugin_folder(&marketplace, entry) {
                reader.add_plugin(&folder, entry);
            }
        }
    }
    let skill_folders = found.flat_map(Path::ancestors).filter(|path| path.ends_with("skills"));
    for folder in skill_folders.collect::<BTreeSet<_>>() {
        let plugin = root.join(folder.parent().unwrap_or(folder));
        if !reader.plugin_manifests(&plugin).is_empty() {
            reader.listing.of_any_plugin.insert(names::folder(folder));
        }
    }
    reader.listing
}

struct Reader<'a> {
    root: &'a Path,
    listing: Listing,
}

impl Reader<'_> {
    /// The real path of `path`, if it exists and neither `..` nor a link takes it out of the root.
    fn resolve(&self, folder: &Path, path: impl AsRef<Path>) -> Option<PathBuf> {
        // On Windows, even looking at an absolute path may contact another machine.
        let path = Some(path.as_ref()).filter(|path| !path.has_root())?;
        folder.join(path).canonicalize().ok().filter(|real| real.starts_with(self.root))
    }

    fn under_root(&self, real: &Path) -> String {
        names::folder(real.strip_prefix(self.root).unwrap_or(real))
    }

    fn read_json(&self, folder: &Path, path: &str) -> Option<Value> {
        let bytes = disk::open(&self.resolve(folder, path)?).ok()?.read(MAX_MANIFEST_BYTES).ok()?;
        serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).ok().filter(Value::is_object)
    }

    /// The manifests of this name that `folder` has, for any host.
    fn manifests(&self, folder: &Path, name: &str) -> Vec<Value> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let hosts = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let hosts = hosts.filter(|name| names::is_hidden(name) && name.ends_with("-plugin"));
        let places = hosts.chain(MANIFEST_FOLDERS.map(String::from));
        places.filter_map(|place| self.read_json(&folder.join(place), name)).collect()
    }

    fn plugin_manifests(&self, folder: &Path) -> Vec<Value> {
        let mut manifests = self.manifests(folder, "plugin.json");
        manifests.extend(self.read_json(folder, "gemini-extension.json"));
        manifests
    }

    /// The folder of a marketplace's entry. `None` for a plugin that is kept elsewhere.
    fn plugin_folder(&self, marketplace: &Value, entry: &Value) -> Option<PathBuf> {
        let path = match &entry["source"] {
            Value::Null => ".",
            Value::String(path) => path,
            source if source["source"] == "local" => source["path"].as_str()?,
            _ => return None,
        };
        let base = marketplace["metadata"]["pluginRoot"].as_str();
        let base = base.and_then(|base| self.resolve(self.root, base));
        base.and_then(|base| self.resolve(&base, path)).or_else(|| self.resolve(self.root, path))
    }

    /// Lists the skills of the plugin in `folder`, given its entry in a marketplace.
    fn add_plugin(&mut self, folder: &Path, entry: &Value) {
        let manifests = self.plugin_manifests(folder);
        let of_entry = self.skill_paths(folder, entry);
        let mut lists: Vec<_> = manifests.iter().map(|it| self.skill_paths(folder, it)).collect();
        if lists.is_empty() {
            lists.push(Vec::new());
        }
        // Each host loads the default folder too, unless its paths pick from that.
        if let Some(default) = self.resolve(folder, "skills") {
            let is_pick = |path: &PathBuf| *path != default && path.starts_with(&default);
            let picks = |paths: &Vec<PathBuf>| paths.iter().chain(&of_entry).any(is_pick);
            if lists.iter().any(picks) {
                self.listing.picked_from.insert(self.under_root(&default));
            }
            if !lists.iter().all(picks) {
                self.add_path(&default);
            }
        }
        self.listing.skills.insert(self.under_root(folder));
        for path in lists.iter().flatten().chain(&of_entry) {
            self.add_path(path);
        }
    }

    /// The real paths in a manifest's `skills`, which is one path or a list.
    fn skill_paths(&self, folder: &Path, manifest: &Value) -> Vec<PathBuf> {
        let paths = match &manifest["skills"] {
            Value::Array(paths) => &paths[..],
            path => std::slice::from_ref(path),
        };
        paths.iter().filter_map(|path| self.resolve(folder, path.as_str()?)).collect()
    }

    /// Lists a skill's folder, its `SKILL.md`, or a folder of skills.
    fn add_path(&mut self, real: &Path) {
        if real.is_file() {
            self.listing.skills.extend(real.parent().map(|folder| self.under_root(folder)));
            return;
        }
        self.listing.folders.insert(self.under_root(real));
        // A skill that is linked into the folder is known by its real place.
        let entries = fs::read_dir(real).into_iter().flatten().flatten();
        for link in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())) {
            if let Some(target) = self.resolve(real, link.file_name()) {
                self.listing.skills.insert(self.under_root(&target));
            }
        }
    }
}
