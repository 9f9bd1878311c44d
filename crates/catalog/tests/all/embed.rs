use skillwire_catalog::{Catalog, Draft, embed};

#[test]
fn embedded_skills_are_served_as_they_are_from_disk() {
    let on_disk = Catalog::builder().root(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/embedded"));
    // Whether git tracks a hidden file is not known to the compiler.
    let on_disk = on_disk.exclude(".mine");
    let embedded = Catalog::builder().skills(embed!("$CARGO_MANIFEST_DIR/tests/embedded"));
    let (on_disk, embedded) = (on_disk.scan().unwrap(), embedded.scan().unwrap());
    assert_eq!(format!("{embedded:?}"), r#"["coffee", "hot/green-tea"]"#);
    assert!(on_disk.skills().eq(embedded.skills()));
}

#[test]
fn files_that_a_root_would_keep_back_are_kept_back() {
    let files = [
        "tea/skill.md",
        "tea/.env",
        "tea/a.log",
        "tea/node_modules/a/SKILL.md",
        "tea/a.md",
        "README.md",
        "docs/a.md",
    ];
    let files =
        files.map(|path| (path, "Brews tea.")).into_iter().chain([("tea/.gitignore", "*.log")]);
    let [draft] = Draft::from_files(files).try_into().unwrap();
    let skill = draft.build().unwrap();
    assert_eq!(
        skill.files().iter().map(|file| file.path()).collect::<Vec<_>>(),
        ["SKILL.md", "a.md"]
    );

    let refusal = Draft::from_files([("tea.zip", "PK")]).remove(0).build().unwrap_err();
    assert_eq!(refusal.fix(), "unpack it");
}

#[test]
fn a_hidden_file_is_not_built_into_the_program() {
    let program = std::fs::read(std::env::current_exe().unwrap()).unwrap();
    let is_inside = |path| {
        let bytes = std::fs::read(format!("{}/tests/embedded/{path}", env!("CARGO_MANIFEST_DIR")));
        memchr::memmem::find(&program, &bytes.unwrap()).is_some()
    };
    assert!(is_inside("hot/tea/notes/water.md") && !is_inside("hot/tea/.mine/notes"));
}
