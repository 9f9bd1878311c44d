//! What the steps of reading a document are told, and what they have to say about it.

use std::ops::Range;

use crate::diagnostic::Problem;

/// Where a document was found, which decides what it is called if it does not say.
#[derive(Clone, Copy, Debug)]
pub enum NameHint<'a> {
    /// In a folder, whose name it should bear.
    Folder(&'a str),
    /// At the top of an archive, or in code.
    Loose(&'a str),
    /// As a Markdown file of this stem, which needs no frontmatter.
    Markdown(&'a str),
}

/// A replacement in the decoded text that cures a problem and loses nothing.
#[derive(Debug)]
pub struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

/// What the steps have to say about one document.
#[derive(Debug, Default)]
pub struct Report {
    pub(super) problems: Vec<Problem>,
    pub edits: Vec<Edit>,
    /// Advice that only `check` gives. `None` if it is not wanted.
    pub lints: Option<Vec<Problem>>,
    pub(super) needs_rewrite: bool,
}

impl Report {
    /// Records a problem that can only be served by writing the frontmatter anew.
    pub(super) fn repair(&mut self, problem: Problem, edit: Option<Edit>) {
        const MOST: usize = 50;
        self.needs_rewrite = true;
        self.edits.extend(edit);
        let is_known = |known: &Problem| known.code == problem.code && known.line == problem.line;
        if self.problems.len() < MOST && !self.problems.iter().any(is_known) {
            self.problems.push(problem);
        }
    }
}
