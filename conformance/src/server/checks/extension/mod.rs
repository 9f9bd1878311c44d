//! The extension `io.modelcontextprotocol/skills`. Its text has no ids, so these are the runner's.

mod capability;
mod directories;
mod entries;
mod errors;
mod format;
mod integrity;
mod mapping;
mod methods;

use skillwire_protocol::Dialect::Extension;

use super::common;
use crate::{
    Check,
    check::{of, should},
};

pub(super) fn checks() -> Vec<Check> {
    let schema = should(
        "schema.extension",
        "Send results that fit the JSON Schemas of the extension.",
        |exchange| common::fits_schema(exchange, Extension),
    );
    of(
        Extension,
        [
            capability::checks(),
            format::checks(),
            mapping::checks(),
            entries::checks(),
            methods::checks(),
            integrity::checks(),
            directories::checks(),
            errors::checks(),
            vec![schema],
        ],
    )
}
