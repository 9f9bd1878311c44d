//! Parses frontmatter into a tree that remembers how each value was written.

use std::{collections::HashMap, ops::Range};

use granit_parser::{
    ErrorKind, Event, Options, Parser, ScalarStyle, Span, StrInput, StructureStyle,
};

use super::{layout, report::Edit};
use crate::{
    diagnostic::{Problem, code},
    limits::{Limits, size},
};

/// The [`Node::unportable_syntax`] of a node that has a tag.
pub(super) const TAG: &str = "a tag";

/// The YAML of a file, and where in the file it stands.
#[derive(Clone, Copy)]
pub(super) struct YamlText<'a> {
    pub(super) file: &'a str,
    pub(super) yaml: &'a str,
    pub(super) at: usize,
    pub(super) first_line: usize,
    /// Repaired YAML has the file's lines, but not its offsets.
    is_repaired: bool,
}

impl<'a> YamlText<'a> {
    pub(super) fn new(file: &'a str, yaml: Range<usize>) -> Self {
        let (at, first_line) = (yaml.start, layout::line_of(file, yaml.start));
        Self { file, yaml: &file[yaml], at, first_line, is_repaired: false }
    }

    pub(super) fn repaired(self, yaml: &'a str) -> Self {
        Self { yaml, is_repaired: true, ..self }
    }

    /// An edit of the file that replaces `range` of the YAML.
    pub(super) fn edit(&self, range: Range<usize>, text: String) -> Option<Edit> {
        (!self.is_repaired)
            .then(|| Edit { range: self.at + range.start..self.at + range.end, text })
    }
}

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub(super) kind: Kind,
    /// Where it stands in the YAML, less any anchor or tag.
    pub(super) range: Range<usize>,
    /// Its line in the file.
    pub(super) line: usize,
    /// What it uses of YAML that some clients' parsers lack.
    pub(super) unportable_syntax: Option<&'static str>,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    /// Unquoted, so its type depends on its spelling.
    Plain(String),
    Text(String),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

impl Node {
    pub(super) fn scalar(&self) -> Option<&str> {
        match &self.kind {
            Kind::Plain(text) | Kind::Text(text) => Some(text),
            _ => None,
        }
    }

    /// What a copy of it costs, in bytes and in levels.
    fn extent(&self) -> (usize, usize) {
        let add = |(bytes, depth): (usize, usize), child: &Node| {
            let extent = child.extent();
            (bytes + extent.0, depth.max(extent.1 + 1))
        };
        match &self.kind {
            Kind::Plain(text) | Kind::Text(text) => (1 + text.len(), 0),
            Kind::List(items) => items.iter().fold((1, 1), add),
            Kind::Map(entries) => entries.iter().flat_map(|(k, v)| [k, v]).fold((1, 1), add),
        }
    }
}

/// The entries of the top-level mapping.
pub(super) fn parse(source: &YamlText, limits: &Limits) -> Result<Vec<(Node, Node)>, Problem> {
    if source.yaml.len() > limits.frontmatter_bytes {
        return Err(too_large(limits));
    }
    // The parser would take it for the end, and the fields after it would be lost in silence.
    if let Some(at) = source.yaml.find('\0') {
        let line = source.first_line + layout::line_of(source.yaml, at) - 1;
        return Err(invalid("it holds a NUL character", line));
    }
    match Builder::new(source, limits, "").document()? {
        None => Ok(Vec::new()),
        Some(Node { kind: Kind::Map(mut entries), range, .. }) => {
            if let Some((key, _)) = entries.first_mut()
                && source.yaml[range].starts_with('{')
            {
                key.unportable_syntax = Some("a mapping in braces");
            }
            Ok(entries)
        }
        Some(node) => Err(invalid("it is not a list of `key: value` lines", node.line)),
    }
}

/// Whether `part` of the YAML `whole` is a valid mapping or list by itself.
pub(super) fn is_valid_part(part: &str, whole: &str, limits: &Limits) -> bool {
    let source = YamlText::new(part, 0..part.len());
    let node = Builder::new(&source, limits, whole).document();
    node.is_ok_and(|node| node.is_none_or(|node| node.scalar().is_none()))
}

pub(super) fn too_large(limits: &Limits) -> Problem {
    let message =
        format!("the frontmatter comes to over {}", size(limits.frontmatter_bytes as u64));
    code::OVER_LIMIT.problem(message, "move the bulk into the body or a file").on(1)
}

