//! What we read out of a skill's Markdown.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use skillwire_protocol::text::one_line;

/// The start of `text`. Parsing takes up to a hundred times the memory of what is parsed.
fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The first paragraph as plain text; failing that the first heading, or any text at all.
pub(crate) fn summary(body: &str) -> Option<String> {
    // The parser misses a lone CR at the end of a code fence.
    let body = &head(body, 64 << 10).replace("\r\n", "\n").replace('\r', "\n");
    let (mut text, mut first_other, mut in_image) = (String::new(), None, false);
    for event in Parser::new_ext(body, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Image { .. }) => in_image = true,
            Event::End(TagEnd::Image) => in_image = false,
            Event::Text(part) | Event::Code(part) if !in_image => text.push_str(&part),
            Event::SoftBreak | Event::HardBreak => text.push(' '),
            Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link) => {}
            Event::End(block) => match one_line(&std::mem::take(&mut text)) {
                line if line.is_empty() => {}
                line if block == TagEnd::Paragraph => return Some(line),
                line => _ = first_other.get_or_insert(line),
            },
            _ => {}
        }
    }
    first_other.or_else(|| Some(one_line(body)).filter(|line| !line.is_empty()))
}

/// A part of a text that may name a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mention {
    /// The target of a link or an image.
    Link,
    /// Text in backticks.
    InlineCode,
    /// A line in a block of shell commands, or in a block with no language.
    Command,
    /// A line in a block of any other code.
    Code,
    Prose,
}

/// Each such part in the first 512 KiB, with the offset at which it stands.
pub fn mentions(text: &str) -> Vec<(Mention, String, usize)> {
    use pulldown_cmark::{CodeBlockKind::Fenced, LinkType::Email};
    const SHELLS: [&str; 7] = ["", "bash", "console", "sh", "shell", "terminal", "zsh"];
    let (mut found, mut inside, mut is_in_link) = (Vec::new(), Mention::Prose, false);
    for (event, range) in Parser::new(head(text, 512 << 10)).into_offset_iter() {
        match event {
            Event::Start(Tag::Link { link_type: Email, .. }) => {}
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                is_in_link = true;
                found.push((Mention::Link, dest_url.into_string(), range.start));
            }
            Event::End(TagEnd::Link | TagEnd::Image) => is_in_link = false,
            Event::Start(Tag::CodeBlock(kind)) => {
                let is_other = matches!(kind, Fenced(info) if !SHELLS.contains(&info.trim()));
                inside = if is_other { Mention::Code } else { Mention::Command };
            }
            Event::End(TagEnd::CodeBlock) => inside = Mention::Prose,
            _ if is_in_link => {}
            Event::Code(code) => found.push((Mention::InlineCode, code.into_string(), range.start)),
            Event::Text(part) => {
                let mut at = range.start;
                for line in part.split_inclusive('\n') {
                    found.push((inside, line.trim_end().into(), at));
                    at += line.len();
                }
            }
            _ => {}
        }
    }
    found
}

/// The text that a reader sees, without markup or link targets, and whether it is in a block of code.
#[cfg(feature = "search")]
pub(crate) fn prose(body: &str) -> impl Iterator<Item = (pulldown_cmark::CowStr<'_>, bool)> {
    let mut is_code = false;
    Parser::new(body).filter_map(move |event| match event {
        Event::Text(text) | Event::Code(text) | Event::Html(text) => Some((text, is_code)),
        other => {
            is_code = matches!(other, Event::Start(Tag::CodeBlock(_)));
            None
        }
    })
}

#[cfg(test)]
mod tests {
    use super::{Mention, mentions, summary};

    #[test]
    fn the_summary_is_the_first_prose() {
        let badge = "# Tea\n\n[![ci](a.svg)](b)\n\nBoil *the*\n[`water`](c).\n\nPour.";
        assert_eq!(summary(badge).unwrap(), "Boil the water.");
        assert_eq!(summary("# Tea\n- boil\n- pour").unwrap(), "Tea");
        assert_eq!(summary(" \n\t"), None);
    }

    #[test]
    fn only_the_start_of_a_huge_text_is_parsed() {
        assert_eq!(summary(&"茶".repeat(100_000)).unwrap().len(), (64 << 10) - 1);
        let text = format!("[a](first)\n\n{}\n\n[a](last)", "a".repeat(512 << 10));
        let links: Vec<_> =
            mentions(&text).into_iter().filter(|it| it.0 == Mention::Link).collect();
        assert_eq!(links, [(Mention::Link, "first".to_owned(), 0)]);
    }
}
