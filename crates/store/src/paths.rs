//! Where things are.

use std::{
    io,
    path::{Component, Path, PathBuf},
};

use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};

/// `$SKILLWIRE_CACHE_DIR`, or else `skillwire` in the user's cache folder. It may not exist yet.
pub fn cache_folder() -> PathBuf {
    let named = std::env::var_os("SKILLWIRE_CACHE_DIR").filter(|folder| !folder.is_empty());
    let usual = || choose_native_strategy().map_or(".cache".into(), |system| system.cache_dir());
    named.map_or_else(|| usual().join("skillwire"), PathBuf::from)
}

/// `skillwire` in the user's folder of settings, if they have a home. It may not exist yet.
pub fn settings_folder() -> Option<PathBuf> {
    let system = choose_native_strategy().ok()?;
    // On macOS, the folder of preferences is for the system's own format.
    let folder = if cfg!(target_os = "macos") { system.data_dir() } else { system.config_dir() };
    Some(folder.join("skillwire"))
}

/// The path without the `\\?\` that Windows puts before one that it has resolved.
pub fn simplified(path: &Path) -> &Path {
    #[cfg(windows)]
    return dunce::simplified(path);
    #[cfg(not(windows))]
    path
}

/// The absolute path with no link in it, as a user would write it. What it names need not exist yet.
///
/// # Errors
///
/// If its links form a loop.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    resolve_within(path, &mut 40)
}

fn resolve_within(path: &Path, links_left: &mut u8) -> io::Result<PathBuf> {
    let mut real = PathBuf::new();
    for part in simplified(&std::path::absolute(path)?).components() {
        match part {
            Component::ParentDir => _ = real.pop(),
            _ => real.push(part),
        }
        if real.has_root() {
            real = match (real.canonicalize(), real.read_link()) {
                (Ok(real), _) => simplified(&real).into(),
                // A link to what does not exist yet.
                (_, Ok(target)) => {
                    *links_left = (links_left.checked_sub(1))
                        .ok_or_else(|| io::Error::other("its links form a loop"))?;
                    resolve_within(&real.with_file_name("").join(target), links_left)?
                }
                _ => real,
            };
        }
    }
    Ok(real)
}
