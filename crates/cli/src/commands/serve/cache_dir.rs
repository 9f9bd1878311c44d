//! The value of `--cache-dir`, which is declared among the options for discovery.

use std::path::PathBuf;

use clap::{ArgMatches, Command, Error};

/// Reads the option a second time, for the copies in which scripts run.
pub(super) struct CacheDir(pub(super) Option<PathBuf>);

impl clap::FromArgMatches for CacheDir {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        Ok(Self(matches.get_one("cache_dir").cloned()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl clap::Args for CacheDir {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}
