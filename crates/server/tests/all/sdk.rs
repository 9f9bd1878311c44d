use skillwire_server::{
    Announcer, BoxError, BuildError, Catalog, Draft, Limits, Provider, ProviderPage, SkillTools,
    Tool,
};

use crate::*;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Order {
    /// How many cups.
    cups: u8,
}

fn order(name: &str) -> Tool {
    Tool::with_state(name, "Orders tea.", 3, async |price: u32, caller: Caller, Order { cups }| {
        match cups {
            0 => Err("order at least one".into()),
            13 => panic!("on purpose"),
            _ => Ok(json!({"total": price * u32::from(cups), "for": caller.name()})),
        }
    })
}

#[tokio::test]
async fn a_tool_has_a_schema_and_tells_the_model_what_was_wrong() {
    let hours = Tool::new("hours", "When we are open.", async |()| Ok("9 to 5")).read_only();
    let server = Server::builder().tool(order("order")).tool(hours).skill_tools(SkillTools::None);
    let mut client = Client::of(&server.build().unwrap(), Caller::named("support"));
    let tools = &client.result("tools/list", json!({})).await["tools"];
    assert_eq!(column(tools, "name"), ["order", "hours"]);
    assert_eq!(tools[0]["inputSchema"]["properties"]["cups"]["description"], "How many cups.");

    assert_eq!(
        client.tool("order", json!({"cups": 2})).await["structuredContent"],
        json!({"total": 6, "for": "support"})
    );
    assert_eq!(client.tool("hours", Value::Null).await["content"][0]["text"], "9 to 5");
    for (cups, hint) in [(json!(0), "at least one"), (json!("two"), "cups: invalid type")] {
        let result = client.tool("order", json!({"cups": cups})).await;
        assert!(
            result["isError"] == true && result["content"].to_string().contains(hint),
            "{result}"
        );
    }
    let reply = client.ask("tools/call", json!({"name": "order", "arguments": {"cups": 13}})).await;
    assert_eq!(reply["error"]["code"], -32603);
}

#[tokio::test]
async fn a_clash_is_an_error_at_build_time_but_a_skill_gives_way_to_a_tool() {
    let tea = || Draft::new("tea", "Brews tea.", "Boil.");
    for builder in [
        Server::builder().tool(order("a")).tool(order("a")),
        Server::builder().tool(order("load_skill")),
        Server::builder().tool(order("two words")),
        Server::builder().tool(Tool::new("a", "Takes a number.", async |n: u8| Ok(n))),
        Server::builder().skill(tea()).skill(tea()),
        Server::builder().provider("a", Tickets::default()).provider("a", Tickets::default()),
        Server::builder().provider("a/b", Tickets::default()),
    ] {
        assert!(builder.build().is_err());
    }
    let mut client = Client::new(
        Server::builder().skill(tea()).tool(order("tea")).skill_tools(SkillTools::PerSkill),
    );
    let tools = client.result("tools/list", json!({})).await;
    assert!(
        matches!(column(&tools["tools"], "name")[..], ["tea", _, _, slug] if slug.starts_with("tea-"))
    );
}

/// 300 large skills in pages of 7, and some that are not listed.
#[derive(Default)]
struct Tickets(Announcer);

fn ticket(name: &str) -> Draft {
    Draft::new(name, format!("Handles {name}."), "Answer it.")
        .metadata("pad", "x".repeat(5000))
        .file("notes/a.md", "A")
}

impl Provider for Tickets {
    async fn list(&self, caller: &Caller, cursor: Option<&str>) -> Result<ProviderPage, BoxError> {
        if caller.name() == Some("unlucky") {
            return Err("password=secret".into());
        }
        let first: u32 = cursor.unwrap_or("0").parse()?;
        let skills = (first..300.min(first + 7)).map(|n| ticket(&format!("t{n:03}")));
        let page = ProviderPage::new(skills.chain([ticket("Not Legal")]));
        Ok(if first + 7 < 300 { page.next((first + 7).to_string()) } else { page })
    }

