//! Turns the YAML tree into JSON that every client would arrive at too.

use indexmap::IndexMap;
use serde_json::Value;

use super::{
    emit, layout,
    report::{Edit, Report},
    scalar,
    yaml::{Kind, Node, TAG, YamlText},
};
use crate::diagnostic::code;

/// A mapping's keys as text, each with the nodes of its key and its value.
pub(super) type Entries = IndexMap<String, (Node, Node)>;

pub(super) struct Converter<'a> {
    pub(super) source: &'a YamlText<'a>,
    pub(super) report: &'a mut Report,
}

impl Converter<'_> {
    /// Reports characters that some parsers refuse wherever they stand.
    pub(super) fn check_characters(&mut self) {
        for (index, line) in layout::lines(self.source.yaml).enumerate() {
            if line.ending == "\r" || line.text.contains(emit::needs_escape) {
                let problem = code::UNPORTABLE_YAML.problem(
                    "some clients refuse a tab or a control character in frontmatter",
                    "use spaces, or an escape inside double quotes",
                );
                return self.report.repair(problem.on(self.source.first_line + index), None);
            }
        }
    }

    /// Settles the keys of a mapping: merges, repeats, and keys that are not strings.
    pub(super) fn entries(&mut self, pairs: Vec<(Node, Node)>) -> Entries {
        let (mut entries, mut merged) = (Entries::new(), Vec::new());
        for (key, value) in pairs {
            self.check_syntax(&key, None);
            match (&key.kind, &value.kind) {
                (Kind::Plain(name), Kind::Map(_) | Kind::List(_)) if name == "<<" => {
                    self.check_syntax(
                        &Node { unportable_syntax: Some("a merge key"), ..key },
                        None,
                    );
                    merged.push(value);
                }
                _ => {
                    let (name, line) = (self.key(&key), key.line);
                    if entries.insert(name.clone(), (key, value)).is_some() {
                        let message =
                            format!("`{name}` is given again, and this last value is served");
                        let problem = code::REPEATED_KEY.problem(message, "remove one of them");
                        self.report.repair(problem.on(line), None);
                    }
                }
            }
        }
        merged.reverse();
        while let Some(node) = merged.pop() {
            match node.kind {
                Kind::List(items) => merged.extend(items.into_iter().rev()),
                Kind::Map(pairs) => {
                    for (name, pair) in self.entries(pairs) {
                        entries.entry(name).or_insert(pair);
                    }
                }
                _ => {}
            }
        }
        entries
    }

    fn key(&mut self, key: &Node) -> String {
        const LONGEST: usize = 128;
        let written = as_text(key);
        // JavaScript gives `__proto__` a meaning, and YAML bounds the length of a key.
        let name = match written.as_str() {
            "__proto__" => "_proto_".to_owned(),
            _ => written.chars().take(LONGEST).collect(),
        };
        if name != written {
            let message = format!("clients refuse this key, so it is served as `{name}`");
            self.report
                .repair(code::AMBIGUOUS_VALUE.problem(message, "rename it").on(key.line), None);
        } else if !is_string(key) {
            let name = name.as_str().into();
            self.ambiguous(key, &name, means(key, &name));
        }
        name
    }

    /// The value of an entry, or of an item when there is no `key`.
    pub(super) fn value(&mut self, key: Option<&Node>, node: &Node) -> Value {
        let value = match &node.kind {
            Kind::Text(text) => text.as_str().into(),
            Kind::Plain(text) => scalar::agreed(text).unwrap_or_else(|| {
                let value = text.as_str().into();
                // Every parser takes `1.10` for a number, but a version is meant as it is spelt.
                let is_version = key.and_then(Node::scalar) == Some("version");
                self.ambiguous(node, &value, is_version || means(node, &value));
                value
            }),
            Kind::List(items) => items.iter().map(|item| self.value(None, item)).collect(),
            Kind::Map(pairs) => {
                let entries = self.entries(pairs.clone());
                entries.into_iter().map(|(name, (k, v))| (name, self.value(Some(&k), &v))).collect()
            }
        };
        if node.unportable_syntax.is_some() {
            self.check_syntax(node, self.restyle(key, node, &value));
        }
        value
    }

    /// Reports a scalar that is served as `value`. `--fix` writes that only if it `is_meant`.
    pub(super) fn ambiguous(&mut self, node: &Node, value: &Value, is_meant: bool) {
        let served = emit::inline(value);
        let message =
            format!("YAML parsers disagree on `{}`, so it is served as {served}", as_text(node));
        let problem = code::AMBIGUOUS_VALUE.problem(message, format!("write {served}"));
        self.report
            .repair(problem.on(node.line), self.replace(None, node, value).filter(|_| is_meant));
    }

    pub(super) fn check_syntax(&mut self, node: &Node, edit: Option<Edit>) {
        if let Some(syntax) = node.unportable_syntax {
            let message = format!("some clients cannot read {syntax}");
            let problem =
                code::UNPORTABLE_YAML.problem(message, "write it out on one line, as `key: value`");
            self.report.repair(problem.on(node.line), edit);
        }
    }

    /// An edit that writes `node` more plainly as `value`, if that is just what it means.
    pub(super) fn restyle(&self, key: Option<&Node>, node: &Node, value: &Value) -> Option<Edit> {
        self.replace(key, node, value).filter(|_| means(node, value))
    }

    /// An edit that puts `value` in the place of `node`, unless a comment would be lost.
    pub(super) fn replace(&self, key: Option<&Node>, node: &Node, value: &Value) -> Option<Edit> {
        let (yaml, text) = (self.source.yaml, emit::inline(value));
        let written = yaml.get(node.range.clone())?;
        if node.unportable_syntax.is_none()
            && node.scalar().is_some_and(|s| s == written && !s.is_empty())
        {
            return self.source.edit(node.range.clone(), text);
        }
        let start = key.filter(|key| key.unportable_syntax.is_none())?.range.end;
        let end = match node.scalar() {
            Some("") if node.unportable_syntax.is_none() && matches!(node.kind, Kind::Plain(_)) => {
                start + 1
            }
            _ => node.range.start + written.trim_end().len(),
        };
        let comments = yaml.get(start..end)?.matches('#').count();
        (comments <= text.matches('#').count())
            .then(|| self.source.edit(start..end, format!(": {text}")))?
    }
}

