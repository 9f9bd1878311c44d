//! What a file's or a folder's name says about it.

use std::path::Path;

use skillwire_protocol::SKILL_FILE;

/// What systems and tools leave behind, and no author means to ship.
const LITTER: [&str; 4] = [".DS_Store", ".git", "__MACOSX", "__pycache__"];

/// Folders that tools fill.
const TOOL_FOLDERS: &[&str] = &[
    ".hg",
    ".jj",
    ".svn",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".venv",
    "bower_components",
    "node_modules",
    "site-packages",
];

const REPOSITORY_DOCS: &str = "agents authors changelog changes citation claude code-of-conduct codeowners \
    contributing contributors copying gemini governance history leeme leia-me leiame leggimi \
    licence license licenses liesmich lisezmoi maintainers notice notices pull-request-template readme \
    release-notes releases roadmap security support third-party-licenses third-party-notices 自述 自述文件";

/// What follows a repository document's name in a translation or a variant: `README_zh-CN`, `LICENSE-MIT`.
const VARIANTS: &str = "apache ar bn br chs cht cn cs da de el en eng es fa fi fr hans hant he hi hk hu \
    id it ja jp ko kr mit nl no pl pt ro ru sv th tr tw uk us vi zh";

pub fn is_skill_file(name: &str) -> bool {
    name.eq_ignore_ascii_case(SKILL_FILE)
}

pub fn is_hidden(name: &str) -> bool {
    name.starts_with('.')
}

/// Whether an entry of this name holds neither skills nor a skill's files.
pub fn is_passed_over(name: &str) -> bool {
    is_litter(name) || TOOL_FOLDERS.contains(&name)
}

/// Whether an entry of this name is left out without a word, even if it was committed.
pub fn is_litter(name: &str) -> bool {
    // macOS keeps a file's attributes in `._NAME` on other file systems and in archives.
    LITTER.iter().any(|litter| name.eq_ignore_ascii_case(litter)) || name.starts_with("._")
}

/// Files by which a build folder or a virtual environment is known, whatever it is called.
pub fn marks_cache(name: &str) -> bool {
    matches!(name, "CACHEDIR.TAG" | "pyvenv.cfg")
}

/// Whether an entry of this name changes how the whole of its folder is read.
pub fn decides_about_its_folder(name: &str) -> bool {
    is_skill_file(name) || marks_cache(name) || matches!(name, ".git" | ".gitignore" | "..data")
}

/// Whether the name can be a segment of a URI.
pub fn is_addressable(name: &str) -> bool {
    !name.contains(|c: char| c.is_control() || c == '\\' || c == char::REPLACEMENT_CHARACTER)
}

/// Whether this system takes the `/`-separated path for that of a plain file.
pub fn is_writable(path: &str) -> bool {
    !cfg!(windows) || !path.split('/').any(is_special_on_windows)
}

/// A device such as `CON` or `nul.txt`, a drive, or a hidden stream of another file.
fn is_special_on_windows(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end().to_ascii_uppercase();
    let port = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
    name.contains(':')
        || matches!(&*stem, "AUX" | "CON" | "CONIN$" | "CONOUT$" | "NUL" | "PRN")
        || port.is_some_and(|number| number.parse().is_ok_and(char::is_numeric))
}

fn stem<'a>(name: &'a str, endings: &[&str]) -> Option<&'a str> {
    let (stem, ending) = name.rsplit_once('.').filter(|_| !is_hidden(name))?;
    endings.iter().any(|known| ending.eq_ignore_ascii_case(known)).then_some(stem)
}

pub fn archive_stem(name: &str) -> Option<&str> {
    stem(name, &["zip", "skill"])
}

pub fn markdown_stem(name: &str) -> Option<&str> {
    stem(name, &["md"])
}

/// Whether a Markdown file of this stem speaks of its repository. `security-review` does not.
pub fn is_repository_doc(stem: &str) -> bool {
    let stem = stem.split('.').next().unwrap_or(stem).to_lowercase().replace(['_', ' '], "-");
    let is_variant = |word: &str| {
        word.is_empty() || !word.is_ascii() || VARIANTS.split(' ').any(|known| known == word)
    };
    let mut rests = REPOSITORY_DOCS.split(' ').filter_map(|doc| stem.strip_prefix(doc));
    rests.any(|rest| {
        !rest.starts_with(|c: char| c.is_ascii_alphanumeric()) && rest.split('-').all(is_variant)
    })
}

/// A path under a root as URI segments, with `_` for what a URI cannot hold.
pub fn folder(path: &Path) -> String {
    let segments = path
        .iter()
        .map(|name| name.to_string_lossy().replace(|c: char| c.is_control() || c == '\\', "_"));
    segments.collect::<Vec<_>>().join("/")
}

pub fn last(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::{is_repository_doc, is_special_on_windows};

    #[test]
    fn devices_and_streams_are_known() {
        for name in ["CON", "nul.txt", "Aux .tar.gz", "com1", "LPT².md", "a:b"] {
            assert!(is_special_on_windows(name), "{name}");
        }
        for name in ["console.md", "com", "com10", "a.con", "compose.yml"] {
            assert!(!is_special_on_windows(name), "{name}");
        }
    }

    #[test]
    fn repository_docs_are_known_in_any_case_or_language() {
        for stem in [
            "readme",
            "README.zh-CN",
            "README_ja",
            "Readme-pt_BR",
            "README中文",
            "CODE_OF_CONDUCT",
            "LICENSE-MIT",
        ] {
            assert!(is_repository_doc(stem), "{stem}");
        }
        for stem in ["security-review", "changelog-writer", "agentsid", "tea"] {
            assert!(!is_repository_doc(stem), "{stem}");
        }
    }
}
