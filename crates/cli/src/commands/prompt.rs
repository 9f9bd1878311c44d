//! `skillwire prompt`.

use crate::{
    answer::Answer,
    output::{self, count},
    sources,
};

/// Print the section of a system prompt that tells a model which skills there are
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skillwire prompt ./skills
  skillwire prompt --budget 2000 mine=./skills team=https://skills.example.com/mcp")]
pub(crate) struct Args {
    #[arg(value_name = "SOURCE", help = sources::HELP)]
    sources: Vec<String>,
    /// The most characters to print. Descriptions are shortened first, and then skills left out
    #[arg(long, value_name = "CHARS", default_value_t = 8000)]
    budget: usize,
    /// Make served and local skills look the same, as the proposal has it. This departs from the
    /// extension, which forbids hiding where a served skill came from
    #[arg(long)]
    no_origin: bool,
    #[command(flatten)]
    options: sources::Options,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<Answer> {
    let builder = args.options.registry(&args.sources)?;
    sources::with(builder.budget(args.budget).show_origin(!args.no_origin), async |registry| {
        let prompt = registry.prompt().await;
        output::bytes(prompt.text().as_bytes())?;
        let (shortened, omitted) = (prompt.shortened().len(), prompt.omitted().len());
        if shortened + omitted > 0 {
            output::note(format_args!(
                "to fit the budget of {} characters: {} shortened, {} not shown",
                args.budget,
                count(shortened, "description"),
                count(omitted, "skill")
            ));
        }
        Ok(Answer::Yes)
    })
    .await
}
