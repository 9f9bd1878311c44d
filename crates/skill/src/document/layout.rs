//! Finds where the frontmatter starts and ends.

use std::ops::Range;

use super::report::{Edit, Report};
use crate::{diagnostic::code, limits::Limits};

/// Without frontmatter, both are 0.
#[derive(Debug, Default)]
pub(super) struct Layout {
    pub(super) yaml: Range<usize>,
    pub(super) body_at: usize,
}

/// One line of a text, however the lines end.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    pub at: usize,
    pub text: &'a str,
    pub ending: &'a str,
}

impl Line<'_> {
    pub(super) fn range(&self) -> Range<usize> {
        self.at..self.at + self.text.len()
    }

    fn next_at(&self) -> usize {
        self.range().end + self.ending.len()
    }

    pub(super) fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    fn is_dashes(&self) -> bool {
        self.text.starts_with("---") && self.text.trim_end().bytes().all(|byte| byte == b'-')
    }

    fn is_code_fence(&self) -> bool {
        self.text.starts_with("```")
    }

    fn has_key(&self, keys: &[&str]) -> bool {
        split_key(self.text.trim_start()).is_some_and(|(key, _)| keys.contains(&key))
    }

    /// Whether it could go on from the frontmatter line before it.
    fn looks_like_yaml(&self) -> bool {
        self.text.starts_with(char::is_whitespace)
            || self.text.starts_with(['-', ']', '}'])
            || split_key(self.text).is_some()
    }
}

pub fn lines(text: &str) -> impl Iterator<Item = Line<'_>> + Clone {
    let mut at = 0;
    std::iter::from_fn(move || {
        let rest = text.get(at..).filter(|rest| !rest.is_empty())?;
        let length = rest.bytes().position(|b| b == b'\n' || b == b'\r').unwrap_or(rest.len());
        let (text, rest) = rest.split_at(length);
        let ending = &rest[..if rest.starts_with("\r\n") { 2 } else { rest.len().min(1) }];
        let line = Line { at, text, ending };
        at = line.next_at();
        Some(line)
    })
}

/// The number of the line that holds `offset`, from 1.
pub fn line_of(text: &str, offset: usize) -> usize {
    1 + lines(text).take_while(|line| !line.ending.is_empty() && line.next_at() <= offset).count()
}

/// The line ending that `text` uses.
pub(super) fn ending(text: &str) -> &str {
    lines(text).next().map(|line| line.ending).filter(|end| !end.is_empty()).unwrap_or("\n")
}

/// Frontmatter as the format has it: between two `---` lines, the first of which starts the file.
pub(super) fn find_exact(text: &str) -> Option<Layout> {
    let is_fence = |line: &Line| line.text.trim_end() == "---";
    let mut lines = lines(text);
    let open = lines.next().filter(is_fence)?;
    let close = lines.find(is_fence)?;
    Some(Layout { yaml: open.next_at()..close.at, body_at: close.next_at() })
}

