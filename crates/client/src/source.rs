//! Where skills come from.

use std::{fmt, path::Path, str::FromStr, sync::Arc};

use skillwire_catalog::{self as catalog, Catalog};
use skillwire_protocol::{Dialect, mcp::Era};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::{
    Error, ErrorKind,
    syntax::{Command, is_label_char, split_label},
    transport::{Stream, Throttle, cleartext},
};

/// A server or a local folder, under a label that the host assigns.
///
/// It parses from `PATH`, `URL`, `git+URL#REF` or `stdio:COMMAND LINE`, with an optional
/// `LABEL=` in front. A default label is the folder's name, the URL's host or the program's name.
/// It is never a whole URL or command, which may hold a token, nor the name that a server gives itself.
#[derive(Clone)]
#[must_use]
pub struct Source {
    pub(crate) place: Place,
    pub(crate) label: String,
    pub(crate) is_labelled: bool,
    pub(crate) wanted: Wanted,
    pub(crate) era: Option<Era>,
}

#[derive(Clone)]
pub(crate) enum Place {
    Local(Box<catalog::Builder>),
    Command(Command),
    Url {
        url: String,
        headers: Vec<(String, String)>,
        allows_insecure_http: bool,
        /// Shared by the source's connections, so that a new one also waits as it was asked to.
        #[cfg_attr(not(feature = "http"), expect(dead_code))]
        throttle: Arc<Throttle>,
    },
    Stream(Arc<dyn Fn() -> Box<dyn Stream> + Send + Sync>),
    /// An entry of a configuration file that cannot be used. It costs only its own skills.
    Unusable(Error),
}

/// How the host wants skills to be found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wanted {
    Either,
    Only(Dialect),
    Resources,
}

impl Source {
    pub(crate) fn new(place: Place, label: Option<&str>) -> Self {
        let label = label.filter(|label| !label.is_empty()).unwrap_or("skills");
        let label = label.replace(|c| !is_label_char(c), "-");
        Self { place, label, is_labelled: false, wanted: Wanted::Either, era: None }
    }

    /// The skills in a local folder, repaired as a server would repair them.
    pub fn folder(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        let real = path.canonicalize().unwrap_or_default();
        let name = path.file_name().or(real.file_name()).map(|name| name.to_string_lossy());
        Self::new(Place::Local(Catalog::builder().root(path).into()), name.as_deref())
    }

    /// The skills of a local catalog with settings of your own.
    pub fn catalog(catalog: catalog::Builder) -> Self {
        Self::new(Place::Local(catalog.into()), Some("local"))
    }

    /// A server that is started as a child process, with no shell, and ended with the registry.
    pub fn command(
        program: impl Into<String>,
        args: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let program: String = program.into();
        let name = Path::new(&program).file_stem().map(|name| name.to_string_lossy().into_owned());
        let args = args.into_iter().map(Into::into).collect();
        Self::new(Place::Command(Command { program, args, ..Command::default() }), name.as_deref())
    }

    /// A server on Streamable HTTP, which needs the `http` feature. TLS is verified against the
    /// system's roots. Only redirects 307 and 308 are followed, and only within the URL's origin.
    pub fn url(url: impl Into<String>) -> Self {
        let url = url.into();
        let parsed = url::Url::parse(&url).ok();
        Self::new(
            Place::Url {
                url,
                headers: Vec::new(),
                allows_insecure_http: false,
                throttle: Arc::default(),
            },
            parsed.as_ref().and_then(url::Url::host_str),
        )
    }

    /// A server on a byte stream. `connect` is called again after the stream ends.
    pub fn stream<S>(connect: impl Fn() -> S + Send + Sync + 'static) -> Self
    where
        S: AsyncRead + AsyncWrite + Send + Unpin + 'static,
    {
        Self::new(Place::Stream(Arc::new(move || Box::new(connect()))), Some("server"))
    }

    /// The name by which the model and the user know this source. It may not hold `:`.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), is_labelled: true, ..self }
    }

    /// Sends a header with each request, if this is a URL.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        if let Place::Url { headers, .. } = &mut self.place {
            headers.push((name.into(), value.into()));
        }
        self
    }

    /// Lets credentials go over plain `http://` beyond loopback, and through a proxy in the clear.
    ///
    /// Without this, such a source fails before it connects. Any header counts as a credential, and
    /// so do a URL's user, password and query.
    pub fn allow_insecure_http(mut self, on: bool) -> Self {
        if let Place::Url { allows_insecure_http, .. } = &mut self.place {
            *allows_insecure_http = on;
        }
        self
    }

    /// Checks that no credentials would travel in the clear. The registry does so before it connects.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Setup`] if some would, unless [`Self::allow_insecure_http`] lets them.
    pub fn check_credentials(&self) -> Result<(), Error> {
        match &self.place {
            Place::Url { url, headers, allows_insecure_http: false, .. } => {
                cleartext::refuse_credentials(url, headers)
            }
            _ => Ok(()),
        }
    }

    /// Sets a variable of the environment, if this is a command.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        if let Place::Command(command) = &mut self.place {
            command.env.push((name.into(), value.into()));
        }
        self
    }

    /// Speaks this dialect alone. By default it is the extension if the server has that.
    pub fn dialect(self, dialect: Dialect) -> Self {
        Self { wanted: Wanted::Only(dialect), ..self }
    }

    /// Takes each `skill://…/SKILL.md` in `resources/list` for a skill, as older servers intend.
    ///
    /// This departs from the extension, which forbids trusting a scheme, and verifies nothing.
    pub fn by_resources(self) -> Self {
        Self { wanted: Wanted::Resources, ..self }
    }

    /// Speaks in this era alone. By default it is the modern one if the server has that.
    pub fn era(self, era: Era) -> Self {
        Self { era: Some(era), ..self }
    }
}

impl FromStr for Source {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (label, text) = split_label(text);
        let source = if let Some(line) = text.strip_prefix("stdio:") {
            let Command { program, args, env, .. } = Command::parse(line)?;
            let source = Self::command(program, args);
            env.into_iter().fold(source, |source, (name, value)| source.env(name, value))
        } else if text.starts_with("git+") && !Path::new(text).exists() {
            let root = catalog::Root::git(text).map_err(|error| ErrorKind::Setup.because(error))?;
            Self::new(Place::Local(Catalog::builder().root(root.clone()).into()), root.repository())
        } else if text.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '\\'])) {
            Self::url(text)
        } else {
            Self::folder(text)
        };
        Ok(match label {
            Some(label) => source.label(label),
            None => source,
        })
    }
}

/// Shows the label alone, since the rest may hold a token.
impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.label).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_default_label_gives_nothing_away() {
        for (text, label) in [
            ("https://user:secret@skills.example.com:8443/mcp?token=a=b", "skills.example.com"),
            ("stdio:'/opt/my tools/server.py' --token=secret", "server"),
            ("stdio:TOKEN=secret server", "server"),
            ("docs=stdio:server --key=secret", "docs"),
            ("some/My Skills/", "My-Skills"),
        ] {
            assert_eq!(
                format!("{:?}", text.parse::<Source>().unwrap()),
                format!("Source({label:?})")
            );
        }
        assert!("stdio:".parse::<Source>().is_err() && "stdio:a 'b".parse::<Source>().is_err());
    }
}
