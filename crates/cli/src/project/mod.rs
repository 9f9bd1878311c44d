//! What `add`, `install`, `update` and `remove` share: their options, and the way from a plan to
//! its report.

pub(crate) mod listing;
mod report;
mod terminal;

use std::time::Duration;

use anyhow::anyhow;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use skillwire_client::{
    SignIn,
    project::{KnownHost, Operation, Options, Project},
};

use self::terminal::Terminal;
use crate::{answer::Answer, output, signal, sources};

/// The options of every command that changes a project.
#[derive(clap::Args)]
pub(crate) struct Common {
    /// Manage your own skills, which hosts read in every project
    #[arg(long, short)]
    global: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Show the text that changes
    #[arg(long)]
    diff: bool,
    /// Replace or remove a skill that you have edited or written. Your files are kept, as NAME.orig
    #[arg(long)]
    force: bool,
    /// Do not ask which skills to take, nor about what they can do
    #[arg(long, short)]
    yes: bool,
    /// Print {changes, unchanged, passed_over, notes, errors, dry_run}
    #[arg(long)]
    json: bool,
}

/// The options of the commands that read sources.
#[derive(clap::Args)]
pub(crate) struct Reading {
    /// Install for this host, and remember it. Repeatable [default: those that the project or you have]
    #[arg(long, value_name = "HOST", value_delimiter = ',', value_parser = host())]
    host: Vec<KnownHost>,
    /// Remove the skills of a source that lists none, or all skills if the manifest has no source
    #[arg(long, help_heading = "Sources")]
    allow_empty: bool,
    /// Read the folders and repositories outside the project that its manifest names
    #[arg(long, help_heading = "Sources")]
    allow_outside: bool,
    /// Send this header to the server that is added, or to that of --server. Repeatable
    #[arg(long, short = 'H', value_name = "NAME: VALUE", help_heading = "Sources")]
    header: Vec<String>,
    /// The server that --header is for [default: the one that you added with a header]
    #[arg(long, value_name = "URL", requires = "header", help_heading = "Sources")]
    server: Option<String>,
    /// Send headers, or a URL's password or query, over plain http:// beyond this machine
    #[arg(long, help_heading = "Sources")]
    allow_insecure_http: bool,
    /// How long to wait for one reply of a server
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = sources::seconds, help_heading = "Sources")]
    timeout: Duration,
}

fn host() -> impl TypedValueParser<Value = KnownHost> {
    PossibleValuesParser::new(KnownHost::ALL.iter().map(|host| host.name()))
        .try_map(|it| it.parse::<KnownHost>())
}

impl Reading {
    pub(crate) fn options(self) -> anyhow::Result<Options> {
        let mut options = Options::default();
        options.sign_in = Some(SignIn::new());
        for text in &self.header {
            let (name, value) = sources::header(text)?;
            options.headers.push((name.into(), value.into()));
        }
        options.hosts = self.host;
        options.allow_outside = self.allow_outside;
        options.allow_empty = self.allow_empty;
        options.server = self.server;
        options.allow_insecure_http = self.allow_insecure_http;
        options.limits.timeout = self.timeout;
        Ok(options)
    }
}

fn open(is_global: bool) -> anyhow::Result<Project> {
    Ok(if is_global { Project::global()? } else { Project::around(".")? })
}

impl Common {
    /// Plans the operation, shows what its skills can do, and applies it.
    pub(crate) async fn run(
        self,
        operation: Operation,
        mut options: Options,
    ) -> anyhow::Result<Answer> {
        (options.force, options.diff) = (self.force, self.diff);
        let (stop, mut project) = (signal::stop()?, open(self.global)?);
        let answer = tokio::select! {
            answer = self.plan_and_apply(&mut project, operation, &options) => answer,
            () = stop => Err(anyhow!("interrupted")),
        };
        project.close().await;
        answer
    }

    async fn plan_and_apply(
        &self,
        project: &mut Project,
        operation: Operation,
        options: &Options,
    ) -> anyhow::Result<Answer> {
        let mut terminal = Terminal::new(self.yes);
        let plan = project.plan(operation, options, &mut terminal).await?;
        terminal.clear();
        if self.diff && !self.json {
            report::print_diff(plan.report())?;
        }
        let has_new_capabilities = report::print_capabilities(plan.report());
        let report = if self.dry_run {
            plan.report().clone()
        } else if has_new_capabilities && !terminal.accepts_capabilities() {
            output::note("Nothing was changed.");
            return Ok(Answer::No);
        } else {
            plan.apply(&mut terminal).await?
        };
        terminal.clear();

        if self.json {
            output::json(&report::to_json(&report, self.dry_run))?;
        } else {
            report::print(&report, self.dry_run)?;
        }
        report.notes.iter().for_each(|note| output::line(format_args!("note: {note}")));
        let mut answer = Answer::Yes;
        for error in report.errors {
            output::note(format_args!("error: {error}"));
            let could_run = sources::is_no(&error.into()) && answer != Answer::Failed;
            answer = if could_run { Answer::No } else { Answer::Failed };
        }
        Ok(answer)
    }
}
