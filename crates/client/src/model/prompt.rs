//! What the model is told before it has asked for anything.

use skillwire_remote::Entry;
use skillwire_skill::listing::index::{Index, IndexLine};

use super::tool::{self, LOAD, SEARCH, Tool};

/// The index for a system prompt, and the tools that go with it.
///
/// The same skills always give the same text, so that a provider's prompt cache hits.
#[derive(Clone, Debug)]
pub struct Prompt {
    index: Index,
    entries: Vec<Entry>,
    tools: Vec<Tool>,
}

pub(crate) fn line(entry: &Entry, handle: &str, shows_origin: bool) -> IndexLine {
    IndexLine::new(handle, entry.description(), shows_origin.then_some(entry.origin()))
}

impl Prompt {
    pub(crate) fn new(
        offered: Vec<(Entry, String)>,
        origins: &[&str],
        budget: usize,
        shows_origin: bool,
    ) -> Self {
        let lines: Vec<_> =
            offered.iter().map(|(entry, handle)| line(entry, handle, shows_origin)).collect();
        let entries: Vec<_> = offered.into_iter().map(|(entry, _)| entry).collect();
        let introduction = format!(
            "Skills hold instructions for particular tasks. When a task fits a skill's description, \
             call `{LOAD}` with its name before you start, and follow what it says."
        );
        let index = Index::new(&introduction, &lines, budget, SEARCH);
        let mut tools = tool::definitions(shows_origin.then_some(origins));
        tools.retain(|tool| {
            !entries.is_empty() && (tool.name() != SEARCH || !index.omitted().is_empty())
        });
        Self { index, entries, tools }
    }

    /// The text to add to the system prompt. Empty if there are no skills.
    pub fn text(&self) -> &str {
        self.index.text()
    }

    /// The tools to offer the model. The search tool is among them only if skills were left out.
    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    /// The skills whose descriptions were shortened to fit the budget.
    pub fn shortened(&self) -> impl ExactSizeIterator<Item = &Entry> {
        self.index.shortened().iter().map(|at| &self.entries[*at])
    }

    /// The skills that did not fit even then.
    pub fn omitted(&self) -> impl ExactSizeIterator<Item = &Entry> {
        self.index.omitted().iter().map(|at| &self.entries[*at])
    }
}
