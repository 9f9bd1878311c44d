//! The text of a skill's prompt.

use skillwire_catalog::{ReadError, Skill};

use super::opencode;
use crate::{
    host::Host,
    results::instructions::{ARGUMENTS, FileAccess, fill, footer},
};

pub(super) struct PromptText<'a> {
    pub(super) skill: &'a Skill,
    pub(super) folder: Option<&'a str>,
    pub(super) access: FileAccess<'a>,
    /// What the user wrote after the command.
    pub(super) arguments: &'a str,
    pub(super) host: Host,
    /// The most bytes that filling in the arguments may add.
    pub(super) limit: usize,
}

impl PromptText<'_> {
    /// Reads the skill, blocking.
    pub(super) fn write(self) -> Result<String, ReadError> {
        let Self { skill, folder, access, mut arguments, host, limit } = self;
        // opencode sends `$1`, and fills the text itself. Only `$ARGUMENTS` is sure to get every word.
        if host == Host::Opencode && arguments == "$1" {
            arguments = ARGUMENTS;
        }
        let instructions = skill.instructions()?;
        let places = instructions.matches(ARGUMENTS).count();
        let is_filled = places > 0 && places.saturating_mul(arguments.len()) <= limit;
        let mut text = fill(&instructions, folder, is_filled.then_some(arguments));
        text += &footer(skill, folder, access);
        if !is_filled && !arguments.trim().is_empty() {
            text = format!("{}\n\nARGUMENTS: {arguments}\n", text.trim_end());
        }
        Ok(if host == Host::Opencode { opencode::defuse(&text) } else { text })
    }
}