fn invalid(cause: &str, line: usize) -> Problem {
    let message = format!("the frontmatter is not valid YAML: {cause}");
    code::UNREADABLE_YAML.problem(message, "write each field as `key: \"value\"`").on(line)
}

struct Builder<'a> {
    source: &'a YamlText<'a>,
    limits: &'a Limits,
    events: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node>,
    /// YAML in which aliases may find anchors that this source lacks.
    context: &'a str,
    copied_bytes: usize,
}

impl<'a> Builder<'a> {
    fn new(source: &'a YamlText, limits: &'a Limits, context: &'a str) -> Self {
        let mut options = Options::default();
        options.strict_indentation = true;
        options.emit_unresolved_aliases = true;
        let events = Parser::new_from_str_with_options(source.yaml, options);
        Self { source, limits, events, anchors: HashMap::new(), context, copied_bytes: 0 }
    }

    fn document(mut self) -> Result<Option<Node>, Problem> {
        let mut root = None;
        loop {
            match self.next()? {
                (Event::StreamEnd { .. }, _) => return Ok(root),
                (Event::DocumentStart { explicit: true, .. }, span) => {
                    return Err(invalid("a second document starts", self.line(span.start.line())));
                }
                (event, span) if event.is_node() => root = Some(self.node(event, span, 0, false)?),
                _ => {}
            }
        }
    }