/// Frontmatter as the author meant it.
pub(super) fn find(text: &str, limits: &Limits, report: &mut Report) -> Layout {
    let mut rest = lines(text);
    let first =
        first_after_comments(rest.by_ref().take_while(|line| line.at <= limits.frontmatter_bytes));
    // A skill that was copied out of a chat may still be in its code block.
    let is_fenced = first.is_some_and(|line| line.is_code_fence());
    let Some(open) = if is_fenced { rest.next() } else { first }.filter(Line::is_dashes) else {
        return Layout::default();
    };
    let close = rest.clone().find(|line| line.is_dashes() || line.text.trim_end() == "...");
    // Frontmatter that goes on past its limit is refused, wherever it ends.
    let horizon = open.next_at().saturating_add(limits.frontmatter_bytes);
    let inside =
        rest.take_while(|line| line.at <= horizon && close.is_none_or(|close| line.at < close.at));

    // A document may also open with a rule, and have prose below it.
    let is_named = inside.clone().any(|line| line.has_key(&["name", "description"]));
    let first = inside.clone().find(|line| !line.is_blank() && !line.text.starts_with('#'));
    let starts_as_yaml = first.is_none_or(|line| {
        line.text.starts_with(['{', '"', '?']) || split_key(line.text.trim_start()).is_some()
    });
    let is_bare = close.is_some() && !is_fenced && !text[..open.at].contains('#');
    if !(is_named || is_bare && starts_as_yaml) {
        return Layout::default();
    }

    if is_fenced {
        let problem = code::MISPLACED_FRONTMATTER.problem(
            "the frontmatter is inside a code block, and is served without the opening fence",
            "remove this fence and the one that closes it",
        );
        report.repair(problem.on(line_of(text, open.at) - 1), None);
    } else if open.at > 0 {
        report_preamble(text, open, report);
    }
    let layout = match close.filter(|_| !has_prose(inside.clone())) {
        Some(close) => Layout { yaml: open.next_at()..close.at, body_at: close.next_at() },
        None => {
            let last = inside.take_while(|line| line.looks_like_yaml()).last().unwrap_or(open);
            let problem = code::MISPLACED_FRONTMATTER.problem(
                "the frontmatter is never closed, and is taken to end here",
                "add a `---` line after it",
            );
            let end = last.range().end;
            let edit = Edit { range: end..end, text: format!("{}---", ending(text)) };
            report.repair(problem.on(line_of(text, last.at)), Some(edit));
            Layout { yaml: open.next_at()..last.next_at(), body_at: last.next_at() }
        }
    };
    let fences = [Some(open), close.filter(|close| close.at == layout.yaml.end)];
    for fence in fences.into_iter().flatten().filter(|f| f.text != "---" || f.ending == "\r") {
        let problem = code::UNPORTABLE_YAML.problem(
            "some clients do not take this for a fence",
            "write exactly `---` and a line feed",
        );
        let edit = Edit { range: fence.range(), text: "---".into() };
        report.repair(problem.on(line_of(text, fence.at)), Some(edit));
    }
    layout
}

fn first_after_comments<'a>(mut lines: impl Iterator<Item = Line<'a>>) -> Option<Line<'a>> {
    let mut in_comment = false;
    lines.find(|line| {
        let was_comment = in_comment || line.text.trim_start().starts_with("<!--");
        in_comment = was_comment && !line.text.contains("-->");
        !was_comment && !line.is_blank() && !line.text.starts_with('#')
    })
}

/// Whether a heading and then prose stand here: the `---` below is then a rule in the body.
fn has_prose<'a>(mut lines: impl Iterator<Item = Line<'a>>) -> bool {
    lines.any(|line| line.text.starts_with('#'))
        && lines
            .any(|line| !line.is_blank() && !line.text.starts_with('#') && !line.looks_like_yaml())
}

fn report_preamble(text: &str, open: Line, report: &mut Report) {
    let mut moved = format!("---{}", ending(text));
    for line in lines(&text[..open.at]).filter(|line| !line.is_blank()) {
        moved.extend([if line.text.starts_with('#') { "" } else { "# " }, line.text, line.ending]);
    }
    let problem = code::MISPLACED_FRONTMATTER
        .problem("what stands before the frontmatter is not served", "start the file with `---`");
    report.repair(problem.on(1), Some(Edit { range: 0..open.next_at(), text: moved }));
}

pub fn has_frontmatter(text: &str, limits: &Limits) -> bool {
    find(text, limits, &mut Report::default()).body_at > 0
}

/// Splits `key: value`. A field is found even when the space after its colon is missing.
pub(super) fn split_key(text: &str) -> Option<(&str, &str)> {
    let (key, value) = text.split_once([':', '：'])?;
    let bare = key.trim_end().trim_matches(['"', '\'']);
    let is_word = bare.starts_with(|c: char| c.is_alphanumeric() || "_$<".contains(c))
        && bare.chars().all(|c| c.is_alphanumeric() || "_-./$<".contains(c));
    let has_colon = text[key.len()..].starts_with(':');
    let is_spaced = value.chars().next().is_none_or(char::is_whitespace);
    // Unlike `Note:this`, `https://example.com` and `std::fs`, which go on from the line before.
    let is_field =
        bare.starts_with(|c: char| c.is_ascii_lowercase()) && !value.starts_with(['/', ':']);
    let is_known = matches!(bare, "name" | "description" | "version" | "license");
    (is_word && (has_colon && (is_spaced || is_field) || is_known))
        .then(|| (key.trim_end(), value.trim()))
}
