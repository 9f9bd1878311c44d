//! Turns invalid YAML into what its author plainly meant.
//!
//! The text is cut into entries by indentation. An entry that parses by itself is left alone. One
//! that does not is cut again if it holds a block, and otherwise its value is put in quotes.

use super::{
    emit,
    layout::{self, Line, split_key},
    report::Report,
    yaml::{self, YamlText},
};
use crate::{diagnostic::code, limits::Limits};

/// Valid YAML with as many lines as the source, or `None` if nothing here could be repaired.
pub(super) fn repair_yaml(
    source: &YamlText,
    limits: &Limits,
    report: &mut Report,
) -> Option<String> {
    let written: Vec<Line> = layout::lines(source.yaml).collect();
    let mut lines: Vec<String> = written.iter().map(|line| untab(line.text)).collect();
    Repairer { whole: source.yaml, limits }.block(&mut lines, 0)?;

    let mut is_changed = false;
    for (index, (old, new)) in written.iter().zip(&lines).enumerate() {
        if old.text == new {
            continue;
        }
        is_changed = true;
        let (cause, fix) = match new.trim() {
            // A line that was folded into the one above.
            "" => {
                let range = old.at..old.range().end + old.ending.len();
                report.edits.extend(source.edit(range, String::new()));
                continue;
            }
            text if text == old.text.trim() => {
                ("its indentation is wrong", "indent with spaces, like its neighbours".into())
            }
            text if text.starts_with('#') => {
                ("it belongs to no field, and is not served", "give it a key, or remove it".into())
            }
            text => ("it is read as the text that it shows", format!("write `{text}`")),
        };
        let problem =
            code::INVALID_YAML.problem(format!("this line is not valid YAML: {cause}"), fix);
        report.repair(problem.on(source.first_line + index), source.edit(old.range(), new.clone()));
    }
    report.needs_rewrite = true;
    is_changed.then(|| lines.join("\n") + "\n")
}

fn untab(line: &str) -> String {
    let text = line.trim_start();
    let width = line[..line.len() - text.len()].chars().map(|c| if c == '\t' { 2 } else { 1 });
    " ".repeat(width.sum()) + text
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_content(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with('#')
}

fn comment(line: &str) -> String {
    format!("# {}", line.replace(emit::needs_escape, " "))
}

fn is_item(line: &str) -> bool {
    line.trim() == "-" || line.trim_start().starts_with("- ")
}

struct Repairer<'a> {
    whole: &'a str,
    limits: &'a Limits,
}

impl Repairer<'_> {
    fn is_valid(&self, lines: &[String]) -> bool {
        yaml::is_valid_part(&(lines.join("\n") + "\n"), self.whole, self.limits)
    }

    /// Repairs the entries of one mapping or list.
    fn block(&self, lines: &mut [String], depth: usize) -> Option<()> {
        let first = lines.iter().position(|line| is_content(line))?;
        let (margin, is_list) = (indent(&lines[first]), is_item(&lines[first]));
        let is_start = |line: &str| {
            if is_list { is_item(line) } else { split_key(line.trim_start()).is_some() }
        };
        if depth > self.limits.frontmatter_depth || !is_start(&lines[first]) {
            return None;
        }
        // A known field that is one space off is a slip, not a continuation.
        let has_slipped = |line: &str| {
            depth == 0
                && indent(line) == margin + 1
                && line.trim_start().starts_with("description:")
        };
        let starts = (first..lines.len()).filter(|at| {
            is_start(&lines[*at]) && indent(&lines[*at]) <= margin || has_slipped(&lines[*at])
        });
        let bounds: Vec<usize> = starts.chain([lines.len()]).collect();
        for bound in bounds.windows(2) {
            let entry = &mut lines[bound[0]..bound[1]];
            entry[0] = " ".repeat(margin) + entry[0].trim_start();
            if !self.is_valid(entry) {
                self.entry(entry, margin, depth)?;
            }
        }
        Some(())
    }

    fn entry(&self, lines: &mut [String], margin: usize, depth: usize) -> Option<()> {
        let first = lines[0][margin..].to_owned();
        let (lead, value) = match split_key(&first) {
            Some((key, value)) => (format!("{key}:"), value),
            None => ("-".to_owned(), first[1..].trim()),
        };
        let lead = " ".repeat(margin) + &lead;
        // A stray line would change what the skill is called, if it were folded into these.
        if depth == 0 && matches!(lead.trim(), "name:" | "version:") && !value.is_empty() {
            let is_stray = |line: &&mut String| is_content(line) && indent(line) <= margin;
            lines[1..].iter_mut().filter(is_stray).for_each(|line| *line = comment(line));
        }
        let mut attempt = lines.to_vec();
        let is_repaired = if lead.ends_with('-') && split_key(value).is_some() {
            // A mapping that starts on the line of its dash.
            attempt[0].replace_range(margin..=margin, " ");
            let is_repaired = self.block(&mut attempt, depth + 1).is_some();
            attempt[0].replace_range(margin..=margin, "-");
            is_repaired
        } else if value.is_empty() || value.starts_with('#') {
            lead.trim() != "description:" && self.block(&mut attempt[1..], depth + 1).is_some()
        } else {
            // Perhaps only a space is missing after the colon, or the later lines are not indented.
            attempt[0] = format!("{lead} {value}");
            for line in attempt[1..].iter_mut().filter(|line| is_content(line)) {
                *line = " ".repeat(margin + 2) + line.trim_start();
            }
            true
        };
        if is_repaired && self.is_valid(&attempt) {
            lines.clone_from_slice(&attempt);
            return Some(());
        }

        let is_block_header = value.starts_with(['|', '>']) && value.len() <= 2;
        let mut words = vec![if is_block_header { String::new() } else { value.to_owned() }];
        for line in lines[1..].iter_mut().filter(|line| is_content(line)) {
            words.push(std::mem::take(line).trim().to_owned());
        }
        lines[0] = format!("{lead} {}", quote_again(words.join(" ").trim()));
        Some(())
    }
}

/// Quotes a value properly. Quotes that the author put around the whole of it are not part of it.
fn quote_again(value: &str) -> String {
    let Some(quote) = value.chars().next().filter(|c| matches!(c, '"' | '\'')) else {
        return emit::quote(value);
    };
    let inner = &value[1..];
    let meant = match inner.strip_suffix(quote) {
        Some(inner) => {
            // In `"a" or "b"` the first inner quote closes a phrase, so the outer ones are text.
            let closes_phrase = inner.split_once(quote).is_some_and(|(before, after)| {
                before.ends_with(|c: char| !c.is_whitespace() && !"(\\".contains(c))
                    && !after.starts_with(char::is_alphanumeric)
                    && after.contains(quote)
            });
            if closes_phrase { value } else { inner }
        }
        None if inner.contains(quote) => value,
        None => inner,
    };
    emit::quote(&meant.replace("\\\"", "\""))
}
