//! Sources from a host's `mcpServers` file.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use skillwire_protocol::Object;

use crate::{Error, ErrorKind, Source, source::Place};

#[derive(Deserialize)]
struct File {
    /// VS Code says `servers`.
    #[serde(rename = "mcpServers", alias = "servers")]
    servers: Object,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Server {
    command: Option<String>,
    args: Vec<Value>,
    env: Object,
    cwd: Option<PathBuf>,
    #[serde(alias = "httpUrl", alias = "serverUrl")]
    url: Option<String>,
    headers: Object,
    r#type: Option<String>,
}

impl Source {
    /// The servers of a file such as `.mcp.json`, each labelled by its key.
    ///
    /// Comments and trailing commas are allowed, `${NAME}`, `${env:NAME}` and `${NAME:-default}`
    /// are taken from the environment, and a server with `"disabled": true` is passed over. An
    /// entry that cannot be used becomes a source that fails alone.
    pub fn from_config(path: impl AsRef<Path>) -> Result<Vec<Self>, Error> {
        let path = path.as_ref();
        let unreadable =
            |error: &dyn std::error::Error| ErrorKind::Setup.because(error).of(path.display());
        let bytes = std::fs::read(path).map_err(|error| unreadable(&error))?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            return Err(ErrorKind::Setup.because("the file is not UTF-8").of(path.display()));
        }
        let file: File = json5::from_str(&text).map_err(|error| unreadable(&error))?;
        let enabled = file.servers.into_iter().filter(|(_, server)| server["disabled"] != true);
        let source = |(label, server): (String, Value)| {
            let source =
                source(server).unwrap_or_else(|error| Self::new(Place::Unusable(error), None));
            source.label(label.replace(':', "-"))
        };
        Ok(enabled.map(source).collect())
    }
}

fn source(server: Value) -> Result<Source, Error> {
    let server: Server =
        serde_json::from_value(server).map_err(|error| ErrorKind::Setup.because(error))?;
    let text = |value: &Value| value.as_str().map_or_else(|| Ok(value.to_string()), expand);
    let mut source = match (&server.command, &server.url) {
        _ if server.r#type.as_deref() == Some("sse") => {
            return Err(ErrorKind::Setup.because(
                "the old SSE transport is not supported; use the server's Streamable HTTP URL",
            ));
        }
        (Some(program), _) => Source::command(
            expand(program)?,
            server.args.iter().map(text).collect::<Result<Vec<_>, _>>()?,
        ),
        (_, Some(url)) => Source::url(expand(url)?),
        _ => return Err(ErrorKind::Setup.because("the entry has neither `command` nor `url`")),
    };
    if let Place::Command(command) = &mut source.place {
        command.folder = server.cwd;
    }
    source = server
        .env
        .iter()
        .try_fold(source, |source, (name, value)| Ok::<_, Error>(source.env(name, text(value)?)))?;
    server
        .headers
        .iter()
        .try_fold(source, |source, (name, value)| Ok(source.header(name, text(value)?)))
}

fn expand(mut text: &str) -> Result<String, Error> {
    let mut expanded = String::new();
    while let Some((before, (inside, after))) =
        text.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    {
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        let name = name.trim_start_matches("env:");
        let value = std::env::var(name).ok().or(default.map(str::to_owned));
        expanded.extend([
            before,
            &value.ok_or_else(|| {
                ErrorKind::Setup.because(format!("`{name}` is not set in the environment"))
            })?,
        ]);
        text = after;
    }
    Ok(expanded + text)
}
