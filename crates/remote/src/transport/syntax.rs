//! Parsers for the parts of a [`Source`](crate::Source) as it is typed, for programs that take the
//! same syntax in their own arguments.
//!
//! ```
//! use skillwire_client::syntax::{CommandLine, split_label};
//!
//! assert_eq!(split_label("docs=stdio:server"), (Some("docs"), "stdio:server"));
//! assert_eq!(CommandLine::parse("TOKEN=x server 'my skills'")?.args, ["my skills"]);
//! # Ok::<(), skillwire_client::Error>(())
//! ```

use std::path::Path;

use crate::error::{Error, ErrorKind};

/// Splits `LABEL=` off the text of a source, unless the whole text is a path that exists.
pub fn split_label(text: &str) -> (Option<&str>, &str) {
    split_label_in(text, Path::new(""))
}

pub(crate) fn split_label_in<'a>(text: &'a str, base: &Path) -> (Option<&'a str>, &'a str) {
    let is_label = |label: &str| !label.is_empty() && label.chars().all(is_label_char);
    match text.split_once('=').filter(|(label, _)| is_label(label) && !base.join(text).exists()) {
        Some((label, rest)) => (Some(label), rest),
        None => (None, text),
    }
}

pub(crate) fn is_label_char(c: char) -> bool {
    c.is_alphanumeric() || "-_.".contains(c)
}

/// A program, and how to start it.
#[derive(Clone, Default)]
pub struct CommandLine {
    /// The name or path of the program.
    pub program: String,
    /// Its arguments.
    pub args: Vec<String>,
    /// The variables to set for it.
    pub env: Vec<(String, String)>,
    /// The folder to start it in, if that is not ours.
    pub folder: Option<std::path::PathBuf>,
    /// Whether it inherits only the few variables that any program needs.
    pub(crate) has_minimal_env: bool,
}

impl CommandLine {
    /// Reads a command line, with any `NAME=VALUE` before the program, as in a shell.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Setup`] if it is empty or has an unclosed quote.
    pub fn parse(line: &str) -> Result<Self, Error> {
        // On Windows a backslash separates folders, and escapes nothing.
        let line = if cfg!(windows) { line.replace('\\', "/") } else { line.to_owned() };
        let words = shlex::split(&line)
            .ok_or_else(|| ErrorKind::Setup.because("the command has an unclosed quote"))?;
        // If an assignment were taken for the program, its token would become the label.
        let env: Vec<_> = words.iter().map_while(|word| assignment(word)).collect();
        let mut words = words.into_iter().skip(env.len());
        let program =
            words.next().ok_or_else(|| ErrorKind::Setup.because("the command is empty"))?;
        Ok(Self { program, args: words.collect(), env, ..Self::default() })
    }
}

/// Shows the program alone, since the rest may hold a token.
impl std::fmt::Debug for CommandLine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("CommandLine").field(&self.program).finish()
    }
}

fn assignment(word: &str) -> Option<(String, String)> {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let (name, value) = word.split_once('=')?;
    (!name.is_empty() && is_name(name)).then(|| (name.into(), value.into()))
}
