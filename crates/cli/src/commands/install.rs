//! `skillwire install`.

use skillwire_client::project::Operation;

use crate::{answer::Answer, project};

/// Install the project's skills as skillwire.lock has them
///
/// If skillwire.toml was edited, the lock file follows it first. No other skill moves.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skillwire install
  skillwire install --locked")]
pub(crate) struct Args {
    /// Fail if skillwire.lock would change
    #[arg(long)]
    locked: bool,
    #[command(flatten)]
    common: project::Common,
    #[command(flatten)]
    reading: project::Reading,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<Answer> {
    let mut options = args.reading.options()?;
    options.locked = args.locked;
    args.common.run(Operation::Install, options).await
}
