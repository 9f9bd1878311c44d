//! The client against scripted servers. Most tests run on a paused clock.

mod approval;
mod cache;
mod changes;
mod config;
#[cfg(feature = "http")]
mod http;
mod index;
mod negotiation;
#[cfg(unix)]
mod process;
mod pull;
mod script;
mod session;
#[cfg(feature = "oauth")]
mod sign_in;
mod sources;
mod tools;
mod unruly;
mod verify;

use std::{
    fmt::Debug,
    fs,
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use skillwire_client::{Builder, Error, ErrorKind, Event, Registry};

use crate::script::Server;

/// A registry of these servers, labelled `a`, `b` and so on.
fn builder(servers: &[&Server]) -> Builder {
    let sources = servers.iter().zip('a'..).map(|(server, label)| server.source().label(label));
    Registry::builder().sources(sources)
}

fn registry(servers: &[&Server]) -> Registry {
    builder(servers).start().unwrap()
}

/// Patience for tests on the real clock, however loaded the machine is.
const LONG: Duration = Duration::from_secs(120);

async fn sleep(seconds: u64) {
    tokio::time::sleep(Duration::from_secs(seconds)).await;
}

/// Waits on the real clock for something that has no signal of its own.
async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(LONG, wait).await.expect("it never came about");
}

/// Each skill as `LABEL:NAME`.
async fn names(registry: &Registry) -> Vec<String> {
    registry.skills().await.iter().map(|it| format!("{}:{}", it.origin(), it.name())).collect()
}

/// Why the first source cannot be used.
async fn failure(builder: Builder) -> Error {
    let registry = builder.patience(LONG).follow(false).start().unwrap();
    registry.status().await.remove(0).error.expect("the source should fail")
}

#[track_caller]
fn assert_fails<T: Debug>(outcome: Result<T, Error>, kind: ErrorKind, words: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}

fn write(folder: &Path, path: &str, text: &str) {
    let path = folder.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// Lines that a hook or an observer leaves for its test.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    fn push(&self, line: impl Into<String>) {
        self.0.lock().unwrap().push(line.into());
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

fn observed(builder: Builder) -> (Registry, Log) {
    let log = Log::default();
    let events = log.clone();
    let builder = builder.on_event(move |event| {
        events.push(match event {
            Event::Listed { origin, count, .. } => format!("listed {origin} {count}"),
            Event::Dropped { error, .. } => format!("dropped {error}"),
            Event::Unavailable { origin, .. } => format!("unavailable {origin}"),
            Event::Changed(entry) => format!("changed {}", entry.name()),
            Event::Loaded(entry) => format!("loaded {}", entry.name()),
            Event::Cached(entry) => format!("cached {}", entry.name()),
            Event::Refused(entry, error) => format!("refused {} {:?}", entry.name(), error.kind()),
            other => panic!("{other:?}"),
        });
    });
    (builder.start().unwrap(), log)
}