    async fn get(&self, caller: &Caller, name: &str) -> Result<Option<Draft>, BoxError> {
        Ok(match name {
            "missing" => None,
            "panic" => panic!("on purpose"),
            "mine" => {
                Some(Draft::new(name, "Yours.", format!("Hello, {:?}.", caller.name())).dynamic())
            }
            _ => Some(ticket(name)),
        })
    }

    fn announcer(&self) -> Option<&Announcer> {
        Some(&self.0)
    }
}

fn with_tickets() -> Builder {
    Server::builder()
        .skill(Draft::new("t001", "Ours.", "Ours."))
        .provider("tickets", Tickets::default())
}

#[tokio::test]
async fn providers_follow_the_catalog_page_by_page() {
    let mut client = Client::new(with_tickets().provider("more", Tickets::default()));
    let (mut names, mut cursor, mut pages) = (Vec::new(), Value::Null, 0);
    while pages == 0 || !cursor.is_null() {
        let page = client.result("skills/list", json!({"cursor": cursor})).await;
        names.extend(column(&page["skills"], "name").into_iter().map(str::to_owned));
        (cursor, pages) = (page["nextCursor"].clone(), pages + 1);
    }
    let provided = ["tickets", "more"]
        .into_iter()
        .flat_map(|prefix| (0..300).map(move |n| format!("{prefix}/t{n:03}")));
    assert_eq!(names, ["t001".to_owned()].into_iter().chain(provided).collect::<Vec<_>>());
    assert!((2..=4).contains(&pages), "{pages}");
}

#[tokio::test]
async fn a_provided_skill_is_reached_on_every_path() {
    let server = with_tickets().visible(|_, skill| skill.name() != "t002").build().unwrap();
    let mut client = Client::of(&server, Caller::named("support"));
    assert_eq!(client.result("skills/get", json!({"name": "t001"})).await["content"], "Ours.");
    assert_eq!(
        client.result("skills/get", json!({"name": "tickets/unlisted"})).await["name"],
        "tickets/unlisted"
    );
    let file =
        client.result("resources/read", json!({"uri": "skill://tickets/t001/notes/a.md"})).await;
    assert_eq!([&file["contents"][0]["text"], &file["cacheScope"]], ["A", "private"]);
    let folder = client.result("resources/directory/read", json!({"uri": "skill://tickets"})).await;
    assert_eq!(column(&folder["resources"], "name")[..3], ["t000", "t001", "t003"]);
    #[cfg(feature = "search")]
    assert_eq!(
        client.tool("list_skills", json!({"query": "t299"})).await["structuredContent"]["skills"]
            [0]["name"],
        "tickets/t299"
    );

    let mine = client.result("skills/get", json!({"uri": "skill://tickets/mine/SKILL.md"})).await;
    assert_eq!(mine["skill"]["resources"], "dynamic");
    for name in ["support", "sales"] {
        let params = json!({"name": "load_skill", "arguments": {"name": "tickets/mine"}});
        assert!(
            server
                .call(Caller::named(name), "tools/call", params)
                .await
                .unwrap()
                .to_string()
                .contains(name)
        );
    }
    for name in ["tickets/missing", "tickets/t002", "tickets/.."] {
        client.refusal("skills/get", json!({"name": name})).await;
    }
}

#[tokio::test]
async fn a_failing_provider_costs_one_request_and_tells_the_client_no_cause() {
    let server = with_tickets().build().unwrap();
    let call = async |method, params| server.call(Caller::named("unlucky"), method, params).await;
    for (method, params) in
        [("skills/list", json!({})), ("skills/get", json!({"name": "tickets/panic"}))]
    {
        let error = call(method, params).await.unwrap_err();
        assert!(error.code() == -32603 && !error.to_string().contains("secret"));
    }
    call("initialize", json!({"protocolVersion": "2025-11-25"})).await.unwrap();
    call("skills/get", json!({"name": "t001"})).await.unwrap();
}

