//! Why a suite could not run.

/// A suite could not run. What the target does wrong is never an error: it is in the report.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting cannot be used.
    #[error("{0}")]
    Setup(String),
    /// The program did not start, or nothing at the URL let the runner in.
    #[error("{0}")]
    Unreachable(String),
}
