//! Whether a server's paths are safe to write on any system.

use std::collections::HashMap;

use skillwire_protocol::SkillUri;
use unicode_normalization::UnicodeNormalization;

use crate::{Error, ErrorKind};

/// Refuses a path that could leave its folder, and two that some file system takes for one.
pub(super) fn check<'a>(paths: impl IntoIterator<Item = &'a str>) -> Result<(), Error> {
    // For each folded path of a file or a folder: its spelling, and whether it is a file.
    let mut seen = HashMap::new();
    for path in paths {
        let is_drive = path.get(1..2) == Some(":") || (cfg!(windows) && path.contains(':'));
        // A repository's settings can name programs that git then runs.
        if SkillUri::from_path(path).is_err()
            || is_drive
            || path.split('/').any(|name| matches!(&*fold(name), "" | ".git"))
        {
            return Err(ErrorKind::Verification
                .because(format!("the path {path:?} could escape its folder")));
        }
        let folders = path.match_indices('/').map(|(at, _)| (&path[..at], false));
        for (part, is_file) in folders.chain([(path, true)]) {
            let key: Vec<_> = part.split('/').map(fold).collect();
            if let Some((other, _)) = seen
                .insert(key, (part, is_file))
                .filter(|(other, was_file)| is_file || *was_file || *other != part)
            {
                return Err(ErrorKind::Verification.because(format!(
                    "the paths {other:?} and {path:?} collide on some file systems"
                )));
            }
        }
    }
    Ok(())
}

/// macOS ignores case and composition, and Windows ignores case and what trails.
fn fold(name: &str) -> String {
    name.trim_end_matches(['.', ' ']).nfd().collect::<String>().to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::check;

    #[test]
    fn escapes_and_collisions_are_refused() {
        assert!(check(["a/b", "a/c", "b", "茶 #1"]).is_ok());
        for pair in [
            ["a", "../b"],
            ["a", "/b"],
            ["a", "C:b"],
            ["a", ".GIT/config"],
            ["a", ".. /b"],
            ["a", "A"],
            ["a", "a."],
            ["a", "a/b"],
            ["a/b", "a"],
            ["a/b", "A/c"],
            ["é", "e\u{301}"],
        ] {
            assert!(check(pair).is_err(), "{pair:?}");
        }
    }
}
