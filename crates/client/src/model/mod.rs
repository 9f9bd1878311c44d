//! What a model is given: the index for its system prompt, and the tools that go with it.

pub(crate) mod prompt;
pub(crate) mod tool;
