//! `skillwire export`.

use std::path::PathBuf;

use skillwire_catalog::{
    Catalog, Severity,
    publish::{Export, Site},
};

use crate::{
    answer::Answer,
    discovery::Discovery,
    output::{self, count},
    roots::{self, Upstreams},
};

/// Write skills as a static site with the well-known index, for GitHub Pages or a bucket
///
/// A second run changes only what has changed, and deletes only what an export wrote.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skillwire export ./skills --out public
  skillwire export ours=./skills vendor=https://mcp.example.com/mcp --out site")]
pub(crate) struct Args {
    #[arg(value_name = "SOURCE", help = roots::HELP, required_unless_present = "config")]
    roots: Vec<PathBuf>,
    /// The top folder of the site
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Delete the exported skills of a source that now lists none
    #[arg(long)]
    allow_empty: bool,
    #[command(flatten)]
    upstreams: Upstreams,
    #[command(flatten)]
    discovery: Discovery,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Answer> {
    // The site may lie in a root, whose skills would then double with each run.
    let catalog =
        args.discovery.apply(Catalog::builder()).skip_folder(args.out.join(".well-known"));
    let catalog = args.upstreams.add(catalog, &args.roots, None)?;
    let snapshot = &catalog.scan()?;
    let site = Site::new(snapshot);
    for found in snapshot
        .diagnostics()
        .iter()
        .filter(|it| it.severity() == Severity::Error || it.is_omission())
    {
        tracing::warn!("{found}");
    }
    let done = Export::new(&args.out).allow_empty(args.allow_empty).run(snapshot)?;
    for package in site.packages() {
        if let Some(change) = package.changes() {
            output::line(format_args!("note: {}: {change}", package.skill().path()));
        }
    }
    for (name, why) in &done.kept {
        output::line(format_args!("error: {name} stays as it was exported: {why}"));
    }
    output::text(&format!(
        "{} in {}: {} written, {} unchanged, {} deleted",
        count(done.skills, "skill"),
        args.out.display(),
        count(done.written, "file"),
        done.unchanged,
        done.deleted
    ))?;
    Ok(if snapshot.skipped() > 0 || !done.kept.is_empty() { Answer::No } else { Answer::Yes })
}
