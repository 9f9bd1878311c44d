use std::sync::{Arc, Mutex};

use skillwire_client::{Registry, Source};
use skillwire_rmcp::Caller;

use crate::*;

fn completion(reference: Value, argument: &str) -> Value {
    json!({"ref": reference, "argument": {"name": argument, "value": ""}})
}

#[tokio::test]
async fn the_handler_answers_as_it_did_unwrapped() {
    let book = json!({"type": "ref/resource", "uri": "book://{n}"});
    for era in ERAS {
        let before = connect((), Library, era).await;
        let after = connect((), WithSkills::new(Library, tea()), era).await;
        let mut answered = 0;
        for (method, params) in [
            ("tools/list", json!({})),
            ("tools/call", json!({"name": "lend"})),
            ("prompts/list", json!({})),
            ("prompts/get", json!({"name": "review"})),
            ("resources/read", json!({"uri": "book://1"})),
            ("resources/read", json!({"uri": "skill://shelving/SKILL.md"})),
            ("resources/directory/read", json!({"uri": "skill://shelving"})),
            ("skills/get", json!({"uri": "skill://shelving/SKILL.md"})),
            ("completion/complete", completion(book.clone(), "n")),
            ("library/hours", json!({})),
            // These fail in one era or in both.
            ("logging/setLevel", json!({"level": "info"})),
            ("ping", json!({})),
            ("resources/read", json!({"uri": "book://lost"})),
            ("resources/subscribe", json!({"uri": "film://1"})),
        ] {
            let expected = ask(&before, method, params.clone()).await;
            answered += usize::from(expected.is_ok());
            assert_eq!(ask(&after, method, params).await, expected, "{method}, {era}");
        }
        assert!(answered >= 10, "{answered}");
        let info = json!(*after.peer_info().unwrap()).to_string();
        assert!(
            info.contains("Be quiet.") && info.contains("library") && !info.contains("skillwire")
        );
    }
}

#[tokio::test]
async fn listings_have_both_and_a_contested_uri_once() {
    for era in ERAS {
        let client = connect((), WithSkills::new(Library, tea()), era).await;
        let resources = client.list_all_resources().await.unwrap();
        assert_eq!(
            resources.iter().map(|resource| &resource.uri).collect::<Vec<_>>(),
            ["book://1", TEA, "skill://tea/notes/cup.bin", "book://2", "book://3"]
        );
        let skills = client.list_all_skills().await.unwrap();
        assert_eq!(
            skills.iter().map(|skill| &skill.frontmatter.description).collect::<Vec<_>>(),
            ["The library's.", "Brews tea."]
        );
        assert_eq!(client.list_all_resource_templates().await.unwrap().len(), 3);

        let template = json!({"type": "ref/resource", "uri": "skill://{skill_name}/SKILL.md"});
        let names = ask(&client, "completion/complete", completion(template, "skill_name")).await;
        assert_eq!(names.unwrap()["completion"]["values"], json!(["tea"]));
        let folder =
            ask(&client, "resources/directory/read", json!({"uri": "skill://tea/notes"})).await;
        assert_eq!(folder.unwrap()["resources"][0]["name"], "cup.bin");
        let covered = ask(&client, "resources/read", json!({"uri": "skill://tea/old.md"})).await;
        assert_eq!(covered, Err(-32602));
    }
}

#[tokio::test]
async fn the_skills_may_have_more_pages_than_the_handler() {
    let large =
        |n| Draft::new(format!("s{n:03}"), "Large.", "").metadata("pad", "x".repeat(30_000));
    let skills = Server::builder().skills((0..150).map(large)).build().unwrap();
    let client = connect((), WithSkills::new(Library, skills), Era::Modern).await;
    let first = client.list_skills(None).await.unwrap();
    assert_eq!(first.cache_scope, Some(CacheScope::Private));
    let paging = PaginatedRequestParams::default().with_cursor(Some(first.next_cursor.unwrap()));
    let second = client.list_skills(Some(paging)).await.unwrap();
    assert_eq!((first.skills.len() + second.skills.len(), second.next_cursor), (152, None));
    assert_eq!(second.skills.last().unwrap().name(), "s149");
}

#[tokio::test]
async fn bad_requests_are_invalid_params_even_if_the_handler_serves_nothing() {
    for era in ERAS {
        let client = connect((), WithSkills::new(Bare, tea()), era).await;
        for (method, params) in [
            ("skills/list", json!({"cursor": "nonsense"})),
            ("skills/list", json!({"cursor": "{}"})),
            ("resources/list", json!({"cursor": r#"{"ours": "nonsense"}"#})),
            ("skills/get", json!({"name": "tea"})),
            ("skills/get", json!({"uri": "skill://coffee/SKILL.md"})),
            ("resources/read", json!({"uri": "book://1"})),
            ("resources/directory/read", json!({"uri": "skill://coffee"})),
        ] {
            assert_eq!(
                ask(&client, method, params.clone()).await,
                Err(-32602),
                "{method} {params}"
            );
        }
        assert_eq!(ask(&client, "tools/list", json!({})).await, Err(-32601));
        let prompt = completion(json!({"type": "ref/prompt", "name": "review"}), "book");
        let values = ask(&client, "completion/complete", prompt).await.unwrap();
        assert_eq!(values["completion"]["values"], json!([]));
    }
}

#[tokio::test]
async fn our_client_loads_a_repaired_skill_that_its_caller_may_see() {
    let folder = tempfile::tempdir().unwrap();
    let irregular = "---\nname: Green_Tea\ndescription: Use when: thirsty\n---\nSteep.\n";
    std::fs::write(folder.path().join("tea.md"), irregular).unwrap();
    let loads = Arc::new(Mutex::new(Vec::new()));
    let log = loads.clone();
    let skills = Server::builder()
        .root(folder.path())
        .skill(Draft::new("secret", "Not for guests.", ""))
        .visible(|caller, skill| caller.name() != Some("guest") || skill.name() != "secret")
        .on_load(move |load| log.lock().unwrap().push(load.caller().name().map(str::to_owned)))
        .build()
        .unwrap();
    for era in ERAS {
        let skills = skills.clone();
        let open =
            move || pipe(WithSkills::new(Bare, skills.clone()).caller(|_| Caller::named("guest")));
        let registry = Registry::builder().source(Source::stream(open).era(era)).start().unwrap();
        assert_eq!(registry.skills().await.len(), 1);
        let skill = registry.load("green-tea").await.unwrap();
        assert!(skill.is_verified() && skill.instructions().contains("Steep."));
        assert_eq!(skill.entry().description(), "Use when: thirsty");
    }
    assert_eq!(*loads.lock().unwrap(), [Some("guest".to_owned()), Some("guest".to_owned())]);
}
