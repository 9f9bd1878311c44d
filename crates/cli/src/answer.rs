//! What a command has found out, which its exit status tells.

/// The outcome of a command that could run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Answer {
    Yes,
    No,
    /// It could not run after all, and its log says why.
    Failed,
}
