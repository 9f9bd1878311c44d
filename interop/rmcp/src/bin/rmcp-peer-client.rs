//! Loads and verifies every skill of a server with rmcp's client.
//!
//! rmcp checks entries, sizes and digests. It has no check of a file's frontmatter against its entry.

use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use clap::{ArgGroup, Parser, ValueEnum};
use rmcp::{
    Peer, RoleClient,
    model::{
        GetSkillRequestParams, ProtocolVersion, ReadResourceRequestParams, ResourceContents, Skill,
        SkillResource, SkillResources,
    },
    service::{ClientLifecycleMode, ClientServiceExt, RunningService},
    transport::{StreamableHttpClientTransport, TokioChildProcess},
};
use serde::Serialize;

/// Load and verify every skill of a server with rmcp.
#[derive(Parser)]
#[command(group(ArgGroup::new("target").required(true)))]
struct Args {
    /// Fail unless the server lists exactly this many skills.
    #[arg(long, value_name = "N")]
    expect: Option<usize>,
    /// The era of MCP to speak.
    #[arg(long, value_enum, default_value_t = Era::Modern)]
    era: Era,
    /// A Streamable HTTP endpoint.
    #[arg(group = "target")]
    url: Option<String>,
    /// A stdio server and its arguments.
    #[arg(group = "target", last = true)]
    command: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Era {
    Modern,
    Legacy,
}

#[derive(Default, Serialize)]
struct Report {
    listed: usize,
    verified: usize,
    files: usize,
    failures: Vec<String>,
}

async fn connect(args: &Args) -> Result<RunningService<RoleClient, ()>> {
    let lifecycle = match args.era {
        Era::Modern => ClientLifecycleMode::Discover {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        },
        Era::Legacy => ClientLifecycleMode::Initialize,
    };
    if let Some(url) = &args.url {
        let transport = StreamableHttpClientTransport::from_uri(url.as_str());
        return Ok(().serve_with_lifecycle(transport, lifecycle).await?);
    }
    let (program, arguments) = args.command.split_first().context("no command")?;
    let mut command = tokio::process::Command::new(program);
    command.args(arguments);
    let transport = TokioChildProcess::new(command)?;
    Ok(().serve_with_lifecycle(transport, lifecycle).await?)
}

async fn verify_file(server: &Peer<RoleClient>, file: &SkillResource) -> Result<()> {
    let params = ReadResourceRequestParams::new(&file.uri);
    match server.read_resource(params).await?.contents.as_slice() {
        [ResourceContents::TextResourceContents { text, .. }] => file.verify(text.as_bytes())?,
        [ResourceContents::BlobResourceContents { blob, .. }] => {
            file.verify(&BASE64_STANDARD.decode(blob)?)?;
        }
        other => bail!("expected one text or blob, got {} contents", other.len()),
    }
    Ok(())
}

/// Returns the number of files in the skill.
async fn verify_skill(server: &Peer<RoleClient>, listed: &Skill) -> Result<usize> {
    listed.validate()?;
    let params = GetSkillRequestParams::new(&listed.uri);
    let skill = server.get_skill(params).await?.skill;
    ensure!(
        skill.frontmatter == listed.frontmatter && skill.resources == listed.resources,
        "skills/get and skills/list disagree"
    );
    let SkillResources::Files(files) = &skill.resources else {
        bail!("a dynamic skill cannot be verified");
    };
    for file in files {
        verify_file(server, file).await.with_context(|| file.uri.clone())?;
    }
    Ok(files.len())
}

async fn survey(args: &Args, report: &mut Report) -> Result<()> {
    let server = connect(args).await?;
    let skills = server.list_all_skills().await?;
    report.listed = skills.len();
    for skill in &skills {
        match verify_skill(&server, skill).await {
            Ok(files) => {
                report.verified += 1;
                report.files += files;
            }
            Err(error) => report.failures.push(format!("{}: {error:#}", skill.uri)),
        }
    }
    server.cancel().await?;
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode> {
    let args = Args::parse();
    let mut report = Report::default();
    if let Err(error) = survey(&args, &mut report).await {
        report.failures.push(format!("{error:#}"));
    }
    if let Some(expected) = args.expect.filter(|&expected| expected != report.listed) {
        let failure = format!("expected {expected} skills, listed {}", report.listed);
        report.failures.push(failure);
    }
    println!("{}", serde_json::to_string(&report)?);
    Ok(ExitCode::from(u8::from(!report.failures.is_empty())))
}
