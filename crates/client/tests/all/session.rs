//! A session with one server, and no registry.

use std::error::Error as _;

use futures_util::StreamExt;
use serde_json::json;
use skillwire_client::{
    Dialect, Era, Notification, Session, Source,
    protocol::{jsonrpc::ErrorObject, mcp::PageParams, method::ListResources, tool::Content},
};

use crate::{
    script::{Speaks::*, *},
    *,
};

async fn connect(server: &Server) -> Session {
    Session::connect(&server.source()).await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn it_lists_gets_and_reads_in_each_era_and_dialect() {
    for (speaks, dialect) in [(Extension, Dialect::Extension), (Proposal, Dialect::Proposal)] {
        for era in [Era::Modern, Era::Legacy] {
            let server = tea(speaks)
                .edit("skills/list", |it| it["skills"].as_array_mut().unwrap().push(json!(7)));
            let session = Session::connect(&server.source().era(era)).await.unwrap();
            assert_eq!((session.era(), session.dialect()), (era, Some(dialect)));

            let listing = session.list().await.unwrap();
            assert_eq!((listing.entries.len(), listing.dropped.len()), (1, 1));
            let tea = &listing.entries[0];
            let content = session.get(tea).await.unwrap();
            assert_eq!((&*content.instructions, content.is_verified), ("Do tea.", true));
            let notes = &content.files.unwrap()[0].uri;
            assert_eq!(session.read(tea, notes).await.unwrap(), b"Steep.");

            let resources = session.request::<ListResources>(PageParams::default()).await;
            assert_eq!(resources.unwrap().resources.len(), 2);
            session.close().await;
            assert_fails(session.list().await, ErrorKind::Unavailable, "closed");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn altered_content_is_refused() {
    for speaks in [Extension, Proposal] {
        let server = tea(speaks);
        let session = connect(&server).await;
        let tea = session.list().await.unwrap().entries.remove(0);
        server.serve([skill("tea").body("Do jam.")]);
        assert_fails(session.get(&tea).await, ErrorKind::Verification, "digest");
    }
}

#[tokio::test(start_paused = true)]
async fn tools_are_listed_through_all_pages_and_called() {
    let answer = |request: &serde_json::Value, result| {
        line(&json!({"jsonrpc": "2.0", "id": request["id"], "result": result}))
    };
    let server = tea(Bare)
        .edit("server/discover", |it| it["capabilities"]["tools"] = json!({}))
        .on("tools/list", move |request, _| {
            let tool = |name| json!({"name": name, "inputSchema": {}});
            let page = match request["params"]["cursor"].as_str() {
                None => json!({"tools": [tool("boil"), 7], "nextCursor": "2"}),
                Some(_) => json!({"tools": [tool("pour")]}),
            };
            answer(request, page)
        })
        .on("tools/call", move |request, _| {
            let text = &request["params"]["arguments"]["what"];
            answer(request, json!({"content": [{"type": "text", "text": text}]}))
        });
    let session = connect(&server).await;
    let tools = session.tools().await.unwrap();
    assert_eq!(tools.iter().map(|tool| &tool.name).collect::<Vec<_>>(), ["boil", "pour"]);
    let result = session.call_tool("boil", &json!({"what": "water"})).await.unwrap();
    assert_eq!(result.content, [Content::Text { text: "water".into() }]);
}

#[tokio::test(start_paused = true)]
async fn notifications_arrive_until_the_connection_ends() {
    let server = tea(Bare);
    let session = connect(&server).await;
    let mut notifications = session.notifications(session.listing_filter());
    server.notify();
    assert_eq!(notifications.next().await, Some(Notification::SkillsChanged));
    let method = "notifications/resources/updated";
    let sloppy = json!({"jsonrpc": "2.0", "id": null, "method": method, "params": {"uri": "a:b"}});
    server.act(line(&sloppy));
    assert_eq!(notifications.next().await, Some(Notification::ResourceUpdated("a:b".into())));
    server.act(Act::Crash);
    assert_eq!(notifications.next().await, None);
}

#[tokio::test]
async fn an_error_keeps_its_code_and_its_cause() {
    let session = connect(&tea(Extension)).await;
    let error = session.entry(&"skill://jam/SKILL.md".parse().unwrap()).await.unwrap_err();
    assert_eq!((error.kind(), error.code()), (ErrorKind::Unknown, Some(-32602)));
    let cause: &ErrorObject = error.source().unwrap().downcast_ref().unwrap();
    assert_eq!(cause.message, "no such thing");

    let folder = tempfile::tempdir().unwrap();
    let absent = Source::command(folder.path().join("absent").to_str().unwrap(), [""; 0]);
    let error = Session::connect(&absent).await.unwrap_err();
    let cause: &std::io::Error = error.source().unwrap().downcast_ref().unwrap();
    assert_eq!(cause.kind(), std::io::ErrorKind::NotFound);

    let local = Session::connect(&Source::folder(folder.path())).await;
    assert_fails(local, ErrorKind::Setup, "no server");
}
