//! Keeps an author's or a peer's text from acting as anything but text.

use std::borrow::Cow;

/// Control characters, and the marks that reorder text on screen.
fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` on one line: each run of white space and control characters becomes one space.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || is_active(c));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// `text` for a terminal: line ends and tabs stay, and other control characters become U+FFFD.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c| is_active(c) && !matches!(c, '\n' | '\t');
    if text.contains(is_unsafe) {
        text.replace("\r\n", "\n").replace(is_unsafe, "\u{fffd}").into()
    } else {
        text.into()
    }
}

/// `text` in at most `limit` characters, ending in `…` if it was cut.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    if text.chars().nth(limit).is_none() {
        return text.into();
    }
    let Some(kept) = limit.checked_sub(1) else { return "".into() };
    format!("{}…", text.chars().take(kept).collect::<String>().trim_end()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_active_survives() {
        assert_eq!(one_line(" a\r\n\u{2028}b\u{1b}[2J\u{202e}c "), "a b [2J c");
        assert_eq!(printable("a\r\n\tb\u{1b}\r\u{9b}"), "a\n\tb\u{fffd}\u{fffd}\u{fffd}");
    }

    #[test]
    fn shortening_counts_characters() {
        assert_eq!(shorten("茶茶茶", 3), "茶茶茶");
        assert_eq!(shorten("茶 茶茶", 3), "茶…");
        assert_eq!(shorten("tea", 0), "");
    }
}
