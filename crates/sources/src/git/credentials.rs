//! How a fetch proves who it is: with what the user has set up, and never by asking.

use std::{env, path::Path, process::Command};

use super::program::{git, run};
use crate::address::Login;

/// Answers git's `get` from the environment, and ignores `store` and `erase`.
const HELPER: &str = r#"!f() { test "$1" != get || printf 'username=%s\npassword=%s\n' "$SKILLWIRE_GIT_USER" "$SKILLWIRE_GIT_PASSWORD"; }; f"#;

/// Keeps git, SSH and Git Credential Manager from asking on a terminal or in a window.
pub(super) fn forbid_prompts(command: &mut Command, repository: &Path) {
    // An empty GIT_ASKPASS also overrides `core.askPass`.
    command.envs([("GIT_TERMINAL_PROMPT", "0"), ("GIT_ASKPASS", ""), ("GCM_INTERACTIVE", "never")]);
    // These hold for an SSH that a wrapper starts. On Unix it has no terminal to fall back on, and
    // on Windows it is kept from the console by a program that answers nothing.
    let use_askpass = if cfg!(windows) { "force" } else { "never" };
    command.envs([("SSH_ASKPASS", "false"), ("SSH_ASKPASS_REQUIRE", use_askpass)]);
    if let Some(ssh) = ssh_command(repository).filter(|ssh| is_openssh(ssh)) {
        command.env("GIT_SSH_COMMAND", format!("{ssh} -o BatchMode=yes"));
    }
}

/// The command line that git would use for SSH. `None` if it would use `GIT_SSH`.
fn ssh_command(repository: &Path) -> Option<String> {
    if let Some(line) = env::var_os("GIT_SSH_COMMAND") {
        return line.into_string().ok();
    }
    let configured = run(git(repository).args(["config", "--get", "core.sshCommand"])).ok();
    configured.or_else(|| env::var_os("GIT_SSH").is_none().then(|| "ssh".into()))
}

/// Another program, such as plink or a user's script, may not take OpenSSH's options.
fn is_openssh(line: &str) -> bool {
    let program = line.split_whitespace().next().unwrap_or_default();
    matches!(program.rsplit(['/', '\\']).next(), Some("ssh" | "ssh.exe"))
}

/// Gives git the credentials of a URL, for that origin alone.
///
/// In the URL itself, other users would see them among git's arguments, and git would hand them to
/// the user's helpers to store.
pub(super) fn supply(command: &mut Command, login: &Login) {
    let Login { origin, url, user, password } = login;
    // An empty value clears the list of helpers.
    for helper in ["", HELPER] {
        command.arg("-c").arg(format!("credential.{origin}.helper={helper}"));
    }
    // The longest match wins, so no rule for the bare URL sends this fetch elsewhere. `-c` cannot
    // set a key that has `=` in it.
    if !url.contains('=') {
        command.arg("-c").arg(format!("url.{url}.insteadOf={url}"));
    }
    command.envs([("SKILLWIRE_GIT_USER", user), ("SKILLWIRE_GIT_PASSWORD", password)]);
}

/// Gives git only the user's name, for which it asks the user's own helpers for a password.
///
/// The name may be a token after all, so it goes by the environment, where git puts `-c` options.
pub(super) fn supply_user(command: &mut Command, Login { origin, user, .. }: &Login) {
    let setting = format!("credential.{origin}.username={user}").replace('\'', r"'\''");
    let inherited = env::var("GIT_CONFIG_PARAMETERS").unwrap_or_default();
    command.env("GIT_CONFIG_PARAMETERS", format!("{inherited} '{setting}'").trim_start());
}
