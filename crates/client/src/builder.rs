//! Sets up a registry.

use std::{collections::HashSet, sync::Arc, time::Duration};

use futures_util::FutureExt;
use skillwire_protocol::text::one_line;

use crate::{
    ApprovalRequest, Approvals, Error, ErrorKind, Event, Registry, Source, approval::Hook,
    event::Observer,
};

/// How much a server may ask of the host.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The wait for one reply. 30 s: a server may have to be downloaded before it starts.
    pub timeout: Duration,
    /// Bytes in one reply. 50 MiB: a file of the extension's 16 MiB fits, even as `\u` escapes.
    pub reply_bytes: usize,
    /// Pages in a listing, which also has twice `timeout` in all. 10,000.
    pub pages: usize,
    /// Bytes in all the pages of a listing. 128 MiB: some 100,000 skills.
    pub listing_bytes: usize,
    /// Bytes of content that are kept in memory. 32 MiB.
    pub cache_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(30),
            reply_bytes: 50 << 20,
            pages: 10_000,
            listing_bytes: 128 << 20,
            cache_bytes: 32 << 20,
        }
    }
}

pub(crate) struct Settings {
    pub(crate) limits: Limits,
    pub(crate) budget: usize,
    pub(crate) shows_origin: bool,
    pub(crate) patience: Duration,
    pub(crate) follows: bool,
    pub(crate) approve: Option<Hook>,
    pub(crate) observers: Vec<Observer>,
}

/// Sets up a [`Registry`].
#[must_use]
pub struct Builder {
    sources: Vec<Source>,
    approvals: Approvals,
    settings: Settings,
}

impl Builder {
    pub(crate) fn new() -> Self {
        let settings = Settings {
            limits: Limits::default(),
            budget: 8000,
            shows_origin: true,
            patience: Duration::from_secs(5),
            follows: true,
            approve: None,
            observers: Vec::new(),
        };
        Self { sources: Vec::new(), approvals: Approvals::default(), settings }
    }

    /// Adds a server or a folder.
    pub fn source(self, source: Source) -> Self {
        self.sources([source])
    }

    /// Adds several, such as those of [`Source::from_config`].
    pub fn sources(mut self, sources: impl IntoIterator<Item = Source>) -> Self {
        self.sources.extend(sources);
        self
    }

    /// The most characters in the index. 8,000 by default.
    pub fn budget(mut self, characters: usize) -> Self {
        self.settings.budget = characters;
        self
    }

    /// Whether the model is told where each skill comes from. On by default.
    ///
    /// Off, served and local skills look just the same, as the proposal has it. That departs from
    /// the extension, which forbids hiding where a served skill came from.
    pub fn show_origin(mut self, on: bool) -> Self {
        self.settings.shows_origin = on;
        self
    }

    /// How long a listing is waited for before the registry goes on with what it has. The source's
    /// skills join when they come. 5 s by default.
    pub fn patience(mut self, patience: Duration) -> Self {
        self.settings.patience = patience;
        self
    }

    /// Whether to follow changes and reconnect. On by default; a short-lived program needs neither.
    pub fn follow(mut self, on: bool) -> Self {
        self.settings.follows = on;
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.settings.limits = limits;
        self
    }

    /// Asks `hook` before a skill is loaded, and remembers a yes until any of the skill changes.
    /// Without a hook, every skill may be loaded.
    pub fn approve<F>(mut self, hook: impl Fn(ApprovalRequest) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = bool> + Send + 'static,
    {
        self.settings.approve = Some(Box::new(move |request| hook(request).boxed()));
        self
    }

    /// Starts from approvals that [`Registry::approvals`] gave earlier.
    pub fn approvals(self, approvals: Approvals) -> Self {
        Self { approvals, ..self }
    }

    /// Calls `observer` with each event. It should not block.
    pub fn on_event(mut self, observer: impl Fn(&Event<'_>) + Send + Sync + 'static) -> Self {
        self.settings.observers.push(Arc::new(observer));
        self
    }

    /// Returns at once, and connects to the sources meanwhile. Needs a Tokio runtime.
    pub fn start(mut self) -> Result<Registry, Error> {
        let mut labels = HashSet::new();
        for Source { label, .. } in self.sources.iter().filter(|source| source.is_labelled) {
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
        for source in self.sources.iter_mut().filter(|source| !source.is_labelled) {
            let (stem, mut count) = (source.label.clone(), 1);
            while !labels.insert(source.label.clone()) {
                count += 1;
                source.label = format!("{stem}-{count}");
            }
        }
        Ok(Registry::start(self.sources, self.settings, self.approvals))
    }
}

impl std::fmt::Debug for Builder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Builder").field("sources", &self.sources).finish_non_exhaustive()
    }
}
