//! Where skills come from.

use std::{
    collections::HashSet,
    fmt,
    path::{Path, PathBuf},
    str::FromStr,
    sync::Arc,
};

use skillwire_catalog::{self as catalog, Catalog, Root};
use skillwire_protocol::{Dialect, mcp::Era, text::one_line};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::{
    credentials::{CredentialRequest, Credentials},
    error::{BoxError, Error, ErrorKind},
    limits::Limits,
    syntax::{CommandLine, is_label_char, split_label_in},
    transport::{
        address::{HttpAddress, Stream},
        channel::RpcChannel,
    },
};

/// A server or a local folder, under a label that the host assigns.
///
/// It parses from a path or a repository as for [`Root::parse`], a server's URL, or
/// `stdio:COMMAND LINE`, with an optional `LABEL=` in front. A default label is the folder's or the
/// repository's name, the URL's host or the program's name. It is never a whole URL or command,
/// which may hold a token, nor the name that a server gives itself.
#[derive(Clone)]
#[must_use]
pub struct Source {
    pub(crate) location: Location,
    pub(crate) label: String,
    /// Whether the host chose the label. If not, it gets a number when it clashes.
    pub(crate) is_labelled: bool,
    /// The target of a pull, which this source has been told not to read.
    pub(crate) skipped_folder: Option<PathBuf>,
    pub(crate) dialects: DialectChoice,
    pub(crate) era: Option<Era>,
}

/// Where a [`Source`] is, with no credentials.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// A folder, an archive or a Markdown file.
    Path(PathBuf),
    /// A repository, as [`Root::clone_address`] writes it. It parses back to the same source.
    Git(String),
    /// A server's URL, with no user, password or query.
    Url(String),
    /// A server that is started as a child process.
    Command,
    /// A stream, a catalog that has not exactly one root, or a source that cannot be used.
    Other,
}

#[derive(Clone)]
pub(crate) enum Location {
    Local(Box<catalog::Builder>),
    Command(CommandLine),
    Url(HttpAddress),
    Stream(Arc<dyn Fn() -> Box<dyn Stream> + Send + Sync>),
    /// An entry of a configuration file that cannot be used. It costs only its own skills.
    Unusable(Error),
}

/// How the host wants skills to be found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DialectChoice {
    Either,
    Only(Dialect),
    Resources,
    /// The server is used for its tools alone.
    NoSkills,
}

impl DialectChoice {
    /// The dialects to speak, the preferred one first.
    pub(crate) fn in_order(&self) -> &[Dialect] {
        match self {
            Self::Either => &[Dialect::Extension, Dialect::Proposal],
            Self::Only(dialect) => std::slice::from_ref(dialect),
            Self::Resources | Self::NoSkills => &[],
        }
    }
}

impl Source {
    pub(crate) fn new(location: Location, label: Option<&str>) -> Self {
        let label = label.filter(|label| !label.is_empty()).unwrap_or("skills");
        let label = label.replace(|c| !is_label_char(c), "-");
        Self {
            location,
            label,
            is_labelled: false,
            skipped_folder: None,
            dialects: DialectChoice::Either,
            era: None,
        }
    }

    /// Starts or reaches the server. Nothing is sent yet.
    pub(crate) fn open_channel(&self, limits: &Limits) -> Result<RpcChannel, Error> {
        self.check_credentials()?;
        match &self.location {
            Location::Stream(connect) => Ok(RpcChannel::over_stream(connect(), limits)),
            Location::Command(command) => RpcChannel::over_process(command, limits),
            Location::Url(address) => RpcChannel::over_http(address, limits),
            Location::Unusable(error) => Err(error.clone()),
            Location::Local(_) => Err(ErrorKind::Setup.because(
                "a folder or a repository is no server; read it with a `Registry` or a `Catalog`",
            )),
        }
    }

    /// The skills in a local folder, repaired as a server would repair them.
    pub fn folder(path: impl AsRef<Path>) -> Self {
        Self::root(Root::new(path.as_ref()))
    }

    fn root(root: Root) -> Self {
        let folder_name = |path: &Path| {
            let real = path.canonicalize().unwrap_or_default();
            Some(path.file_name().or(real.file_name())?.to_string_lossy().into_owned())
        };
        let name = root.path().and_then(folder_name).or(root.repository().map(String::from));
        Self::new(Location::Local(Catalog::builder().root(root).into()), name.as_deref())
    }