/// Whether `value` is what the author's other tools read from `node`. What is served often is not:
/// it has strings in the place of the booleans, numbers and lists under `metadata`.
fn means(node: &Node, value: &Value) -> bool {
    match (&node.kind, value) {
        // Whatever reads a tag such as `!include` gives it a meaning of its own.
        _ if node.unportable_syntax == Some(TAG) => false,
        (Kind::Text(text), _) => value == text,
        (Kind::Plain(text), _) => match scalar::agreed(text) {
            Some(agreed) => agreed == *value,
            None => scalar::is_date(text) && value == text,
        },
        (Kind::List(nodes), Value::Array(items)) => {
            nodes.len() == items.len() && nodes.iter().zip(items).all(|(a, b)| means(a, b))
        }
        (Kind::Map(pairs), Value::Object(entries)) => {
            let is_same = |((key, node), (name, value)): (&(Node, Node), (&String, &Value))| {
                is_string(key) && key.scalar() == Some(name) && means(node, value)
            };
            pairs.len() == entries.len() && pairs.iter().zip(entries).all(is_same)
        }
        _ => false,
    }
}

/// Whether every parser reads the node as a string.
pub(super) fn is_string(node: &Node) -> bool {
    match &node.kind {
        Kind::Plain(text) => scalar::agreed(text).is_some_and(|value| value.is_string()),
        kind => matches!(kind, Kind::Text(_)),
    }
}

pub(super) fn is_null(node: &Node) -> bool {
    matches!(&node.kind, Kind::Plain(text) if scalar::agreed(text) == Some(Value::Null))
}

/// A scalar as written, or a collection as JSON text.
pub(super) fn as_text(node: &Node) -> String {
    node.scalar().map_or_else(|| as_json(node).to_string(), str::to_owned)
}

/// The node's value, with doubtful scalars as written and nothing reported.
pub(super) fn as_json(node: &Node) -> Value {
    match &node.kind {
        Kind::Plain(text) => scalar::agreed(text).unwrap_or_else(|| text.as_str().into()),
        Kind::Text(text) => text.as_str().into(),
        Kind::List(items) => items.iter().map(as_json).collect(),
        Kind::Map(pairs) => {
            // A collection as a key would be escaped once more at each level of nesting.
            let name = |key: &Node| key.scalar().unwrap_or("?").to_owned();
            pairs.iter().map(|(key, value)| (name(key), as_json(value))).collect()
        }
    }
}
