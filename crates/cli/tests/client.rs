//! `skillwire list`, `get`, `prompt` and `pull`, through the real binary.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
};

use serde_json::{Value, json};
use tempfile::TempDir;

const BINARY: &str = env!("CARGO_BIN_EXE_skillwire");
const TEA: &str =
    "---\nname: tea\ndescription: Brews tea.\nmetadata:\n  version: \"1.2.0\"\n---\nBoil.\n";

/// A working folder with the skill `skills/tea` in it.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("skills/tea/SKILL.md", TEA);
        folder.write("skills/tea/leaf.bin", b"\xff\x00\x1b");
        folder
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path().join(path)).unwrap_or_default()
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.args(args).current_dir(self.path()).env("SKILLWIRE", BINARY).stdin(Stdio::null());
        command
    }

    /// Checks the exit status and some words of standard error, and gives standard output.
    #[track_caller]
    fn run(&self, args: &[&str], status: i32, words: &str) -> String {
        let output = self.command(args).output().unwrap();
        let (code, notes) = (output.status.code(), String::from_utf8(output.stderr).unwrap());
        assert!(code == Some(status) && notes.contains(words), "{args:?}: {code:?}: {notes}");
        assert!(!notes.contains(['\u{1b}', '\u{9b}']), "{notes:?}");
        String::from_utf8(output.stdout).unwrap()
    }
}

fn served() -> String {
    format!("web=stdio:'{BINARY}' serve --no-watch skills")
}

#[test]
fn list_gives_each_skill_with_its_origin() {
    let folder = Folder::new();
    let listed =
        folder.run(&["list", "--json", "--dialect", "proposal", &served(), "skills"], 0, "");
    let expected = json!([
        {"name": "tea", "description": "Brews tea.", "version": "1.2.0",
         "uri": "skill://tea/SKILL.md", "origin": "skills"},
        {"name": "tea", "description": "Brews tea.", "version": "1.2.0", "origin": "web"},
    ]);
    assert_eq!(serde_json::from_str::<Value>(&listed).unwrap(), expected);
    let table =
        folder.run(&["list", "skills", "dead=stdio:./no-such-program"], 1, "dead: cannot start");
    assert_eq!(table, "tea  1.2.0  skills  Brews tea.\n");
}

#[test]
fn get_prints_instructions_or_the_bytes_of_a_file() {
    let folder = Folder::new();
    for source in ["skills", &served()] {
        for skill in ["tea", "tea@^1.2", "skill://tea/SKILL.md"] {
            assert_eq!(folder.run(&["get", source, skill], 0, ""), "Boil.\n");
        }
        let output =
            folder.command(&["get", source, "tea", "--file", "leaf.bin"]).output().unwrap();
        assert_eq!(output.stdout, b"\xff\x00\x1b");
    }
    let trusting =
        folder.run(&["get", "--dialect", "resources", &served(), "tea"], 0, "unverifiable");
    assert_eq!(trusting, "Boil.\n");
}

#[test]
fn a_no_is_1_and_a_failure_to_run_is_2() {
    let (folder, served) = (Folder::new(), served());
    for (args, status, words) in [
        (&["get", &served, "tee"][..], 1, "`tea`"),
        (&["get", &served, "tea@2"], 1, "its version is 1.2.0"),
        (&["get", &served, "tea", "--file", "../x"], 1, "not in the skill's manifest"),
        (&["pull", &served, "--into", "out", "--locked"], 1, "no lock file"),
        (&["get", &served, "tea@two"], 2, "semver"),
        (&["get", "skills"], 2, "one SKILL"),
        (&["list"], 2, "give a SOURCE"),
        (&["list", "missing"], 2, "missing"),
        (&["list", "stdio:./no-such-program"], 2, "cannot start"),
        (&["list", "--config", "missing.json"], 2, "missing.json"),
        (&["prompt", "a=skills", "a=skills"], 2, "two sources"),
        (&["pull", "missing", "--into", "out"], 2, "missing"),
        (&["pull", "skills", "--into", "skills/tea/SKILL.md"], 2, "SKILL.md"),
    ] {
        assert_eq!(folder.run(args, status, words), "");
    }
    assert!(!folder.path().join("out").exists());
}

