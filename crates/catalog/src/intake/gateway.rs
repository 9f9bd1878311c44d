//! The id by which a gateway knows its own skills when they come back to it.

use std::{
    fs,
    hash::{BuildHasher, RandomState},
    io,
    path::Path,
};

use skillwire_protocol::Digest;
use skillwire_store::{Access, Lock, create_private_folder, write_whole};

/// The id of the gateway that has these `sources`. It is the same after a restart. A random salt
/// tells it from a gateway on another machine that is set up alike, and hides the sources.
pub(crate) fn id(cache: &Path, sources: &str) -> String {
    let random =
        || format!("{:x}{:x}", RandomState::new().hash_one(0), RandomState::new().hash_one(0));
    let path = cache.join("gateway-salt-1");
    let create = || {
        create_private_folder(cache)?;
        // If another process was first, its salt stands.
        let _lock = Lock::at(&cache.join("lock"))?;
        if !path.exists() {
            write_whole(&path, Access::Cache, random().as_bytes())?;
        }
        fs::read_to_string(&path)
    };
    let salt: io::Result<_> = fs::read_to_string(&path).or_else(|_| create());
    let folder = std::env::current_dir().ok();
    Digest::of(format!("{} {folder:?} {sources}", salt.unwrap_or_else(|_| random()))).hex()[..16]
        .into()
}
