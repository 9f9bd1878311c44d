//! What the model is told before it has asked for anything.

use skillwire_catalog::{Index, IndexLine};

use crate::{
    Entry, Tool,
    builder::Settings,
    conversation::{self, LOAD, SEARCH},
    lookup::handles,
};

/// The index for a system prompt, and the tools that go with it.
///
/// The same skills always give the same text, so that a provider's prompt cache hits.
#[derive(Clone, Debug)]
pub struct Prompt {
    index: Index,
    entries: Vec<Entry>,
    tools: Vec<Tool>,
}

impl Prompt {
    pub(crate) fn new(mut entries: Vec<Entry>, settings: &Settings) -> Self {
        entries.retain(Entry::is_model_invocable);
        let line = |(entry, handle): (&Entry, String)| {
            IndexLine::new(
                &handle,
                entry.description(),
                Some(entry.origin()).filter(|_| settings.shows_origin),
            )
        };
        let lines: Vec<_> = entries.iter().zip(handles(&entries)).map(line).collect();
        let introduction = format!(
            "Skills hold instructions for particular tasks. When a task fits a skill's description, \
             call `{LOAD}` with its name before you start, and follow what it says."
        );
        let index = Index::new(&introduction, &lines, settings.budget, SEARCH);
        let mut tools = conversation::tools(settings.shows_origin);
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
