//! Skills as slash commands.

use skillwire_server::{Draft, Limits, jsonrpsee::RpcModule};

use crate::*;

async fn get(client: &mut Client, name: &str, words: &str) -> String {
    let result = client
        .result("prompts/get", json!({"name": name, "arguments": {"arguments": words}}))
        .await;
    result["messages"][0]["content"]["text"].as_str().unwrap().to_owned()
}

async fn all_names(client: &mut Client) -> Vec<String> {
    let (mut names, mut cursor) = (Vec::new(), Value::Null);
    loop {
        let page = client.result("prompts/list", json!({"cursor": cursor})).await;
        names.extend(column(&page["prompts"], "name").into_iter().map(str::to_owned));
        cursor = page["nextCursor"].clone();
        if cursor.is_null() {
            return names;
        }
    }
}

#[tokio::test]
async fn each_skill_that_a_user_may_call_is_a_prompt() {
    let root = shop();
    write(root.path(), "quiet/SKILL.md", skill("quiet", "user-invocable: false\n"));
    write(root.path(), "greet/SKILL.md", skill("greet", "") + "Greet <$ARGUMENTS>.");
    let mut limits = Limits::default();
    limits.short_page_bytes = 400;
    let mut client = Client::new(serve(&root).limits(limits));
    let names = ["api-errors", "billing-refunds", "audit", "deploy", "greet", "support-refunds"];
    assert_eq!(all_names(&mut client).await, names);
    assert!(get(&mut client, "greet", "$ARGUMENTS $1").await.ends_with("Greet <$ARGUMENTS $1>."));
    assert_eq!(get(&mut client, "deploy", "now").await, "Do deploy.\n\nARGUMENTS: now\n");
    client.refusal("prompts/get", json!({"name": "quiet"})).await;

    let mut client = Client::new(serve(&root).prompts(false));
    let opening = client.result("server/discover", json!({})).await;
    assert_eq!(opening["capabilities"].get("prompts"), None);
    assert_eq!(client.ask("prompts/list", json!({})).await["error"]["code"], -32601);
}

#[tokio::test]
async fn a_change_is_announced() {
    let root = shop();
    let mut client = Client::new(serve(&root));
    client.listen(json!({"promptsListChanged": true})).await;
    write(root.path(), "tea/SKILL.md", skill("tea", ""));
    assert_eq!(client.next().await["method"], "notifications/prompts/list_changed");
}

#[tokio::test]
async fn opencode_is_sent_no_command_to_run() {
    let draft = Draft::new("tea", "Tea.", "!`date` !$9`date` for $ARGUMENTS");
    let (mut client, _) = Client::as_host(Server::builder().skill(draft), "opencode").await;
    assert_eq!(get(&mut client, "tea", "$1").await.trim(), "! `date` ! $9`date` for $ARGUMENTS");
}

#[tokio::test]
async fn an_authors_prompts_come_first_and_keep_their_names() {
    let mut module = RpcModule::new(());
    let page = |params: Value| match params["cursor"].as_str() {
        None => json!({"prompts": [{"name": "own"}], "nextCursor": "2"}),
        Some(_) => json!({"prompts": [{"name": "tea"}]}),
    };
    module
        .register_method("prompts/list", move |params, _, _| page(params.parse().unwrap()))
        .unwrap();
    let messages =
        json!({"messages": [{"role": "user", "content": {"type": "text", "text": "Own."}}]});
    module.register_method("prompts/get", move |_, _, _| messages.clone()).unwrap();
    let drafts = ["jam", "tea"].map(|name| Draft::new(name, "A skill.", "Skill."));
    let mut client = Client::new(Server::builder().skills(drafts).methods(module));
    assert_eq!(all_names(&mut client).await, ["own", "tea", "jam"]);
    for (name, expected) in [("own", "Own."), ("tea", "Own."), ("jam", "Skill.")] {
        assert_eq!(get(&mut client, name, "").await.trim(), expected);
    }
}
