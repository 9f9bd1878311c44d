//! Under the name `skillz`, the binary stands in for Skillz.

use std::{ffi::OsString, path::Path};

use clap::{Args, Command, FromArgMatches};

use crate::commands::serve;

/// The arguments, if this program was run under that name.
pub(crate) fn arguments() -> Option<serve::Args> {
    let program: OsString = std::env::args_os().next()?;
    Path::new(&program).file_stem().filter(|name| name.eq_ignore_ascii_case("skillz"))?;
    let command =
        serve::Args::augment_args(Command::new("skillz").version(env!("CARGO_PKG_VERSION")));
    // Its parser takes any unique start of a flag, and the last of a repeated one.
    let command = command.infer_long_args(true).args_override_self(true);
    let matches = command.mut_arg("tools", |tools| tools.default_value("per-skill")).get_matches();
    Some(serve::Args::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()))
}
