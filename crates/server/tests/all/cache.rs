//! A cached result is sent only where it would have been made the same.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use skillwire_server::Draft;

use crate::*;

#[tokio::test]
async fn a_rule_that_changes_its_mind_in_a_listing_shows_others_nothing() {
    // The rule hides the skill for so many calls, and shows it to the fickle caller after that.
    for calls_before in 0..8 {
        let calls = Arc::new(AtomicUsize::new(0));
        let server = Server::builder().skill(Draft::new("pay", "Pay.", "Secret.")).visible(
            move |caller, _| {
                caller.name() == Some("fickle")
                    && calls.fetch_add(1, Ordering::Relaxed) >= calls_before
            },
        );
        let server = server.build().unwrap();
        server.call(Caller::named("fickle"), "skills/list", json!({})).await.unwrap();
        let page = server.call(Caller::default(), "skills/list", json!({})).await.unwrap();
        assert_eq!(page["skills"], json!([]), "{calls_before}");
    }
}

#[tokio::test]
async fn an_edit_shows_in_each_result_that_was_cached() {
    let root = shop();
    let server = serve(&root).build().unwrap();
    for word in ["before", "afterwards"] {
        let text = format!("---\nname: tea\ndescription: {word}\n---\n{word}\n");
        write(root.path(), "tea/SKILL.md", text);
        server.catalog().snapshot().await;
        server.catalog().reload();
        for (method, params) in [
            ("skills/list", json!({})),
            ("skills/get", json!({"name": "tea"})),
            ("skills/get", json!({"uri": "skill://tea/SKILL.md"})),
            ("resources/read", json!({"uri": "skill://tea/SKILL.md"})),
            ("tools/call", json!({"name": "load_skill", "arguments": {"name": "tea"}})),
        ] {
            let result = server.call(Caller::default(), method, params).await.unwrap();
            assert!(result.to_string().contains(word), "{method}: {result}");
        }
    }
}