#[tokio::test]
async fn an_announcement_reaches_its_audience_alone() {
    let announcer = Announcer::default();
    let server = Server::builder().provider("tickets", Tickets(announcer.clone())).build().unwrap();
    let mut clients = ["support", "sales"].map(|name| Client::of(&server, Caller::named(name)));
    for client in &mut clients {
        client.listen(json!({"resourceSubscriptions": ["skill://tickets/t001/SKILL.md", "skill://a/SKILL.md"]})).await;
    }
    announcer.announce_to(|caller| caller.name() == Some("support"));
    assert_eq!(clients[0].next().await["params"]["uri"], "skill://tickets/t001/SKILL.md");
    for mut client in clients {
        client.0.shutdown().await.unwrap();
        assert_eq!(client.next().await["result"]["resultType"], "complete");
    }
}

#[tokio::test]
async fn one_announcer_reaches_each_server_that_has_its_provider() {
    let announcer = Announcer::default();
    let follow = |prefix| {
        let server = Server::builder().provider(prefix, Tickets(announcer.clone()));
        server.build().unwrap().changes(Caller::default())
    };
    let (mut first, mut second) = (follow("a"), follow("b"));
    announcer.announce();
    let (first, second) = (first.next().await, second.next().await);
    assert!(first.affects("skill://a/t001/SKILL.md") && !first.affects("skill://b/t001/SKILL.md"));
    assert!(second.affects("skill://b/t001/SKILL.md") && !second.affects("file:///b/t001"));
}

#[tokio::test]
async fn an_existing_catalog_is_served_unless_a_setting_would_be_lost() {
    let root = shop();
    let catalog = Catalog::builder().root(root.path()).watch(false).open().unwrap();
    let builder = || Server::builder().existing_catalog(catalog.clone());
    let mut client = Client::new(builder());
    client.refusal("skills/get", json!({"name": "new"})).await;
    write(root.path(), "new/SKILL.md", skill("new", ""));
    catalog.reload();
    assert_eq!(client.result("skills/get", json!({"name": "new"})).await["name"], "new");
    assert!(matches!(builder().root(root.path()).build(), Err(BuildError::TwoCatalogs)));
    assert!(matches!(builder().visible(|_, _| true).build(), Err(BuildError::UnconfinedLinks)));
    let confined = skillwire_server::Catalog::builder().confine_links(true).open().unwrap();
    assert!(Server::builder().existing_catalog(confined).visible(|_, _| true).build().is_ok());
}

#[tokio::test]
async fn limits_can_be_changed_within_their_range() {
    let (root, mut limits) = (shop(), Limits::default());
    limits.message_bytes = 1 << 10;
    limits.page_bytes = 1;
    let mut client = Client::new(serve(&root).limits(limits.clone()));
    let page = client.result("skills/list", json!({})).await;
    assert!(column(&page["skills"], "name").len() == 1 && page["nextCursor"].is_string());
    let reply = client.ask("ping", json!({"pad": "x".repeat(1 << 10)})).await;
    assert_eq!(reply["error"]["message"], "the message is over the limit of 1 KiB");
    limits.open_requests = 0;
    let error = Server::builder().limits(limits).build().unwrap_err();
    assert!(matches!(error, BuildError::Limit { name: "open_requests", .. }));
}

#[tokio::test]
async fn a_file_whose_store_is_down_is_not_said_to_be_changing() {
    use std::sync::atomic::{AtomicBool, Ordering};
    static IS_DOWN: AtomicBool = AtomicBool::new(false);
    let read = || match IS_DOWN.load(Ordering::Relaxed) {
        true => Err(std::io::ErrorKind::TimedOut.into()),
        false => Ok(b"A".to_vec()),
    };
    let digest = skillwire_protocol::Digest::of("A");
    let tea = Draft::new("tea", "Brews.", "Steep.").file_with_reader("a.txt", digest, 1, read);
    let mut client = Client::new(Server::builder().skill(tea));
    client.result("skills/list", json!({})).await;
    IS_DOWN.store(true, Ordering::Relaxed);
    let params = modern(json!({"uri": "skill://tea/a.txt"}), json!({}));
    let reply = client.ask("resources/read", params).await;
    assert_eq!(reply["error"]["message"], "a.txt cannot be read");
}
