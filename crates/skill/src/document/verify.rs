//! Reads frontmatter as a host must: with no repair.

use serde_json::Value;
use skillwire_protocol::Object;

use super::{
    layout, scalar,
    values::{as_json, as_text},
    yaml::{self, Kind, Node, YamlText},
};
use crate::limits::Limits;

/// A `SKILL.md` has no readable frontmatter, or not the one that was expected.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct FrontmatterError(pub(super) String);

/// The frontmatter of a `SKILL.md` and its body. Values that parsers disagree on stay as written.
pub fn parse_frontmatter(text: &str) -> Result<(Object, &str), FrontmatterError> {
    let (pairs, body) = split(text)?;
    Ok((pairs.iter().map(|(key, value)| (as_text(key), as_json(value))).collect(), body))
}

/// Checks that a `SKILL.md` has exactly the frontmatter `expected`, and returns its body.
///
/// Where YAML parsers disagree, as on `yes` or `010`, the reading of any of them is accepted.
pub fn verify_frontmatter<'a>(
    text: &'a str,
    expected: &Object,
) -> Result<&'a str, FrontmatterError> {
    let (pairs, body) = split(text)?;
    match difference(&pairs, expected) {
        Some(field) => {
            Err(FrontmatterError(format!("the frontmatter differs from its entry in {field:?}")))
        }
        None => Ok(body),
    }
}

type Pairs = Vec<(Node, Node)>;

fn split(text: &str) -> Result<(Pairs, &str), FrontmatterError> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let layout = layout::find_exact(text)
        .ok_or_else(|| FrontmatterError("the file does not start with frontmatter".into()))?;
    let pairs = yaml::parse(&YamlText::new(text, layout.yaml), &Limits::default());
    Ok((pairs.map_err(|problem| FrontmatterError(problem.message))?, &text[layout.body_at..]))
}

/// The first key that is missing, extra, repeated or of another value.
fn difference(pairs: &Pairs, expected: &Object) -> Option<String> {
    let mut unseen: std::collections::HashSet<&str> = expected.keys().map(String::as_str).collect();
    for (key, node) in pairs {
        let key = as_text(key);
        if !unseen.remove(key.as_str()) || !could_be(node, &expected[&key]) {
            return Some(key);
        }
    }
    unseen.into_iter().min().map(str::to_owned)
}

fn could_be(node: &Node, expected: &Value) -> bool {
    match (&node.kind, expected) {
        (Kind::Map(pairs), Value::Object(entries)) => difference(pairs, entries).is_none(),
        (Kind::List(nodes), Value::Array(items)) => {
            nodes.len() == items.len()
                && nodes.iter().zip(items).all(|(node, item)| could_be(node, item))
        }
        (Kind::Plain(text), Value::Bool(on)) => scalar::switch(text) == Some(*on),
        (Kind::Plain(text), Value::Number(number)) => {
            scalar::numbers(text).any(|n| number.as_f64() == Some(n))
        }
        (Kind::Plain(_) | Kind::Text(_), _) => as_json(node) == *expected,
        _ => false,
    }
}