    fn next(&mut self) -> Result<(Event<'a>, Span), Problem> {
        match self.events.next_event() {
            Some(Ok(event)) => Ok(event),
            // The parser looks ahead, so it meets its own bound on nesting before we meet ours.
            Some(Err(error)) if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) => {
                Err(self.too_deep())
            }
            Some(Err(error)) => Err(invalid(&error.info(), self.line(error.marker().line()))),
            None => Err(invalid("it ends early", self.source.first_line)),
        }
    }

    fn line(&self, in_yaml: usize) -> usize {
        self.source.first_line + in_yaml.saturating_sub(1)
    }

    fn too_deep(&self) -> Problem {
        let message =
            format!("the frontmatter nests over {} levels", self.limits.frontmatter_depth);
        code::OVER_LIMIT.problem(message, "flatten it").on(1)
    }

    /// Clones a node for an anchor or an alias, within the limits.
    fn copy(&mut self, node: &Node, depth: usize) -> Result<Node, Problem> {
        let (bytes, levels) = node.extent();
        self.copied_bytes += bytes;
        if self.copied_bytes > self.limits.frontmatter_bytes {
            return Err(too_large(self.limits));
        }
        if depth + levels > self.limits.frontmatter_depth {
            return Err(self.too_deep());
        }
        Ok(node.clone())
    }

    fn node(
        &mut self,
        event: Event,
        span: Span,
        depth: usize,
        in_flow: bool,
    ) -> Result<Node, Problem> {
        let (anchor, line) = (event.anchor_id(), self.line(span.start.line()));
        let is_tagged = event.tag().is_some();
        let is_typed = event
            .tag()
            .is_none_or(|tag| matches!(tag.core_suffix(), Some("int" | "bool" | "null" | "float")));
        let mut range = span.byte_range().unwrap_or_default();
        let written = self.source.yaml.get(range.clone()).unwrap_or_default();
        let (kind, unportable_syntax) = match event {
            Event::Scalar { value, style, .. } => {
                let unportable_syntax = unportable_scalar(written, &value, style, in_flow);
                match style {
                    ScalarStyle::Plain { implicit: true, .. } => (
                        Kind::Plain(String::new()),
                        in_flow.then_some("an empty value in brackets"),
                    ),
                    ScalarStyle::Plain { .. } if is_typed => {
                        (Kind::Plain(value.into_owned()), unportable_syntax)
                    }
                    _ => (Kind::Text(value.into_owned()), unportable_syntax),
                }
            }
            Event::Alias { anchor_id, .. } => {
                let target = self.anchors.remove(&anchor_id);
                let target = target.ok_or_else(|| invalid("an alias refers to itself", line))?;
                let mut copy = self.copy(&target, depth)?;
                self.anchors.insert(anchor_id, target);
                copy.line = line;
                (copy.kind, Some("an alias"))
            }
            Event::UnresolvedAlias { name, .. } if self.context.contains(&format!("&{name}")) => {
                (Kind::Plain(String::new()), None)
            }
            Event::SequenceStart { style, .. } | Event::MappingStart { style, .. } => {
                let is_flow = style == StructureStyle::Flow;
                let children = self.children(&mut range, depth + 1, is_flow)?;
                let written = self.source.yaml.get(range.clone()).unwrap_or_default();
                let is_map = matches!(event, Event::MappingStart { .. });
                let unportable_syntax = if is_flow && written.contains(['\n', '\r']) {
                    Some("brackets over several lines")
                } else if in_flow && is_map && !written.starts_with('{') {
                    Some("a pair in a list")
                } else {
                    None
                };
                if written.starts_with("{{") && written.ends_with("}}") {
                    // To YAML this is a mapping whose key is a mapping, which nobody means.
                    (Kind::Text(written.to_owned()), Some("a template's placeholder"))
                } else if is_map {
                    let mut pairs = self.pairs(children);
                    // In braces it is the mapping that has to be written again, and not the key.
                    let keys = pairs.iter_mut().filter(|_| is_flow);
                    let odd_key =
                        keys.fold(None, |odd, (key, _)| key.unportable_syntax.take().or(odd));
                    (Kind::Map(pairs), unportable_syntax.or(odd_key))
                } else {
                    (Kind::List(children), unportable_syntax)
                }
            }
            _ => return Err(invalid("a value that starts with `*` must be quoted", line)),
        };
        let unportable_syntax =
            is_tagged.then_some(TAG).or(anchor.map(|_| "an anchor")).or(unportable_syntax);
        let node = Node { kind, range, line, unportable_syntax };
        if let Some(anchor) = anchor {
            let copy = self.copy(&node, depth)?;
            self.anchors.insert(anchor, copy);
        }
        Ok(node)
    }

    /// Reads to the end of a collection, and stretches `range` over it.
    fn children(
        &mut self,
        range: &mut Range<usize>,
        depth: usize,
        is_flow: bool,
    ) -> Result<Vec<Node>, Problem> {
        if depth > self.limits.frontmatter_depth {
            return Err(self.too_deep());
        }
        let mut children = Vec::new();
        loop {
            let (event, span) = self.next()?;
            if matches!(event, Event::SequenceEnd { .. } | Event::MappingEnd { .. }) {
                // The span of a closing bracket runs on over any comment.
                let bracket = span.byte_range().filter(|at| is_flow && !at.is_empty());
                range.end = bracket.map_or(range.end, |at| at.start + 1).max(range.start);
                return Ok(children);
            }
            let child = self.node(event, span, depth, is_flow)?;
            range.end = range.end.max(child.range.end);
            children.push(child);
        }
    }

    fn pairs(&self, children: Vec<Node>) -> Vec<(Node, Node)> {
        let mut children = children.into_iter();
        std::iter::from_fn(|| {
            let (mut key, mut value) = (children.next()?, children.next()?);
            let mut after = self.source.yaml.get(key.range.end..).unwrap_or_default().chars();
            if after.next() != Some(':') || after.next().is_some_and(|c| !c.is_whitespace()) {
                key.unportable_syntax = Some("a key that is not followed by `: `");
            }
            let header = self.source.yaml.get(key.range.end..value.range.start).unwrap_or_default();
            if has_indent_indicator(header) {
                value.unportable_syntax = Some("a number after `|` or `>`");
            }
            Some((key, value))
        })
        .collect()
    }
}

fn unportable_scalar(
    written: &str,
    value: &str,
    style: ScalarStyle,
    in_flow: bool,
) -> Option<&'static str> {
    match style {
        ScalarStyle::Plain { .. } if in_flow && (value.contains('?') || value.starts_with(':')) => {
            Some("an unquoted `?` or `:` in brackets")
        }
        ScalarStyle::SingleQuoted { .. } | ScalarStyle::DoubleQuoted { .. }
            if written.contains(['\n', '\r']) =>
        {
            Some("quotes over several lines")
        }
        ScalarStyle::DoubleQuoted { .. }
            if written.contains("\\ud") || written.contains("\\uD") =>
        {
            Some("an escaped surrogate pair")
        }
        _ => None,
    }
}

fn has_indent_indicator(header: &str) -> bool {
    header
        .split_whitespace()
        .take_while(|word| !word.starts_with('#'))
        .any(|word| word.starts_with(['|', '>']) && word.contains(|c: char| c.is_ascii_digit()))
}
