//! The options that shape the index, for `serve` and for `prompt --host`.

use skillwire_server::Builder;

use crate::discovery;

#[derive(clap::Args)]
#[command(next_help_heading = "The server's index")]
pub(crate) struct IndexOptions {
    /// The most characters of index to give a model [default: what the host shows]
    #[arg(long, value_name = "CHARS", env = "SKILLWIRE_INDEX_BUDGET")]
    index_budget: Option<usize>,
    /// Keep the skills whose folder or name matches in the index, with their descriptions. Repeatable
    #[arg(long, value_name = "GLOB", env = "SKILLWIRE_PIN", value_delimiter = '\n')]
    pin: Vec<String>,
}

impl IndexOptions {
    pub(crate) fn apply(self, builder: Builder) -> Builder {
        let builder = self.index_budget.into_iter().fold(builder, Builder::index_budget);
        discovery::lines(self.pin).fold(builder, Builder::pin)
    }
}
