//! Any cursor, on each listing: it is refused as a bad parameter, or gives a tail of the listing.

#![no_main]

use std::sync::LazyLock;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use skillwire_server::{BoxError, Caller, Draft, Provider, ProviderPage, Server};
use tokio::runtime::{Builder, Runtime};

const PATHS: [&str; 4] = ["a", "a-b", "b/c", "tea"];

/// The method, the field of its items, and the folder that it lists.
const LISTINGS: [(&str, &str, Option<&str>); 4] = [
    ("skills/list", "skills", None),
    ("resources/list", "resources", None),
    ("resources/directory/read", "resources", Some("skill://tea")),
    ("resources/directory/read", "resources", Some("skill://p")),
];

/// Two skills, on two pages.
struct Paged;

impl Provider for Paged {
    async fn list(&self, _: &Caller, cursor: Option<&str>) -> Result<ProviderPage, BoxError> {
        Ok(match cursor {
            None => ProviderPage::new([draft("x")]).next("y"),
            Some(_) => ProviderPage::new([draft("y")]),
        })
    }

    async fn get(&self, _: &Caller, name: &str) -> Result<Option<Draft>, BoxError> {
        Ok(matches!(name, "x" | "y").then(|| draft(name)))
    }
}

fn draft(path: &str) -> Draft {
    let name = path.rsplit('/').next().unwrap();
    Draft::from_markdown(path, format!("---\nname: {name}\ndescription: Use it.\n---\nSteep.\n"))
        .file("notes/water.md", "Soft.")
}

/// The URIs on a page, or `None` if the cursor is refused.
fn list(listing: usize, cursor: Option<&str>) -> Option<Vec<Value>> {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());
    static SERVER: LazyLock<Server> = LazyLock::new(|| {
        Server::builder().skills(PATHS.map(draft)).provider("p", Paged).build().unwrap()
    });

    let (method, field, uri) = LISTINGS[listing];
    let params = json!({"cursor": cursor, "uri": uri});
    match RUNTIME.block_on(SERVER.call(Caller::default(), method, params)) {
        Ok(page) => {
            assert_eq!(page.get("nextCursor"), None, "it all fits on one page");
            Some(page[field].as_array().unwrap().iter().map(|item| item["uri"].clone()).collect())
        }
        Err(error) => {
            assert_eq!(error.code(), -32602, "{error}");
            None
        }
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    static WHOLE: LazyLock<[Vec<Value>; LISTINGS.len()]> =
        LazyLock::new(|| std::array::from_fn(|listing| list(listing, None).unwrap()));

    let Some((&first, key)) = bytes.split_first() else { return };
    let listing = usize::from(first) % LISTINGS.len();
    let forged = BASE64_URL_SAFE_NO_PAD.encode([b"after:", key].concat());
    let pages = [&*String::from_utf8_lossy(key), &forged].map(|cursor| list(listing, Some(cursor)));
    for page in pages.iter().flatten() {
        assert!(WHOLE[listing].ends_with(page), "{page:?}");
    }
    // A key need not be a skill's any longer. One that starts with a line break is a provider's.
    if let (0, Ok(key)) = (listing, str::from_utf8(key))
        && !key.starts_with('\n')
    {
        let served = PATHS.iter().filter(|path| **path <= key).count();
        assert_eq!(pages[1].as_deref(), Some(&WHOLE[0][served..]));
    }
});
