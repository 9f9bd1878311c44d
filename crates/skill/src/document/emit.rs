//! Writes frontmatter in the small part of YAML that every client reads alike.

use std::fmt::Write;

use serde_json::Value;
use skillwire_protocol::Object;

use super::scalar;

/// The frontmatter with both its fences.
pub(crate) fn header(frontmatter: &Object) -> String {
    let mut text = String::from("---\n");
    block(frontmatter, 0, &mut text);
    text + "---\n"
}

/// Turns fractions and nulls into text, which leaves only the types that `header` promises.
pub fn simplify(frontmatter: &mut Object) {
    fn visit(value: &mut Value) {
        match value {
            Value::Null => *value = "".into(),
            Value::Number(number) if number.is_f64() => *value = number.to_string().into(),
            Value::Array(items) => items.iter_mut().for_each(visit),
            Value::Object(entries) => simplify(entries),
            _ => {}
        }
    }
    frontmatter.values_mut().for_each(visit);
}

fn block(entries: &Object, indent: usize, text: &mut String) {
    for (name, value) in entries {
        let _ = write!(text, "{:indent$}{}:", "", key(name));
        match value {
            Value::Object(inner) if !inner.is_empty() => {
                text.push('\n');
                block(inner, indent + 2, text);
            }
            _ => _ = writeln!(text, " {}", inline(value)),
        }
    }
}

fn key(name: &str) -> String {
    let is_bare = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        && scalar::agreed(name).is_some_and(|value| value.is_string());
    if is_bare { name.to_owned() } else { quote(name) }
}

/// A value on one line.
pub(super) fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => quote(text),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", "))
        }
        Value::Object(entries) => {
            let pairs =
                entries.iter().map(|(name, value)| format!("{}: {}", quote(name), inline(value)));
            format!("{{{}}}", pairs.collect::<Vec<_>>().join(", "))
        }
        _ => value.to_string(),
    }
}

/// Whether some parser refuses `c` as it stands, or takes it for a line break.
pub(super) fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

pub(super) fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '\n' => quoted.push_str("\\n"),
            '\t' => quoted.push_str("\\t"),
            _ if needs_escape(c) => _ = write!(quoted, "\\u{:04x}", u32::from(c)),
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}
