//! `skillwire serve`.

use std::path::PathBuf;

use anyhow::bail;
use clap::builder::BoolishValueParser;
use skillwire_server::{Dialect, Server, SkillTools};

use crate::{
    Answer,
    discovery::{self, Discovery, expand_home},
    log,
    output::count,
    signal,
};

/// Serve folders of skills to MCP clients
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skillwire serve ./skills
  skillwire serve mine=~/.claude/skills team=./skills --exclude 'drafts/**'")]
pub(crate) struct Args {
    /// Folders, archives or Markdown files. PREFIX=ROOT puts the skills under skill://PREFIX/
    /// [default: ~/.skillz]
    #[arg(value_name = "ROOT", env = "SKILLWIRE_ROOT", value_delimiter = '\n')]
    roots: Vec<PathBuf>,
    /// Which meaning of skills/list and skills/get to serve
    #[arg(long, default_value = "both", env = "SKILLWIRE_DIALECT")]
    dialect: Dialects,
    /// Tools for hosts with no support for skills
    #[arg(long, default_value = "compact", env = "SKILLWIRE_TOOLS")]
    tools: Tools,
    /// Do not follow changes to the roots
    #[arg(long, env = "SKILLWIRE_NO_WATCH", value_parser = BoolishValueParser::new())]
    no_watch: bool,
    #[command(flatten)]
    discovery: Discovery,
    #[command(flatten)]
    pub(crate) log: log::Args,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Dialects {
    Both,
    Proposal,
    Extension,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Tools {
    /// list_skills, load_skill and read_skill_file
    Compact,
    /// One tool for each skill, as Skillz has them
    PerSkill,
    /// No tools
    None,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<Answer> {
    let mut builder =
        Server::builder().catalog(|catalog| args.discovery.apply(catalog).watch(!args.no_watch));
    for root in if args.roots.is_empty() { vec![default_root()?] } else { args.roots } {
        builder = builder.root(discovery::root(&root)?);
    }
    let builder = match args.dialect {
        Dialects::Both => builder,
        Dialects::Proposal => builder.dialect(Dialect::Proposal),
        Dialects::Extension => builder.dialect(Dialect::Extension),
    };
    let builder = builder.skill_tools(match args.tools {
        Tools::Compact => SkillTools::Compact,
        Tools::PerSkill => SkillTools::PerSkill,
        Tools::None => SkillTools::None,
    });
    let (server, stop) = (builder.build()?, signal::stop()?);
    tokio::spawn(report(server.clone()));
    tokio::select! {
        outcome = server.serve_stdio() => outcome?,
        () = stop => {}
    }
    Ok(Answer::Yes)
}

fn default_root() -> anyhow::Result<PathBuf> {
    let root = expand_home("~/.skillz");
    if root.exists() {
        return Ok(root);
    }
    let seen = ["~/.agents/skills", "~/.claude/skills", ".agents/skills", ".claude/skills"];
    let seen: Vec<_> = seen.into_iter().filter(|path| expand_home(path).is_dir()).collect();
    let example = if seen.is_empty() { "./skills".to_owned() } else { seen.join(" ") };
    bail!("no ROOT was given, and ~/.skillz does not exist; try `skillwire serve {example}`")
}

/// Logs the size of the catalog after the first scan, and after each reload.
async fn report(server: Server) {
    let mut snapshot = server.catalog().snapshot().await;
    loop {
        let served = count(snapshot.skills().count(), "skill");
        tracing::info!(
            "{served} served, {} repaired, {} skipped",
            snapshot.repaired(),
            snapshot.skipped()
        );
        snapshot = server.catalog().changed(&snapshot).await;
    }
}
