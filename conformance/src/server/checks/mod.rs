//! One file for each section of a specification.

mod common;
mod extension;
mod mcp;
mod portability;
mod proposal;

use crate::Check;

pub(super) fn all() -> Vec<Check> {
    [mcp::checks(), proposal::checks(), extension::checks(), portability::checks()].concat()
}
