//! `skillwire add` beside npm's `skills add`, and an `install` that has nothing to do.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::report::median;

/// An empty project and an empty home, so that every cache is cold.
struct Project(TempDir);

impl Project {
    fn new() -> Result<Self> {
        let project = Self(tempfile::tempdir()?);
        for folder in ["home", "project/.claude"] {
            fs::create_dir_all(project.0.path().join(folder))?;
        }
        Ok(project)
    }

    /// How many milliseconds a program takes here, in a namespace with no network.
    fn time(&self, program: &Path, arguments: &[&str]) -> Result<f64> {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--net"]).arg(program).args(arguments);
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("HOME", self.0.path().join("home")).env("DISABLE_TELEMETRY", "1");
        command.current_dir(self.0.path().join("project")).stdin(Stdio::null());
        // Neither program should pay for writing out the files of the one before.
        Command::new("sync").arg("--file-system").arg(self.0.path()).status()?;
        let started = Instant::now();
        let output = command.output()?;
        let elapsed = started.elapsed();
        let said = [output.stdout, output.stderr].concat();
        ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&said));
        Ok(elapsed.as_secs_f64() * 1e3)
    }

    fn count_skills(&self) -> Result<usize> {
        let entries = fs::read_dir(self.0.path().join("project/.agents/skills"))?.flatten();
        Ok(entries.filter(|entry| entry.path().join("SKILL.md").is_file()).count())
    }
}

/// Prints how long each program takes to install all of `repository` for Claude Code and Codex.
pub(crate) fn run(ours: &Path, npm_skills: &Path, repository: &Path, rounds: usize) -> Result<()> {
    let (ours, npm_skills) = (ours.canonicalize()?, npm_skills.canonicalize()?);
    let url = format!("file://{}", repository.canonicalize()?.display());
    let (mut samples, mut counts) = ([const { Vec::new() }; 4], [0; 2]);
    for _ in 0..rounds {
        let [first, second, third] = [Project::new()?, Project::new()?, Project::new()?];
        let theirs = ["add", &url, "--skill", "*", "--agent", "claude-code", "codex", "--yes"];
        let times = [
            first.time(&ours, &["add", &url, "--host", "claude", "--host", "codex"])?,
            first.time(&ours, &["install"])?,
            second.time(&npm_skills, &theirs)?,
            third.time(Path::new("git"), &["clone", "--quiet", "--depth=1", &url])?,
        ];
        samples.iter_mut().zip(times).for_each(|(samples, time)| samples.push(time));
        counts = [first.count_skills()?, second.count_skills()?];
    }
    let [add, install, npm, clone] = samples.map(|samples| median(&samples));
    let [our_count, npm_count] = counts;
    println!(
        "\n| Work | Skills | Time | Ratio | Target |\n|---|---|---|---|---|\n\
         | npm `skills add` | {npm_count} | {npm:.0} ms | | |\n\
         | `skillwire add`, with a cold cache | {our_count} | {add:.0} ms | {:.1}x npm's speed | 1x |\n\
         | `skillwire install`, with nothing to do | {our_count} | {install:.0} ms | {:.1}x that of `add` | 10x |\n\
         | Floor: `git clone --depth=1` | | {clone:.0} ms | | |",
        npm / add,
        add / install,
    );
    Ok(())
}
