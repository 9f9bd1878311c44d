//! The parts of a source as it is typed. Shared with the `skillwire` binary, and no part of the API.

use std::path::Path;

use crate::{Error, ErrorKind};

/// Splits `LABEL=` off the text of a source, unless the whole text is a path that exists.
pub fn split_label(text: &str) -> (Option<&str>, &str) {
    let is_label = |label: &str| !label.is_empty() && label.chars().all(is_label_char);
    match text.split_once('=').filter(|(label, _)| is_label(label) && !Path::new(text).exists()) {
        Some((label, rest)) => (Some(label), rest),
        None => (None, text),
    }
}

pub(crate) fn is_label_char(c: char) -> bool {
    c.is_alphanumeric() || "-_.".contains(c)
}

/// A program, and how to start it.
#[derive(Clone, Default)]
pub struct Command {
    pub program: String,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub(crate) folder: Option<std::path::PathBuf>,
    /// Whether it inherits only the few variables that any program needs.
    pub(crate) has_minimal_env: bool,
}

impl Command {
    /// Reads a command line, with any `NAME=VALUE` before the program, as in a shell.
    pub fn parse(line: &str) -> Result<Self, Error> {
        // On Windows a backslash separates folders, and escapes nothing.
        let line = if cfg!(windows) { line.replace('\\', "/") } else { line.to_owned() };
        let words = shlex::split(&line)
            .ok_or_else(|| ErrorKind::Setup.because("the command has an unclosed quote"))?;
        // Taken for the program, a token there would become the label.
        let env: Vec<_> = words.iter().map_while(|word| assignment(word)).collect();
        let mut words = words.into_iter().skip(env.len());
        let program =
            words.next().ok_or_else(|| ErrorKind::Setup.because("the command is empty"))?;
        Ok(Self { program, args: words.collect(), env, ..Self::default() })
    }
}

fn assignment(word: &str) -> Option<(String, String)> {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let (name, value) = word.split_once('=')?;
    (!name.is_empty() && is_name(name)).then(|| (name.into(), value.into()))
}
