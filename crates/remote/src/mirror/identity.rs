//! Which upstream a mirror reads, and as whom. What is cached belongs to both.

use std::{collections::BTreeMap, ffi::OsString};

use skillwire_protocol::Digest;

use crate::{
    source::{Location, Source},
    transport::process::minimal_env,
};

/// Variables that differ from one shell or terminal to the next, and say nothing of who one is.
const INCIDENTAL: &str = "_ COLORTERM COLUMNS INVOCATION_ID ITERM_SESSION_ID JOURNAL_STREAM LINES \
    OLDPWD PWD SHLVL SSH_CLIENT SSH_CONNECTION SSH_TTY SYSTEMD_EXEC_PID TERM TERM_SESSION_ID TMUX \
    TMUX_PANE WINDOWID WT_SESSION XDG_SESSION_ID";

/// Tells an upstream from every other.
pub(super) fn upstream(source: &Source) -> Digest {
    let Source { label, dialects, era, .. } = source;
    let place = match &source.location {
        Location::Url(address) => address.url.clone(),
        Location::Command(it) => {
            let folder = std::path::absolute(it.folder.as_deref().unwrap_or(".".as_ref()));
            format!("{:?}", (&it.program, &it.args, &it.env, folder.ok()))
        }
        _ => String::new(),
    };
    Digest::of(format!("{place} {:?}", (label, dialects, era)))
}

/// Tells apart all that the upstream may know us by: the headers, the login, a child's environment.
pub(super) fn caller(source: &Source) -> Digest {
    Digest::of(match &source.location {
        Location::Url(address) => {
            let login = address.credentials.as_ref().map(|it| (it.identify)());
            format!("{:?}", (&address.headers, login.unwrap_or_default()))
        }
        Location::Command(command) => {
            let mut inherited: BTreeMap<OsString, _> = match command.has_minimal_env {
                true => minimal_env().map(|(name, value)| (name.into(), value)).collect(),
                false => std::env::vars_os().collect(),
            };
            inherited.retain(|name, _| INCIDENTAL.split(' ').all(|it| name != it));
            format!("{inherited:?}")
        }
        // A stream may lead anywhere.
        _ => std::process::id().to_string(),
    })
}
