use skillwire_server::{Draft, SkillTools};

use crate::*;

#[tokio::test]
async fn compact_tools_reach_every_skill_but_those_for_users() {
    let root = shop();
    let mut client = Client::new(serve(&root));
    let tools = client.result("tools/list", json!({})).await;
    assert_eq!(column(&tools["tools"], "name"), ["list_skills", "load_skill", "read_skill_file"]);

    let listed = client.tool("list_skills", json!({})).await;
    assert_eq!(
        column(&listed["structuredContent"]["skills"], "name"),
        ["api_errors", "billing/refunds", "audit", "support/refunds"]
    );
    let loaded = client.tool("load_skill", json!({"name": "billing/refunds"})).await;
    assert!(text(&loaded).starts_with("Do refunds.") && text(&loaded).contains("- late fees.md"));
    let file = client
        .tool("read_skill_file", json!({"name": "billing/refunds", "path": "./late fees.md"}))
        .await;
    assert_eq!(text(&file), "Waive once.");
    let image =
        client.tool("read_skill_file", json!({"name": "api_errors", "path": "logo.png"})).await;
    assert_eq!(image["content"][0]["type"], "image");

    for (tool, arguments, hint) in [
        ("load_skill", json!({"name": "deploy"}), "no skill is named"),
        ("read_skill_file", json!({"name": "deploy", "path": "SKILL.md"}), "no skill is named"),
        ("read_skill_file", json!({"name": "audit", "path": "../late fees.md"}), "it has SKILL.md"),
        ("load_skill", json!({}), "`name`"),
    ] {
        let result = client.tool(tool, arguments).await;
        assert!(result["isError"] == true && text(&result).contains(hint), "{result}");
    }
    client.refusal("tools/call", json!({"name": "nope"})).await;
}

#[cfg(feature = "search")]
#[tokio::test]
async fn a_query_is_ranked_by_the_body_too_and_comes_in_pages() {
    let draft = |n| {
        Draft::new(
            format!("s{n:02}"),
            "A skill.",
            if n == 7 { "Brew oolong tea." } else { "Brew." },
        )
    };
    let mut client = Client::new((0..15).map(draft).fold(Server::builder(), Builder::skill));
    let first =
        &client.tool("list_skills", json!({"query": "brewing oolong"})).await["structuredContent"];
    assert_eq!(first["skills"][0]["name"], "s07");
    let next = json!({"query": "brewing oolong", "cursor": first["nextCursor"]});
    let second = &client.tool("list_skills", next).await["structuredContent"];
    assert_eq!(column(&second["skills"], "name"), ["s10", "s11", "s12", "s13", "s14"]);
}

#[tokio::test]
async fn only_a_client_with_no_dialect_gets_the_index_in_its_instructions() {
    let root = shop();
    let server = serve(&root).instructions("Be brief.").build().unwrap();
    server.catalog().snapshot().await;
    let mut client = Client::of(&server, Caller::default());
    let plain = client.result("server/discover", json!({})).await;
    let plain = plain["instructions"].as_str().unwrap();
    assert!(
        plain.starts_with("Be brief.")
            && plain.contains("About audit.")
            && !plain.contains("deploy")
    );
    let aware = client.ask("server/discover", modern(json!({}), json!({"skills": {}}))).await;
    assert_eq!(aware["result"]["instructions"], "Be brief.");

    let mut client = Client::new(serve(&root).skill_tools(SkillTools::None));
    let opening = client.result("server/discover", json!({})).await;
    assert_eq!((opening.get("instructions"), opening["capabilities"].get("tools")), (None, None));
}

#[tokio::test]
async fn per_skill_tools_have_the_names_and_fields_of_skillz() {
    let root = shop();
    for folder in ["long-a", "long-b"] {
        write(
            root.path(),
            &format!("{folder}/SKILL.md"),
            skill(&"Very Long ".repeat(9), "").replace("About", folder),
        );
    }
    let mut client = Client::new(serve(&root).skill_tools(SkillTools::PerSkill));
    let tools = client.result("tools/list", json!({})).await;
    let names = column(&tools["tools"], "name");
    assert_eq!(names[..4], ["list_skills", "fetch_resource", "api-errors", "refunds"]);
    assert_eq!(
        names
            .iter()
            .filter(|name| name.len() <= 64)
            .collect::<std::collections::HashSet<_>>()
            .len(),
        8
    );

    let listed = client.tool("list_skills", json!({})).await;
    let first =
        json!({"slug": "api-errors", "name": "api_errors", "description": "About api_errors."});
    assert_eq!(listed["structuredContent"]["skills"][0], first);

    let result = &client.tool("refunds", json!({"task": "Pay back"})).await["structuredContent"];
    assert_eq!(
        [&result["skill"], &result["task"], &result["instructions"]],
        ["refunds", "Pay back", "Do refunds.\n"]
    );
    let uri = &result["resources"][1]["uri"];
    assert_eq!(uri, "resource://skillz/refunds/late%20fees.md");
    assert_eq!(
        client.result("resources/read", json!({"uri": uri})).await["contents"][0]["text"],
        "Waive once."
    );
    assert_eq!(
        client.tool("fetch_resource", json!({"resource_uri": uri})).await["structuredContent"]["content"],
        "Waive once."
    );
    assert_eq!(client.tool("refunds", json!({"task": " "})).await["isError"], true);
}
