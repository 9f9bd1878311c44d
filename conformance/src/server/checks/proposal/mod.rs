//! The specification in `spec/`. Each check has the id of its requirement there.

mod caching;
mod capability;
mod changes;
mod dialects;
mod errors;
mod files;
mod get;
mod list;
mod pagination;

use skillwire_protocol::Dialect::Proposal;

use super::common;
use crate::{
    Check,
    check::{of, should},
};

pub(super) fn checks() -> Vec<Check> {
    let schema = should(
        "schema.proposal",
        "Send results that fit the JSON Schemas of the proposal.",
        |exchange| common::fits_schema(exchange, Proposal),
    );
    of(
        Proposal,
        [
            capability::checks(),
            list::checks(),
            get::checks(),
            files::checks(),
            errors::checks(),
            pagination::checks(),
            caching::checks(),
            changes::checks(),
            dialects::checks(),
            vec![schema],
        ],
    )
}