#[test]
fn prompt_keeps_to_its_budget_and_says_what_it_cut() {
    let folder = Folder::new();
    let line = "<skill name=\"tea\" origin=\"web\">Brews tea.</skill>\n";
    assert!(folder.run(&["prompt", &served()], 0, "").contains(line));
    assert_eq!(
        folder.run(&["prompt", "--no-origin", &served()], 0, ""),
        folder.run(&["prompt", "--no-origin", "skills"], 0, "")
    );
    assert!(
        folder.run(&["prompt", "--budget", "100", "skills"], 0, "1 skill not shown").len() <= 100
    );
    folder.write("empty/.keep", "");
    assert_eq!(folder.run(&["prompt", "empty"], 0, ""), "");
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let (folder, served) = (Folder::new(), served());
    folder.write(
        "skills/jam/SKILL.md",
        "---\nname: jam\ndescription: \"a\\e[2J\\x9bb\"\n---\n\u{1b}[2J\u{7}",
    );
    for args in [
        &["list", &served][..],
        &["list", "--json", &served],
        &["prompt", &served],
        &["get", &served, "jam"],
    ] {
        let text = folder.run(args, 0, "");
        assert!(
            text.contains("[2J") && !text.contains(|c: char| c.is_control() && c != '\n'),
            "{text:?}"
        );
    }
}

#[test]
fn config_gives_the_sources() {
    let folder = Folder::new();
    let server = json!({"command": "${SKILLWIRE}", "args": ["serve", "skills"]});
    folder
        .write("mcp.json", json!({"mcpServers": {"a": server, "b": server, "c": {}}}).to_string());
    folder.run(
        &["get", "--config", "mcp.json", "skills", "tea"],
        1,
        "`a:tea`, `b:tea`, `skills:tea`",
    );
    assert_eq!(
        folder.run(&["get", "--config", "mcp.json", "b:tea"], 0, "c: the entry has"),
        "Boil.\n"
    );
    folder.run(&["pull", "--config", "mcp.json", "b:tea", "--into", "out"], 0, "");
    folder.run(&["pull", "--config", "mcp.json", "--into", "all"], 2, "incomplete");
    assert_eq!([folder.read("out/tea/SKILL.md"), folder.read("all/tea/SKILL.md")], [TEA; 2]);
}

#[test]
fn pull_installs_and_guards_edits() {
    let (folder, served) = (Folder::new(), served());
    let pull = |flag: &[&str], status, words| {
        folder.run(&[&["pull", &served, "--into", "out"], flag].concat(), status, words)
    };
    assert_eq!(
        pull(&[], 0, "treat these skills as local"),
        "out: 1 skill written, 0 unchanged, 0 refused\n"
    );
    assert!(!folder.read("out/skillwire.lock").contains("serve"));
    pull(&["--locked"], 0, "");

    folder.write("out/tea/SKILL.md", "Mine.");
    pull(&[], 1, "has a local edit; --force moves it aside");
    pull(&["--force"], 0, "");
    folder.write("skills/tea/new.md", "");
    pull(&["--locked"], 1, "drifted");
    assert_eq!(folder.read("out/tea/SKILL.md"), TEA);
}

#[cfg(unix)]
mod unix {
    use std::{
        process::Child,
        time::{Duration, Instant},
    };

    use super::*;