    /// Parses `text` as [`str::parse`] does, with a relative path starting at `base`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Setup`] if a command line or a repository's address is malformed.
    pub fn parse_in(text: &str, base: &Path) -> Result<Self, Error> {
        let (label, text) = split_label_in(text, base);
        let source = if let Some(line) = text.strip_prefix("stdio:") {
            let CommandLine { program, args, env, .. } = CommandLine::parse(line)?;
            let source = Self::command(program, args);
            env.into_iter().fold(source, |source, (name, value)| source.env(name, value))
        } else {
            let root =
                Root::parse(text, base).map_err(|error| ErrorKind::Setup.caused_by(error))?;
            root.map_or_else(|| Self::url(text), Self::root)
        };
        Ok(match label {
            Some(label) => source.label(label),
            None => source,
        })
    }

    /// Where the source is, in a form that holds no credentials and so may be stored.
    pub fn address(&self) -> Address {
        let address = match &self.location {
            Location::Local(builder) => match builder.roots() {
                [root] => {
                    let path = root.path().map(|path| Address::Path(path.into()));
                    path.or_else(|| root.clone_address().map(Address::Git))
                }
                _ => None,
            },
            Location::Url(address) => without_credentials(&address.url).map(Address::Url),
            Location::Command(_) => Some(Address::Command),
            Location::Stream(_) | Location::Unusable(_) => None,
        };
        address.unwrap_or(Address::Other)
    }

    /// The query of its URL, which its [address](Self::address) lacks.
    pub(crate) fn query(&self) -> Option<String> {
        let Location::Url(address) = &self.location else { return None };
        url::Url::parse(&address.url).ok()?.query().filter(|it| !it.is_empty()).map(Into::into)
    }

    /// Reads this commit, wherever the ref is now, if this is a git repository.
    ///
    /// It needs no network if the commit was fetched before. With anything but a full commit id,
    /// the source fails with [`ErrorKind::Setup`] when it is used.
    pub fn at_commit(mut self, commit: &str) -> Self {
        if let Location::Local(builder) = &mut self.location {
            let pin = |root: &mut Root| root.clone().at_commit(commit).map(|pinned| *root = pinned);
            if let Err(error) = builder.roots_mut().iter_mut().try_for_each(pin) {
                self.location = Location::Unusable(ErrorKind::Setup.caused_by(error));
            }
        }
        self
    }

    /// Marks the skills that their author does not mean for others, if this is a folder or a
    /// repository. See [`Skill::passed_over`](crate::Skill::passed_over).
    pub fn as_published(mut self, on: bool) -> Self {
        if let Location::Local(builder) = self.location {
            self.location = Location::Local(builder.as_published(on).into());
        }
        self
    }

    /// The skills of a local catalog with settings of your own.
    pub fn catalog(catalog: catalog::Builder) -> Self {
        Self::new(Location::Local(catalog.into()), Some("local"))
    }

    /// A server that is started as a child process, with no shell, and ended with the registry.
    pub fn command(
        program: impl Into<String>,
        args: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let program: String = program.into();
        let name = Path::new(&program).file_stem().map(|name| name.to_string_lossy().into_owned());
        let args = args.into_iter().map(Into::into).collect();
        Self::new(
            Location::Command(CommandLine { program, args, ..CommandLine::default() }),
            name.as_deref(),
        )
    }

    /// A server on Streamable HTTP, or else a site with a well-known index. It needs the `http`
    /// feature. TLS is verified against the system's roots. A server's redirects are followed only
    /// if they are 307 or 308, and within the URL's origin.
    pub fn url(url: impl Into<String>) -> Self {
        let url = url.into();
        let parsed = url::Url::parse(&url).ok();
        Self::new(
            Location::Url(HttpAddress::new(url)),
            parsed.as_ref().and_then(url::Url::host_str),
        )
    }

    /// A server on a byte stream. `connect` is called again after the stream ends.
    pub fn stream<S>(connect: impl Fn() -> S + Send + Sync + 'static) -> Self
    where
        S: AsyncRead + AsyncWrite + Send + Unpin + 'static,
    {
        Self::new(Location::Stream(Arc::new(move || Box::new(connect()))), Some("server"))
    }

    /// The name by which the model and the user know this source. It may not hold `:`.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), is_labelled: true, ..self }
    }

    /// Gives a number to each default label that clashes with another.
    pub(crate) fn settle_labels(sources: &mut [Self]) -> Result<(), Error> {
        let mut labels = HashSet::new();
        for Self { label, .. } in sources.iter().filter(|source| source.is_labelled) {
            if label.is_empty() || label.contains(':') || one_line(label) != *label {
                return Err(ErrorKind::Setup
                    .because(format!("{label:?} cannot be a label: use plain text with no `:`")));
            }
            if !labels.insert(label.clone()) {
                return Err(
                    ErrorKind::Setup.because(format!("two sources have the label `{label}`"))
                );
            }
        }
        for source in sources.iter_mut().filter(|source| !source.is_labelled) {
            let (stem, mut count) = (source.label.clone(), 1);
            while !labels.insert(source.label.clone()) {
                count += 1;
                source.label = format!("{stem}-{count}");
            }
        }
        Ok(())
    }

