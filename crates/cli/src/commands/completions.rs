//! `skillwire completions`.

use clap_complete::Shell;

use crate::{answer::Answer, output};

/// Print a script that completes skillwire's arguments in a shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skillwire completions bash > ~/.local/share/bash-completion/completions/skillwire
  skillwire completions fish > ~/.config/fish/completions/skillwire.fish
  skillwire completions powershell >> $PROFILE")]
pub(crate) struct Args {
    /// The shell
    shell: Shell,
}

pub(crate) fn run(args: &Args, mut program: clap::Command) -> anyhow::Result<Answer> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut program, "skillwire", &mut script);
    output::bytes(&script)?;
    Ok(Answer::Yes)
}
