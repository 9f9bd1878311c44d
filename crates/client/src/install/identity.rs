//! What tells one source from another in the lock file.
//!
//! An identity holds no credential. It stays the same with a new token, with another ref of a
//! repository, and in another clone of the project.

use std::path::{Path, PathBuf};

use skillwire_catalog::Root;
use skillwire_protocol::Digest;
use url::Url;

use super::disk;
use crate::{
    source::{Location, Source},
    syntax::{CommandLine, split_label},
};

/// An option or a query parameter with one of these in its name holds a credential.
const SECRET_NAMES: [&str; 11] =
    ["auth", "bearer", "code", "cookie", "cred", "header", "key", "pass", "secret", "sig", "token"];

/// The ways to write the identity of `source` in the lock file of `target`. The first is the one to
/// record. There are none for a source that has no address, such as a stream.
pub(crate) fn spellings(source: &Source, target: &Path) -> Vec<String> {
    let styles = [PathStyle::Portable, PathStyle::Relative, PathStyle::Absolute];
    styles.into_iter().filter_map(|style| Speller { target, style }.source(source)).collect()
}

#[derive(Clone, Copy)]
enum PathStyle {
    /// Relative, unless the user gave an absolute path that lies outside the project.
    Portable,
    /// From the target.
    Relative,
    Absolute,
}

struct Speller<'a> {
    /// With no link in it.
    target: &'a Path,
    style: PathStyle,
}

impl Speller<'_> {
    fn source(&self, source: &Source) -> Option<String> {
        match &source.location {
            Location::Local(builder) if !builder.roots().is_empty() => {
                let roots = builder.roots().iter().map(|root| self.root(root));
                Some(roots.collect::<Option<Vec<_>>>()?.join(" "))
            }
            Location::Url(address) => server(&address.url),
            Location::Command(command) => self.command(command),
            _ => None,
        }
    }

    fn root(&self, root: &Root) -> Option<String> {
        let Some((url, folder)) = repository(root) else { return self.path(root.path()?) };
        let place = match (local_repository(&url), url.split_once("://")) {
            (Some(path), _) => self.path(&path)?,
            // One repository is the same over HTTPS and over SSH.
            (None, Some((_, place))) => place.to_owned(),
            (None, None) => url.replacen(':', "/", 1),
        };
        let place = place.trim_end_matches('/').trim_end_matches(".git");
        Some(format!("git+{place}{}{folder}", if folder.is_empty() { "" } else { "#:" }))
    }

    fn path(&self, given: &Path) -> Option<String> {
        let real = disk::resolve(given).ok()?;
        let is_relative = match self.style {
            PathStyle::Portable => given.is_relative() || real.starts_with(self.project()),
            PathStyle::Relative => true,
            PathStyle::Absolute => false,
        };
        let relative = disk::relative(&real, self.target);
        let path = if is_relative && relative.is_relative() {
            relative
        } else {
            let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
            match home.and_then(|home| real.strip_prefix(home).ok()) {
                Some(rest) => Path::new("~").join(rest),
                None => real,
            }
        };
        Some(path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
    }

    /// The repository that the target lies in, or else the folder that holds it or its `.claude`.
    fn project(&self) -> &Path {
        let mut above = self.target.ancestors().skip(1);
        let is_hidden =
            |folder: &Path| folder.file_name().is_some_and(|it| it.as_encoded_bytes()[0] == b'.');
        let repository = above.clone().find(|folder| folder.join(".git").exists());
        repository.or_else(|| above.find(|folder| !is_hidden(folder))).unwrap_or(self.target)
    }

    /// The program's name, and a checksum of the arguments that say what it serves.
    fn command(&self, command: &CommandLine) -> Option<String> {
        let folder = command.folder.as_deref().unwrap_or(Path::new(""));
        if let Some(roots) = self.served_roots(&command.args, folder) {
            return Some(format!("stdio {}", checksum(&roots)));
        }
        let mut words = self.arguments(&command.args, folder);
        // Variables are where tokens go, under any name, so only an address counts there.
        words.extend(command.env.iter().filter_map(|(_, value)| self.address(value, folder)));
        if words.is_empty() && command.program.contains(std::path::is_separator) {
            words.extend(self.path(&folder.join(&command.program)));
        }
        let name = Path::new(&command.program).file_stem()?.to_string_lossy();
        Some(format!("stdio:{name} {}", checksum(&words)))
    }

    /// The roots in `serve ROOT...`. They are the source, whatever starts the server and with
    /// whatever options.
    fn served_roots(&self, args: &[String], folder: &Path) -> Option<Vec<String>> {
        let Some(at) = args.iter().position(|arg| arg == "serve") else {
            let mut lines =
                args.iter().filter_map(|arg| shlex::split(arg)).filter(|it| it.len() > 1);
            return lines.find_map(|line| self.served_roots(&line, folder));
        };
        let is_root = |word: &&str| {
            let is_file = [".md", ".skill", ".zip"].iter().any(|ending| word.ends_with(ending));
            is_file || word.starts_with("git+") || folder.join(word).is_dir()
        };
        let words = args[at + 1..].iter().filter(|word| !word.starts_with('-'));
        let roots = words.map(|word| split_label(word).1).filter(is_root);
        let roots: Vec<_> = roots.filter_map(|root| self.address(root, folder)).collect();
        (!roots.is_empty()).then_some(roots)
    }

    fn arguments(&self, args: &[String], folder: &Path) -> Vec<String> {
        let (mut words, mut last_option) = (Vec::new(), "");
        // What the server writes says nothing of its skills, and is not there at its first start.
        let is_output = |option: &str| option.starts_with("--log") || option.starts_with("--cache");
        for arg in args {
            let option = std::mem::take(&mut last_option);
            let (name, value) = match arg.split_once('=') {
                Some((name, value)) if !name.contains([':', '/', ' ']) => (name, value),
                _ => ("", arg.as_str()),
            };
            if value.starts_with('-') {
                last_option = value;
            } else if is_secret_name(name) || is_output(name) || is_output(option) {
                continue;
            } else if let Some(address) = self.address(value, folder) {
                words.push(address);
            } else if is_secret_name(option) || option == "-H" {
                continue;
            } else if let Some(inner) = shlex::split(value).filter(|inner| inner.len() > 1) {
                // A command line for a shell.
                words.extend(self.arguments(&inner, folder));
            } else if !looks_like_token(value) {
                // Another version of a package is the same source.
                let package = value.rsplit_once('@').filter(|(package, _)| !package.is_empty());
                words.push(package.map_or(value, |(package, _)| package).to_owned());
            }
        }
        words
    }

    /// The identity of a word that names a repository, a server or a file.
    fn address(&self, word: &str, folder: &Path) -> Option<String> {
        match word {
            "" => None,
            _ if word.starts_with("git+") => self.root(&Root::git(word).ok()?),
            _ if word.contains("://") => server(word),
            _ if folder.join(word).exists() => self.path(&folder.join(word)),
            _ => None,
        }
    }
}