    /// Sends a header with each request, if this is a URL.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        if let Location::Url(address) = &mut self.location {
            address.headers.push((name.into(), value.into()));
        }
        self
    }

    /// Asks `hook` for the value of the `Authorization` header, if this is a URL.
    ///
    /// The hook is asked before the first request, and its answer is cached for all clones of this
    /// source. `None` sends no header of the hook's. After a 401, or a 403 for want of a scope, it is
    /// asked again, once for all the requests that were rejected together, and each is repeated once. Its time counts towards
    /// a request's timeout, and its error becomes the source of the request's.
    ///
    /// ```
    /// use skillwire_client::{CredentialRequest, Source};
    ///
    /// let source = Source::url("https://skills.example.com/mcp").credentials(|request| async move {
    ///     let file = if request == CredentialRequest::Initial { "token" } else { "spare-token" };
    ///     Ok(Some(format!("Bearer {}", std::fs::read_to_string(file)?.trim())))
    /// });
    /// ```
    pub fn credentials<F>(
        mut self,
        hook: impl Fn(CredentialRequest) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Option<String>, BoxError>> + Send + 'static,
    {
        if let Location::Url(address) = &mut self.location {
            address.credentials = Some(Arc::new(Credentials::new(hook)));
        }
        self
    }

    /// Lets credentials go over plain `http://` beyond loopback, and through a proxy in the clear.
    ///
    /// Without this, such a source fails before it connects. Any header counts as a credential, and
    /// so do a [hook](Self::credentials) and a URL's user, password and query.
    pub fn allow_insecure_http(mut self, on: bool) -> Self {
        if let Location::Url(address) = &mut self.location {
            address.allows_insecure_http = on;
        }
        self
    }

    /// Checks that no credentials would travel in the clear. The registry does so before it connects.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Setup`] if some would, unless [`Self::allow_insecure_http`] lets them.
    pub fn check_credentials(&self) -> Result<(), Error> {
        match &self.location {
            Location::Url(address) => address.check_credentials(),
            _ => Ok(()),
        }
    }

    /// Sets a variable of the environment, if this is a command.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        if let Location::Command(command) = &mut self.location {
            command.env.push((name.into(), value.into()));
        }
        self
    }

    /// Speaks this dialect alone. By default it is the extension if the server has that.
    pub fn dialect(self, dialect: Dialect) -> Self {
        Self { dialects: DialectChoice::Only(dialect), ..self }
    }

    /// Takes each `skill://…/SKILL.md` in `resources/list` for a skill, as older servers intend.
    ///
    /// This departs from the extension, which forbids trusting a scheme, and verifies nothing.
    pub fn by_resources(self) -> Self {
        Self { dialects: DialectChoice::Resources, ..self }
    }

    /// Lets a [`Session`](crate::Session) open with a server that has no skills, to use its tools.
    #[doc(hidden)]
    pub fn for_tools(self) -> Self {
        Self { dialects: DialectChoice::NoSkills, ..self }
    }

    /// Speaks in this era alone. By default it is the modern one if the server has that.
    pub fn era(self, era: Era) -> Self {
        Self { era: Some(era), ..self }
    }
}

fn without_credentials(url: &str) -> Option<String> {
    let mut url = url::Url::parse(url).ok()?;
    url.set_username("").and(url.set_password(None)).ok()?;
    url.set_query(None);
    url.set_fragment(None);
    Some(url.into())
}

impl FromStr for Source {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse_in(text, Path::new(""))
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
    fn an_address_holds_no_credentials_and_a_path_starts_at_the_base() {
        let base = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(base.path().join("a/here")).unwrap();
        std::fs::create_dir(base.path().join("x=y")).unwrap();
        let path = |path| Address::Path(base.path().join(path));
        for (text, address) in [
            ("a/here", path("a/here")),
            ("x=y", path("x=y")),
            ("./a/b", path("a/b")),
            ("team=a/b", Address::Git("git+https://github.com/a/b".into())),
            ("https://me:pw@example.com/mcp?k=v", Address::Url("https://example.com/mcp".into())),
            ("stdio:server", Address::Command),
        ] {
            assert_eq!(Source::parse_in(text, base.path()).unwrap().address(), address, "{text}");
        }
    }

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
