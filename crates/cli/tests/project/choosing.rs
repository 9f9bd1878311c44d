//! Which skills `add` takes, and under which names.

use skillwire_client::{
    Entry, Source,
    project::{Frontend, Operation, Options, Project},
};

use crate::World;

#[test]
fn what_the_author_did_not_mean_is_passed_over_unless_asked_for() {
    let world = World::new();
    world.skill("upstream/plugins/x/skills/tea", "A copy.");
    world.skill("upstream/tests/fixtures/sample", "A fixture.");
    let internal = "---\nname: ops\ndescription: Ours.\nmetadata:\n  internal: true\n---\nRun.\n";
    world.write("upstream/skills/ops/SKILL.md", internal);
    world.commit("upstream");
    let (ann, bob) = (world.user("ann"), world.user("bob"));
    ann.run("add CAFE", 0, "passed over 3 skills (copy: 1, internal: 1, test fixture: 1)");
    assert!(ann.read(".agents/skills/tea/SKILL.md").contains("Boil water."));
    ann.ok("add CAFE ops");
    ann.ok("remove tea");
    ann.ok("update");
    assert_eq!(ann.installed(), "jam ops");
    bob.ok("add CAFE --all");
    bob.run("update", 0, "5 skills unchanged");
    assert_eq!(bob.installed(), "jam ops sample tea x-tea");
}

#[test]
fn a_sibling_that_was_not_chosen_is_named() {
    let world = World::new();
    world.skill("upstream/skills/pie", "First read ../jam/SKILL.md.");
    world.commit("upstream");
    world.user("ann").run("add CAFE pie", 0, "pie refers to its sibling `jam`");
    assert!(!world.user("bob").ok("add CAFE pie jam").contains("sibling"));
}

#[test]
fn namesakes_get_flat_names_and_never_move_an_installed_skill() {
    let world = World::new();
    let ann = world.user("ann");
    ann.ok("add CAFE");
    world.write("upstream/iced/tea/SKILL.md", "---\nname: tea\ndescription: Iced.\n---\nChill.\n");
    world.commit("upstream");
    ann.run("update", 0, "+ iced-tea");
    world.skill("ann/own/tea", "Ours.");
    ann.run("add ./own", 0, "+ own-tea");
    ann.ok("remove iced-tea");
    ann.ok("update");
    world.delete("ann/.agents");
    ann.ok("install --locked");
    assert_eq!(ann.installed(), "jam own-tea tea");
    assert!(ann.read(".agents/skills/tea/SKILL.md").contains("Boil water."));
}

#[test]
fn an_add_that_fails_writes_nothing() {
    let world = World::new();
    let ann = world.user("ann");
    ann.run("add CAFE jam tee", 1, "`tea`");
    ann.run("add ./missing", 2, "missing");
    ann.run("add CAFE --dry-run", 0, "+ tea");
    ann.run("install", 2, "skillwire add");
    assert_eq!(world.names("ann"), ".git src");
}

#[tokio::test]
async fn the_users_choice_is_what_the_manifest_records() {
    struct PicksLast;
    impl Frontend for PicksLast {
        fn choose(&mut self, skills: &[Entry]) -> Vec<usize> {
            vec![skills.len() - 1]
        }
    }
    let world = World::new();
    let source = Source::folder(world.at("upstream/skills")).into();
    let mut project = Project::around(world.at("upstream")).unwrap();
    let add = Operation::Add { source, skills: Vec::new(), all: false };
    let plan = project.plan(add, &Options::default(), &mut PicksLast).await.unwrap();
    plan.apply(&mut PicksLast).await.unwrap();
    let manifest = std::fs::read_to_string(project.manifest_path()).unwrap();
    assert!(manifest.contains(r#"skills = ["tea"]"#), "{manifest}");
}
