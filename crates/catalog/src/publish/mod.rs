//! Skills for installers that speak no MCP: archives, and the files of a well-known site.

mod archive;
mod export;
mod kept;
mod package;
mod record;
mod site;

pub use archive::ArchiveFormat;
pub use export::{Export, Exported};
pub use package::Package;
pub use site::{DigestCache, Site, SiteFile};
