//! `--include` and `--exclude` fail closed, and so does hiding skills from a caller.

use skillwire_catalog::Root;

use crate::*;

fn all_files(snapshot: &Snapshot) -> String {
    let uris =
        snapshot.skills().flat_map(|skill| skill.files().iter().map(|file| skill.uri_of(file)));
    uris.map(|uri| uri.path().into_owned()).collect::<Vec<_>>().join(" ")
}

#[test]
fn globs_select_by_folder_or_name() {
    let fixture = Fixture::of(&["hot/tea", "hot/old/mate", "cold/juice"]);
    fixture.write("cold/broken/SKILL.md", "");
    let select = |builder: Builder| paths(&sound(builder)).join(" ");
    assert_eq!(select(fixture.builder().include("hot/**").exclude("old")), "hot/tea");
    assert_eq!(select(fixture.builder().include("j*").include("hot/tea/")), "cold/juice hot/tea");
    assert_eq!(sound(fixture.builder().exclude("cold")).skipped(), 0);
    for malformed in ["[", "!cold"] {
        assert!(fixture.builder().include(malformed).scan().is_err());
    }
}

#[test]
fn a_glob_holds_with_the_prefix_and_without() {
    let fixture = Fixture::of(&["tea", "drafts", "drafts/pay"]);
    for glob in ["drafts", "drafts/**", "./drafts/", "team/drafts", "team/drafts/**"] {
        let root = Root::new(fixture.path("")).prefix("team");
        let snapshot = sound(Catalog::builder().root(root).exclude(glob));
        assert_eq!(
            (&*all_files(&snapshot), codes(&snapshot)),
            ("team/tea/SKILL.md", vec![]),
            "{glob}"
        );
    }
}

#[test]
fn an_excluded_skill_is_not_among_the_files_of_the_one_around_it() {
    let fixture = Fixture::of(&["tea"]);
    fixture.write("tea/drafts/x/SKILL.md", skill("Pay Scale")).touch("tea/drafts/x/pay.csv");
    for glob in ["drafts", "tea/drafts/**", "pay-scale", "Pay Scale", "tea/drafts/pay-scale"] {
        assert_eq!(all_files(&sound(fixture.builder().exclude(glob))), "tea/SKILL.md", "{glob}");
    }
}

#[cfg(unix)]
#[test]
fn no_link_leads_to_what_is_excluded() {
    let fixture = Fixture::of(&["tea", "drafts/pay", "../store/drafts/mate"]);
    fixture
        .touch("drafts/notes shared/a shared/drafts/b tea/x/pay.csv")
        .write("drafts/chai.txt", skill("chai"))
        .write("tea/x/SKILL.md", skill("wages"))
        .link("pay", "drafts/pay")
        .link("mate", "../store/drafts/mate")
        .link("chai/SKILL.md", "../drafts/chai.txt")
        .link("chai.md", "drafts/chai.txt")
        .link("tea/notes", "../drafts/notes")
        .link("tea/lib", "../shared")
        .link("tea/table", "x/pay.csv");
    for builder in [fixture.builder(), fixture.builder().allow_link_target(fixture.path(".."))] {
        let snapshot = sound(builder.exclude("drafts").exclude("wages"));
        assert_eq!(all_files(&snapshot), "tea/SKILL.md tea/lib/a");
    }
}

#[test]
fn a_glob_that_matches_nothing_is_reported() {
    let fixture = Fixture::of(&["tea", "drafts/pay"]);
    let snapshot = sound(fixture.builder().include("**").exclude("draft").allow_file("id_*"));
    let reported: Vec<_> =
        snapshot.diagnostics().iter().map(|it| (it.code(), it.path().to_str().unwrap())).collect();
    assert_eq!(
        reported,
        [("unused-glob", "--allow-file id_*"), ("unused-glob", "--exclude draft")]
    );
}

#[test]
fn a_skipped_folder_is_never_read() {
    let fixture = Fixture::of(&["skills/tea", "out/tea"]);
    let builder = fixture
        .builder()
        .skip_folder(fixture.path("skills/../out"))
        .skip_folder(fixture.path("to/come"));
    assert_eq!(paths(&sound(builder)), ["skills/tea"]);
}

#[test]
fn a_restricted_snapshot_is_that_of_a_root_without_the_hidden_skills() {
    let (whole, part) = (Fixture::of(&["hr/pay", "tea"]), Fixture::new());
    whole.write("hr/old/SKILL.md", skill("secret-plan"));
    for fixture in [&whole, &part] {
        fixture.write("open/SKILL.md", skill("tea")).skill("hr/old/public");
    }
    #[cfg(feature = "archives")]
    for fixture in [&whole, &part] {
        fixture.write("open.d/pay.zip", archives::zip(&[("SKILL.md", &skill("pay"))]));
    }
    let is_open = |skill: &skillwire_catalog::Skill| {
        skill.folder().starts_with("open") || skill.name() == "public"
    };
    let (whole, part) = (whole.scan(), part.scan());
    assert!(
        paths(&whole).contains(&"hr/secret-plan/public") && paths(&whole).contains(&"open/tea")
    );
    assert_eq!(all_files(&whole.restrict(is_open)), all_files(&part));
}

#[cfg(feature = "search")]
#[test]
fn hidden_skills_do_not_change_the_order_of_a_search() {
    let fixture = Fixture::new();
    let describe = |folder: &str, text: &str| {
        let name = folder.rsplit('/').next().unwrap();
        fixture.write(
            &format!("{folder}/SKILL.md"),
            format!("---\nname: {name}\ndescription: {text}\n---\n"),
        );
    };
    describe("open/a", "merger");
    describe("open/b", "kettle");
    (0..5).for_each(|n| describe(&format!("hr/s{n}"), "merger"));
    let order = |snapshot: &Snapshot| {
        let hits =
            snapshot.search("merger kettle").filter(|skill| skill.path().starts_with("open"));
        hits.map(|skill| skill.name().to_owned()).collect::<Vec<_>>()
    };
    let whole = fixture.scan();
    assert_eq!(order(&whole), ["b", "a"]);
    assert_eq!(order(&whole.restrict(|skill| skill.folder().starts_with("open"))), ["a", "b"]);
}