/// The URL of a git root, with no credentials, and its folder in the repository.
pub(crate) fn repository(root: &Root) -> Option<(String, String)> {
    let address = root.git_address()?;
    let (url, fragment) = address.strip_prefix("git+")?.rsplit_once('#')?;
    Some((url.into(), fragment.split_once(':').map_or("", |(_, folder)| folder).into()))
}

/// The working tree that a `file://` URL names.
pub(crate) fn local_repository(url: &str) -> Option<PathBuf> {
    let path = Url::parse(url).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()?;
    Some(if path.ends_with(".git") { path.parent()?.to_owned() } else { path })
}

/// The host and port, and a checksum of the path and the query.
fn server(url: &str) -> Option<String> {
    let url = Url::parse(url).ok()?;
    let path = url.path().split('/').filter(|it| !it.is_empty() && !looks_like_token(it));
    let mut query: Vec<_> = url
        .query_pairs()
        .filter(|(name, value)| !is_secret_name(name) && !looks_like_token(value))
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    query.sort();
    let words: Vec<_> = path.map(str::to_owned).chain(query).collect();
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    Some(format!("{}{port} {}", url.host_str()?, checksum(&words)))
}

/// Sixteen bits tell a project's few sources apart. Should a credential be among the words after
/// all, they are too few to confirm a guess at it.
fn checksum(words: &[String]) -> String {
    Digest::of(words.join("\0")).hex()[..4].to_owned()
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase();
    SECRET_NAMES.iter().any(|word| name.contains(word))
}

/// Whether the word is a UUID, or has a long run of mixed letters and digits.
fn looks_like_token(word: &str) -> bool {
    let is_random = |run: &str| {
        let has = |test: fn(&u8) -> bool| run.as_bytes().iter().any(test);
        let is_mixed = has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
        run.len() >= 16 && (has(u8::is_ascii_digit) || is_mixed)
    };
    let is_uuid = word.len() == 36 && word.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    is_uuid || word.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_identity_tells_sources_apart_and_holds_no_credential() {
        let sources: &[&[&str]] = &[
            &[
                "https://example.com/a/mcp",
                "https://bot:s3cret@example.com/a/mcp/?api_key=s3cret",
                "https://example.com/a/s3cret0123456789abc/mcp",
            ],
            &["https://example.com/b/mcp"],
            &["https://example.com/b/mcp?team=x"],
            &["https://example.com:8443/a/mcp"],
            &[
                "git+https://s3cret@example.com/a/skills.git#main",
                "git+https://example.com/a/skills#v2",
                "git+git@example.com:a/skills.git",
            ],
            &["git+https://example.com/a/skills#main:plugins"],
            &["git+https://example.com/b/skills"],
            &[
                "stdio:npx -y @a/skills@1 --token s3cret",
                "stdio:PAT=s3cret /usr/bin/npx @a/skills@2 --api-key=s3cret2",
                "stdio:npx @a/skills -H 'Authorization: Bearer s3cret'",
            ],
            &["stdio:npx @b/skills"],
            &["stdio:sh -c 'serve a --token s3cret'", "stdio:sh -c 'serve a --token other'"],
            &["stdio:sh -c 'serve b'"],
            &["stdio:skillwire serve src", "stdio:sh -c 'npx skillwire serve --poll team=./src'"],
            &["stdio:skillwire serve tests"],
            &["stdio:a/server"],
            &["stdio:b/server"],
        ];
        let target = disk::resolve(Path::new("out")).unwrap();
        let identity = |text: &&str| spellings(&text.parse().unwrap(), &target).remove(0);
        let mut seen = std::collections::HashSet::new();
        for same in sources {
            let first = identity(&same[0]);
            assert!(same.iter().all(|text| identity(text) == first), "{same:?}");
            assert!(!first.contains("s3cret") && seen.insert(first), "{same:?}");
        }
    }
}
