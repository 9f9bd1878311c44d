//! The options that say which skills a root holds, for each command that makes a catalog.

use std::path::{Path, PathBuf};

use clap::builder::{BoolishValueParser, OsStringValueParser, TypedValueParser};
use skillwire_catalog::{Builder, Limits};

#[derive(clap::Args)]
#[command(next_help_heading = "Discovery")]
pub(crate) struct Discovery {
    /// Take only the skills whose folder or name matches. Repeatable
    #[arg(long, value_name = "GLOB", env = "SKILLWIRE_INCLUDE", value_delimiter = '\n')]
    include: Vec<String>,
    /// Leave out the skills, folders and files that match. Repeatable
    #[arg(long, value_name = "GLOB", env = "SKILLWIRE_EXCLUDE", value_delimiter = '\n')]
    exclude: Vec<String>,
    /// Skip the skills that would need a repair
    #[arg(long, env = "SKILLWIRE_STRICT", value_parser = BoolishValueParser::new())]
    strict: bool,
    /// Serve the skills and files that git ignores
    #[arg(long, env = "SKILLWIRE_NO_IGNORE", value_parser = BoolishValueParser::new())]
    no_ignore: bool,
    /// Serve the files that match, even if they are likely secrets or are hidden. Repeatable
    #[arg(long, value_name = "GLOB", env = "SKILLWIRE_ALLOW_FILE", value_delimiter = '\n')]
    allow_file: Vec<String>,
    /// Take Markdown files for skills this many folders deep
    #[arg(long, value_name = "N", default_value_t = 1, env = "SKILLWIRE_MARKDOWN_DEPTH")]
    markdown_depth: usize,
    /// Let links lead into this folder. Repeatable
    #[arg(long, value_name = "DIR", env = "SKILLWIRE_ALLOW_LINK_TARGET", value_delimiter = '\n', value_parser = any_path())]
    allow_link_target: Vec<PathBuf>,
    /// Where remote roots and copies of skills are kept [default: skillwire in the user's cache folder]
    #[arg(long, value_name = "DIR", env = "SKILLWIRE_CACHE_DIR")]
    cache_dir: Option<PathBuf>,
    /// Refuse a skill of more files than this
    #[arg(long, value_name = "N", default_value_t = Limits::default().files, env = "SKILLWIRE_MAX_FILES")]
    max_files: usize,
    /// Refuse a skill that is larger than this
    #[arg(long, value_name = "MIB", default_value_t = Limits::default().skill_bytes >> 20, env = "SKILLWIRE_MAX_SKILL_SIZE")]
    max_skill_size: u64,
    /// Leave out a file that is larger than this
    #[arg(long, value_name = "MIB", default_value_t = Limits::default().file_bytes >> 20, env = "SKILLWIRE_MAX_FILE_SIZE")]
    max_file_size: u64,
}

impl Discovery {
    pub(crate) fn apply(self, catalog: Builder) -> Builder {
        let mut limits = Limits::default();
        limits.files = self.max_files;
        limits.skill_bytes = self.max_skill_size.saturating_mul(1 << 20);
        limits.file_bytes = self.max_file_size.saturating_mul(1 << 20);
        let catalog = lines(self.include).fold(catalog, Builder::include);
        let catalog = lines(self.exclude).fold(catalog, Builder::exclude);
        let catalog = lines(self.allow_file).fold(catalog, Builder::allow_file);
        let catalog = lines(self.allow_link_target).fold(catalog, Builder::allow_link_target);
        let catalog = self.cache_dir.into_iter().fold(catalog, Builder::cache);
        let catalog = catalog.limits(limits).strict(self.strict).gitignore(!self.no_ignore);
        catalog.markdown_depth(self.markdown_depth)
    }
}

/// The values of a variable that has one on each line. It may be empty, or end in a line end.
pub(crate) fn lines<T: AsRef<Path>>(mut values: Vec<T>) -> impl Iterator<Item = T> {
    values.pop_if(|last| last.as_ref().as_os_str().is_empty());
    values.into_iter()
}

/// Expands `~`. It takes an empty path too, for [`lines`] to drop.
pub(crate) fn any_path() -> impl TypedValueParser<Value = PathBuf> {
    OsStringValueParser::new()
        .map(|path| path.to_str().map_or_else(|| path.clone().into(), expand_home))
}

/// Neither a host's configuration nor a shell on Windows expands `~`.
pub(crate) fn expand_home(path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}
