//! `skillwire search`.

use std::num::NonZeroUsize;

use crate::{answer::Answer, output, sources};

/// Find the skills that fit a task, best first
///
/// A folder's skills are ranked by name, description and text. A server's are ranked by name and
/// description, since nothing is fetched ahead of need.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skillwire search 'which commit broke the build' ./skills
  skillwire search --limit 3 --json 'add a column' https://skills.example.com/mcp")]
pub(crate) struct Args {
    /// The task, in plain words
    query: String,
    #[arg(value_name = "SOURCE", help = sources::HELP)]
    sources: Vec<String>,
    /// The most skills to print
    #[arg(long, value_name = "N", default_value = "10")]
    limit: NonZeroUsize,
    /// Print an array of {name, description, version?, uri?, origin}
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: sources::Options,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<Answer> {
    sources::with(args.options.registry(&args.sources)?, async |registry| {
        let mut hits = registry.search(&args.query).await;
        hits.truncate(args.limit.get());
        super::list::print(&hits, args.json)?;
        if hits.is_empty() {
            output::note("no skill fits those words");
        }
        Ok(sources::is_whole(registry).await)
    })
    .await
}
