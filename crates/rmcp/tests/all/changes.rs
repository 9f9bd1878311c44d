use std::{sync::Arc, time::Duration};

use rmcp::service::NotificationContext;
use tempfile::TempDir;
use tokio::sync::mpsc;

use crate::*;

const LIST: &str = "the list";

/// A folder with the skill `tea`, and its server.
async fn served() -> (TempDir, Server) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("tea.md"), "Brews tea.").unwrap();
    let skills = Server::builder().root(folder.path()).build().unwrap();
    skills.catalog().snapshot().await;
    (folder, skills)
}

/// Replaces the file at one stroke, so that it makes one change.
fn edit(folder: &TempDir, skills: &Server, text: &str) {
    let draft = folder.path().join(".draft");
    std::fs::write(&draft, text).unwrap();
    std::fs::rename(draft, folder.path().join("tea.md")).unwrap();
    if !skills.catalog().is_watching() {
        skills.catalog().reload();
    }
}

async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), work).await.expect("no notification came")
}

#[tokio::test]
async fn a_modern_subscription_carries_the_changes_of_both() {
    let (folder, skills) = served().await;
    let client = connect((), WithSkills::new(Library, skills.clone()), Era::Modern).await;
    let filter =
        |uris: &[&str]| from(json!({"resourcesListChanged": true, "resourceSubscriptions": uris}));
    let mut both = client.listen(filter(&["book://1", "film://1", TEA])).await.unwrap();
    assert_eq!(*both.acknowledged(), filter(&["book://1", TEA]));
    let mut ours = client.listen(filter(&["skill://other/SKILL.md", TEA])).await.unwrap();
    assert_eq!(json!(soon(both.next()).await.unwrap())["params"]["uri"], "book://1");

    client.list_skills(None).await.unwrap();
    edit(&folder, &skills, "Brews strong tea.");
    for subscription in [&mut both, &mut ours] {
        let first = json!(soon(subscription.next()).await.unwrap());
        assert_eq!(first["method"], "notifications/resources/list_changed");
        assert_eq!(json!(soon(subscription.next()).await.unwrap())["params"]["uri"], TEA);
    }
    let entry = ask(&client, "skills/get", json!({"uri": TEA})).await.unwrap();
    assert_eq!(entry["skill"]["frontmatter"]["description"], "Brews strong tea.");
}

struct Ears(mpsc::UnboundedSender<String>);

impl ClientHandler for Ears {
    async fn on_resource_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.send(LIST.into()).unwrap();
    }

    async fn on_resource_updated(
        &self,
        params: ResourceUpdatedNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        self.0.send(params.uri).unwrap();
    }
}

#[tokio::test]
async fn legacy_sessions_of_one_wrapper_each_get_what_they_follow() {
    let (folder, skills) = served().await;
    let handler = Arc::new(WithSkills::new(Library, skills.clone()));
    let open = async || {
        let (ears, heard) = mpsc::unbounded_channel();
        let client = connect(Ears(ears), handler.clone(), Era::Legacy).await;
        ask(&client, "resources/subscribe", json!({"uri": TEA})).await.unwrap();
        (client, heard)
    };
    let ((_keen, mut keen_heard), (other, mut other_heard)) = (open().await, open().await);
    ask(&other, "resources/unsubscribe", json!({"uri": TEA})).await.unwrap();

    edit(&folder, &skills, "Brews strong tea.");
    for expected in [LIST, TEA] {
        assert_eq!(soon(keen_heard.recv()).await.unwrap(), expected);
    }
    assert_eq!(soon(other_heard.recv()).await.unwrap(), LIST);
    // The handler's own notification comes next, so none came for the skill.
    ask(&other, "resources/subscribe", json!({"uri": "book://1"})).await.unwrap();
    assert_eq!(soon(other_heard.recv()).await.unwrap(), "book://1");
}

#[tokio::test]
async fn our_client_follows_an_edit() {
    use skillwire_client::{Registry, Source};
    for era in ERAS {
        let (folder, skills) = served().await;
        let shared = skills.clone();
        let source = Source::stream(move || pipe(WithSkills::new(Bare, shared.clone()))).era(era);
        let registry = Registry::builder().source(source).start().unwrap();
        assert_eq!(registry.skills().await[0].description(), "Brews tea.");
        edit(&folder, &skills, "Brews strong tea.");
        soon(async {
            while registry.skills().await[0].description() != "Brews strong tea." {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        })
        .await;
    }
}