    /// Our server behind a filter. `case` is the shell's rule for the replies that do not pass.
    fn filtered(case: &str) -> String {
        format!(
            r#"web=stdio:sh -c '"$SKILLWIRE" serve --no-watch skills | while IFS= read -r line
            do case $line in {case};; *) printf "%s\n" "$line";; esac; done'"#
        )
    }

    fn eventually(holds: impl Fn() -> bool) {
        let start = Instant::now();
        while !holds() {
            assert!(start.elapsed().as_secs() < 120, "it never came about");
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    fn start(folder: &Folder, args: &[&str]) -> Child {
        let mut command = folder.command(args);
        command.args(["--timeout", "600"]).stderr(Stdio::null()).spawn().unwrap()
    }

    #[test]
    fn a_pull_that_is_killed_leaves_nothing_half_written() {
        let folder = Folder::new();
        folder.run(&["pull", &served(), "--into", "out"], 0, "");
        let lock = folder.read("out/skillwire.lock");
        folder.write("skills/tea/SKILL.md", TEA.replace("Boil", "Pour"));
        folder.write("skills/tea/z.md", "STALL");

        let stalling = filtered("*STALL*) echo yes > stalled");
        let mut pull = start(&folder, &["pull", &stalling, "--into", "out"]);
        eventually(|| !folder.read("stalled").is_empty());
        folder.run(&["pull", &served(), "--into", "out"], 2, "another pull");
        pull.kill().and_then(|()| pull.wait()).unwrap();
        assert_eq!(folder.read("out/tea/SKILL.md"), TEA);
        assert_eq!(folder.run(&["list", "out"], 0, "").lines().count(), 1);
        assert_eq!(folder.read("out/skillwire.lock"), lock);

        folder.run(&["pull", &served(), "--into", "out"], 0, "");
        assert_eq!(folder.read("out/tea/z.md"), "STALL");
        assert_eq!(folder.path().join("out").read_dir().unwrap().count(), 2);
    }

    #[test]
    fn a_hung_server_does_not_outlive_the_command() {
        const HUNG: &str = "stdio:sh -c 'sleep 600 & echo $$ $! > pids; wait'";
        let is_running = |pid: &str| {
            let state =
                Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
            !matches!(state.trim_ascii().first(), None | Some(b'Z'))
        };
        for is_interrupted in [false, true] {
            let folder = Folder::new();
            if is_interrupted {
                let mut list = start(&folder, &["list", HUNG]);
                eventually(|| folder.read("pids").ends_with('\n'));
                Command::new("sh").args(["-c", &format!("kill {}", list.id())]).status().unwrap();
                assert_eq!(list.wait().unwrap().code(), Some(2));
            } else {
                folder.run(&["list", HUNG, "--timeout", "0.5"], 2, "timed out");
            }
            eventually(|| !folder.read("pids").split_whitespace().any(is_running));
        }
    }

    #[test]
    fn altered_content_is_a_no() {
        let source = filtered(r#"*Boil*) printf "%s\n" "$line" | sed s/Boil/Soil/"#);
        for dialect in ["extension", "proposal"] {
            assert_eq!(
                Folder::new().run(&["get", &source, "tea", "--dialect", dialect], 1, "digest"),
                ""
            );
        }
    }
}

#[test]
fn a_file_that_cannot_be_a_skill_is_no_source() {
    let folder = Folder::new();
    folder.write("mcp.json", "{}");
    folder.run(&["list", "mcp.json"], 2, "nor a .md, .zip or .skill file");
    folder.run(&["pull", "mcp.json", "--into", "out"], 2, "nor a .md, .zip or .skill file");
}

#[test]
fn a_tilde_is_the_home_folder() {
    let folder = Folder::new();
    let mut pull = folder.command(&["pull", "mine=~/skills", "--into", "~/out"]);
    let output = pull.env("HOME", folder.path()).env("USERPROFILE", folder.path()).output();
    assert!(output.unwrap().status.success());
    assert_eq!(folder.read("out/tea/SKILL.md"), TEA);
}

#[test]
fn a_repository_that_cannot_be_fetched_gets_only_its_cause() {
    let folder = Folder::new();
    let mut list = folder.command(&["list", "git+file:///no/such/repository"]);
    let output = list.env("SKILLWIRE_CACHE_DIR", folder.path()).output().unwrap();
    let notes = String::from_utf8(output.stderr).unwrap();
    assert!(notes.contains("cannot fetch") && !notes.contains("cannot be read"), "{notes}");
}

#[test]
fn options_for_http_on_stdio_get_a_warning() {
    Folder::new().run(&["serve", "skills", "--port", "9000"], 0, "need --transport http");
}

#[test]
fn the_runner_takes_variables_before_a_command() {
    let source = format!("stdio:SKILLWIRE_ROOT=skills '{BINARY}' serve");
    Folder::new().run(&["conform", "server", &source], 0, "");
}
