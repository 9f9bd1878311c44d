//! Changes the `name` in a `SKILL.md`, and nothing else.

use super::{
    emit, layout,
    report::Report,
    scalar,
    verify::FrontmatterError,
    yaml::{self, YamlText},
};
use crate::limits::Limits;

/// The text of a `SKILL.md` with another `name`. Every other byte stays as it is.
///
/// # Errors
///
/// The text has no frontmatter, or that is not valid YAML.
pub fn rename_skill(text: &str, name: &str) -> Result<String, FrontmatterError> {
    let limits = Limits::default();
    let (mark, text) = text.split_at(text.len() - text.trim_start_matches('\u{feff}').len());
    let layout = layout::find(text, &limits, &mut Report::default());
    if layout.body_at == 0 {
        return Err(FrontmatterError("the file has no frontmatter".into()));
    }
    let source = YamlText::new(text, layout.yaml);
    let entries =
        yaml::parse(&source, &limits).map_err(|problem| FrontmatterError(problem.message))?;
    let is_plain = scalar::agreed(name).is_some_and(|value| value.is_string());
    let value = if is_plain { name.to_owned() } else { emit::quote(name) };
    let (range, line) = match entries.iter().rfind(|(key, _)| key.scalar() == Some("name")) {
        Some((key, old)) => {
            let written = source.yaml.get(old.range.clone()).unwrap_or_default().trim_end();
            let colon = source.yaml[key.range.end..].find(':').map_or(0, |at| at + 1);
            let end = if written.is_empty() { 0 } else { old.range.start + written.len() };
            (key.range.end..end.max(key.range.end + colon), format!(": {value}"))
        }
        None => (0..0, format!("name: {value}{}", layout::ending(text))),
    };
    let (before, after) = (&text[..source.at + range.start], &text[source.at + range.end..]);
    Ok([mark, before, &line, after].concat())
}

#[cfg(test)]
mod tests {
    use super::rename_skill;

    #[test]
    fn only_the_name_changes() {
        for (before, after) in [
            ("name: tea # why\r\nx: 1.10\r\n", "name: hot-tea # why\r\nx: 1.10\r\n"),
            ("x: {name: a}\nname: 'tea'\n", "x: {name: a}\nname: hot-tea\n"),
            ("name: >-\n  tea\nx: y\n", "name: hot-tea\nx: y\n"),
            ("name:\nx: y\n", "name: hot-tea\nx: y\n"),
            ("x: y\n", "name: hot-tea\nx: y\n"),
        ] {
            let file = |yaml| format!("\u{feff}---\n{yaml}---\nname: tea\n");
            assert_eq!(rename_skill(&file(before), "hot-tea").unwrap(), file(after));
        }
        assert!(rename_skill("name: tea\n", "hot-tea").is_err());
    }
}
