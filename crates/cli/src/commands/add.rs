//! `skillwire add`.

use skillwire_client::project::Operation;

use crate::{answer::Answer, discovery::expand_home, project};

/// Add skills to the project, and install them
///
/// The source goes into skillwire.toml, and its commit and each file's digest into skillwire.lock.
/// The skills go into .agents/skills, with links for the hosts that read elsewhere.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skillwire add anthropics/skills pdf docx --host claude --host codex
  skillwire add git@github.com:acme/skills.git
  skillwire add --global ./my-skills")]
pub(crate) struct Args {
    /// A repository (OWNER/REPO, its URL, or git+URL#REF), a folder, an archive, or a server's URL
    source: String,
    /// The skills to take [default: a choice on a terminal, and otherwise all]
    #[arg(value_name = "SKILL")]
    skills: Vec<String>,
    /// Take copies, test fixtures, templates and internal skills too
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    common: project::Common,
    #[command(flatten)]
    reading: project::Reading,
}

pub(crate) async fn run(
    Args { source, skills, all, common, reading }: Args,
) -> anyhow::Result<Answer> {
    let source = Box::new(expand_home(&source).to_string_lossy().parse()?);
    common.run(Operation::Add { source, skills, all }, reading.options()?).await
}
