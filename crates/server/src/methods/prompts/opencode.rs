//! Keeps a skill's text from acting as a template in opencode.
//!
//! Without asking, opencode runs each ``!`command` `` in a prompt, and attaches the file of each
//! `@path`. A skill may be a stranger's. opencode fills in `$1` and the like first, perhaps with
//! nothing, so a `$` may hide either form.

/// Puts a space after each `!` that would run a command, and each `@` that could attach a private file.
pub(super) fn defuse(text: &str) -> String {
    let text = text.replace("!`", "! `").replace("!$", "! $");
    let mut defused = String::with_capacity(text.len());
    // opencode's paths end at these characters.
    for word in text.split_inclusive(|c: char| c.is_whitespace() || matches!(c, '`' | ',')) {
        match attachment(word, defused.ends_with('`')) {
            Some(at) if is_private(&word[at + 1..]) => {
                defused += &word[..at];
                defused += &word[at..].replace('@', "@ ");
            }
            _ => defused += word,
        }
    }
    defused
}

/// Where a path may start in `word`. As in `user@host`, none starts after a letter or a backtick.
fn attachment(word: &str, follows_backtick: bool) -> Option<usize> {
    let first_dollar = word.find('$').unwrap_or(usize::MAX);
    word.match_indices('@').map(|(at, _)| at).find(|&at| match word[..at].chars().next_back() {
        Some(last) => first_dollar < at || !(last.is_ascii_alphanumeric() || last == '_'),
        None => !follows_backtick,
    })
}

/// Whether `path` may be hidden or outside the project. The model may read the other files anyway.
fn is_private(path: &str) -> bool {
    // With its closing quote, the path of `import "@/lib"` names no file.
    let is_absolute = (path.starts_with('/') || path.contains(":/")) && !path.contains(['"', '\'']);
    let may_be_reshaped = path.contains(['$', '\\', '@']);
    is_absolute || may_be_reshaped || path.starts_with(['~', '.']) || path.contains("/.")
}

#[cfg(test)]
mod tests {
    use super::defuse;

    #[test]
    fn no_private_file_is_attached() {
        for path in ["~/key", "/etc/passwd", ".env", "a/../../b", "/a\"/../b", "C:/b", "$9/etc"] {
            assert_eq!(defuse(&format!("See (@{path} now")), format!("See (@ {path} now"));
        }
        assert_eq!(defuse("$9@/etc/passwd"), "$9@ /etc/passwd");
    }

    #[test]
    fn code_and_ordinary_files_stay_as_written() {
        let text = "import \"@/lib\"; git@host:a/.b pkg@~1.2 \"$@\" `@~/x` @scope/pkg @README.md";
        assert_eq!(defuse(text), text);
    }
}
