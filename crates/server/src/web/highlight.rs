//! Colours code, by classes that the style sheet knows.

use std::{
    sync::LazyLock,
    time::{Duration, Instant},
};

use syntect::{
    html::{ClassStyle, ClassedHTMLGenerator},
    parsing::SyntaxSet,
};

use crate::view::cache::{Cache, Key};

/// Colouring is slow, and a hostile text can make it far slower. Past these limits code is plain.
const MAX_BYTES: usize = 64 << 10;
const MAX_LINE_BYTES: usize = 500;
const TIME_FOR_A_PAGE: Duration = Duration::from_secs(1);

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

/// Colours the code of one page.
pub(super) struct Highlighter<'a> {
    cache: &'a Cache,
    deadline: Instant,
}

impl<'a> Highlighter<'a> {
    pub(super) fn new(cache: &'a Cache) -> Self {
        Self { cache, deadline: Instant::now() + TIME_FOR_A_PAGE }
    }

    /// The HTML of a block of code. `language` is a name or a file's ending.
    pub(super) fn block(&self, code: &str, language: &str) -> String {
        let inner = self.colour(code, language).unwrap_or_else(|| escape(code));
        // A keyboard can scroll only what it can reach.
        format!("<pre tabindex=\"0\"><code>{inner}</code></pre>\n")
    }

    fn colour(&self, code: &str, language: &str) -> Option<String> {
        let syntax = SYNTAXES.find_syntax_by_token(match language {
            "ts" | "tsx" | "typescript" | "jsx" | "mjs" | "cjs" => "js",
            "shell" | "console" => "sh",
            "jsonc" | "json5" | "jsonl" => "json",
            "toml" | "ini" => "properties",
            "csharp" => "cs",
            other => other,
        })?;
        if code.len() > MAX_BYTES || code.split('\n').any(|line| line.len() > MAX_LINE_BYTES) {
            return None;
        }
        let key = Key::of_text("highlighted", code, &syntax.name);
        if let Some(known) = self.cache.get(&key) {
            return String::from_utf8(known.into()).ok();
        }
        let style = ClassStyle::SpacedPrefixed { prefix: "h-" };
        let mut html = ClassedHTMLGenerator::new_with_class_style(syntax, &SYNTAXES, style);
        for line in code.split_inclusive('\n') {
            if Instant::now() > self.deadline {
                return None;
            }
            html.parse_html_for_line_which_includes_newline(line).ok()?;
        }
        let html = html.finalize();
        self.cache.put(key, &html.clone().into());
        Some(html)
    }
}

pub(super) fn escape(text: &str) -> String {
    let Ok(escaped) = askama::filters::escape(text, askama::filters::Html);
    escaped.to_string()
}
