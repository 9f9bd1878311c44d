//! Section 6: pagination.

use super::common::{self, ONE_PAGE};
use crate::{
    Check,
    check::{Verdict, given, must, should},
    server::evidence::Listing,
    wire::MIB,
};

pub(super) fn checks() -> Vec<Check> {
    vec![
        must(
            "page.cursor-accepted",
            "Send `nextCursor` as a string, and answer it with the next page.",
            |listing: &Listing| common::cursors_accepted(&listing.pages),
        ),
        must(
            "page.complete",
            "Give each skill exactly once, in a finite number of pages.",
            complete,
        ),
        should("page.large", "Paginate only when a listing is too large for one message.", large),
        should(
            "page.invalid-cursor",
            "Answer a cursor that cannot be interpreted with -32602.",
            common::invalid_cursor,
        ),
    ]
}

fn complete(listing: &Listing) -> Verdict {
    common::ends(&listing.pages)?;
    given(listing.pages.all.len() > 1, ONE_PAGE)?;
    common::keys_unique(listing)
}

fn large(Listing { pages, .. }: &Listing) -> Verdict {
    given(pages.is_whole(), "no listing came to its end")?;
    match (pages.all.len(), pages.all.iter().map(|page| page.bytes).sum()) {
        (count @ 2.., bytes @ ..MIB) => {
            pages.first()?.wrong("one page", format!("{bytes} bytes in {count} pages"))
        }
        _ => Ok(()),
    }
}
